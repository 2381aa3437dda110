/* Starting and canceling operations, in every case. */
#include "runtime/post.h"

#include "runtime/base/error.h"
#include "runtime/progress/carpool.h"
#include "runtime/progress/wait.h"
#include "runtime/protocol/abort.h"
#include "runtime/protocol/receive.h"
#include "runtime/protocol/send.h"

const char message_edges[256];

enum manner { RETURNS_AT_ONCE, BLOCKS };

static ALWAYS_INLINE bool send_is_valid(const struct weir_lane *lane, int peer, uint64_t tag, const void *data,
                                        size_t length)
{
    return likely(lane && (unsigned)peer < peer_limit(&lane->weir->peers) && tag != WEIR_ANY_TAG && (data || !length) &&
                  length <= WEIR_MAX_LENGTH);
}

static ALWAYS_INLINE bool receive_is_valid(const struct weir_lane *lane, int peer, const void *buffer, size_t capacity)
{
    return likely(lane && (unsigned)peer + 1 <= peer_limit(&lane->weir->peers) && (buffer || !capacity));
}

static COLD weir_status_t explain_invalid(const struct weir_lane *lane, int peer, bool is_receive, const void *buffer,
                                          size_t length)
{
    if (!lane) return error_set(WEIR_ERR_INVALID, "the lane is NULL");
    if (!buffer && length) return error_set(WEIR_ERR_INVALID, "the buffer is NULL, but its size is %zu", length);
    if (peer == WEIR_ANY_PEER && !is_receive) return error_set(WEIR_ERR_INVALID, "WEIR_ANY_PEER is only for receives");
    if (peer_check(lane->weir, peer) != WEIR_OK) return WEIR_ERR_INVALID;
    if (length > WEIR_MAX_LENGTH)
        return error_set(WEIR_ERR_INVALID, "a message of %zu bytes is longer than WEIR_MAX_LENGTH", length);
    return error_set(WEIR_ERR_INVALID, "WEIR_ANY_TAG is only for receives");
}

/* Why a stream cannot be used. */
static COLD weir_status_t explain_stream(struct weir_lane *lane, const struct stream *stream, int peer)
{
    if (!stream) return error_set(WEIR_ERR_NO_MEMORY, "no memory to reach peer %d on lane %u", peer, lane->id);
    char reason[ERROR_TEXT_SIZE];
    return error_set(weir_peer_status(lane->weir, peer, reason, sizeof reason), "%s", reason);
}

static weir_status_t refuse(struct request *request, weir_status_t status)
{
    if (request->is_receive) request->length = 0;
    request_settle(request, status);
    return status;
}

/* A thread that goes on using the lane attends it before it unlocks, so that a close waits for it. */
static ALWAYS_INLINE void post_finish(struct weir_lane *lane, struct request *request, enum manner manner)
    RELEASES(LANE_LOCK)
{
    bool must_poll = lane_is_due_a_poll(lane);
    pulse_beat(&lane->pulse);
    bool waits = manner == BLOCKS && !request_is_over(request);
    enum attendance attendance = waits || unlikely(must_poll) ? lane_attend(lane) : ATTENDS_NOT;
    lane_unlock(lane);
    if (waits)
        wait_for(request, WEIR_FOREVER, attendance);
    else if (attendance != ATTENDS_NOT)
        wait_in_passing(lane, attendance);
}

static NOINLINE weir_status_t send_queue(struct weir_lane *lane, struct stream *stream, struct request *send,
                                         enum manner manner) REQUIRES(LANE_LOCK)
{
    if (!stream || stream->is_lost) return refuse(send, explain_stream(lane, stream, send->posting.candidate.peer));
    request_begin(send, lane, SEND_QUEUED);
    send->stream = stream;
    list_append(&stream->backlog, request_link(send));
    if (manner == BLOCKS && carpool_is_off(lane))
        stream_flush(lane, stream);
    else
        stream_gather(lane, stream);
    return WEIR_OK;
}

