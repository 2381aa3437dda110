/* Packet sockets between processes of this host. Their names are abstract, so no file is left behind.
 * Each call fails as a system call does, with errno set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

enum { LOCAL_NAME_SIZE = 108 };

/* Neither these two nor the sockets that they give ever block. */
int local_listen(const char *name);
int local_connect(const char *name);
int local_accept(int listener);

/* False unless the other end belongs to this user. `pid` is as this process sees it: 0 if it cannot. */
bool local_is_same_user(int socket, pid_t *pid);

/* `descriptor` may be -1, and is set to that if none came. */
bool local_send(int socket, const void *packet, size_t size, int descriptor);
ssize_t local_receive(int socket, void *packet, size_t capacity, int *descriptor);

/* Ends it even where a forked child holds a copy. Harmless on -1. */
void local_close(int socket);
