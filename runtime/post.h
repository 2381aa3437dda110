/* The general paths behind post_quickly.c. Each first leaves the seat that was `marked`, unless that is NULL. */
#pragma once

#include "runtime/lane.h"

/* A thread that only posts still polls now and then, for its credit and its share of the turns. */
enum { POSTS_BETWEEN_POLLS = 256 };

static ALWAYS_INLINE uint32_t lane_posts_since_poll(const struct weir_lane *lane)
{
    return pulse_beats(&lane->pulse) - atomic_load_explicit(&lane->beats_at_poll, memory_order_relaxed);
}

static ALWAYS_INLINE bool lane_is_due_a_poll(const struct weir_lane *lane)
{
    return lane_posts_since_poll(lane) >= POSTS_BETWEEN_POLLS;
}

/* These two take a request after request_define. */
weir_status_t post_isend(struct weir_lane *lane, struct request *send, struct seat *marked);
weir_status_t post_irecv(struct weir_lane *lane, struct request *receive, struct seat *marked);
weir_status_t post_blocking_send(struct weir_lane *lane, int peer, uint64_t tag, const void *data, size_t length,
                                 struct seat *marked);
