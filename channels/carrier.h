/* The interface to a network that can fail. runtime/trunk makes a channel of it.
 *
 * A carrier finds peers, proves who they are, and lays paths to them, each with one pipe for each role. No entry waits
 * for a peer. */
#pragma once

#include "channels/path.h"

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
    /* What only this process and a rank that has had a path know. It covers WEIR_KEY. */
    void (*secret)(const struct carrier *carrier, int rank, uint8_t secret[PEER_SECRET_SIZE]);

    /* ---- On any thread ---- */

    /* One thread at a time. It does not wait. */
    size_t (*poll)(struct carrier *carrier, struct pipe_event *events, size_t capacity);
};

extern const struct carrier_ops tcp_carrier_ops;
