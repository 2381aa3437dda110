/* The sending end of a rendezvous. */
#include "runtime/protocol/rendezvous.h"

static uint64_t offer_id(const struct request *send)
{
    return send->posting.entry.number;
}

static bool offer_expose(struct request *send, bool is_matched, struct ticket *ticket)
{
    struct channel *channel = send->stream->rail->channel;
    return channel->ops->offer(channel, &send->transfer.passage, is_matched, ticket);
}

struct offer rendezvous_offer(struct weir_lane *lane, struct request *send)
{
    struct stream *stream = send->stream;
    struct offer offer = {.tag = send->posting.candidate.tag, .length = send->length, .id = lane->next_offer++};
    rendezvous_begin(send, stream, stream_route(lane, stream, lane_priority(lane)), send->length);
    table_add(&lane->offers, &send->posting.entry, stream->peer, offer.id);
    stream->offer_count++;
    send->phase = offer_expose(send, false, &offer.ticket) ? SEND_EXPOSED : SEND_ANNOUNCED;
    return offer;
}

bool offers_send_tickets(struct weir_lane *lane, struct stream *stream)
{
    bool has_sent = false;
    for (; !list_is_empty(&stream->pulled); has_sent = true) {
        struct request *send = container_of(stream->pulled.next, struct request, transfer.link);
        struct note note = {.value = offer_id(send)};
        if (!offer_expose(send, true, &note.ticket)) {
            lane_add_chore(lane, CHORE_RETRY);
            break;
        }
        stream_note(lane, stream, WEIR_PRIORITY_HIGH, LABEL_TICKET, note);
        rendezvous_move(lane, send);
    }
    return has_sent;
}

static void offer_is_pulled(struct weir_lane *lane, struct request *send) REQUIRES(LANE_LOCK)
{
    send->phase = SEND_PULLED;
    send->is_pulled_again = false;
    list_append(&send->stream->pulled, &send->transfer.link);
    stream_flush(lane, send->stream);
}

void offer_hear(struct weir_lane *lane, struct stream *stream, enum label label, uint64_t id)
{
    struct table_entry *entry = table_find(&lane->offers, stream->peer, id);
    if (!entry) return;
    struct request *send = container_of(entry, struct request, posting.entry);
    if (label == LABEL_ACCEPT && send->phase == SEND_EXPOSED) rendezvous_move(lane, send);
    if (label == LABEL_PULL && send->phase == SEND_MOVING) send->is_pulled_again = true;
    if (label == LABEL_PULL && send->phase == SEND_ANNOUNCED) offer_is_pulled(lane, send);
}

/* The ticket is void from here, though the receiver may be copying; the bulk engine sees that out. */
void offer_revoke(struct weir_lane *lane, struct request *send)
{
    struct channel *channel = send->stream->rail->channel;
    channel->ops->revoke(channel, &send->transfer.passage);
    rendezvous_move(lane, send);
}

void offer_conclude(struct weir_lane *lane, struct request *send)
{
    struct stream *stream = send->stream;
    bool is_done = send->transfer.is_done;
    if (!is_done && send->fate == WEIR_OK) {
        send->phase = SEND_ANNOUNCED;
        if (send->is_pulled_again) offer_is_pulled(lane, send);
        return;
    }
    rendezvous_unlist(send);
    list_remove(request_link(send));
    table_remove(&lane->offers, &send->posting.entry);
    stream->offer_count--;
    if (!is_done)
        stream_note(lane, stream, lane_priority(lane), LABEL_WITHDRAW, (struct note){.value = offer_id(send)});
    weir_status_t fate = send->transfer.passage.is_in_doubt ? WEIR_ERR_PEER_LOST : send->fate;
    lane_end(lane, send, is_done ? WEIR_OK : fate);
}
