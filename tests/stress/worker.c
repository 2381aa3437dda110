/* Starts a rank's threads, and derives each message from its tag. */
#include "stress/stress.h"

void workers_run(struct role *role, unsigned count, void *(*work)(void *worker), void *common)
{
    struct worker *workers = allocate(count, sizeof *workers);
    pthread_t *threads = allocate(count, sizeof *threads);

    for (unsigned i = 0; i < count; i++) {
        workers[i] = (struct worker){role, role->index, i, mix(plan.seed, mix(role->index, i)), common};
        threads[i] = thread_start(work, &workers[i]);
    }
    for (unsigned i = 0; i < count; i++) thread_join(threads[i]);
    free(threads);
    free(workers);
}

unsigned lane_of(unsigned thread)
{
    return plan.shares_lanes ? thread % SHARED_LANES : thread;
}

weir_lane_t *worker_lane(const struct worker *worker, unsigned thread)
{
    unsigned id = lane_of(thread);

    return role_lane(worker->role, id, id % 2 ? WEIR_PRIORITY_LOW : WEIR_PRIORITY_HIGH);
}

uint64_t tag_of(struct identity identity)
{
    return (uint64_t)identity.rank << 48 | (uint64_t)identity.thread << 32 | identity.serial;
}

struct identity identity_of(uint64_t tag)
{
    struct identity identity = {(uint16_t)(tag >> 48), (uint16_t)(tag >> 32), (uint32_t)tag};

    CHECK_THAT(identity.rank < plan.processes && identity.thread < plan.threads && identity.serial < plan.messages,
               "nobody sent the tag %#llx", (unsigned long long)tag);
    return identity;
}

uint64_t pattern_of(uint64_t tag)
{
    return mix(plan.seed, tag);
}

/* Three in four are short, so that rings fill and wrap between the large ones. */
size_t length_of(uint64_t tag)
{
    uint64_t random = pattern_of(tag);

    return random_magnitude(&random, random_below(&random, 4) && plan.size_bits > 9 ? 9 : plan.size_bits);
}
