/* The interface to a network that can fail. runtime/trunk makes a channel of it.
 *
 * A carrier finds peers, proves who they are, and lays paths to them. A path is one pipe for each role, over one pair
 * of interfaces. A pipe is an ordered stream of bytes in each direction, and promises nothing once its path has failed.
 * Framing, acknowledgement, striping and fail-over are the trunk's. No entry waits for a peer. */
#pragma once

#include "channels/channel.h"

#include <sys/uio.h>

/* The first two are weir_priority_t's values. */
enum pipe_role { PIPE_HIGH, PIPE_LOW, PIPE_BULK, PIPE_ROLES };

enum { PATHS_MAX = 8, PATH_TEXT_SIZE = 128 };

struct pipe {
    void *user; /* The trunk's. */
};

/* The carrier's memory, from `path_up` until `close_path`. */
struct path {
    uint64_t id; /* The same at both ends; never 0, and never used again. */
    struct pipe *pipes[PIPE_ROLES];
    uint64_t bandwidth;                          /* Bits a second; never 0. */
    int64_t latency;                             /* One way. */
    bool is_bandwidth_stated, is_latency_stated; /* By a setting, not by a guess or a measurement. */
    char interface[16];                          /* At this end. */
    char text[PATH_TEXT_SIZE];                   /* "eth0 10.0.0.1 to 10.0.0.2:4000" */
};

/* Each is reported when it comes about, and perhaps not again until a call has moved less than it was asked to. */
enum pipe_news { PIPE_READABLE = 1, PIPE_WRITABLE = 2, PIPE_ENDING = 4 /* Read on until the end or the error. */ };

struct pipe_event {
    struct pipe *pipe;
    unsigned news;
};

/* A call to a runtime that listens. The caller keeps it until it has ended. */
struct visit {
    struct card card;
    int64_t deadline;
    /* Event thread, exactly once: after `path_up` for a new peer, or with the number that the peer already has. That
     * may be a rank, this process's own too. */
    void (*on_end)(struct visit *visit, weir_status_t status, int peer, const char *reason);
};

/* All on the event thread. */
struct carrier_host {
    struct channel_host *runtime; /* For the rank, the settings, the log and watches; not for peer_up and its like. */
    /* A number for a client or a server whose first path is about to come up. Negative if there is none left. */
    int (*admit)(struct carrier_host *host);
    /* False without memory; the carrier then closes the path itself. A peer has at most PATHS_MAX at once. */
    bool (*path_up)(struct carrier_host *host, int peer, struct path *path);
    /* The peer has begun afresh, as after losing us. Leads to `drop`, and `close_path` for each path, before it
     * returns. */
    void (*peer_restarted)(struct carrier_host *host, int peer);
    /* Once for each peer that was dialed, admitted or dropped: it has no path, and none is about to come up. It may be
     * called from within `connect`, `drop` and `close_path`. WEIR_ERR_UNREACHABLE or WEIR_ERR_PEER_LOST. */
    void (*peer_lost)(struct carrier_host *host, int peer, weir_status_t status, const char *reason);
};

struct carrier {
    const struct carrier_ops *ops;
    struct card card;
    int ready_fd;            /* Readable while `poll` has news. Valid from the first `path_up`. */
    _Atomic uint64_t strays; /* Callers that were turned away. */
};

struct carrier_ops {
    /* As for a channel. In a job of one, `open` takes no descriptor. */
    bool (*probe)(const struct channel_config *config, char *detail, size_t capacity);
    weir_status_t (*open)(struct carrier_host *host, struct carrier **carrier);
    /* After the event thread has ended, and every path is closed. */
    void (*close)(struct carrier *carrier);
    bool (*reaches)(const struct carrier *carrier, int rank, const struct card *card);
    /* Any thread; it may wait for a name server. Reads "host:port", or what `address` wrote. */
    weir_status_t (*resolve)(const struct carrier *carrier, const char *address, struct card *card);

    /* ---- On the event thread. A status other than WEIR_OK comes with error_set. ---- */

    /* Leads to `path_up` or `peer_lost`. Harmless if the rank has made contact first, or does so meanwhile. */
    void (*connect)(struct carrier *carrier, int rank);
    /* No new path to this peer comes up. `peer_lost` follows, with this reason, when its last one is closed. */
    void (*drop)(struct carrier *carrier, int peer, const char *reason);
    /* Nobody is in `poll`, or in a call on its pipes. The reason goes to `peer_lost` if this was the last. */
    void (*close_path)(struct carrier *carrier, struct path *path, const char *reason);

    /* Admits clients at "host:port". It may be called for several addresses. */
    weir_status_t (*listen)(struct carrier *carrier, const char *address, int *port);
    /* Admits clients on every usable interface, and writes how to get here as printable text. */
    weir_status_t (*address)(struct carrier *carrier, char text[WEIR_ADDRESS_SIZE]);
    void (*visit)(struct carrier *carrier, struct visit *visit);
    /* Stops listening, and ends visits with WEIR_ERR_CANCELED. Paths that are up stay; no other comes up. */
    void (*withdraw)(struct carrier *carrier);

    /* ---- On any thread ---- */

    /* As writev and readv on a descriptor that does not block, errno included, and with no signal. One thread at a time
     * sends on a pipe, and one receives. */
    ssize_t (*send)(struct pipe *pipe, const struct iovec *parts, size_t count);
    ssize_t (*receive)(struct pipe *pipe, const struct iovec *parts, size_t count);
    /* One thread at a time. It does not wait. */
    size_t (*poll)(struct carrier *carrier, struct pipe_event *events, size_t capacity);
    /* Whether the other host has yet to acknowledge bytes that were sent. */
    bool (*is_sending)(const struct path *path);
    /* For how long the other host has said nothing although bytes had to be sent again; otherwise 0. */
    int64_t (*silence)(const struct path *path);
    /* For how long it has said nothing on any pipe, asked or not. */
    int64_t (*quiet)(const struct path *path);
};

extern const struct carrier_ops tcp_carrier_ops;
