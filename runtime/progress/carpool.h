/* Sharing a push. Frames that an outlet has gathered cost a system call to send, and threads that share a core can
 * share that call, if each yields first. Where yields do not pay, the lane's next pushes go without. */
#pragma once

#include "runtime/lane.h"

/* True if this push goes without; it is then counted. */
static inline bool carpool_is_off(struct weir_lane *lane)
{
    int left = atomic_load_explicit(&lane->lone_pushes, memory_order_relaxed);
    if (left > 0) atomic_store_explicit(&lane->lone_pushes, left - 1, memory_order_relaxed);
    return left > 0;
}

/* Before a waiter pushes. */
NOINLINE void carpool_await_others(struct weir_lane *lane);
