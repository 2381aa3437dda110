/* The ranks of the job, this one included, and the clients: which rail leads to each, and whether it is still there. */
#pragma once

#include "runtime/progress/event.h"
#include "runtime/rail.h"

enum peer_state { PEER_UNTRIED, PEER_DIALING, PEER_UP, PEER_DOWN };

LOCK_ROLE(PEERS_LOCK);

/* A place for a peer. A client's may go to a later one, once every lane has seen it lost. */
struct peer {
    _Atomic int number;
    _Atomic int state;
    _Atomic(struct rail *) rail;   /* NULL if none reaches it; it is then down from the start. */
    _Atomic uint64_t loss;         /* Its place among this runtime's losses, from 1. Set once its last frames are in. */
    _Atomic(struct trunk *) trunk; /* While it is in contact over a network. Taken away under PEERS_LOCK. */
    bool is_evicted;
    weir_status_t error;                 /* What operations end with once it is down. */
    char *reason GUARDED_BY(PEERS_LOCK); /* Why it is down, if there was memory to say. */

    struct errand errand;
    _Atomic(const char *) fault;
};

enum { CLIENT_PAGE = 256 };

struct peers {
    unsigned rank_count;
    _Atomic unsigned limit; /* Numbers from here on have not been given out. */
    struct peer *ranks;
    struct mutex lock;
    _Atomic int64_t left_behind; /* What lost clients' unreceived messages cost. */
    bool has_warned;
    unsigned client_count; /* The event thread's. */
    _Atomic(struct peer *) clients[WEIR_MAX_CLIENTS / CLIENT_PAGE];
};

/* Chooses each rank's rail by its cards. */
weir_status_t peers_open(struct weir *weir);
void peers_close(struct weir *weir);

/* WEIR_ERR_INVALID, with the reason, for a number that was never given out. */
weir_status_t peer_check(const struct weir *weir, int number);
/* NULL if a lane that has been swept for so many losses must take the peer as lost. */
struct rail *peer_rail(struct weir *weir, int number, uint64_t losses_seen);
bool peer_is_client(const struct weir *weir, int number);

/* Any thread, any lock. `reason` is a literal. */
void peer_contact(struct weir *weir, int number);
COLD void peer_fault(struct weir *weir, int number, const char *reason);

/* The rest is for the event thread. This one gives a new client's number, or -1 if there is no room. */
int peer_admit(struct weir *weir, struct rail *rail);
void peer_comes_up(struct weir *weir, int number);
void peer_goes_down(struct weir *weir, int number, enum parting parting, const char *reason);
void peer_evict(struct weir *weir, int number);

static inline unsigned peer_limit(const struct peers *peers)
{
    /* acquire: the places; see peer_admit */
    return atomic_load_explicit(&peers->limit, memory_order_acquire);
}

/* For a number below the limit. A client's place may hold another by now. */
static inline struct peer *peer_place(const struct peers *peers, int number)
{
    if (likely((unsigned)number < peers->rank_count)) return &peers->ranks[number];
    unsigned place = ((unsigned)number - peers->rank_count) % WEIR_MAX_CLIENTS;
    return &peers->clients[place / CLIENT_PAGE][place % CLIENT_PAGE];
}

static inline enum peer_state peer_state(const struct peer *peer)
{
    /* acquire: the channel's state for it, and the error; see peer_comes_up and peer_goes_down */
    return (enum peer_state)atomic_load_explicit(&peer->state, memory_order_acquire);
}
