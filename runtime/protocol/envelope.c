/* The receiving end of a rendezvous. */
#include "runtime/protocol/receive.h"
#include "runtime/protocol/rendezvous.h"

/* So that a peer with the default limit is never at fault. */
enum { ENVELOPES_ALWAYS_TAKEN = 256 * 1024 };

void envelope_destroy(struct weir_lane *lane, struct envelope *envelope)
{
    table_remove(&lane->envelopes, &envelope->entry);
    stream_to(lane, envelope->entry.peer)->envelope_count--;
    lane_discard(lane, fragment_of_envelope(envelope));
}

static bool receive_takes_ticket(struct request *receive, struct ticket ticket)
{
    struct channel *channel = receive->stream->rail->channel;
    return channel->ops->accept(channel, &receive->transfer.passage, ticket);
}

bool envelope_match(struct weir_lane *lane, struct envelope *envelope, struct request *receive)
{
    struct route route = fragment_of_envelope(envelope)->frame.route;
    struct stream *stream = stream_to(lane, route.peer);
    struct offer *offer = &envelope->offer;
    bool has_ticket = !ticket_is_none(offer->ticket);
    rendezvous_begin(receive, stream, route, smaller(offer->length, receive->length));
    if (has_ticket && !receive_takes_ticket(receive, offer->ticket)) {
        list_remove(request_link(receive));
        envelope_destroy(lane, envelope);
        return false;
    }
    offer->ticket = (struct ticket){0};
    envelope->receive = receive;
    receive->envelope = envelope;
    receive->phase = RECEIVE_PULLING;
    stream_reply(lane, stream, has_ticket ? LABEL_ACCEPT : LABEL_PULL, offer->id);
    if (has_ticket) rendezvous_move(lane, receive);
    return true;
}

/* True if it has met a receive, or is gone. */
static bool envelope_seeks_receive(struct weir_lane *lane, struct envelope *envelope) REQUIRES(LANE_LOCK)
{
    struct posting *posting = postings_find(&lane->postings, envelope->entry.peer, envelope->offer.tag);
    if (!posting) return false;
    postings_remove(&lane->postings, posting);
    if (!envelope_match(lane, envelope, container_of(posting, struct request, posting)))
        postings_restore(&lane->postings, posting);
    return true;
}

void envelope_arrives(struct weir_lane *lane, struct stream *stream, struct fragment *fragment)
{
    struct envelope *envelope = envelope_in(fragment);
    /* Twice the limit, for those that their sender has already counted off. */
    if (++stream->envelope_count > 2 * larger(lane->weir->settings.envelope_limit, ENVELOPES_ALWAYS_TAKEN))
        peer_fault(lane->weir, stream->peer, "it has more sends waiting than WEIR_ENVELOPE_LIMIT allows here");
    envelope->receive = NULL;
    envelope->is_withdrawn = false;
    table_add(&lane->envelopes, &envelope->entry, stream->peer, envelope->offer.id);
    arrivals_prepare(&lane->arrivals, &fragment->arrival, stream->peer, envelope->offer.tag);
    if (!envelope_seeks_receive(lane, envelope)) arrivals_add(&lane->arrivals, &fragment->arrival);
    if (stream->account.has_said_last) credit_top_up(lane, stream);
}

static void envelope_withdraw(struct weir_lane *lane, struct envelope *envelope) REQUIRES(LANE_LOCK)
{
    envelope->is_withdrawn = true;
    if (!envelope->receive) {
        arrivals_remove(&lane->arrivals, &fragment_of_envelope(envelope)->arrival);
        envelope_destroy(lane, envelope);
    } else if (envelope->receive->phase == RECEIVE_PULLING) {
        envelope_conclude(lane, envelope->receive);
    }
}

void envelope_hear(struct weir_lane *lane, struct stream *stream, enum label label, struct note note)
{
    struct table_entry *entry = table_find(&lane->envelopes, stream->peer, note.value);
    struct envelope *envelope = entry ? container_of(entry, struct envelope, entry) : NULL;
    struct request *receive = envelope ? envelope->receive : NULL;
    struct channel *channel = stream->rail->channel;
    if (label == LABEL_WITHDRAW) {
        if (envelope) envelope_withdraw(lane, envelope);
    } else if (!receive || receive->phase != RECEIVE_PULLING) {
        channel->ops->decline(channel, stream_route(lane, stream, WEIR_PRIORITY_HIGH), note.ticket);
    } else if (receive_takes_ticket(receive, note.ticket)) { /* If not, a WITHDRAW follows. */
        rendezvous_move(lane, receive);
    }
}

void envelope_conclude(struct weir_lane *lane, struct request *receive)
{
    struct envelope *envelope = receive->envelope;
    struct stream *stream = receive->stream;
    struct offer offer = envelope->offer;
    bool is_done = receive->transfer.is_done, is_canceled = !is_done && receive->fate == WEIR_ERR_CANCELED;
    rendezvous_unlist(receive);
    list_remove(request_link(receive));

    envelope->receive = NULL;
    if (!is_canceled || envelope->is_withdrawn || stream->is_lost)
        envelope_destroy(lane, envelope);
    else if (!envelope_seeks_receive(lane, envelope))
        arrivals_restore(&lane->arrivals, &fragment_of_envelope(envelope)->arrival);

    if (is_done) {
        receive_end(lane, receive, stream->peer, offer.tag, offer.length);
    } else if (is_canceled) {
        receive_fail(lane, receive, WEIR_ERR_CANCELED);
    } else if (receive->fate != WEIR_OK && receive->posting.candidate.peer == WEIR_ANY_PEER) {
        receive->phase = RECEIVE_POSTED;
        if (!receive_seeks_message(lane, receive)) postings_restore(&lane->postings, &receive->posting);
    } else {
        request_describe(receive, stream->peer, offer.tag, offer.length);
        lane_end(lane, receive, receive->fate == WEIR_OK ? WEIR_ERR_ABORTED : receive->fate);
    }
}
