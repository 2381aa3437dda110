/* A path to a peer over one pair of interfaces. Its pipes are ordered streams of bytes in each direction, and promise
 * nothing once it has failed. Framing, acknowledgement, striping and fail-over are the trunk's. */
#pragma once

#include "channels/channel.h"

#include <sys/uio.h>

/* The first two are weir_priority_t's values. */
enum pipe_role { PIPE_HIGH, PIPE_LOW, PIPE_BULK, PIPE_ROLES };

/* After one pipe of each role come a high and a low one for each further group of lanes. */
enum { PIPES_MAX = PRIORITIES * LANE_GROUPS_MAX + 1, PATHS_MAX = 8, PATH_TEXT_SIZE = 128, PEER_SECRET_SIZE = 32 };

static inline enum pipe_role pipe_role_at(unsigned index)
{
    return (enum pipe_role)(index < PIPE_ROLES ? index : (index - PIPE_ROLES) % PRIORITIES);
}

struct pipe {
    void *user; /* The trunk's. */
};

/* The memory of whoever laid it, from `path_up` until `close_path`. */
struct path {
    const struct path_ops *ops;
    uint64_t id; /* The same at both ends; never 0, and never used again. */
    unsigned pipe_count;
    struct pipe *pipes[PIPES_MAX];
    uint64_t bandwidth;                          /* Bits a second; never 0. */
    int64_t latency;                             /* One way. */
    bool is_bandwidth_stated, is_latency_stated; /* By a setting, not by a guess or a measurement. */
    size_t loan_max;                             /* The most bytes in one loan; 0 if it takes none. See bypass.h. */
    char interface[16];                          /* At this end. */
    char text[PATH_TEXT_SIZE];                   /* "eth0 10.0.0.1 to 10.0.0.2:4000" */
};

/* Each is reported when it comes about, and perhaps not again until a call has moved less than it was asked to. */
enum pipe_news { PIPE_READABLE = 1, PIPE_WRITABLE = 2, PIPE_ENDING = 4 /* Read on until the end or the error. */ };

struct pipe_event {
    struct pipe *pipe;
    unsigned news;
};

/* For any thread. None waits. */
struct path_ops {
    /* As writev and readv on a descriptor that does not block, errno included, and with no signal. One thread at a time
     * sends on a pipe, and one receives. */
    ssize_t (*send)(struct pipe *pipe, const struct iovec *parts, size_t count);
    ssize_t (*receive)(struct pipe *pipe, const struct iovec *parts, size_t count);
    /* Whether the other host has yet to acknowledge bytes that were sent. */
    bool (*is_sending)(const struct path *path);

    /* A carrier's paths only. For how long the other host has said nothing although bytes had to be sent again;
     * otherwise 0. */
    int64_t (*silence)(const struct path *path);
    /* For how long it has said nothing on any pipe, asked or not. */
    int64_t (*quiet)(const struct path *path);
};
