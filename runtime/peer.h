/* The other processes of the job, and this one: which rail leads to each, and whether it is still there. */
#pragma once

#include "runtime/rail.h"

enum peer_state { PEER_UNTRIED, PEER_DIALING, PEER_UP, PEER_DOWN };

struct peer {
    _Atomic int state;
    struct rail *rail;     /* NULL if none reaches it; it is then down from the start. */
    _Atomic uint64_t loss; /* Its place among this runtime's losses, from 1. Set once its last frames are in. */
    char *reason;          /* Why it is down, if there was memory to say. */

    /* What the event thread is asked to do. */
    node_t node;
    atomic_bool is_queued;
    _Atomic(const char *) fault;
};

/* Chooses each peer's rail by its cards. */
weir_status_t peers_open(struct weir *weir);
void peers_close(struct weir *weir);

/* Any thread, any lock. `reason` is a literal. */
void peer_contact(struct weir *weir, int rank);
COLD void peer_fault(struct weir *weir, int rank, const char *reason);

/* For the event thread, or where there is none, for any thread that holds no lock. */
void peers_run_errands(struct weir *weir);
void peer_comes_up(struct weir *weir, int rank);
void peer_goes_down(struct weir *weir, int rank, const char *reason);

static inline enum peer_state peer_state(const struct peer *peer)
{
    /* acquire: the channel's state for it, and the reason; see peer_comes_up and peer_goes_down */
    return (enum peer_state)atomic_load_explicit(&peer->state, memory_order_acquire);
}

/* What operations end with once it is down. */
static inline weir_status_t peer_error(const struct peer *peer)
{
    return peer->rail ? WEIR_ERR_PEER_LOST : WEIR_ERR_UNREACHABLE;
}
