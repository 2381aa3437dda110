/* The one interface between the runtime and a channel.
 *
 * A channel reaches peers, moves small frames in place, and moves bulk as a separate operation that can be revoked. It
 * knows nothing of tags, requests or the scheduler. No entry waits for a peer. */
#pragma once

#include "channels/config.h"
#include "channels/doorbell.h"
#include "channels/ring.h"
#include "runtime/base/log.h"
#include "runtime/locks/mutex.h"

#include <weir.h>

enum { CHANNEL_CARD_SIZE = 192, CHANNEL_INLETS_MAX = 16, CHANNEL_RINGS_MAX = 64 };

/* ---- Frames ---- */

enum { OUTLET_LONG_COPY = 2048 };

/* The sending end of one route. One thread at a time uses it. */
struct outlet {
    /* Room for a frame, not aligned. NULL if there is none now; the lane's doorbell rings when there may be. */
    void *(*reserve)(struct outlet *outlet, size_t size);
    /* Follows each reserve that gave room. It sends the frame and sees to it that the peer wakes. From here the frame
     * outlives this process, unless the outlet gathers. */
    void (*commit)(struct outlet *outlet, uint8_t label, size_t size);
    void (*close)(struct outlet *outlet);
    /* Optional: a better way than memcpy to put OUTLET_LONG_COPY bytes or more into what was reserved. */
    void (*copy)(struct outlet *outlet, void *to, const void *from, size_t size);

    /* Only if it gathers frames. One has left the process when `departed` reaches the `mark` that its commit set. */
    const _Atomic uint64_t *departed;
    uint64_t mark;
    /* Sends what was gathered. If some must stay, the lane's doorbell rings when more has left. */
    void (*push)(struct outlet *outlet);

    /* Optional: a ring that may be written directly, within reach of its reader's heavy barrier. After such a write,
     * call `announce` unless ring_is_watched. */
    struct ring_writer *direct;
    void (*announce)(struct outlet *outlet);
};

static inline bool outlet_has_sent(const struct outlet *outlet, uint64_t mark)
{
    return !outlet->departed || atomic_load_explicit(outlet->departed, memory_order_relaxed) >= mark;
}

/* A source of frames that all routes of one priority share. One thread at a time takes frames. */
struct inlet {
    /* Any thread, without writing. It may err towards true. */
    bool (*is_ready)(const struct inlet *inlet);
    /* The oldest frame, in place; false if there is none. */
    bool (*peek)(struct inlet *inlet, struct frame *frame);
    /* Drops the frame just peeked. */
    void (*release)(struct inlet *inlet);
    /* How many frames must be taken to have all that have arrived by now. */
    size_t (*count)(struct inlet *inlet);
    weir_priority_t priority;
};

/* The receiving end of a ring that carries a single route. It stays valid until the channel closes. */
struct ring_inlet {
    struct ring_reader reader;
    /* When ring_release asks for it. */
    void (*wake_writer)(struct ring_inlet *inlet);
    /* From any thread; returns the old state. While a ring is watched, its sender neither fences nor rings the
     * doorbell. After the watch ends, the host's heavy barrier makes visible all that was sent without ringing. */
    bool (*set_watched)(struct ring_inlet *inlet, bool watched);
};

/* ---- Bulk ---- */

/* Names a ring or an exposed buffer to the peer. All zero names nothing. */
struct ticket {
    uint64_t index, generation;
};

/* One end of a large payload's way. The runtime owns it, and one thread at a time uses it. */
struct passage {
    struct route route;
    bool is_sender;
    bool is_crowded;  /* A hint: other passages wait behind this one. */
    bool is_indirect; /* The channel's: direct copy has failed for this buffer. */
    bool is_in_doubt; /* The channel's: it was revoked, but the peer was lost before it said what it had received. */
    char *buffer;
    size_t length;
    void *state; /* The channel's. */
};

enum passage_state {
    PASSAGE_OPEN,   /* If nothing moved, the rest is up to the peer. */
    PASSAGE_FULL,   /* It has more to send once the peer makes room. */
    PASSAGE_POLLED, /* No doorbell will tell when it can go on: it is revoked, but the peer may yet touch the buffer; or
                       this end leaves the work to the peer for a moment. */
    PASSAGE_DONE,   /* Every byte is in the receiver's buffer. Both ends see this, or neither does. */
    PASSAGE_REVOKED, /* By either end. Nobody touches the buffer any more. */
};

/* ---- The runtime, as a channel sees it ---- */

/* A descriptor that the event thread watches for reading. */
struct watch {
    int fd;
    void (*on_ready)(struct watch *watch);
};

/* Where another rank runs. */
enum nearness {
    NEAR_KIN,      /* In this network namespace of this host, as this user. */
    NEAR_STRANGER, /* There too, as another user. */
    FAR_AWAY,
};

enum parting { PARTING_LEFT, PARTING_FAILED, PARTING_UNREACHED };

struct channel_host {
    int rank, size;
    const uint8_t *nearness; /* enum nearness, for each rank. */
    bool spans_hosts;        /* Some rank is FAR_AWAY. */
    size_t frame_size;       /* The longest frame that this process sends. */
    uint32_t vouched_labels; /* A bit for each label that `close` answers for. */
    const struct channel_config *config;
    const struct log *log;
    struct lock_domain *locks;
    struct heavy_barrier *barrier; /* Across processes. */
    /* A channel whose peers ring these directly points this at its own memory when it opens. */
    struct doorbells *doorbells;

