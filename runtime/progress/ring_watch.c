/* Beginning and ending the watch on a ring. */
#include "runtime/progress/ring_watch.h"

/* Returns whether it was watched. */
static bool ring_set_watched(struct leased_ring *ring, bool watched)
{
    uint32_t frames = atomic_load_explicit(&ring->frames, memory_order_relaxed);
    atomic_store_explicit(&ring->frames_at_rest, frames, memory_order_relaxed);
    struct ring_inlet *inlet = leased_inlet(ring);
    return inlet->set_watched(inlet, watched);
}

void ring_watch_begin(struct weir_lane *lane, struct leased_ring *ring)
{
    struct weir *weir = lane->weir;
    if (!heavy_barrier_works(&weir->process_barrier)) return;
    /* Those who sleep rely on its doorbells, and must get up. */
    if (!ring_set_watched(ring, true)) doorbells_announce(weir->host.doorbells, lane->id);
}

void ring_watches_end(struct weir *weir, const struct weir_lane *lane)
{
    for (unsigned index = 0; index < weir->rail_count; index++) {
        struct rail *rail = weir->rails[index];
        uint64_t ended = 0;
        for (uint64_t rings = lane ? lane_rings(lane, rail) : rail->ring_mask; rings; rings &= rings - 1)
            if (ring_set_watched(&rail->rings[__builtin_ctzll(rings)], false)) ended |= rings & -rings;
        if (!ended) continue;
        heavy_barrier(&weir->process_barrier);

        /* Another thread may have found the watch ended, skipped the barrier and missed the last silent frames. */
        for (; ended; ended &= ended - 1) {
            const struct leased_ring *ring = &rail->rings[__builtin_ctzll(ended)];
            const struct weir_lane *holder = ring->lane;
            if (leased_ring_is_ready(ring)) doorbells_announce(weir->host.doorbells, holder->id);
        }
    }
}
