/* The commonest posts: the lane is this thread's own, the peer is the latest one, and a message is short.
 * Whatever else happens is a tail call, so that these save no registers; stores are what limits the message rate. */
#include "runtime/base/error.h"
#include "runtime/post.h"
#include "runtime/protocol/receive.h"
#include "runtime/protocol/send.h"

/* The lock checker and ThreadSanitizer are told of locks on the general paths only. */
static ALWAYS_INLINE struct seat *lane_mark_seat(struct weir_lane *lane)
{
    if (unlikely(!lane || lane->lock.record.observed || lane_is_due_a_poll(lane))) return NULL;
    return seat_mark(&lane->lock);
}

static NOINLINE weir_status_t lane_wake_taker(struct seat *seat)
{
    seat_wake_taker(seat);
    return WEIR_OK;
}

static ALWAYS_INLINE weir_status_t lane_leave_seat(struct weir_lane *lane, struct seat *seat)
{
    pulse_beat(&lane->pulse);
    seat_unmark(seat);
    return seat_has_bias(&lane->lock, seat) ? WEIR_OK : lane_wake_taker(seat);
}

static ALWAYS_INLINE bool message_is_short(uint64_t tag, const void *data, size_t length)
{
    return likely(length <= SHORT_MESSAGE) && likely(tag != WEIR_ANY_TAG) && (likely(data) || !length);
}

/* Gives the outlet that it went by, or NULL. */
static ALWAYS_INLINE struct outlet *send_from_seat(struct weir_lane *lane, struct seat *seat, int peer, uint64_t tag,
                                                   const void *data, size_t length) UNSHARED
{
    if (unlikely(!seat) || !seat_has_bias(&lane->lock, seat)) return NULL;
    struct stream *stream = lane->recent;
    if (unlikely(!stream || stream->peer != peer || length > lane->eager_limit)) return NULL;
    return send_short(stream, tag, data, length);
}

/* The second post since the lane was polled, and every so many after it. */
static ALWAYS_INLINE bool burst_is_due_a_claim(const struct weir_lane *lane)
{
    return lane_posts_since_poll(lane) % (RING_CLAIM_AHEAD / RING_UNIT / 2) == 1;
}

static NOINLINE weir_status_t send_leave_slowly(struct weir_lane *lane, struct seat *seat, struct outlet *outlet)
{
    if (!ring_is_watched(outlet->direct)) outlet->announce(outlet);
    if (burst_is_due_a_claim(lane)) ring_claim_ahead(outlet->direct);
    return lane_leave_seat(lane, seat);
}

static ALWAYS_INLINE weir_status_t send_leave(struct weir_lane *lane, struct seat *seat, struct outlet *outlet)
{
    if (unlikely(!ring_is_watched(outlet->direct) || burst_is_due_a_claim(lane)))
        return send_leave_slowly(lane, seat, outlet);
    return lane_leave_seat(lane, seat);
}

static COLD weir_status_t refuse_null_request(void)
{
    return error_set(WEIR_ERR_INVALID, "the request is NULL");
}

weir_status_t weir_send(weir_lane_t *lane, int peer, uint64_t tag, const void *data, size_t length)
{
    struct seat *seat = message_is_short(tag, data, length) ? lane_mark_seat(lane) : NULL;
    struct outlet *outlet = send_from_seat(lane, seat, peer, tag, data, length);
    if (unlikely(!outlet)) return post_blocking_send(lane, peer, tag, data, length, seat);
    return send_leave(lane, seat, outlet);
}

weir_status_t weir_isend(weir_lane_t *lane, int peer, uint64_t tag, const void *data, size_t length,
                         weir_request_t *request)
{
    if (unlikely(!request)) return refuse_null_request();
    struct request *send = request_of(request);
    request_define(send, false, peer, tag, data, length);
    struct seat *seat = message_is_short(tag, data, length) ? lane_mark_seat(lane) : NULL;
    struct outlet *outlet = send_from_seat(lane, seat, peer, tag, data, length);
    if (unlikely(!outlet)) return post_isend(lane, send, seat);
    atomic_store_explicit(&send->status, WEIR_OK, memory_order_release);
    return send_leave(lane, seat, outlet);
}

static ALWAYS_INLINE bool receive_posts_from_seat(struct weir_lane *lane, struct seat *seat, struct request *receive,
                                                  int peer) UNSHARED
{
    if (unlikely(!seat) || !seat_has_bias(&lane->lock, seat) || unlikely(!list_is_empty(&lane->arrivals.list)))
        return false;
    const struct stream *stream = lane->recent;
    if (peer != WEIR_ANY_PEER && unlikely(!stream || stream->peer != peer || stream->is_lost)) return false;
    receive_begin(lane, receive);
    postings_add(&lane->postings, &receive->posting);
    return true;
}

weir_status_t weir_irecv(weir_lane_t *lane, int peer, uint64_t tag, void *buffer, size_t capacity,
                         weir_request_t *request)
{
    if (unlikely(!request)) return refuse_null_request();
    struct request *receive = request_of(request);
    request_define(receive, true, peer, tag, buffer, capacity);
    struct seat *seat = likely(buffer) ? lane_mark_seat(lane) : NULL;
    if (unlikely(!receive_posts_from_seat(lane, seat, receive, peer))) return post_irecv(lane, receive, seat);
    return lane_leave_seat(lane, seat);
}
