/* A receive meets a message, whichever came first. */
#pragma once

#include "runtime/base/memory.h"
#include "runtime/protocol/credit.h"

static ALWAYS_INLINE void receive_begin(struct weir_lane *lane, struct request *receive) REQUIRES(LANE_LOCK)
{
    request_begin(receive, lane, RECEIVE_POSTED);
    postings_prepare(&lane->postings, &receive->posting);
}

/* For a receive that is in no list. True if it has matched a message that was waiting. */
bool receive_seeks_message(struct weir_lane *lane, struct request *receive) REQUIRES(LANE_LOCK);

/* The buffer holds what fits of the message. */
static ALWAYS_INLINE void receive_end(struct weir_lane *lane, struct request *receive, int peer, uint64_t tag,
                                      size_t length) REQUIRES(LANE_LOCK)
{
    weir_status_t status = length > receive->length ? WEIR_ERR_TRUNCATED : WEIR_OK;
    request_describe(receive, peer, tag, length);
    lane_end(lane, receive, status);
}

/* It has taken no message. */
static inline void receive_fail(struct weir_lane *lane, struct request *receive, weir_status_t status)
    REQUIRES(LANE_LOCK)
{
    receive->length = 0;
    lane_end(lane, receive, status);
}

static ALWAYS_INLINE void receive_eagerly(struct weir_lane *lane, struct request *receive, int peer, uint64_t tag,
                                          const struct frame *frame) REQUIRES(LANE_LOCK)
{
    size_t length = frame->size - EAGER_HEADER;
    copy_bytes(receive->buffer, (const char *)frame->body + EAGER_HEADER, smaller(length, receive->length));
    receive_end(lane, receive, peer, tag, length);
}
