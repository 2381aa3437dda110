/* Opens listeners within the range of ports, and accepts calls as fast as there is room for them. */
#include "channels/tcp/listener.h"

#include "channels/tcp/socket.h"
#include "runtime/base/error.h"
#include "runtime/base/escape.h"
#include "runtime/base/local_socket.h"

#include <errno.h>
#include <stdlib.h>

#define TCP_LISTENER_REST (10 * MILLISECOND)

enum { TCP_CALLERS_MAX = 256, TCP_FREE_PORT_TRIES = 8 };

/* ---- Accepting ---- */

/* Calls wait in the kernel's backlog meanwhile. */
static void tcp_listeners_rest(struct tcp *tcp)
{
    list_for_each(link, &tcp->listeners)
        tcp->runtime->unwatch(tcp->runtime, &container_of(link, struct tcp_listener, link)->watch);
    alarm_set(&tcp->alarms, &tcp->listen_again, clock_now() + TCP_LISTENER_REST);
}

static void tcp_listeners_on_rested(struct alarm *alarm)
{
    struct tcp *tcp = container_of(alarm, struct tcp, listen_again);
    list_for_each(link, &tcp->listeners) {
        if (tcp->runtime->watch(tcp->runtime, &container_of(link, struct tcp_listener, link)->watch) == WEIR_OK)
            continue;
        tcp_listeners_rest(tcp);
        return;
    }
}

static void tcp_listener_on_call(struct watch *watch)
{
    struct tcp_listener *listener = container_of(watch, struct tcp_listener, watch);
    struct tcp *tcp = listener->tcp;
    if (tcp->caller_count >= TCP_CALLERS_MAX && !tcp_callers_make_room(tcp)) {
        tcp_listeners_rest(tcp);
        return;
    }
    int socket = local_accept(watch->fd);
    if (socket >= 0) {
        tcp_caller_greet(listener, socket);
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
        if (!tcp->has_warned_of_rest)
            log_write(tcp->runtime->log, WEIR_LOG_WARN, "a peer's call must wait: %m%s",
                      errno == EMFILE ? "; raise ulimit -n" : "");
        tcp->has_warned_of_rest = true;
        if (!tcp_callers_make_room(tcp)) tcp_listeners_rest(tcp);
    }
}

/* ---- Opening ---- */

static struct tcp_listener *tcp_listener_newest(const struct tcp *tcp)
{
    return container_of(tcp->listeners.prev, struct tcp_listener, link);
}

/* Closes those that were opened after `last`. */
static void tcp_listeners_close_after(struct tcp *tcp, const struct link *last)
{
    for (struct link *link = last->next, *next; link != &tcp->listeners; link = next) {
        struct tcp_listener *listener = container_of(link, struct tcp_listener, link);
        next = link->next;
        tcp->runtime->unwatch(tcp->runtime, &listener->watch);
        tcp_fork_guard_end(&listener->guard);
        local_close(listener->watch.fd);
        list_remove(link);
        free(listener);
    }
}

/* Gives 0, or an errno. */
static int tcp_listener_open(struct tcp *tcp, struct tcp_address *address, bool admits_clients)
{
    int socket = tcp_socket_listen(address);
    if (socket < 0 && errno == EAFNOSUPPORT && tcp_address_is_wildcard(address)) {
        *address = tcp_address_of_ipv4(INADDR_ANY, address->port); /* This kernel has no IPv6. */
        socket = tcp_socket_listen(address);
    }
    if (socket < 0) return errno;
    struct tcp_listener *listener = malloc(sizeof *listener);
    if (!listener) return local_close(socket), ENOMEM;
    *listener = (struct tcp_listener){
        .watch = {socket, tcp_listener_on_call}, .tcp = tcp, .address = *address, .admits_clients = admits_clients};
    tcp_fork_guard_begin(&listener->guard, socket);
    list_append(&tcp->listeners, &listener->link);
    tcp->listen_again.on_time = tcp_listeners_on_rested;
    bool is_resting = tcp->listen_again.link.next;
    return is_resting || tcp->runtime->watch(tcp->runtime, &listener->watch) == WEIR_OK ? 0 : ENOMEM;
}

/* At one port for all the addresses that this host has: a name such as localhost may also stand for some that it lacks.
 */
