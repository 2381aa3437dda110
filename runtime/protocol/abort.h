/* Ending operations early: by weir_cancel, by the loss of a peer, and by weir_close. */
#pragma once

#include "runtime/lane.h"

/* A matched receive that is canceled gets this long to finish. Giving its message back lets later ones overtake it. */
#define CANCEL_GRACE (50 * MILLISECOND)

/* A pending request ends with `fate` now or soon, unless it is done first. */
void abort_request(struct weir_lane *lane, struct request *request, weir_status_t fate, int64_t grace)
    REQUIRES(LANE_LOCK);

/* Takes the peer's last frames, ends its operations and forgets its envelopes. Its whole messages stay. */
void abort_peer(struct weir_lane *lane, int number) REQUIRES(LANE_LOCK);
void abort_all(struct weir_lane *lane) REQUIRES(LANE_LOCK);
/* After abort_peer: drops the messages of that peer which no receive has taken. */
void abort_messages(struct weir_lane *lane, int peer) REQUIRES(LANE_LOCK);
