/* A stream's outlets, and what waits for room in them. */
#include "runtime/protocol/stream.h"

#include "runtime/base/memory.h"
#include "runtime/protocol/credit.h"
#include "runtime/protocol/rendezvous.h"
#include "runtime/protocol/ring_lease.h"
#include "runtime/protocol/send.h"

struct waiting_note {
    struct link link;
    enum label label;
    struct note note;
};

static struct stream *stream_create(struct weir_lane *lane, int rank) REQUIRES(LANE_LOCK)
{
    struct stream *stream = allocate_lines(sizeof *stream);
    if (!stream) return NULL;
    stream->peer = rank;
    stream->rail = peer_rail(lane->weir, rank, lane->losses_seen);
    stream->frames_to_ring = (int64_t)lane->weir->settings.ring_threshold;
    credit_init(stream);
    for (int priority = 0; priority < PRIORITIES; priority++) list_init(&stream->ways[priority].notes);
    list_init(&stream->backlog);
    list_init(&stream->departing);
    list_init(&stream->rendezvous);
    list_init(&stream->pulled);
    list_append(&lane->streams, &stream->link);
    table_add(&lane->streams_by_peer, &stream->entry, rank, 0);
    if (stream->rail)
        peer_contact(lane->weir, rank);
    else
        stream_lose(lane, stream);
    return stream;
}

struct stream *stream_find_or_create(struct weir_lane *lane, int peer)
{
    struct stream *stream = stream_find(lane, peer);
    return lane->recent = stream ? stream : stream_create(lane, peer);
}

/* Closes its outlets and drops its notes. */
static void stream_disconnect(struct stream *stream)
{
    for (struct way *way = stream->ways; way < stream->ways + PRIORITIES; way++) {
        if (way->outlet != way->shared) way->outlet->close(way->outlet);
        if (way->shared) way->shared->close(way->shared);
        way->outlet = way->shared = NULL;
        list_for_each(link, &way->notes) free(container_of(link, struct waiting_note, link));
        list_init(&way->notes);
    }
    if (stream->granted_ring) stream->granted_ring->close(stream->granted_ring);
    stream->granted_ring = stream->express = NULL;
}

void stream_destroy(struct weir_lane *lane, struct stream *stream)
{
    stream_disconnect(stream);
    ring_lease_end(lane, stream);
    free(stream);
}

void stream_lose(struct weir_lane *lane, struct stream *stream)
{
    stream->is_lost = true;
    stream_disconnect(stream);
    stream_review(lane, stream);
    stream->has_departed = peer_is_client(lane->weir, stream->peer);
    stream_let_go(lane, stream, -stream->account.held);
}

void stream_let_go(struct weir_lane *lane, struct stream *stream, int64_t cost)
{
    if (!stream->has_departed) return;
    lane->weir->peers.left_behind -= cost;
    if (!stream->account.held) list_append(&lane->departed, &stream->blocked_link);
}

void streams_reap(struct weir_lane *lane)
{
    list_for_each(link, &lane->departed) {
        struct stream *stream = container_of(link, struct stream, blocked_link);
        if (!list_is_empty(&stream->rendezvous)) continue;
        list_remove(link);
        list_remove(&stream->link);
        table_remove(&lane->streams_by_peer, &stream->entry);
        if (lane->recent == stream) lane->recent = NULL;
        stream_destroy(lane, stream);
    }
}

static bool way_is_open(struct weir_lane *lane, struct stream *stream, weir_priority_t priority) REQUIRES(LANE_LOCK)
{
    struct way *way = &stream->ways[priority];
    if (way->outlet) return true;
    if (peer_state(stream_peer(lane, stream)) != PEER_UP) return false;
    struct channel *channel = stream->rail->channel;
    way->outlet = way->shared = channel->ops->open_outlet(channel, stream_route(lane, stream, priority));
    if (!way->outlet) lane_add_chore(lane, CHORE_RETRY);
    return way->outlet;
}

void *stream_reserve(struct weir_lane *lane, struct stream *stream, weir_priority_t priority, size_t size)
{
    struct way *way = &stream->ways[priority];
    if (!list_is_empty(&way->notes) || !way_is_open(lane, stream, priority)) return NULL;
    return way->outlet->reserve(way->outlet, size);
}

