/* Receives that find their message waiting. */
#include "runtime/protocol/receive.h"

#include "runtime/protocol/rendezvous.h"

bool receive_seeks_message(struct weir_lane *lane, struct request *receive)
{
    const struct candidate *wanted = &receive->posting.candidate;
    for (struct arrival *arrival; (arrival = arrivals_find(&lane->arrivals, wanted->peer, wanted->tag));) {
        struct fragment *fragment = fragment_of_arrival(arrival);
        arrivals_remove(&lane->arrivals, arrival);
        if (fragment->frame.label == LABEL_OFFER) {
            if (envelope_match(lane, envelope_in(fragment), receive)) return true;
            continue;
        }
        int peer = arrival->candidate.peer;
        receive_eagerly(lane, receive, peer, arrival->candidate.tag, &fragment->frame);
        credit_freed(lane, stream_to(lane, peer), fragment->frame.size - EAGER_HEADER);
        lane_discard(lane, fragment);
        return true;
    }
    return false;
}
