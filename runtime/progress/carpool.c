/* Learning whether a yield before a push pays. */
#include "runtime/progress/carpool.h"

#include "runtime/progress/pace.h"

/* A yield that finds no other thread costs little, so it takes several to give up. They are counted below zero. */
enum { LONE_PUSHES = 256, CARPOOL_MISSES = 16 };

/* A yield that lasts longer gave the core to a thread that computes. */
#define CARPOOL_WAIT_MAX (500 * MICROSECOND)

void carpool_await_others(struct weir_lane *lane)
{
    if (carpool_is_off(lane)) return;
    int64_t start = clock_now();
    sched_yield();
    int64_t away = clock_now() - start;
    int left = atomic_load_explicit(&lane->lone_pushes, memory_order_relaxed);
    if (away > CARPOOL_WAIT_MAX || (away < HANDOVER && left >= 0))
        left = LONE_PUSHES;
    else
        left = away < HANDOVER ? left + 1 : -CARPOOL_MISSES;
    atomic_store_explicit(&lane->lone_pushes, left, memory_order_relaxed);
}
