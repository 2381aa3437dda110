/* The bulk engine: one channel's matched large messages. Any thread moves the next slice, holding no lane's lock. */
#pragma once

#include "channels/channel.h"
#include "runtime/base/list.h"
#include "runtime/locks/lock_free.h"
#include "runtime/progress/outlook.h"
#include "runtime/progress/pulse.h"
#include "runtime/settings/settings.h"

/* One end of a large message. Between bulk_add and its return by bulk_step, others touch only `revoke_at`. */
struct transfer {
    struct passage passage;
    struct link link;
    node_t node;
    _Atomic int64_t revoke_at; /* NEVER, unless it should be given up. */
    bool is_revoked, is_done;
    bool is_in_hand; /* A thread is moving it. The engine's lock guards this and the rest. */
    unsigned misses; /* Tries in a row that moved nothing. */
    size_t run;      /* Bytes moved since it last made way for the next. */
};

LOCK_ROLE(BULK_LOCK);

struct bulk {
    CACHE_ALIGNED atomic_int count;
    struct channel *channel;
    const struct ratio *ratio;
    size_t slice_size;

    CACHE_ALIGNED struct mutex lock;
    struct link queues[PRIORITIES] GUARDED_BY(BULK_LOCK);
    int64_t balance GUARDED_BY(BULK_LOCK);
    struct pulse pulse;
    CACHE_ALIGNED struct pulse_watch watch;
};

void bulk_init(struct bulk *bulk, struct channel *channel, const struct ratio *ratio, size_t slice_size,
               const struct lock_domain *locks);

/* The caller then rings the doorbells. */
void bulk_add(struct bulk *bulk, struct transfer *transfer);

/* Of a slice. A thread that only looks in has other things to attend to. */
enum portion { PORTION_WHOLE, PORTION_SMALL };

/* Moves one slice, or finds one transfer that is over. Such a one has left the channel, and is given in `over`. */
enum outlook bulk_step(struct bulk *bulk, enum portion portion, struct transfer **over);

static inline bool bulk_is_empty(const struct bulk *bulk)
{
    return atomic_load_explicit(&bulk->count, memory_order_relaxed) == 0;
}
