/* Sending a flow's frames, and keeping them until they have arrived. */
#pragma once

#include "runtime/trunk/trunk.h"

#define flow_lock(flow) mutex_lock_as(&(flow)->lock, FLOW_LOCK)
#define flow_unlock(flow) mutex_unlock_as(&(flow)->lock, FLOW_LOCK)

struct outlet *flow_open_outlet(struct flow *flow, uint16_t lane);

/* A signal waits for no room. It goes with the next write. */
void flow_signal(struct flow *flow, enum signal signal, const uint64_t *words, size_t count) REQUIRES(FLOW_LOCK);
/* Writes what the pipe will take. */
void flow_write(struct flow *flow) REQUIRES(FLOW_LOCK);
void flow_push(struct flow *flow);
/* These send at once. */
void flow_tell_words(struct flow *flow, enum signal signal, const uint64_t *words, size_t count);
void flow_tell(struct flow *flow, enum signal signal, uint64_t word);
void flow_tell_note(struct flow *flow, const void *note, size_t size);

/* Acknowledges what has arrived, if that is much or it is `due`. */
void flow_answer(struct flow *flow, bool is_due) REQUIRES(FLOW_LOCK);
/* False if the peer cannot have had that much. */
bool flow_hear_ack(struct flow *flow, uint64_t position) REQUIRES(FLOW_LOCK);

/* `duct` may be NULL. If the present one still works, the change waits for the end of a frame. */
void flow_move(struct flow *flow, struct duct *duct);
/* Answers, and gives back memory. True while the peer owes an answer. */
bool flow_tend(struct flow *flow);
