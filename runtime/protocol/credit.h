/* Flow control for eager messages, so that what a receiver holds is bounded.
 *
 * A sender pays for each with credit. The receiver keeps that credit topped up, as long as the credit and the messages
 * that it holds fit in the stream's floor and what the stream can lease from WEIR_UNEXPECTED_LIMIT. When they do not,
 * it says that this credit is the last. A sender that runs out then sends envelopes instead of waiting for more. */
#pragma once

#include "runtime/protocol/stream.h"

enum { CREDIT_FLOOR = 64 * 1024 };

/* At least the memory that holding it takes. */
static inline int64_t credit_cost(size_t length)
{
    return (int64_t)(FRAGMENT_SIZE + length);
}

static inline void credit_init(struct stream *stream)
{
    stream->credit = stream->account.granted = stream->account.window = CREDIT_FLOOR;
}

NOINLINE void credit_top_up(struct weir_lane *lane, struct stream *stream) REQUIRES(LANE_LOCK);
NOINLINE void credit_shrink_lease(struct weir_lane *lane, struct stream *stream) REQUIRES(LANE_LOCK);

/* A message has come. If it is to be held, that is already counted. */
static ALWAYS_INLINE void credit_spent(struct weir_lane *lane, struct stream *stream, size_t length) REQUIRES(LANE_LOCK)
{
    struct account *account = &stream->account;
    account->granted -= credit_cost(length);
    if (unlikely(2 * account->granted < account->window)) credit_top_up(lane, stream);
}

/* A message that was held has found its receive. */
static inline void credit_freed(struct weir_lane *lane, struct stream *stream, size_t length) REQUIRES(LANE_LOCK)
{
    struct account *account = &stream->account;
    account->held -= credit_cost(length);
    if (unlikely(stream->has_departed)) stream_let_go(lane, stream, credit_cost(length));
    if (unlikely(account->has_said_last)) credit_top_up(lane, stream);
    if (unlikely(account->lease > account->held + account->window)) credit_shrink_lease(lane, stream);
}