    /* Another rank's card for a kind of channel, once the job has assembled. */
    const struct card *(*card_of)(const struct channel_host *host, int rank, enum channel_kind kind);

    /* While opening, or on the event thread. */
    weir_status_t (*watch)(struct channel_host *host, struct watch *watch);
    void (*unwatch)(struct channel_host *host, struct watch *watch);
    void (*peer_up)(struct channel_host *host, int peer);
    /* Event thread. Frames that have arrived are still delivered. Once it returns, no outlet or ring of that peer is
     * open, and no new passage begins. */
    void (*peer_down)(struct channel_host *host, int peer, enum parting parting, const char *reason);
    /* Any thread, any lock: something that the peer wrote makes no sense. Leads to `drop`. */
    void (*peer_fault)(struct channel_host *host, int peer, const char *reason);

    /* From an outlet, for frames that never leave the process: borrow room for one, then hand it straight back. */
    void *(*lend_frame)(struct channel_host *host, struct route route, size_t size);
    void (*deliver_frame)(struct channel_host *host, const struct frame *frame);
};

static inline bool label_is_vouched(const struct channel_host *host, uint8_t label)
{
    return label < 32 && host->vouched_labels >> label & 1;
}

/* ---- A channel ---- */

/* How to reach one process by one channel; all zero if there is no way. Exchanged when the job assembles. */
struct card {
    char bytes[CHANNEL_CARD_SIZE];
};

struct channel {
    const struct channel_ops *ops;
    atomic_bool is_dormant; /* Its inlets are empty, and it needs no polling: the event thread will tell. */
    bool polls_cheaply;     /* Its `poll` makes no system call. */
    unsigned slice_shift;   /* Its slices are WEIR_SLICE_SIZE doubled so often. */
    struct card card;
    unsigned inlet_count;
    struct inlet *inlets[CHANNEL_INLETS_MAX];
};

struct channel_ops {
    /* Whether it could work on this host; `detail` says how, or why not. */
    bool (*probe)(const struct channel_config *config, char *detail, size_t capacity);
    /* Gives NULL with WEIR_OK if this job has no use for it. On failure, nothing is held. */
    weir_status_t (*open)(struct channel_host *host, struct channel **channel);
    /* Optional; at the close, while the event thread still runs and nothing is pending. It may wait for peers, until
     * the close's deadline. */
    void (*take_leave)(struct channel *channel);
    /* After the runtime's threads have ended. WEIR_OK if every vouched frame reached its peer, or the peer closed. */
    weir_status_t (*close)(struct channel *channel);

    bool (*reaches)(const struct channel *channel, int peer, const struct card *card);
    /* Event thread; leads to peer_up or peer_down. Harmless if the peer has made contact first. NULL if none is needed.
     */
    void (*connect)(struct channel *channel, int peer, const struct card *card);
    /* Event thread: gives up on a peer, tells it so, and calls peer_down. */
    void (*drop)(struct channel *channel, int peer, const char *reason);
    /* For a peer that is up: the path, in words. */
    void (*describe)(const struct channel *channel, int peer, char *text, size_t capacity);
    /* Optional; each scheduler turn. Takes back all the buffers that peers have returned. */
    void (*reclaim)(struct channel *channel);

    /* Only where what has come does not show in the inlets by itself. A thread that will sleep counts itself first, and
     * until it wakes; the progress thread only during its last look. */
    void (*poll)(struct channel *channel);
    void (*count_sleepers)(struct channel *channel, int change);

    /* For a peer that is up. NULL without memory. */
    struct outlet *(*open_outlet)(struct channel *channel, struct route route);

    /* Optional. The receiver sets a ring aside, or gets NULL if all are in use; its ticket lets the peer send there. */
    struct ring_inlet *(*open_ring)(struct channel *channel, struct route route, bool has_long_frames,
                                    struct ticket *ticket);
    struct outlet *(*join_ring)(struct channel *channel, struct route route, struct ticket ticket);
    /* Once its sender has left it or is down. */
    void (*close_ring)(struct channel *channel, struct ring_inlet *ring);

    /* The sender exposes its buffer. False if the channel has no room now; no doorbell tells when it has. Room is
     * kept for those that `is_matched`, so that waiting offers cannot block them. */
    bool (*offer)(struct channel *channel, struct passage *passage, bool is_matched, struct ticket *ticket);
    /* The receiver asks for the first passage->length bytes. False if the sender has revoked the offer. */
    bool (*accept)(struct channel *channel, struct passage *passage, struct ticket ticket);
    /* The receiver revokes an offer without accepting it. */
    void (*decline)(struct channel *channel, struct route route, struct ticket ticket);
    /* Moves at most about `budget` bytes, which may be 0, and gives this end's share of the bytes delivered. The
     * lane's doorbell rings when the peer changes what this would do. */
    enum passage_state (*advance)(struct channel *channel, struct passage *passage, size_t budget, size_t *moved);
    /* Unless it is done. `advance` then tells when it is over. */
    void (*revoke)(struct channel *channel, struct passage *passage);
    /* After PASSAGE_DONE or PASSAGE_REVOKED. */
    void (*finish)(struct channel *channel, struct passage *passage);
};

extern const struct channel_ops self_channel_ops, sm_channel_ops, ib_channel_ops, tcp_channel_ops;
