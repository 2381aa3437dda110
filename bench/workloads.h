/* The workloads that Weir is measured on. */
#pragma once

#include "bench/trial.h"

enum counted { COUNTS_NOTHING, COUNTS_THREADS, COUNTS_RECEIVES, COUNTS_RANKS, COUNTS_CLIENTS };

/* One that counts ranks uses the whole job, and is meant for more ranks than cores. The others use two. */
struct workload {
    const char *name;
    void (*measure)(struct trial *trial);
    size_t default_bytes;
    enum counted counted;
    int default_count;
    const char *summary;
};

/* Ends with a row that has no name. */
extern const struct workload workloads[];

const struct workload *workload_named(const char *name);

void measure_latency(struct trial *trial);
void measure_rate(struct trial *trial);
void measure_bandwidth(struct trial *trial);
void measure_ring(struct trial *trial);
void measure_threaded_rate(struct trial *trial);
void measure_threaded_round_trips(struct trial *trial);
void measure_deep_match(struct trial *trial);
void measure_deep_match_any(struct trial *trial);
void measure_urgent(struct trial *trial);
void measure_overlap(struct trial *trial);
void measure_idle(struct trial *trial);
void measure_all_to_all(struct trial *trial);
void measure_idle_clients(struct trial *trial);
void measure_quiet_peer(struct trial *trial);
