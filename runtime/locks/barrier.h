/* Barriers for "store mine, then load yours" on two sides, of which at least one must see the other's store.
 *
 * Either both sides use full_barrier, or the frequent side uses light_barrier and the rare side heavy_barrier. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

enum barrier_reach { BARRIER_THREADS, BARRIER_PROCESSES };

struct heavy_barrier {
    enum barrier_reach reach;
    atomic_bool works; /* If not, nobody may begin to rely on it. */
};

static inline void full_barrier(void)
{
    atomic_thread_fence(memory_order_seq_cst);
}

static inline void light_barrier(void)
{
    atomic_signal_fence(memory_order_seq_cst);
}

static inline bool heavy_barrier_works(const struct heavy_barrier *barrier)
{
    return atomic_load_explicit(&barrier->works, memory_order_relaxed);
}

/* Registers this process, which is quick only before it has a second thread. BARRIER_PROCESSES reaches just the
 * processes that have registered. */
void heavy_barrier_init(struct heavy_barrier *barrier, enum barrier_reach reach, bool wanted);

/* Acts as a full barrier in every running thread within reach. It takes microseconds. */
void heavy_barrier(struct heavy_barrier *barrier);
