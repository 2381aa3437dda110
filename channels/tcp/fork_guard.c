/* The process's list of sockets that a forked child closes. Linux has no flag for that. */
#include "channels/tcp/fork_guard.h"

#include "runtime/base/hints.h"

#include <pthread.h>
#include <unistd.h>

/* Held across a fork, so that the child's list and descriptors agree. Nothing else is taken under it. */
static pthread_mutex_t tcp_fork_lock = PTHREAD_MUTEX_INITIALIZER;
static struct link tcp_fork_guards = {&tcp_fork_guards, &tcp_fork_guards};

static void tcp_fork_hold(void)
{
    pthread_mutex_lock(&tcp_fork_lock);
}

static void tcp_fork_release(void)
{
    pthread_mutex_unlock(&tcp_fork_lock);
}

static void tcp_fork_on_child(void)
{
    list_for_each(link, &tcp_fork_guards) close(container_of(link, struct tcp_fork_guard, link)->socket);
    list_init(&tcp_fork_guards);
    tcp_fork_release();
}

/* The C library forgets the handlers at dlclose. */
static void tcp_fork_enroll(void)
{
    pthread_atfork(tcp_fork_hold, tcp_fork_release, tcp_fork_on_child);
}

void tcp_fork_guard_begin(struct tcp_fork_guard *guard, int socket)
{
    static pthread_once_t enrolled = PTHREAD_ONCE_INIT;
    pthread_once(&enrolled, tcp_fork_enroll);
    tcp_fork_hold();
    guard->socket = socket;
    list_append(&tcp_fork_guards, &guard->link);
    tcp_fork_release();
}

void tcp_fork_guard_end(struct tcp_fork_guard *guard)
{
    tcp_fork_hold();
    if (guard->link.next) list_remove(&guard->link);
    *guard = (struct tcp_fork_guard){0};
    tcp_fork_release();
}
