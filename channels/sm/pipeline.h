/* The shared pipeline: the sender stages slices in chunks of its segment, and the receiver drains them. */
#pragma once

#include "channels/sm/slice.h"

/* Sender. Returns the bytes staged: 0 if no chunk is free or no page is left. */
size_t pipeline_stage(struct sm *sm, struct slot_record *record, struct passage *passage, size_t budget);

/* Sender. Takes back the chunks that have been drained; or all of them, once the passage is over. */
void pipeline_reclaim(struct sm *sm, struct slot_record *record, struct passage *passage, bool is_over);

/* Receiver. Returns the bytes drained. */
size_t pipeline_drain(struct sm *sm, struct sm_peer *peer, struct passage *passage);
