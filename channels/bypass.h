/* The interface to a network that bypasses the kernel. runtime/trunk makes a channel of it.
 *
 * A bypass adds paths to ranks that the carrier has found and proven. It wires them up through notes, which the trunk
 * delivers over the carrier once and in order. The carrier alone says when a peer is lost. No entry waits for a peer.
 */
#pragma once

#include "channels/path.h"

enum { NOTE_SIZE_MAX = 16 * 1024 };

/* Memory that a path's device may touch, from `pin` until `unpin`. */
struct pin;

/* How the peer's device finds pinned memory. */
struct pin_address {
    uint64_t address, key;
};

/* All on the event thread. None leads back into the bypass before it returns, except `drain` into `poll`. */
struct bypass_host {
    struct channel_host *runtime; /* For the rank, the settings, the log and watches; not for peer_up and its like. */
    /* These four are for a rank that was met and is not forgotten. */
    void (*tell)(struct bypass_host *host, int rank, const void *note, size_t size);
    /* False without memory or room; the bypass then closes the path itself. A rank has at most PATHS_MAX at once. */
    bool (*path_up)(struct bypass_host *host, int rank, struct path *path);
    /* Why the rank has no path, or fewer than it might; "" when nothing is amiss. `is_final` says that it has none, and
     * that WEIR_CONNECT_TIMEOUT has passed or trying again is pointless. */
    void (*explain)(struct bypass_host *host, int rank, const char *reason, bool is_final);
    /* What only this process and that rank know. It covers WEIR_KEY. */
    void (*secret)(struct bypass_host *host, int rank, uint8_t secret[PEER_SECRET_SIZE]);

    /* Calls `poll`, and passes on what has come. */
    void (*drain)(struct bypass_host *host);
};

struct bypass {
    const struct bypass_ops *ops;
};

struct bypass_ops {
    /* As for a channel. */
    bool (*probe)(const struct channel_config *config, char *detail, size_t capacity);
    /* It touches no device before the first `meet`. */
    weir_status_t (*open)(struct bypass_host *host, struct bypass **bypass);
    /* After the event thread has ended, and every rank is forgotten. */
    void (*close)(struct bypass *bypass);

    /* ---- On the event thread ---- */

    /* Both sides call it, once, when the carrier has joined them. Each path gets pipes for so many groups of lanes. */
    void (*meet)(struct bypass *bypass, int rank, unsigned lane_groups);
    /* The note is not aligned. */
    void (*hear)(struct bypass *bypass, int rank, const void *note, size_t size);
    /* After its paths are closed. */
    void (*forget)(struct bypass *bypass, int rank);
    /* The peer has gone: the pipes end after what has arrived. */
    void (*hang_up)(struct path *path);
    /* Nobody is in `poll`, or in a call on the path, and it has no pins. Another may be laid in its place. */
    void (*close_path)(struct path *path);

    /* ---- On any thread ---- */

    /* One thread at a time. It makes no system call unless the device needs one. */
    size_t (*poll)(struct bypass *bypass, struct pipe_event *events, size_t capacity);
    /* While it is heeded, as at first, whatever arrives leads to `drain`. Otherwise somebody must poll. */
    void (*heed)(struct bypass *bypass, bool is_heeded);
    /* False past the last. */
    bool (*counter)(const struct bypass *bypass, size_t index, weir_counter_t *counter);

    /* ---- Loans: the sender pins a part of a large message, and the receiver's device fetches it ---- */

    /* For the peer to fetch from, if `lent` is given; otherwise to fetch into. NULL if this memory cannot be pinned. */
    struct pin *(*pin)(struct path *path, void *memory, size_t size, struct pin_address *lent);
    /* No device touches the memory afterwards. One that tries fails the path. */
    void (*unpin)(struct pin *pin);
    /* Fills the whole pin. Gives the fetch's number, from 1 up, or 0 if there is no room now. PIPE_READABLE on the bulk
     * pipe tells when it has ended. Whoever may send on that pipe may call this. */
    uint64_t (*fetch)(struct path *path, struct pin *into, struct pin_address from);
    /* Fetches up to this number have ended well. */
    uint64_t (*fetched)(const struct path *path);
};

extern const struct bypass_ops ib_bypass_ops;