static ALWAYS_INLINE weir_status_t post_send(struct weir_lane *lane, int peer, uint64_t tag, const void *data,
                                             size_t length, struct request *send, enum manner manner)
{
    request_define(send, false, peer, tag, data, length);
    if (!send_is_valid(lane, peer, tag, data, length))
        return refuse(send, explain_invalid(lane, peer, false, data, length));
    tsan_release(message_edge(tag));

    weir_status_t status = WEIR_OK;
    lane_lock(lane);
    struct stream *stream = stream_to(lane, peer);
    if (likely(stream && send_express(lane, stream, tag, data, length)))
        atomic_store_explicit(&send->status, WEIR_OK, memory_order_release);
    else
        status = send_queue(lane, stream, send, manner);
    post_finish(lane, send, manner);
    return status;
}

static ALWAYS_INLINE weir_status_t post_receive(struct weir_lane *lane, int peer, uint64_t tag, void *buffer,
                                                size_t capacity, struct request *receive, enum manner manner)
{
    request_define(receive, true, peer, tag, buffer, capacity);
    if (!receive_is_valid(lane, peer, buffer, capacity))
        return refuse(receive, explain_invalid(lane, peer, true, buffer, capacity));

    weir_status_t status = WEIR_OK;
    lane_lock(lane);
    receive_begin(lane, receive);
    if (likely(list_is_empty(&lane->arrivals.list)) || !receive_seeks_message(lane, receive)) {
        struct stream *stream = peer == WEIR_ANY_PEER ? NULL : stream_to(lane, peer);
        if (likely(peer == WEIR_ANY_PEER || (stream && !stream->is_lost)))
            postings_add(&lane->postings, &receive->posting);
        else
            status = refuse(receive, explain_stream(lane, stream, peer));
    }
    post_finish(lane, receive, manner);
    return status;
}

NOINLINE weir_status_t post_isend(struct weir_lane *lane, struct request *send, struct seat *marked)
{
    if (marked) seat_leave(&lane->lock, marked);
    const struct candidate *message = &send->posting.candidate;
    return post_send(lane, message->peer, message->tag, send->buffer, send->length, send, RETURNS_AT_ONCE);
}

NOINLINE weir_status_t post_blocking_send(struct weir_lane *lane, int peer, uint64_t tag, const void *data,
                                          size_t length, struct seat *marked)
{
    if (marked) seat_leave(&lane->lock, marked);
    struct request send;
    post_send(lane, peer, tag, data, length, &send, BLOCKS);
    return wait_report(&send, NULL);
}

NOINLINE weir_status_t post_irecv(struct weir_lane *lane, struct request *receive, struct seat *marked)
{
    if (marked) seat_leave(&lane->lock, marked);
    const struct candidate *wanted = &receive->posting.candidate;
    return post_receive(lane, wanted->peer, wanted->tag, receive->buffer, receive->length, receive, RETURNS_AT_ONCE);
}

weir_status_t weir_recv(weir_lane_t *lane, int peer, uint64_t tag, void *buffer, size_t capacity, weir_result_t *result)
{
    struct request receive;
    post_receive(lane, peer, tag, buffer, capacity, &receive, BLOCKS);
    return wait_report(&receive, result);
}

weir_status_t weir_cancel(weir_request_t *public_request)
{
    if (!public_request) return error_set(WEIR_ERR_INVALID, "the request is NULL");
    struct request *request = request_of(public_request);
    if (request_is_over(request)) return WEIR_OK;
    struct weir_lane *lane = request->lane;
    lane_visit(lane);
    if (!request_is_over(request)) {
        struct stream *stream = request->is_receive ? NULL : request->stream;
        abort_request(lane, request, WEIR_ERR_CANCELED, CANCEL_GRACE);
        if (stream) stream_flush(lane, stream);
    }
    lane_unlock(lane);
    return WEIR_OK;
}
