/* What is asked of the kernel's sockets before they carry data. Each call fails as a system call does, with errno set.
 * No socket blocks, or outlives an exec. */
#pragma once

#include "channels/tcp/address.h"

/* The IPv6 wildcard takes IPv4 too. It fills in the port that it got. */
int tcp_socket_listen(struct tcp_address *address);
int tcp_socket_connect(const struct tcp_address *address);

/* The source address that a connection would get. Nothing is sent. */
bool tcp_socket_route(const struct tcp_address *far, struct tcp_address *near);
bool tcp_socket_ends(int socket, struct tcp_address *near, struct tcp_address *far);

/* Makes a connection fit to be a pipe. */
bool tcp_socket_tune(int socket, int64_t peer_timeout);
int64_t tcp_socket_round_trip(int socket);

/* Whether the other end of a connection is on loopback, and this user's. If it is someone else's, errno is EACCES. */
bool tcp_socket_is_same_user(int socket);
