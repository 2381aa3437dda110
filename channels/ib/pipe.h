/* A pipe: a stream of bytes, cut into numbered fragments. Each goes by the queue pair whose buffers fit it, or by the
 * eager ring, and the numbers restore their order.
 *
 * Data needs a credit for the way that it takes. Other fragments use spare buffers of the first queue pair, and their
 * count is bounded: a fragment of credits alone returns a quarter of a window or more, which the peer cannot use again
 * before it has read that fragment. So no buffer is ever missing, and no credit waits for a credit. */
#pragma once

#include "channels/ib/link.h"

LOCK_ROLE(IB_PIPE_LOCK);

#define ib_pipe_lock(pipe) mutex_lock_as(&(pipe)->lock, IB_PIPE_LOCK)
#define ib_pipe_unlock(pipe) mutex_unlock_as(&(pipe)->lock, IB_PIPE_LOCK)

enum { IB_SEND_DEPTH = 64 };
/* A slot is cleared only when the next is found, so one is always out of use. */
enum { IB_RING_WINDOW = IB_RING_SLOTS - 1 };
enum { IB_BY_RING = IB_QUEUES_MAX, IB_WAYS };
/* A slot has a length, a mask, the fragment, and a closing byte. */
enum { IB_SLOT_FRAGMENT_MAX = IB_SLOT_SIZE - 3 };

enum ib_fragment_kind { IB_DATA, IB_CREDITS, IB_GREETING, IB_RING_OFFER, IB_RING_RECALL, IB_RING_LEFT };

/* Both hosts have one byte order. */
struct ib_header {
    uint32_t sequence; /* Of data. */
    uint16_t credits;  /* Returned for the way `credited`. */
    uint8_t credited;
    uint8_t kind; /* enum ib_fragment_kind */
};

struct ib_greeting {
    uint32_t size, window; /* Of the buffers behind this queue pair. */
};

struct ib_ring_offer {
    uint64_t address;
    uint32_t key, needs_mask;
};

/* A queue pair or the ring, in both directions. */
struct ib_way {
    uint32_t credits, far_size;
    uint32_t window, credit_batch;
    uint32_t unread, owed;
    struct ib_buffer *oldest, *newest; /* Unread. */
};

struct ib_queue_pair {
    struct table_entry entry;
    struct ibv_qp *verbs;
    struct ib_pipe *pipe;
    unsigned way;
    struct ib_completions *completions;
    uint32_t promised;      /* The receives that the peer may use. */
    struct ib_stock *stock; /* That has them, or else: */
    struct ib_buffer **own; /* Ends with NULL. */
    uint32_t inline_size;

    /* The pipe's lock guards the rest. A request is retired by its own completion, or by a later one's. */
    uint32_t posted, retired;
    uint32_t unsignalled, unsignalled_bytes;
    bool owes_greeting, is_greeted;
    struct ib_request {
        struct ib_buffer *buffer;
        bool is_signalled;
    } requests[IB_SEND_DEPTH];
};

/* A ring in this process, which the peer writes. */
struct ib_ring {
    struct link link;
    struct ib_pipe *pipe;
    struct ib_buffer *memory;
    uint32_t found, found_at_review;
    bool needs_mask, is_recalled, is_left;
    struct ib_buffer slots[IB_RING_SLOTS]; /* Of these: */
    char copies[IB_RING_SLOTS][IB_SLOT_SIZE];
};

struct ib_pipe {
    CACHE_ALIGNED struct pipe pipe;
    struct ib_link *link;
    enum pipe_role role;
    struct ib_tally *tally;
    struct ib_queue_pair *queue_pairs;
    unsigned queue_pair_count;

    struct mutex lock;
    struct ib_way ways[IB_WAYS] GUARDED_BY(IB_PIPE_LOCK);
    uint32_t sent GUARDED_BY(IB_PIPE_LOCK), read GUARDED_BY(IB_PIPE_LOCK); /* Sequence numbers. */
    unsigned owes GUARDED_BY(IB_PIPE_LOCK);                                /* A bit for each kind of ring fragment. */
    bool is_blocked GUARDED_BY(IB_PIPE_LOCK), was_used GUARDED_BY(IB_PIPE_LOCK);
    bool is_starved GUARDED_BY(IB_PIPE_LOCK); /* Of buffers; no completion need tell when there are some. */
    bool is_listed GUARDED_BY(IB_PIPE_LOCK);  /* For review. */
    node_t node;

