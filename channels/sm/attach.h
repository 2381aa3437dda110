/* Cross-memory attach: copying straight between the buffers of two processes. */
#pragma once

#include "channels/sm/sm.h"

/* Learns what we may do to `peer`. Finding `value` at `address` also proves that its process id is right. */
void attach_probe(struct sm_peer *peer, uintptr_t address, uint64_t value);

/* NULL if nothing on this host forbids attach between the ranks of a job; otherwise the cause. */
const char *attach_obstacle(void);

/* Copies `size` bytes at `offset` of the message, unless it is revoked. False if they did not all land. */
bool attach_copy(struct sm_peer *peer, struct passage *passage, size_t offset, size_t size);

/* For a revoked passage: true once the peer can no longer touch our buffer. */
bool attach_fence(const struct sm_peer *peer, const struct passage *passage);

static inline enum passage_end passage_end(const struct passage *passage)
{
    return passage->is_sender ? END_SENDER : END_RECEIVER;
}

static inline enum passage_end passage_other_end(const struct passage *passage)
{
    return passage->is_sender ? END_RECEIVER : END_SENDER;
}
