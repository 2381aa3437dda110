/* Gathers three proven connections into a path, hands it to the host, and takes it back. */
#include "channels/tcp/path.h"

#include "channels/tcp/dial.h"
#include "channels/tcp/socket.h"
#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#include <stdio.h>

bool tcp_path_is_duplicate(const struct tcp_peer *peer, const struct tcp_berth *near, const struct tcp_terms *far)
{
    if (memcmp(peer->tcp->identity, peer->identity, TCP_IDENTITY_SIZE) > 0) return false;
    unsigned count = 0;
    list_for_each(link, &peer->paths) {
        const struct tcp_path *path = container_of(link, struct tcp_path, link);
        if (++count == PATHS_MAX || tcp_interfaces_clash(path->near_interface, near->interface) ||
            tcp_interfaces_clash(path->far_interface, be32toh(far->interface)))
            return true;
    }
    return false;
}

static void tcp_path_abandon(struct tcp_path *path)
{
    struct tcp_peer *peer = path->peer;
    tcp_path_destroy(path);
    tcp_peer_settle(peer);
}

/* The dialer sends nothing before the path is up here, so this is a hang-up. */
static void tcp_path_on_hang_up(struct watch *watch)
{
    tcp_path_abandon(container_of(watch, struct tcp_pipe, watch)->path);
}

static void tcp_path_on_expiry(struct alarm *alarm)
{
    tcp_path_abandon(container_of(alarm, struct tcp_path, expiry));
}

struct tcp_path *tcp_path_create(struct tcp_peer *peer, uint64_t id, bool is_accepted, const struct tcp_berth *near,
                                 const struct tcp_address *far_address, const struct tcp_terms *far)
{
    struct tcp_path *path = malloc(sizeof *path);
    if (!path) return NULL;
    uint64_t slower = larger(1, smaller(near->bandwidth, be64toh(far->bandwidth)));
    *path = (struct tcp_path){
        .path = {.ops = &tcp_path_ops,
                 .id = id,
                 .pipe_count = PIPE_ROLES,
                 .bandwidth = near->is_bandwidth_stated ? near->bandwidth : slower,
                 .latency = near->is_latency_stated ? near->latency : NEVER,
                 .is_bandwidth_stated = near->is_bandwidth_stated,
                 .is_latency_stated = near->is_latency_stated},
        .peer = peer,
        .near_interface = near->interface,
        .far_interface = be32toh(far->interface),
        .is_accepted = is_accepted,
        .expiry.on_time = tcp_path_on_expiry,
    };
    memcpy(path->path.interface, near->name, sizeof path->path.interface);
    snprintf(path->path.text, sizeof path->path.text, "%s %.45s to %s", near->name,
             tcp_address_show(&near->address).text, tcp_address_show(far_address).text);
    for (unsigned role = 0; role < PIPE_ROLES; role++) {
        path->pipes[role].watch = (struct watch){-1, tcp_path_on_hang_up};
        path->pipes[role].path = path;
        path->path.pipes[role] = &path->pipes[role].pipe;
    }
    list_append(&peer->paths, &path->link);
    if (is_accepted) alarm_set(&peer->tcp->alarms, &path->expiry, tcp_patience_ends(peer->tcp));
    return path;
}

struct tcp_path *tcp_path_find(const struct tcp_peer *peer, uint64_t id)
{
    list_for_each(link, &peer->paths) {
        struct tcp_path *path = container_of(link, struct tcp_path, link);
        if (path->path.id == id) return path;
    }
    return NULL;
}

static void tcp_path_stop_waiting(struct tcp_path *path)
{
    struct tcp *tcp = path->peer->tcp;
    if (!path->is_accepted || path->is_up) return;
    alarm_set(&tcp->alarms, &path->expiry, NEVER);
    for (unsigned role = 0; role < PIPE_ROLES; role++)
        if (path->pipes[role].watch.fd >= 0) tcp->runtime->unwatch(tcp->runtime, &path->pipes[role].watch);
}

void tcp_path_destroy(struct tcp_path *path)
{
    tcp_path_stop_waiting(path);
    for (unsigned role = 0; role < PIPE_ROLES; role++)
        tcp_pipe_close(&path->pipes[role], path->peer->tcp->carrier.ready_fd);
    path->peer->paths_up -= path->is_up;
    list_remove(&path->link);
    free(path);
}

bool tcp_path_add_pipe(struct tcp_path *path, enum pipe_role role, int socket)
{
    struct tcp *tcp = path->peer->tcp;
    struct tcp_pipe *pipe = &path->pipes[role];
    pipe->watch.fd = socket;
    tcp_fork_guard_begin(&pipe->guard, socket);
    if (!tcp_socket_tune(socket, tcp->config->peer_timeout) || !tcp_pipe_enroll(pipe, tcp->carrier.ready_fd))
        return error_set(WEIR_ERR_SYSTEM, "cannot set up a connection: %m"), false;
    int64_t latency = tcp_socket_round_trip(socket) / 2;
    if (!path->path.is_latency_stated && latency < path->path.latency) path->path.latency = latency;
    return !path->is_accepted || tcp->runtime->watch(tcp->runtime, &pipe->watch) == WEIR_OK;
}

unsigned tcp_path_missing_pipes(const struct tcp_path *path)
{
    unsigned count = 0;
    for (unsigned role = 0; role < PIPE_ROLES; role++) count += path->pipes[role].watch.fd < 0;
    return count;
}

bool tcp_path_reserve(struct tcp_path *path)
{
    return path->peer->paths_up < PATHS_MAX && tcp_peer_admit(path->peer);
}

bool tcp_path_raise(struct tcp_path *path)
{
    struct tcp_peer *peer = path->peer;
    struct tcp *tcp = peer->tcp;
    tcp_path_stop_waiting(path);
    path->is_up = peer->has_joined = peer->is_known = true;
    peer->paths_up++;
    if (!tcp->host->path_up(tcp->host, peer->number, &path->path)) {
        tcp_close_path(&tcp->carrier, &path->path, "no memory for a path to it");
        return false;
    }
    for (unsigned role = 0; role < PIPE_ROLES; role++) tcp_pipe_publish(&path->pipes[role], tcp->carrier.ready_fd);
    log_write(tcp->runtime->log, WEIR_LOG_DEBUG, "a path to peer %d is up: %s", peer->number, path->path.text);
    list_for_each(link, &peer->dials) {
        struct tcp_dial *dial = container_of(link, struct tcp_dial, peer_link);
        if (dial->is_identified) tcp_dial_succeed(dial, peer->number);
    }
    return true;
}

void tcp_close_path(struct carrier *carrier, struct path *path, const char *reason)
{
    (void)carrier;
    struct tcp_path *own = container_of(path, struct tcp_path, path);
    if (own->peer->paths_up == 1) tcp_peer_blame(own->peer, WEIR_ERR_PEER_LOST, reason);
    tcp_path_abandon(own);
}
