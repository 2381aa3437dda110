/* Whether a ring's sender must ring doorbells.
 *
 * While application threads keep reading a ring it is watched, and its sender neither fences nor rings. A thread that
 * is about to sleep ends the watch, and pays for that with one heavy barrier. */
#pragma once

#include "runtime/lane.h"

enum { FRAMES_TO_WATCH = 32 };

NOINLINE void ring_watch_begin(struct weir_lane *lane, struct leased_ring *ring);

/* For a thread that has armed its doorbell: the rings of one lane, or with NULL all of them. */
void ring_watches_end(struct weir *weir, const struct weir_lane *lane);

static ALWAYS_INLINE void ring_watch_if_busy(struct weir_lane *lane, struct leased_ring *ring)
{
    uint32_t since_rest = atomic_load_explicit(&ring->frames, memory_order_relaxed) -
                          atomic_load_explicit(&ring->frames_at_rest, memory_order_relaxed);
    if (unlikely(since_rest >= FRAMES_TO_WATCH)) ring_watch_begin(lane, ring);
}
