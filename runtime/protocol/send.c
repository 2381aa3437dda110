/* Sends that could not take the fast path. */
#include "runtime/protocol/send.h"

#include "runtime/protocol/rendezvous.h"

#include <inttypes.h>

static bool stream_is_stalled(struct weir_lane *lane, struct stream *stream)
{
    const struct settings *settings = &lane->weir->settings;
    if (stream->offer_count < settings->envelope_limit) return false;
    if (!stream->has_warned)
        log_write(&settings->log, WEIR_LOG_WARN,
                  "lane %u to peer %d is stalled: %" PRIu64 " sends await their receives, and later ones cannot be "
                  "matched until some end; WEIR_ENVELOPE_LIMIT sets how many may",
                  lane->id, stream->peer, stream->offer_count);
    stream->has_warned = true;
    return true;
}

/* Its frame has just been committed. */
static void send_depart(struct weir_lane *lane, struct request *send, const struct outlet *outlet) REQUIRES(LANE_LOCK)
{
    list_remove(request_link(send));
    if (outlet_has_sent(outlet, outlet->mark)) {
        lane_end(lane, send, WEIR_OK);
        return;
    }
    send->phase = SEND_DEPARTING;
    send->mark = outlet->mark;
    list_append(&send->stream->departing, request_link(send));
}

bool sends_see_off(struct weir_lane *lane, struct stream *stream)
{
    bool has_ended = false;
    list_for_each(link, &stream->departing) {
        struct request *send = request_of_link(link);
        if (!outlet_has_sent(stream->ways[lane_priority(lane)].outlet, send->mark)) break;
        list_remove(link);
        lane_end(lane, send, WEIR_OK);
        has_ended = true;
    }
    return has_ended;
}

bool send_begin(struct weir_lane *lane, struct request *send)
{
    struct stream *stream = send->stream;
    weir_priority_t priority = lane_priority(lane);
    bool is_small = send->length <= lane->eager_limit;
    if (is_small && stream->credit >= credit_cost(send->length)) {
        char *body = stream_reserve(lane, stream, priority, EAGER_HEADER + send->length);
        if (!body) return false;
        eager_fill(stream, stream->ways[priority].outlet, body, send->posting.candidate.tag, send->buffer,
                   send->length);
        stream_commit(stream, priority, LABEL_EAGER, EAGER_HEADER + send->length);
        send_depart(lane, send, stream->ways[priority].outlet);
        return true;
    }

    if ((is_small && !stream->has_last_credit) || stream_is_stalled(lane, stream)) return false;
    void *body = stream_reserve(lane, stream, priority, sizeof(struct offer));
    if (!body) return false;
    list_remove(request_link(send));
    struct offer offer = rendezvous_offer(lane, send);
    memcpy(body, &offer, sizeof offer);
    stream_commit(stream, priority, LABEL_OFFER, sizeof offer);
    return true;
}
