/* What the stress workloads share. Everything about a message follows from the seed, so its receiver can check it. */
#pragma once

#include "support/support.h"

enum { MAX_WORKERS = 64, SHARED_LANES = 2 };

struct plan {
    uint64_t seed;
    unsigned processes, threads;
    unsigned messages;  /* That each thread sends. */
    unsigned size_bits; /* Messages are shorter than 2 to this power. */
    bool shares_lanes, cancels, in_one_process;
};

extern struct plan plan;

/* One thread of one rank. */
struct worker {
    struct role *role;
    unsigned rank, index;
    uint64_t random;
    void *common; /* To the workers of this rank. */
};

/* Runs `count` workers to their ends. */
void workers_run(struct role *role, unsigned count, void *(*work)(void *worker), void *common);

/* The lane of the thread with this index, its own or a shared one. Every second one is low. */
unsigned lane_of(unsigned thread);
weir_lane_t *worker_lane(const struct worker *worker, unsigned thread);

/* A tag names one message of the whole job. */
struct identity {
    unsigned rank, thread, serial;
};

uint64_t tag_of(struct identity identity);
struct identity identity_of(uint64_t tag);
size_t length_of(uint64_t tag);
uint64_t pattern_of(uint64_t tag);

void run_bursts(struct role *role);
void run_pool(struct role *role);
