/* Rings for the streams that prove busy.
 *
 * The receiver sends GRANT. The sender puts ENTER on the shared path and sends its high frames by the ring from then
 * on; the receiver reads the ring only after ENTER, so order holds. When all rings are dealt out, the receiver sends
 * RECALL for one that has stood idle, and the sender goes back behind a LEAVE. */
#pragma once

#include "runtime/protocol/stream.h"

/* The receiver's side. */
COLD void ring_lease_grant(struct weir_lane *lane, struct stream *stream) REQUIRES(LANE_LOCK);
/* Acts on a note about rings, from either side. */
void ring_lease_hear(struct weir_lane *lane, struct stream *stream, enum label label, struct note note)
    REQUIRES(LANE_LOCK);
/* Takes the frames that are left in the stream's ring, if it has one. */
void ring_lease_drain(struct weir_lane *lane, struct stream *stream) REQUIRES(LANE_LOCK);
void ring_lease_end(struct weir_lane *lane, struct stream *stream) REQUIRES(LANE_LOCK);

/* The sender's side, as its markers go. */
void ring_lease_move_in(struct stream *stream);
void ring_lease_leave(struct stream *stream);

/* A frame has come by the shared path. */
static inline void ring_lease_count(struct weir_lane *lane, struct stream *stream, const struct frame *frame)
    REQUIRES(LANE_LOCK)
{
    if (frame->route.priority != WEIR_PRIORITY_HIGH) return;
    stream->usual_size = (3 * stream->usual_size + frame->size) / 4;
    if (--stream->frames_to_ring == 0) ring_lease_grant(lane, stream);
}