static int tcp_listeners_open_at(struct tcp *tcp, const struct tcp_addresses *addresses, unsigned port,
                                 bool admits_clients)
{
    const struct link *last = tcp->listeners.prev;
    int error = EADDRNOTAVAIL;
    for (size_t i = 0; i < addresses->count; i++) {
        struct tcp_address address = addresses->at[i];
        address.port = (uint16_t)port;
        int outcome = tcp_listener_open(tcp, &address, admits_clients);
        if (outcome == EADDRNOTAVAIL || outcome == EAFNOSUPPORT) continue;
        error = outcome;
        if (error) break;
        port = address.port;
    }
    if (error) tcp_listeners_close_after(tcp, last);
    return error;
}

static weir_status_t tcp_listeners_open(struct tcp *tcp, const struct tcp_addresses *addresses, unsigned port,
                                        bool admits_clients)
{
    weir_status_t status = tcp_start(tcp);
    if (status != WEIR_OK) return status;
    struct port_range range = port ? (struct port_range){port, port} : tcp->config->tcp.ports;
    /* The port that the kernel picks for the first address may be taken at the second. */
    unsigned tries = range.first ? range.last - range.first + 1 : TCP_FREE_PORT_TRIES;
    int error = EADDRINUSE;
    for (unsigned i = 0; i < tries && error == EADDRINUSE; i++)
        error = tcp_listeners_open_at(tcp, addresses, range.first ? range.first + i : 0, admits_clients);
    if (!error) return WEIR_OK;

    if (error == EADDRINUSE && range.first && !port)
        return error_set(WEIR_ERR_SYSTEM, "every port of WEIR_TCP_PORTS (%u-%u) is in use on this host; widen it",
                         range.first, range.last);
    struct tcp_address shown = addresses->at[0];
    shown.port = (uint16_t)range.first;
    errno = error;
    return error_set(WEIR_ERR_SYSTEM, "cannot listen at %s: %m", tcp_address_show(&shown).text);
}

weir_status_t tcp_listen_for_card(struct tcp *tcp, bool is_beyond_loopback)
{
    if (tcp->own_listener && (!is_beyond_loopback || tcp_address_is_wildcard(&tcp->own_listener->address)))
        return WEIR_OK;
    struct tcp_addresses addresses = {.count = 1};
    if (!is_beyond_loopback) addresses.at[0] = tcp_address_of_ipv4(INADDR_LOOPBACK, 0);
    weir_status_t status = tcp_listeners_open(tcp, &addresses, 0, false);
    if (status == WEIR_OK) tcp->own_listener = tcp_listener_newest(tcp);
    return status;
}

weir_status_t tcp_listen(struct carrier *carrier, const char *address, int *port)
{
    struct tcp *tcp = tcp_of(carrier);
    char quoted[100];
    escape_text(address, quoted, sizeof quoted);
    struct endpoint endpoint;
    if (!endpoint_parse(address, &endpoint))
        return error_set(WEIR_ERR_INVALID, "cannot listen at \"%s\"; expected host:port, [IPv6]:port or :port", quoted);

    /* No host is the IPv6 wildcard, which takes both families. */
    struct tcp_addresses addresses = {.count = !*endpoint.host};
    weir_status_t status = *endpoint.host ? tcp_addresses_resolve(&addresses, &endpoint) : WEIR_OK;
    if (status != WEIR_OK) return status;
    for (size_t i = 0; i < addresses.count; i++)
        if (!tcp_has_key(tcp) && !tcp_address_is_loopback(&addresses.at[i]))
            return error_set(WEIR_ERR_INVALID,
                             "listening at \"%s\", beyond loopback, needs WEIR_KEY; set it to a long random secret "
                             "here and in each client, or listen at 127.0.0.1",
                             quoted);

    status = tcp_listeners_open(tcp, &addresses, endpoint.port, true);
    if (status == WEIR_OK && port) *port = tcp_listener_newest(tcp)->address.port;
    return status;
}

void tcp_listeners_close(struct tcp *tcp)
{
    tcp_callers_close(tcp);
    tcp_listeners_close_after(tcp, &tcp->listeners);
    alarm_set(&tcp->alarms, &tcp->listen_again, NEVER);
    tcp->own_listener = NULL;
}
