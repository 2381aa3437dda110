/* The shared-memory channel's private state, and what its files offer one another. */
#pragma once

#include "channels/pool.h"
#include "channels/sm/copy.h"
#include "channels/sm/segment.h"

enum { COST_BANDS = 4 };

/* What a byte has lately cost the sender of messages of about one size, in nanoseconds a MiB; 0 until measured. */
struct copy_costs {
    _Atomic uint32_t attach, stage, drain;
    _Atomic uint32_t slices;
    struct copier copier;
};

/* A peer whose segment is mapped. It stays, and stays mapped, until the channel closes. */
struct sm_peer {
    struct segment segment;
    int rank;
    pid_t pid;                            /* 0 if its process ids are not ours. */
    atomic_bool can_attach[PASSAGE_ENDS]; /* Whether we may copy directly, as that end. */
    atomic_bool has_left;                 /* It will never again touch our memory. */
    atomic_bool missed_frames;            /* Set when a way to it closes with frames unread. */
    bool has_closed;                      /* It said goodbye. Event thread. */
    atomic_bool is_severed;               /* One side gave up on the other, and both may be alive. */
    struct share cells[CELL_SIZES][PRIORITIES], slots[PRIORITIES], chunks[PRIORITIES];
    CACHE_ALIGNED struct copy_costs costs[COST_BANDS];
    _Atomic int64_t drained_at; /* When we last began to drain a chunk of its pipeline. */
};

struct sm_fifo {
    CACHE_ALIGNED struct inlet inlet;
    struct sm *sm;
    struct cell_stack *stack;
    CACHE_ALIGNED _Atomic cell_name_t oldest; /* Taken off the stack and put in order. */
    size_t taken;
    cell_name_t newest;
    /* Read cells of one sender, which go back to it in one step. */
    cell_name_t first_read;
    unsigned read_count;
};

struct sm_ring {
    CACHE_ALIGNED struct ring_inlet inlet;
    struct route route;
    struct sm *sm;
    node_t node;
};

/* The sender's private side of a slot. */
struct slot_record {
    node_t node;
    struct sm_peer *peer;
    uint64_t generation;
    uint32_t staged, reclaimed; /* Counts of stages. */
    uint16_t chunks[SM_STAGES];
};

struct sm {
    struct channel channel;
    struct channel_host *host;
    struct segment segment;
    int segment_fd;
    _Atomic(struct sm_peer *) *peers; /* By rank. */
    struct contacts *contacts;
    uint64_t probe_word; /* Peers read and write it to learn whether they can attach. */

    struct sm_fifo fifos[PRIORITIES][SM_FIFOS_MAX];
    CACHE_ALIGNED struct pool cells[CELL_SIZES];
    struct mutex returns_lock;

    struct sm_ring rings[CHANNEL_RINGS_MAX];
    CACHE_ALIGNED struct free_list free_rings[2]; /* By whether they are wide. */

    CACHE_ALIGNED struct pool slots;
    struct pending_queue lingering_slots; /* Finished here, but not yet left by their receivers. */
    struct slot_record *slot_records;
    CACHE_ALIGNED struct pool chunks;
    uint8_t next_pages[SM_PIPELINE_MAX / SM_CHUNK]; /* For each chunk; its holder's. */
};

static inline struct sm *sm_of(const struct channel *channel)
{
    return container_of(channel, struct sm, channel);
}

static inline struct sm_peer *sm_peer_at(const struct sm *sm, int rank)
{
    /* acquire: its mapping; see contact_attach */
    return atomic_load_explicit(&sm->peers[rank], memory_order_acquire);
}

static inline void sm_announce(const struct sm_peer *peer, unsigned lane)
{
    doorbells_announce(&peer->segment.header->doorbells, lane);
}

/* contact.c */
weir_status_t contacts_open(struct sm *sm);
void contacts_close(struct sm *sm);
void sm_connect(struct channel *channel, int rank, const struct card *card);
void sm_drop(struct channel *channel, int rank, const char *reason);

/* fifo.c */
void fifos_init(struct sm *sm);
struct outlet *sm_open_outlet(struct channel *channel, struct route route);
void sm_reclaim(struct channel *channel);
/* For a peer that has left: takes back the cells that it never returned. */
void fifos_forget(struct sm *sm, struct sm_peer *peer);

/* rings.c */
void rings_init(struct sm *sm);
struct ring_inlet *sm_open_ring(struct channel *channel, struct route route, bool has_long_frames,
                                struct ticket *ticket);
struct outlet *sm_join_ring(struct channel *channel, struct route route, struct ticket ticket);
void sm_close_ring(struct channel *channel, struct ring_inlet *inlet);

/* passage.c */
bool sm_offer(struct channel *channel, struct passage *passage, bool is_matched, struct ticket *ticket);
bool sm_accept(struct channel *channel, struct passage *passage, struct ticket ticket);
void sm_decline(struct channel *channel, struct route route, struct ticket ticket);
enum passage_state sm_advance(struct channel *channel, struct passage *passage, size_t budget, size_t *moved);
void sm_revoke(struct channel *channel, struct passage *passage);
void sm_finish(struct channel *channel, struct passage *passage);
