/* How a request is ended early, wherever it stands. */
#include "runtime/protocol/abort.h"

#include "runtime/protocol/chores.h"
#include "runtime/protocol/receive.h"
#include "runtime/protocol/rendezvous.h"
#include "runtime/protocol/ring_lease.h"
#include "runtime/protocol/send.h"

static void receive_grant_grace(struct weir_lane *lane, struct request *receive) REQUIRES(LANE_LOCK)
{
    if (list_is_empty(&receive->transfer.link)) list_append(&lane->graced, &receive->transfer.link);
    lane_add_chore(lane, CHORE_RETRY);
}

static void abort_rendezvous(struct weir_lane *lane, struct request *request, weir_status_t fate, int64_t grace)
    REQUIRES(LANE_LOCK)
{
    if (request->fate != WEIR_ERR_CANCELED) request->fate = fate;
    int64_t revoke_at = grace && request->is_receive ? clock_now() + grace : 0;
    if (revoke_at < request->transfer.revoke_at) request->transfer.revoke_at = revoke_at;

    if (request->phase == SEND_EXPOSED)
        offer_revoke(lane, request);
    else if (request->phase == SEND_ANNOUNCED || request->phase == SEND_PULLED)
        offer_conclude(lane, request);
    else if (request->phase == RECEIVE_PULLING && grace)
        receive_grant_grace(lane, request);
    else if (request->phase == RECEIVE_PULLING)
        envelope_conclude(lane, request);
    else
        doorbells_announce(lane->weir->host.doorbells, lane->id);
}

void abort_request(struct weir_lane *lane, struct request *request, weir_status_t fate, int64_t grace)
{
    if (request->phase == RECEIVE_POSTED) {
        postings_remove(&lane->postings, &request->posting);
        receive_fail(lane, request, fate);
    } else if (request->phase == SEND_QUEUED) {
        list_remove(request_link(request));
        lane_end(lane, request, fate);
    } else if (request->phase == SEND_DEPARTING) { /* Its frame cannot be called back. */
        list_remove(request_link(request));
        lane_end(lane, request, fate == WEIR_ERR_CANCELED ? WEIR_OK : fate);
    } else {
        abort_rendezvous(lane, request, fate, grace);
    }
}

static void abort_stream(struct weir_lane *lane, struct stream *stream, weir_status_t fate) REQUIRES(LANE_LOCK)
{
    sends_see_off(lane, stream);
    list_for_each(link, &stream->departing) abort_request(lane, request_of_link(link), fate, 0);
    list_for_each(link, &stream->backlog) abort_request(lane, request_of_link(link), fate, 0);
    list_for_each(link, &stream->rendezvous) abort_request(lane, request_of_link(link), fate, 0);
    stream_review(lane, stream);
}

/* A lost peer's large messages are gone with it. */
static void arrivals_forget(struct weir_lane *lane, struct stream *stream, bool small_ones_too) REQUIRES(LANE_LOCK)
{
    if (!stream->envelope_count && !(small_ones_too && stream->account.held)) return;
    list_for_each(link, &lane->arrivals.list) {
        struct fragment *fragment = fragment_of_arrival(arrival_of(link));
        bool is_offer = fragment->frame.label == LABEL_OFFER;
        if (fragment->frame.route.peer != stream->peer || !(is_offer || small_ones_too)) continue;
        arrivals_remove(&lane->arrivals, &fragment->arrival);
        if (is_offer)
            envelope_destroy(lane, envelope_in(fragment));
        else
            lane_discard(lane, fragment);
    }
    if (small_ones_too) stream->account.held = 0;
}

void abort_messages(struct weir_lane *lane, int peer)
{
    struct stream *stream = stream_find(lane, peer);
    int64_t held = stream && stream->is_lost ? stream->account.held : 0;
    if (!held) return;
    arrivals_forget(lane, stream, true);
    credit_shrink_lease(lane, stream);
    stream_let_go(lane, stream, held);
    streams_reap(lane);
}

void abort_peer(struct weir_lane *lane, int number)
{
    chores_read_mail(lane, SIZE_MAX);
    struct stream *stream = stream_find(lane, number);
    if (!stream) return;
    const struct peer *peer = stream_peer(lane, stream);
    ring_lease_drain(lane, stream);
    ring_lease_end(lane, stream);
    stream->is_lost = true;

    arrivals_forget(lane, stream, false);
    stream->account.window = 0;
    credit_shrink_lease(lane, stream);
    list_for_each(link, &lane->postings.list)
        if (posting_of(link)->candidate.peer == number) abort_request(lane, request_of_link(link), peer->error, 0);
    abort_stream(lane, stream, peer->error);
    stream_lose(lane, stream);
    streams_reap(lane);
}

void abort_all(struct weir_lane *lane)
{
    list_for_each(link, &lane->postings.list) abort_request(lane, request_of_link(link), WEIR_ERR_CANCELED, 0);
    list_for_each(link, &lane->streams) abort_stream(lane, container_of(link, struct stream, link), WEIR_ERR_CANCELED);
}
