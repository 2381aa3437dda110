/* Messages whose payload moves only once they are matched.
 *
 * An OFFER carries the envelope and, if the channel had room, a ticket to the sender's buffer. The receiver takes up
 * the ticket and says ACCEPT; without one it says PULL, and the sender answers with a TICKET. Both ends then hand the
 * transfer to the bulk engine, and learn from the channel how it ended. A canceled send says WITHDRAW. A canceled
 * receive gives the envelope back to matching, and the send is pulled again. */
#pragma once

#include "runtime/protocol/stream.h"

/* The body of an OFFER's fragment, for as long as the message is undecided. */
struct envelope {
    struct offer offer;
    struct table_entry entry;
    struct request *receive; /* NULL while it is among the lane's arrivals. */
    bool is_withdrawn;
};

_Static_assert(sizeof(struct envelope) <= FRAGMENT_BODY, "an offer's fragment has room for its envelope");

static inline struct fragment *fragment_of_envelope(struct envelope *envelope)
{
    return container_of(envelope, struct fragment, body);
}

static inline struct envelope *envelope_in(struct fragment *fragment)
{
    return (struct envelope *)(void *)fragment->body;
}

/* Readies a request's transfer, and lists the request with its stream. */
static inline void rendezvous_begin(struct request *request, struct stream *stream, struct route route, size_t length)
{
    request->stream = stream;
    request->fate = WEIR_OK;
    request->is_pulled_again = false;
    request->transfer = (struct transfer){
        .passage = {.route = route, .is_sender = !request->is_receive, .buffer = request->buffer, .length = length},
        .revoke_at = NEVER};
    list_init(&request->transfer.link);
    list_append(&stream->rendezvous, request_link(request));
}

/* Takes the transfer off its stream's pulled sends or its lane's graced receives, if it is there. */
static inline void rendezvous_unlist(struct request *request)
{
    list_remove(&request->transfer.link);
    list_init(&request->transfer.link);
}

static inline void rendezvous_move(struct weir_lane *lane, struct request *request) REQUIRES(LANE_LOCK)
{
    rendezvous_unlist(request);
    request->phase = request->is_receive ? RECEIVE_MOVING : SEND_MOVING;
    bulk_add(&request->stream->rail->bulk, &request->transfer);
    doorbells_announce(lane->weir->host.doorbells, lane->id);
}

/* offer.c: the sending end. */
struct offer rendezvous_offer(struct weir_lane *lane, struct request *send) REQUIRES(LANE_LOCK);
/* ACCEPT or PULL. */
void offer_hear(struct weir_lane *lane, struct stream *stream, enum label label, uint64_t id) REQUIRES(LANE_LOCK);
/* Sends tickets for the stream's pulled sends while the channel has room. True if any went. */
bool offers_send_tickets(struct weir_lane *lane, struct stream *stream) REQUIRES(LANE_LOCK);
void offer_revoke(struct weir_lane *lane, struct request *send) REQUIRES(LANE_LOCK);
/* For a send whose transfer is over, or never began. */
void offer_conclude(struct weir_lane *lane, struct request *send) REQUIRES(LANE_LOCK);

/* envelope.c: the receiving end. */
void envelope_arrives(struct weir_lane *lane, struct stream *stream, struct fragment *fragment) REQUIRES(LANE_LOCK);
/* TICKET or WITHDRAW. */
void envelope_hear(struct weir_lane *lane, struct stream *stream, enum label label, struct note note)
    REQUIRES(LANE_LOCK);
/* For an envelope and a receive that are in no list. False if the send was canceled; the envelope is then gone. */
bool envelope_match(struct weir_lane *lane, struct envelope *envelope, struct request *receive) REQUIRES(LANE_LOCK);
/* For one that is in no list. */
void envelope_destroy(struct weir_lane *lane, struct envelope *envelope) REQUIRES(LANE_LOCK);
/* For a receive whose transfer is over, or never began. */
void envelope_conclude(struct weir_lane *lane, struct request *receive) REQUIRES(LANE_LOCK);
