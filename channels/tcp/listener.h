/* Listening sockets, and the callers that come in through them. */
#pragma once

#include "channels/tcp/fork_guard.h"
#include "channels/tcp/tcp.h"

struct tcp_listener {
    struct link link;
    struct watch watch;
    struct tcp_fork_guard guard;
    struct tcp *tcp;
    struct tcp_address address;
    bool admits_clients;
};

/* Sees to it that tcp->own_listener takes loopback, or every interface. */
weir_status_t tcp_listen_for_card(struct tcp *tcp, bool is_beyond_loopback);
weir_status_t tcp_listen(struct carrier *carrier, const char *address, int *port);
void tcp_listeners_close(struct tcp *tcp);

/* ---- caller.c ---- */

/* Takes the socket. */
void tcp_caller_greet(struct tcp_listener *listener, int socket);
/* Turns away the oldest caller, if it has had a fair time. */
bool tcp_callers_make_room(struct tcp *tcp);
void tcp_callers_close(struct tcp *tcp);
