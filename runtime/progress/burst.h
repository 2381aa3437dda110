/* Reading a burst of small messages that is known to be on its way.
 *
 * A reader that keeps up with the writer takes each cache line away while it is being filled, and both then pay a
 * transfer between cores for every line, one after another. It is quicker to let the writer get ahead, and then to
 * fetch all the lines at once. How long that takes depends on the two cores, so the lane learns it. */
#pragma once

#include "runtime/lane.h"

enum { BURST_MIN = 16, BURST_LENGTH_MAX = 240 };

/* For a thread that has just received a message of `length` bytes, and expects `count` more. */
void burst_gather(struct weir_lane *lane, size_t count, size_t length);

/* Whether the next turn found them all. */
void burst_learn(struct weir_lane *lane, bool was_whole);
