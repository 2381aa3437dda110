/* A network: the channel that the runtime makes of a carrier or a bypass, with a trunk to each peer that is in contact.
 *
 * Polling a carrier costs a system call. So a network is dormant while there is no traffic, and the event thread
 * watches it. While threads poll it and none sleeps, that watch is muted, or each message would wake the event thread
 * too. */
#pragma once

#include "runtime/runtime.h"
#include "runtime/trunk/intake.h"

LOCK_ROLE(NETWORK_LOCK);

/* Each write ends in a short packet and draws an acknowledgement, so slices are longer than on shared memory. */
enum { NETWORK_SLICE_SHIFT = 2 };

struct network {
    struct channel channel;
    struct carrier_host carrier_host;
    struct carrier *carrier; /* One of these two is NULL. */
    struct bypass *bypass;
    struct bypass_host bypass_host;
    struct weir *weir;
    struct intake intakes[PRIORITIES];

    /* Held to poll, and to close a path. Only the event thread ever waits for it, so it has no place in the order. */
    CACHE_ALIGNED struct lock_word gate;
    atomic_bool has_traffic, was_polled; /* Since the last tick. */
    atomic_int sleepers;
    struct duct *recent; /* The high one that last had news, or NULL. The gate guards it and the next two. */
    unsigned guesses,
        stake; /* Polls in a row that read only that one, and how many may. It grows while no other has news. */

    struct mutex lock; /* To change the next two, and whether it is dormant. */
    atomic_bool is_muted, is_ticking;
    unsigned muted_ticks GUARDED_BY(NETWORK_LOCK);
    struct watch news, ticker;

    struct pending_queue listed; /* Trunks that need upkeep. */
    struct errand upkeep;

    /* The event thread's. */
    struct link trunks;
    /* Peers that had not acknowledged every send when they were lost, or when the close ran out of time; or -1. */
    int shortchanged, unanswered;
    bool has_warned; /* Of a peer that the bypass does not reach. */
};

static inline struct network *network_of(const struct channel *channel)
{
    return container_of(channel, struct network, channel);
}

static inline struct network *network_of_host(struct carrier_host *host)
{
    return container_of(host, struct network, carrier_host);
}

/* That finds its peers. */
static inline struct carrier *network_carrier(const struct network *network)
{
    return network->weir->network->carrier;
}

static inline bool strand_is_bypass(const struct strand *strand)
{
    return strand->network->bypass;
}

/* For a peer that is up, or whose lanes have yet to hear that it is not. */
static inline struct trunk *network_trunk(const struct network *network, int peer)
{
    return peer_place(&network->weir->peers, peer)->trunk;
}

/* `lanes` is made of doorbell_bit. */
static inline void network_announce(const struct network *network, uint64_t lanes)
{
    doorbells_announce_each(network->weir->host.doorbells, lanes);
}

/* network.c */
struct rail *network_rail(const struct network *network);
/* With neither a carrier nor a bypass yet. NULL with error_set. */
struct network *network_create(struct channel_host *host, const struct channel_ops *ops);
weir_status_t network_close(struct channel *channel);
void network_connect(struct channel *channel, int rank, const struct card *card);
void network_drop(struct channel *channel, int peer, const char *reason);
void network_describe(const struct channel *channel, int peer, char *text, size_t capacity);
struct outlet *network_open_outlet(struct channel *channel, struct route route);

/* What the channels of both kinds have in common. */
#define NETWORK_CHANNEL_OPS                                                                                     \
    .take_leave = network_take_leave, .close = network_close, .connect = network_connect, .drop = network_drop, \
    .describe = network_describe, .poll = network_poll, .count_sleepers = network_count_sleepers,               \
    .open_outlet = network_open_outlet, .offer = cargo_offer, .accept = cargo_accept, .decline = cargo_decline, \
    .advance = cargo_advance, .revoke = cargo_revoke, .finish = cargo_finish

/* bypass.c */
/* Whether WEIR_CHANNELS allows that on both sides. Otherwise the carrier only wires up the bypass. */
bool carrier_may_take_data(const struct weir *weir, int peer);
/* 0 if the rank has no bypass. */
unsigned bypass_lane_groups(const struct weir *weir, int rank);

/* attention.c */
void attention_init(struct network *network);
/* Event thread, before each path. False if the system refuses. */
bool network_prepare(struct network *network);
void network_poll(struct channel *channel);
void network_count_sleepers(struct channel *channel, int change);
/* Event thread: passes what has come to its lanes. */
void network_drain(struct network *network);
/* Any thread: there is traffic. */
void network_stir(struct network *network);

/* upkeep.c. The first two are for any thread. */
void trunk_needs_upkeep(struct trunk *trunk);
void trunk_needs_upkeep_now(struct trunk *trunk);
void network_keep_up(struct weir *weir, struct errand *errand);
void network_take_leave(struct channel *channel);
