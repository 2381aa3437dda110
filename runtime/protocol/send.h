/* Starting a send: as an eager frame, or as an envelope. */
#pragma once

#include "runtime/base/memory.h"
#include "runtime/protocol/credit.h"

/* For the oldest send in its stream's backlog. False if it must wait; otherwise it has left the backlog. */
bool send_begin(struct weir_lane *lane, struct request *send) REQUIRES(LANE_LOCK);

/* Ends the stream's departing sends whose frames have left. True if there were any. */
bool sends_see_off(struct weir_lane *lane, struct stream *stream) REQUIRES(LANE_LOCK);

static ALWAYS_INLINE void eager_fill(struct stream *stream, struct outlet *outlet, char *body, uint64_t tag,
                                     const void *data, size_t length)
{
    stream->credit -= credit_cost(length);
    memcpy(body, &tag, EAGER_HEADER);
    if (unlikely(length >= OUTLET_LONG_COPY) && outlet->copy)
        outlet->copy(outlet, body + EAGER_HEADER, data, length);
    else
        copy_bytes(body + EAGER_HEADER, data, length);
}

/* Sends an eager message at once. False if it needs a request. */
static inline bool send_express(struct weir_lane *lane, struct stream *stream, uint64_t tag, const void *data,
                                size_t length) REQUIRES(LANE_LOCK)
{
    struct outlet *outlet = stream->express;
    if (length > lane->eager_limit || !outlet || stream->credit < credit_cost(length)) return false;
    char *body = outlet->reserve(outlet, EAGER_HEADER + length);
    if (!body) return false;
    eager_fill(stream, outlet, body, tag, data, length);
    outlet->commit(outlet, LABEL_EAGER, EAGER_HEADER + length);
    return true;
}

enum { SHORT_MESSAGE = RING_SHORT_FRAME - EAGER_HEADER };

/* The same for a short one, straight into a ring, with no call. Gives that outlet, which is yet to announce it; or
 * NULL if the message has not gone. */
static ALWAYS_INLINE struct outlet *send_short(struct stream *stream, uint64_t tag, const void *data, size_t length)
{
    struct outlet *outlet = stream->express;
    struct ring_writer *ring = outlet ? outlet->direct : NULL;
    if (unlikely(!ring || stream->credit < credit_cost(length) || !ring_takes_short(ring))) return NULL;
    char *body = ring_next_body(ring);
    eager_fill(stream, outlet, body, tag, data, length);
    ring_commit_short(ring, body, LABEL_EAGER, EAGER_HEADER + length);
    return outlet;
}
