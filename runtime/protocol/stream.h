/* A stream: what one lane exchanges with one peer. Its lane's lock guards it. */
#pragma once

#include "runtime/lane.h"
#include "runtime/protocol/wire.h"

/* The sending side at one priority. Replies go high; messages go at their lane's priority. */
struct way {
    struct outlet *outlet; /* In use: the shared one, or a ring. NULL until needed. */
    struct outlet *shared;
    struct link notes; /* That wait for room. */
};

struct stream {
    int peer;
    bool is_lost;
    bool has_departed; /* A lost client's, once its held messages count as left behind. */
    bool is_blocked;
    struct outlet *express; /* The outlet for messages, while one needs no request. */

    /* See credit.h. */
    int64_t credit;
    bool has_last_credit;
    struct account {
        int64_t granted, held, window, lease;
        bool has_said_last;
    } account;

    /* See ring_lease.h. */
    int64_t frames_to_ring;
    uint32_t usual_size;
    struct leased_ring *ring;
    struct outlet *granted_ring;
    bool has_recalled;

    struct rail *rail;
    struct way ways[PRIORITIES];
    struct link backlog;    /* Sends that have not begun. */
    struct link departing;  /* Sends whose frames have yet to leave the process. */
    struct link rendezvous; /* Sends and receives that have. */
    struct link pulled;     /* Transfers of those sends that lack a ticket. */
    uint64_t offer_count, envelope_count;
    bool has_warned;
    struct link link;
    struct link blocked_link; /* Or, once a client is lost, among the lane's departed. */
    struct table_entry entry;
};

/* Makes contact with the peer. NULL without memory. */
struct stream *stream_find_or_create(struct weir_lane *lane, int peer) REQUIRES(LANE_LOCK);
void stream_destroy(struct weir_lane *lane, struct stream *stream) REQUIRES(LANE_LOCK);
/* Its peer is gone, and none of its requests waits for an outlet. */
void stream_lose(struct weir_lane *lane, struct stream *stream) REQUIRES(LANE_LOCK);
/* A lost stream's held messages cost `cost` less. */
COLD void stream_let_go(struct weir_lane *lane, struct stream *stream, int64_t cost) REQUIRES(LANE_LOCK);
/* Frees the streams of lost clients that hold no request and no message. */
void streams_reap(struct weir_lane *lane) REQUIRES(LANE_LOCK);

/* Room for a frame, or NULL if there is none or notes wait ahead of it. */
void *stream_reserve(struct weir_lane *lane, struct stream *stream, weir_priority_t priority, size_t size)
    REQUIRES(LANE_LOCK);
/* Sends a note now or later. */
void stream_note(struct weir_lane *lane, struct stream *stream, weir_priority_t priority, enum label label,
                 struct note note) REQUIRES(LANE_LOCK);
/* Sends what it can of all that waits. True if anything went. */
bool stream_flush(struct weir_lane *lane, struct stream *stream) REQUIRES(LANE_LOCK);
/* The same, but an outlet may keep the frames until the lane is next polled, for more that follow. */
void stream_gather(struct weir_lane *lane, struct stream *stream) REQUIRES(LANE_LOCK);
/* Call after changing what waits. */
void stream_review(struct weir_lane *lane, struct stream *stream) REQUIRES(LANE_LOCK);

static inline struct stream *stream_find(struct weir_lane *lane, int peer) REQUIRES(LANE_LOCK)
{
    struct table_entry *entry = table_find(&lane->streams_by_peer, peer, 0);
    return entry ? container_of(entry, struct stream, entry) : NULL;
}

static ALWAYS_INLINE struct stream *stream_to(struct weir_lane *lane, int peer) REQUIRES(LANE_LOCK)
{
    return likely(lane->recent && lane->recent->peer == peer) ? lane->recent : stream_find_or_create(lane, peer);
}

static inline struct route stream_route(const struct weir_lane *lane, const struct stream *stream,
                                        weir_priority_t priority)
{
    return (struct route){.peer = stream->peer, .lane = lane->id, .priority = (uint8_t)priority};
}

static inline void stream_commit(struct stream *stream, weir_priority_t priority, enum label label, size_t size)
{
    struct outlet *outlet = stream->ways[priority].outlet;
    outlet->commit(outlet, (uint8_t)label, size);
}

static inline void stream_reply(struct weir_lane *lane, struct stream *stream, enum label label, uint64_t value)
    REQUIRES(LANE_LOCK)
{
    stream_note(lane, stream, WEIR_PRIORITY_HIGH, label, (struct note){.value = value});
}

/* For a stream that is not lost. */
static inline struct peer *stream_peer(const struct weir_lane *lane, const struct stream *stream)
{
    return peer_place(&lane->weir->peers, stream->peer);
}
