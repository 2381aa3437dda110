/* Acting on the frames that reach a lane. */
#pragma once

#include "runtime/protocol/stream.h"

/* For a frame from the shared path. If it lies in a fragment, that is given too, and is the lane's from here. */
void frames_take(struct weir_lane *lane, const struct frame *frame, struct fragment *fragment) REQUIRES(LANE_LOCK);

/* Takes at most `budget`, and stops once `goal` (may be NULL) is over. Returns how many it took. */
size_t frames_take_from_ring(struct weir_lane *lane, struct leased_ring *ring, size_t budget,
                             const struct request *goal) REQUIRES(LANE_LOCK);
