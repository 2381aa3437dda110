/* Blocking sockets on the test's own loopback, for playing a stray, an impostor or a relay. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

int loopback_listen(int port);
int loopback_accept(int listener);

/* The first gives -1 if nothing listens; the second waits until something does. */
int loopback_try(int port);
int loopback_call(int port);

void loopback_send(int socket, const void *bytes, size_t size);

/* Reads until the other end hangs up, closes the socket, and returns how many bytes came. */
size_t loopback_drain(int socket);

/* How many connections to the port are up, counted at the listener's end, and have received at least so many bytes. */
int loopback_count_callers(int port, size_t bytes);
