/* An open channel as the runtime drives it: its sources of frames, its large messages, and its place in the ratio. */
#pragma once

#include "runtime/progress/bulk.h"
#include "runtime/progress/policy.h"

/* An inlet that all lanes share. Whoever holds the lock passes other lanes' frames to their inboxes. */
struct source {
    CACHE_ALIGNED struct inlet *inlet;
    CACHE_ALIGNED struct mutex lock;
    _Atomic uint32_t frames; /* A count, to tell activity by. */
};

/* A ring that is dealt out to one stream. Its lane's lock guards the inlet's frames. Other threads may look at any
 * time, and then find one that is stale but valid. */
struct leased_ring {
    CACHE_ALIGNED _Atomic(struct ring_inlet *) inlet;
    _Atomic(struct weir_lane *) lane;
    _Atomic int peer;
    struct stream *stream;
    _Atomic uint32_t frames;         /* A count, to tell activity by. */
    _Atomic uint32_t frames_at_rest; /* When its watch last ended or was renewed. */
    _Atomic uint32_t frames_at_hand; /* When it was last considered for recall. */
};

struct rail {
    enum channel_kind kind;
    struct channel *channel;
    void (*poll)(struct channel *channel); /* The channel's, one load nearer. */
    const struct ratio *ratio;
    unsigned source_count;
    _Atomic uint64_t ring_mask; /* The rings that carry frames. */

    CACHE_ALIGNED _Atomic tick_t tick;
    _Atomic unsigned recall_hand;
    struct bulk bulk;
    struct source sources[CHANNEL_INLETS_MAX];
    struct leased_ring rings[CHANNEL_RINGS_MAX];
};

static inline struct ring_inlet *leased_inlet(const struct leased_ring *ring)
{
    return atomic_load_explicit(&ring->inlet, memory_order_relaxed);
}

static inline bool leased_ring_is_ready(const struct leased_ring *ring)
{
    return ring_is_ready(&leased_inlet(ring)->reader);
}
