/* Checking each frame, and passing it to the protocol that it belongs to. */
#include "runtime/protocol/frames.h"

#include "runtime/protocol/receive.h"
#include "runtime/protocol/rendezvous.h"
#include "runtime/protocol/ring_lease.h"

/* The frame in memory of our own: `fragment`, or else a copy. */
static struct fragment *frame_keep(struct weir_lane *lane, const struct frame *frame, struct fragment *fragment)
    REQUIRES(LANE_LOCK)
{
    if (!fragment) fragment = fragment_copy(&lane->weir->fragments, &lane->cache, frame);
    if (!fragment) peer_fault(lane->weir, frame->route.peer, "there was no memory to hold its message");
    return fragment;
}

static NOINLINE void eager_waits(struct weir_lane *lane, struct stream *stream, uint64_t tag, const void *body,
                                 uint32_t size, struct fragment *fragment) REQUIRES(LANE_LOCK)
{
    struct frame frame = {.body = body, .size = size, .label = LABEL_EAGER, .route = {.peer = stream->peer}};
    fragment = frame_keep(lane, &frame, fragment);
    if (!fragment) return;
    arrivals_prepare(&lane->arrivals, &fragment->arrival, stream->peer, tag);
    arrivals_add(&lane->arrivals, &fragment->arrival);
    stream->account.held += credit_cost(size - EAGER_HEADER);
}

static ALWAYS_INLINE void eager_arrives(struct weir_lane *lane, struct stream *stream, const struct frame *frame,
                                        struct fragment *fragment) REQUIRES(LANE_LOCK)
{
    size_t length = frame->size - EAGER_HEADER;
    uint64_t tag;
    memcpy(&tag, frame->body, sizeof tag);
    struct posting *posting = postings_find(&lane->postings, stream->peer, tag);
    if (likely(posting)) {
        postings_remove(&lane->postings, posting);
        receive_eagerly(lane, container_of(posting, struct request, posting), stream->peer, tag, frame);
        if (fragment) lane_discard(lane, fragment);
    } else {
        eager_waits(lane, stream, tag, frame->body, frame->size, fragment);
    }
    credit_spent(lane, stream, length);
}

static void note_arrives(struct weir_lane *lane, struct stream *stream, enum label label, struct note note)
    REQUIRES(LANE_LOCK)
{
    switch (label) {
    case LABEL_ACCEPT:
    case LABEL_PULL: offer_hear(lane, stream, label, note.value); break;
    case LABEL_TICKET:
    case LABEL_WITHDRAW: envelope_hear(lane, stream, label, note); break;
    case LABEL_CREDIT:
    case LABEL_LAST_CREDIT:
        stream->credit += (uint32_t)note.value;
        stream->has_last_credit = label == LABEL_LAST_CREDIT;
        break;
    default: ring_lease_hear(lane, stream, label, note); break;
    }
    if (stream->is_blocked) stream_flush(lane, stream);
}

static bool frame_is_eager(const struct frame *frame)
{
    return frame->label == LABEL_EAGER && frame->size >= EAGER_HEADER;
}

static void frame_arrives(struct weir_lane *lane, struct stream *stream, const struct frame *frame,
                          struct fragment *fragment) REQUIRES(LANE_LOCK)
{
    if (frame_is_eager(frame)) {
        eager_arrives(lane, stream, frame, fragment);
        return;
    }
    if (frame->label == LABEL_OFFER && frame->size == sizeof(struct offer)) {
        fragment = frame_keep(lane, frame, fragment);
        if (fragment) envelope_arrives(lane, stream, fragment);
        return;
    }
    if (frame->label > LABEL_OFFER && frame->label <= LABEL_RING_WANTED && frame->size == sizeof(struct note)) {
        struct note note;
        memcpy(&note, frame->body, sizeof note);
        note_arrives(lane, stream, frame->label, note);
    } else {
        peer_fault(lane->weir, stream->peer, "it sent a frame that makes no sense");
    }
    if (fragment) lane_discard(lane, fragment);
}

/* Whether a message's tag and length are ones that weir_send accepts. */
static bool frame_could_be_sent(const struct frame *frame)
{
    struct offer offer = {0}; /* An eager frame begins with its tag too. */
    if (frame_is_eager(frame)) memcpy(&offer.tag, frame->body, sizeof offer.tag);
    if (frame->label == LABEL_OFFER && frame->size == sizeof offer) memcpy(&offer, frame->body, sizeof offer);
    return offer.tag != WEIR_ANY_TAG && offer.length <= WEIR_MAX_LENGTH;
}

void frames_take(struct weir_lane *lane, const struct frame *frame, struct fragment *fragment)
{
    struct stream *stream = stream_to(lane, frame->route.peer);
    if (unlikely(!stream)) peer_fault(lane->weir, frame->route.peer, "there was no memory to hear it");
    if (unlikely(!frame_could_be_sent(frame)))
        peer_fault(lane->weir, frame->route.peer, "it sent a frame that makes no sense");
    if (unlikely(!stream || stream->is_lost || stream_peer(lane, stream)->fault)) {
        if (fragment) lane_discard(lane, fragment);
        return;
    }
    ring_lease_count(lane, stream, frame);
    frame_arrives(lane, stream, frame, fragment);
}

/* False if the ring cannot be read any further. */
static NOINLINE bool other_ring_frame_arrives(struct weir_lane *lane, struct stream *stream, const void *body,
                                              uint32_t size, uint8_t label) REQUIRES(LANE_LOCK)
{
    struct frame frame = {body, size, label, stream_route(lane, stream, WEIR_PRIORITY_HIGH)};
    if (frame.size > FRAME_SIZE_MAX || frame.label == LABEL_RING_LEAVE) {
        peer_fault(lane->weir, stream->peer, "it wrote a frame that cannot be in its ring");
        return false;
    }
    frame_arrives(lane, stream, &frame, NULL);
    return true;
}

size_t frames_take_from_ring(struct weir_lane *lane, struct leased_ring *ring, size_t budget,
                             const struct request *goal)
{
    struct ring_inlet *inlet = leased_inlet(ring);
    struct stream *stream = ring->stream;
    const struct ring_reader reader = {.ring = inlet->reader.ring, .capacity = inlet->reader.capacity};
    uint64_t position = ring_position(&inlet->reader), pause_at = position + reader.capacity / 8;
    size_t taken = 0;
    uint64_t next = position;
    for (struct frame frame; taken < budget && ring_peek(&reader, &next, &frame);) {
        /* Short messages get their own copy of the code, in which the compiler knows their size. */
        if (likely(frame.size <= RING_SHORT_FRAME && frame_is_eager(&frame)))
            eager_arrives(lane, stream, &frame, NULL);
        else if (!other_ring_frame_arrives(lane, stream, frame.body, frame.size, frame.label))
            break;
        else if (next >= pause_at)
            budget = 0;
        position = next;
        taken++;
        if (goal && request_is_over(goal)) break;
    }
    if (unlikely(ring_release(&inlet->reader, position))) inlet->wake_writer(inlet);
    uint32_t frames = atomic_load_explicit(&ring->frames, memory_order_relaxed);
    atomic_store_explicit(&ring->frames, frames + (uint32_t)taken, memory_order_relaxed);
    return taken;
}
