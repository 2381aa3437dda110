/* Paths, from their first proven connection until they are closed. */
#pragma once

#include "channels/tcp/fork_guard.h"
#include "channels/tcp/peer.h"
#include "channels/tcp/wire.h"

struct tcp_pipe {
    struct pipe pipe;
    struct watch watch; /* It holds the socket, or -1. Watched only while the acceptor waits for the other pipes. */
    struct tcp_fork_guard guard;
    struct tcp_path *path;
    atomic_bool is_published;
};

struct tcp_path {
    struct path path;
    struct link link;
    struct tcp_peer *peer;
    struct tcp_pipe pipes[PIPE_ROLES];
    uint32_t near_interface, far_interface;
    bool is_accepted, is_up;
    struct alarm expiry; /* Of one that is accepted, and not yet up. */
};

static inline struct tcp_pipe *tcp_pipe_of(const struct pipe *pipe)
{
    return container_of(pipe, struct tcp_pipe, pipe);
}

/* Whether two paths with these interfaces at one end would share a link. */
static inline bool tcp_interfaces_clash(uint32_t one, uint32_t other)
{
    return one == other || one == TCP_WITHIN_HOST || other == TCP_WITHIN_HOST;
}

/* Whether a new path must be refused. Only the lower identity ever says so: if both did, then of two calls that cross,
 * each might be refused for the sake of the other. */
bool tcp_path_is_duplicate(const struct tcp_peer *peer, const struct tcp_berth *near, const struct tcp_terms *far);

/* It has no pipes yet. NULL without memory. */
struct tcp_path *tcp_path_create(struct tcp_peer *peer, uint64_t id, bool is_accepted, const struct tcp_berth *near,
                                 const struct tcp_address *far_address, const struct tcp_terms *far);
struct tcp_path *tcp_path_find(const struct tcp_peer *peer, uint64_t id);
/* It does not settle the peer. */
void tcp_path_destroy(struct tcp_path *path);

/* Takes a socket whose handshake is over. False, with error_set, if the path must be destroyed. */
bool tcp_path_add_pipe(struct tcp_path *path, enum pipe_role role, int socket);
unsigned tcp_path_missing_pipes(const struct tcp_path *path);

/* Before the last pipe is added: whether the peer has a number, and room for the path. */
bool tcp_path_reserve(struct tcp_path *path);
/* Hands the path to the host. False if it had no memory; the path is then gone, and the peer settled. */
bool tcp_path_raise(struct tcp_path *path);
void tcp_close_path(struct carrier *carrier, struct path *path, const char *reason);

/* ---- pipe.c ---- */

/* The step that can fail comes before the host has the pipe, and the one that lets `poll` report it comes after. */
bool tcp_pipe_enroll(struct tcp_pipe *pipe, int epoll);
void tcp_pipe_publish(struct tcp_pipe *pipe, int epoll);
void tcp_pipe_close(struct tcp_pipe *pipe, int epoll);

size_t tcp_poll(struct carrier *carrier, struct pipe_event *events, size_t capacity);

extern const struct path_ops tcp_path_ops;
