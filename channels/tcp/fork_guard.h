/* Keeps sockets from forked children. A child's copy would hold a dead process's connections and ports open. */
#pragma once

#include "runtime/base/list.h"

/* All zeros while it guards nothing. */
struct tcp_fork_guard {
    struct link link;
    int socket;
};

/* Between these two, a child that is forked closes its copy. The end is harmless without a beginning. */
void tcp_fork_guard_begin(struct tcp_fork_guard *guard, int socket);
void tcp_fork_guard_end(struct tcp_fork_guard *guard);