static bool note_goes(struct weir_lane *lane, struct stream *stream, weir_priority_t priority, enum label label,
                      struct note note) REQUIRES(LANE_LOCK)
{
    struct way *way = &stream->ways[priority];
    if (!way_is_open(lane, stream, priority)) return false;
    bool is_marker = label == LABEL_RING_ENTER || label == LABEL_RING_LEAVE;
    struct outlet *outlet = is_marker ? way->shared : way->outlet;
    void *body = outlet->reserve(outlet, sizeof note);
    if (!body) return false;
    /* A ring is closed before its marker goes, because the peer may then deal it out again. */
    if (label == LABEL_RING_LEAVE) ring_lease_leave(stream);
    memcpy(body, &note, sizeof note);
    outlet->commit(outlet, (uint8_t)label, sizeof note);
    if (label == LABEL_RING_ENTER) ring_lease_move_in(stream);
    return true;
}

static bool way_holds_frames(const struct way *way)
{
    return way->outlet && !outlet_has_sent(way->outlet, way->outlet->mark);
}

static bool stream_awaits_push(const struct stream *stream)
{
    return way_holds_frames(&stream->ways[WEIR_PRIORITY_HIGH]) || way_holds_frames(&stream->ways[WEIR_PRIORITY_LOW]) ||
           !list_is_empty(&stream->departing);
}

/* Reviews the stream, and sees to it that the lane's next poll pushes what is gathered. */
static void stream_leave_gathered(struct weir_lane *lane, struct stream *stream) REQUIRES(LANE_LOCK)
{
    stream_review(lane, stream);
    if (stream_awaits_push(stream)) lane_add_chore(lane, CHORE_PUSH);
}

void stream_note(struct weir_lane *lane, struct stream *stream, weir_priority_t priority, enum label label,
                 struct note note)
{
    struct link *notes = &stream->ways[priority].notes;
    if (stream->is_lost) return;
    if (list_is_empty(notes) && note_goes(lane, stream, priority, label, note)) {
        if (stream_awaits_push(stream)) stream_leave_gathered(lane, stream);
        return;
    }
    struct waiting_note *waiting = malloc(sizeof *waiting);
    if (!waiting) {
        peer_fault(lane->weir, stream->peer, "there was no memory to answer it");
        return;
    }
    *waiting = (struct waiting_note){.label = label, .note = note};
    list_append(notes, &waiting->link);
    stream_review(lane, stream);
}

static bool stream_send_waiting(struct weir_lane *lane, struct stream *stream) REQUIRES(LANE_LOCK)
{
    bool has_sent = false;
    for (weir_priority_t priority = 0; priority < (weir_priority_t)PRIORITIES; priority++) {
        list_for_each(link, &stream->ways[priority].notes) {
            struct waiting_note *waiting = container_of(link, struct waiting_note, link);
            if (!note_goes(lane, stream, priority, waiting->label, waiting->note)) break;
            list_remove(link);
            free(waiting);
            has_sent = true;
        }
    }
    has_sent |= offers_send_tickets(lane, stream);
    while (!list_is_empty(&stream->backlog) && send_begin(lane, request_of_link(stream->backlog.next))) has_sent = true;
    return has_sent;
}

bool stream_flush(struct weir_lane *lane, struct stream *stream)
{
    bool has_sent = stream_send_waiting(lane, stream);
    for (struct way *way = stream->ways; way < stream->ways + PRIORITIES; way++)
        if (way_holds_frames(way)) way->outlet->push(way->outlet);
    has_sent |= sends_see_off(lane, stream);
    stream_review(lane, stream);
    return has_sent;
}

void stream_gather(struct weir_lane *lane, struct stream *stream)
{
    stream_send_waiting(lane, stream);
    stream_leave_gathered(lane, stream);
}

void stream_review(struct weir_lane *lane, struct stream *stream)
{
    bool is_blocked = !list_is_empty(&stream->backlog) || !list_is_empty(&stream->ways[WEIR_PRIORITY_HIGH].notes) ||
                      !list_is_empty(&stream->ways[WEIR_PRIORITY_LOW].notes);
    struct outlet *outlet = stream->ways[lane_priority(lane)].outlet;
    stream->express = is_blocked || !outlet || outlet->push ? NULL : outlet;
    is_blocked |= !list_is_empty(&stream->pulled) || stream_awaits_push(stream);
    if (is_blocked == stream->is_blocked) return;
    stream->is_blocked = is_blocked;
    if (is_blocked) {
        list_append(&lane->blocked, &stream->blocked_link);
        lane_add_chore(lane, CHORE_BLOCKED);
    } else {
        list_remove(&stream->blocked_link);
    }
}
