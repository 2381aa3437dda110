/* Granting, entering, recalling and leaving rings. */
#include "runtime/protocol/ring_lease.h"

#include "runtime/protocol/frames.h"

/* A stream that found no ring free waits this much longer before it asks again. */
enum { RING_PATIENCE = 8 };
enum { LONG_FRAME = 512 };

static uint64_t ring_bit(const struct stream *stream)
{
    return UINT64_C(1) << (stream->ring - stream->rail->rings);
}

/* Like a clock's hand: a ring that has carried nothing since the hand last passed is asked back, by its own lane. */
static void recall_an_idle_ring(struct weir_lane *lane, struct rail *rail) REQUIRES(LANE_LOCK)
{
    uint64_t mask = rail->ring_mask;
    if (!mask) return;
    uint64_t ahead = mask & UINT64_MAX << rail->recall_hand % CHANNEL_RINGS_MAX;
    unsigned index = (unsigned)__builtin_ctzll(ahead ? ahead : mask);
    rail->recall_hand = index + 1;
    struct leased_ring *ring = &rail->rings[index];
    uint32_t frames = ring->frames;
    if (atomic_exchange(&ring->frames_at_hand, frames) != frames) return;

    struct weir_lane *holder = ring->lane;
    struct frame wish = {.body = &(struct note){0},
                         .size = sizeof(struct note),
                         .label = LABEL_RING_WANTED,
                         .route = {.peer = ring->peer, .lane = holder->id, .priority = WEIR_PRIORITY_LOW}};
    struct fragment *fragment = fragment_copy(&lane->weir->fragments, &lane->cache, &wish);
    if (fragment) lane_hand(holder, &holder->inbox, &fragment->node);
}

void ring_lease_grant(struct weir_lane *lane, struct stream *stream)
{
    struct rail *rail = stream->rail;
    struct channel *channel = rail->channel;
    if (!channel->ops->open_ring) return;
    struct note grant = {0};
    struct route route = stream_route(lane, stream, WEIR_PRIORITY_HIGH);
    struct ring_inlet *inlet = channel->ops->open_ring(channel, route, stream->usual_size >= LONG_FRAME, &grant.ticket);
    if (!inlet) {
        stream->frames_to_ring = RING_PATIENCE * (int64_t)lane->weir->settings.ring_threshold;
        recall_an_idle_ring(lane, rail);
        return;
    }
    struct leased_ring *ring = stream->ring = &rail->rings[grant.ticket.index];
    ring->inlet = inlet;
    ring->lane = lane;
    ring->peer = stream->peer;
    ring->stream = stream;
    ring->frames_at_rest = ring->frames;
    ring->frames_at_hand = ring->frames - 1;
    stream_note(lane, stream, WEIR_PRIORITY_HIGH, LABEL_RING_GRANT, grant);
}

static bool ring_is_entered(const struct weir_lane *lane, const struct stream *stream)
{
    return stream->ring && lane_rings(lane, stream->rail) & ring_bit(stream);
}

static void ring_lease_enter(struct weir_lane *lane, struct stream *stream)
{
    atomic_fetch_or(&lane->ring_masks[stream->rail->kind], ring_bit(stream));
    atomic_fetch_or(&stream->rail->ring_mask, ring_bit(stream));
    /* Its first frames may have rung the doorbells before anyone looked there. */
    doorbells_announce(lane->weir->host.doorbells, lane->id);
}

void ring_lease_drain(struct weir_lane *lane, struct stream *stream)
{
    if (!ring_is_entered(lane, stream)) return;
    /* The bound is for a peer that was given up on and still writes. */
    const struct ring_reader *reader = &leased_inlet(stream->ring)->reader;
    uint64_t end = ring_position(reader) + reader->capacity;
    while (ring_position(reader) < end && frames_take_from_ring(lane, stream->ring, SIZE_MAX, NULL)) {
    }
}

void ring_lease_end(struct weir_lane *lane, struct stream *stream)
{
    if (!stream->ring) return;
    struct channel *channel = stream->rail->channel;
    atomic_fetch_and(&lane->ring_masks[stream->rail->kind], ~ring_bit(stream));
    atomic_fetch_and(&stream->rail->ring_mask, ~ring_bit(stream));
    channel->ops->close_ring(channel, leased_inlet(stream->ring));
    stream->ring = NULL;
    stream->has_recalled = false;
    stream->frames_to_ring = (int64_t)lane->weir->settings.ring_threshold;
}

static void ring_lease_join(struct weir_lane *lane, struct stream *stream, struct ticket ticket) REQUIRES(LANE_LOCK)
{
    struct channel *channel = stream->rail->channel;
    const struct way *way = &stream->ways[WEIR_PRIORITY_HIGH];
    if (stream->granted_ring || way->outlet != way->shared) return;
    stream->granted_ring = channel->ops->join_ring(channel, stream_route(lane, stream, WEIR_PRIORITY_HIGH), ticket);
    /* Without memory to join, leaving at once gives the ring back. */
    stream_reply(lane, stream, stream->granted_ring ? LABEL_RING_ENTER : LABEL_RING_LEAVE, 0);
}

void ring_lease_move_in(struct stream *stream)
{
    stream->ways[WEIR_PRIORITY_HIGH].outlet = stream->granted_ring;
    stream->granted_ring = stream->express = NULL;
}

void ring_lease_leave(struct stream *stream)
{
    struct way *way = &stream->ways[WEIR_PRIORITY_HIGH];
    if (way->outlet != way->shared) way->outlet->close(way->outlet);
    way->outlet = way->shared;
    stream->express = NULL;
}

void ring_lease_hear(struct weir_lane *lane, struct stream *stream, enum label label, struct note note)
{
    if (!stream->rail->channel->ops->open_ring) {
        peer_fault(lane->weir, stream->peer, "it spoke of rings, which its channel does not have");
    } else if (label == LABEL_RING_GRANT) {
        ring_lease_join(lane, stream, note.ticket);
    } else if (label == LABEL_RING_ENTER && stream->ring) {
        ring_lease_enter(lane, stream);
    } else if (label == LABEL_RING_WANTED && ring_is_entered(lane, stream) && !stream->has_recalled) {
        stream->has_recalled = true;
        stream_reply(lane, stream, LABEL_RING_RECALL, 0);
    } else if (label == LABEL_RING_RECALL) {
        stream_reply(lane, stream, LABEL_RING_LEAVE, 0);
    } else if (label == LABEL_RING_LEAVE) {
        ring_lease_drain(lane, stream);
        ring_lease_end(lane, stream);
    }
}
