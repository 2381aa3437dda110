/* The words that a process's threads sleep on. They may lie in shared memory, where peers ring them directly.
 *
 * A sleeper arms its bell, looks for work once more, and then sleeps. A waker publishes its work, fences, and then
 * rings. Ringing a bell that is not armed is one load. */
#pragma once

#include "runtime/locks/barrier.h"
#include "runtime/locks/futex.h"

enum { LANE_DOORBELLS = 64, DOORBELL_ARMED = 1 };

struct doorbell {
    _Alignas(64) _Atomic uint32_t word; /* Odd while armed; counts up, so that a sleeper cannot miss a ring. */
};

struct doorbells {
    struct doorbell progress; /* For threads that serve every lane. */
    struct doorbell lanes[LANE_DOORBELLS];
};

/* Returns what doorbell_sleep needs. */
static inline uint32_t doorbell_arm(struct doorbell *bell)
{
    uint32_t armed = atomic_fetch_or(&bell->word, DOORBELL_ARMED) | DOORBELL_ARMED;
    full_barrier(); /* pairs with the waker's, before it rings */
    return armed;
}

static inline void doorbell_sleep(struct doorbell *bell, uint32_t armed, int64_t deadline)
{
    futex_wait(&bell->word, armed, deadline, FUTEX_ACROSS_PROCESSES);
}

/* The kernel disarms and wakes in one step, so a ringer that is killed cannot leave a sleeper behind a quiet bell.
 * Two that race may leave it armed, which costs one needless call. */
static inline void doorbell_ring(struct doorbell *bell)
{
    if (atomic_load_explicit(&bell->word, memory_order_relaxed) & DOORBELL_ARMED) futex_count_and_wake(&bell->word);
}

static inline struct doorbell *doorbell_of_lane(struct doorbells *bells, unsigned lane)
{
    return &bells->lanes[lane % LANE_DOORBELLS];
}

static inline uint64_t doorbell_bit(unsigned lane)
{
    return UINT64_C(1) << lane % LANE_DOORBELLS;
}

/* The progress bell rings as well, because the lane's waiter may leave before it has done all the work. */
static inline void doorbells_announce(struct doorbells *bells, unsigned lane)
{
    full_barrier();
    doorbell_ring(doorbell_of_lane(bells, lane));
    doorbell_ring(&bells->progress);
}

/* `lanes` is made of doorbell_bit. */
static inline void doorbells_announce_each(struct doorbells *bells, uint64_t lanes)
{
    full_barrier();
    for (; lanes; lanes &= lanes - 1) doorbell_ring(&bells->lanes[__builtin_ctzll(lanes)]);
    doorbell_ring(&bells->progress);
}
