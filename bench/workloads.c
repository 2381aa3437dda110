/* The table of workloads. */
#include "bench/workloads.h"

#include <strings.h>

enum { MIB = 1 << 20 };

const struct workload workloads[] = {
    {"latency", measure_latency, 8, COUNTS_NOTHING, 0, "half a round trip"},
    {"rate", measure_rate, 8, COUNTS_NOTHING, 0, "messages a second, up to 64 in flight"},
    {"bandwidth", measure_bandwidth, MIB, COUNTS_NOTHING, 0, "the same, in bytes a second"},
    {"mt-rate", measure_threaded_rate, 8, COUNTS_THREADS, 4, "rate, summed over pairs of threads"},
    {"mt-round-trips", measure_threaded_round_trips, 8, COUNTS_THREADS, 4, "round trips, summed likewise"},
    {"deep-match", measure_deep_match, 8, COUNTS_RECEIVES, 4096, "rate when the last receive posted matches first"},
    {"deep-match-any", measure_deep_match_any, 8, COUNTS_RECEIVES, 4096, "the same, receiving from any peer"},
    {"urgent", measure_urgent, (size_t)16 * MIB, COUNTS_NOTHING, 0, "small round trips beside large messages"},
    {"overlap", measure_overlap, (size_t)16 * MIB, COUNTS_NOTHING, 0, "the wait left after 50 ms without a call"},
    {"idle", measure_idle, 8, COUNTS_NOTHING, 0, "processor use while waiting a second"},
    {"ring", measure_ring, 8, COUNTS_RANKS, 16, "one hop of a token that visits every rank"},
    {"all-to-all", measure_all_to_all, 64, COUNTS_RANKS, 112, "memory of a process that has talked to all others"},
    {"idle-clients", measure_idle_clients, 8, COUNTS_CLIENTS, 1000, "what idle clients cost a server"},
    {"quiet-peer", measure_quiet_peer, 8, COUNTS_NOTHING, 0, "what a quiet TCP peer costs shared memory"},
    {0},
};

const struct workload *workload_named(const char *name)
{
    for (const struct workload *workload = workloads; workload->name; workload++)
        if (strcasecmp(workload->name, name) == 0) return workload;
    return NULL;
}
