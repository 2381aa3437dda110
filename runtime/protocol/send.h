/* Starting a send: as an eager frame, or as an envelope. */
#pragma once

#include "runtime/base/memory.h"
#include "runtime/protocol/credit.h"

/* For the oldest send in its stream's backlog. False if it must wait; otherwise it has left the backlog. */
bool send_begin(struct weir_lane *lane, struct request *send) REQUIRES(LANE_LOCK);

/* Fills and commits what was reserved. */
static ALWAYS_INLINE void send_eagerly(struct stream *stream, struct outlet *outlet, char *body, uint64_t tag,
                                       const void *data, size_t length)
{
    stream->credit -= credit_cost(length);
    memcpy(body, &tag, EAGER_HEADER);
    copy_bytes(body + EAGER_HEADER, data, length);
    outlet->commit(outlet, LABEL_EAGER, EAGER_HEADER + length);
}

/* The fast path. False if the message needs a request. */
static ALWAYS_INLINE bool send_express(struct weir_lane *lane, struct stream *stream, uint64_t tag, const void *data,
                                       size_t length) REQUIRES(LANE_LOCK)
{
    struct outlet *outlet = stream->express;
    if (unlikely(length > lane->eager_limit || !outlet || stream->credit < credit_cost(length))) return false;
    char *body = outlet->reserve(outlet, EAGER_HEADER + length);
    if (unlikely(!body)) return false;
    send_eagerly(stream, outlet, body, tag, data, length);
    return true;
}