    struct ib_ring *ring GUARDED_BY(IB_PIPE_LOCK);
    uint64_t streak GUARDED_BY(IB_PIPE_LOCK);               /* Fragments that could have come by a ring. */
    struct ib_ring_offer far_ring GUARDED_BY(IB_PIPE_LOCK); /* Its address is 0 while there is none. */
    uint32_t far_slot GUARDED_BY(IB_PIPE_LOCK);

    unsigned news GUARDED_BY(IB_POLL_LOCK);
    struct link news_link GUARDED_BY(IB_POLL_LOCK);
};

static inline struct ib_pipe *ib_pipe_of(const struct pipe *pipe)
{
    return container_of(pipe, struct ib_pipe, pipe);
}

static inline struct ib *ib_of_link(const struct ib_link *link)
{
    return link->plan.device->ib;
}

static inline bool ib_link_works(const struct ib_link *link)
{
    return !atomic_load_explicit(&link->fault, memory_order_relaxed);
}

/* ---- send_queue.c ---- */

static inline bool ib_has_room(const struct ib_queue_pair *pair)
{
    return pair->posted - pair->retired < IB_SEND_DEPTH;
}

/* There must be room. `buffer` may be NULL; it is given back when the request is retired. A refusal fails the link. */
void ib_post(struct ib_queue_pair *pair, struct ibv_send_wr *request, struct ib_buffer *buffer) REQUIRES(IB_PIPE_LOCK);
/* At a completion. */
void ib_retire(struct ib_queue_pair *pair) REQUIRES(IB_PIPE_LOCK);
/* Sees to it that all that was posted is retired soon. True if anything is outstanding. */
bool ib_flush(struct ib_queue_pair *pair) REQUIRES(IB_PIPE_LOCK);

/* ---- pipe_send.c ---- */

ssize_t ib_pipe_send(struct pipe *pipe, const struct iovec *parts, size_t count);
/* Sends what it owes besides data, as far as there is room. */
void ib_pipe_settle(struct ib_pipe *pipe) REQUIRES(IB_PIPE_LOCK);

/* ---- pipe_receive.c ---- */

ssize_t ib_pipe_receive(struct pipe *pipe, const struct iovec *parts, size_t count);
/* Gives 0 or an errno. */
int ib_post_receive(const struct ib_queue_pair *pair, struct ib_buffer *buffer);
/* A fragment lies between the buffer's start and end. Gives the news. */
unsigned ib_pipe_arrive(struct ib_pipe *pipe, unsigned way, struct ib_buffer *buffer) REQUIRES(IB_POLL_LOCK)
    REQUIRES(IB_PIPE_LOCK);

/* ---- eager.c ---- */

/* Makes a slot of the fragment that lies two bytes into it. Gives the slot's length. */
size_t ib_slot_seal(char *slot, size_t size, bool needs_mask);
/* A small fragment has come by a send. */
void ib_ring_consider(struct ib_pipe *pipe) REQUIRES(IB_POLL_LOCK) REQUIRES(IB_PIPE_LOCK);
void ib_ring_recall(struct ib_ring *ring) REQUIRES(IB_PIPE_LOCK);
/* Takes in what has been written, and closes the ring if that was the last. Gives the news. */
unsigned ib_ring_poll(struct ib_ring *ring) REQUIRES(IB_POLL_LOCK);
void ib_ring_close(struct ib_ring *ring) REQUIRES(IB_POLL_LOCK) REQUIRES(IB_PIPE_LOCK);

/* ---- pin.c; see struct bypass_ops ---- */

struct pin *ib_pin(struct path *path, void *memory, size_t size, struct pin_address *lent);
void ib_unpin(struct pin *pin);
uint64_t ib_fetch(struct path *path, struct pin *into, struct pin_address from);
uint64_t ib_fetched(const struct path *path);
