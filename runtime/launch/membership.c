/* The record of how this process was launched. It and channels/tcp/fork_guard.c are the library's global state. */
#include "runtime/launch/membership.h"

#include "runtime/base/local_socket.h"
#include "runtime/settings/settings.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One rank of one job that this process, or one that it was forked from, has been; once for each name counted. */
struct membership {
    struct membership *older;
    char job[SETTING_TEXT_SIZE], name[SETTING_TEXT_SIZE];
    int rank;
    pid_t pid;
    atomic_uint opens;
};

/* Only ever added to, and without a lock, which a fork could leave held. */
static _Atomic(struct membership *) memberships;
static atomic_uint memberships_holders;

/* For dlclose. At exit, other threads may still be using the record. */
__attribute__((destructor)) static void memberships_forget(void)
{
    if (memberships_holders) return;
    struct membership *membership = atomic_exchange(&memberships, NULL);
    for (struct membership *older; membership && !memberships_holders; membership = older) {
        older = membership->older;
        free(membership);
    }
}

void memberships_hold(void)
{
    memberships_holders++;
}

void memberships_release(void)
{
    memberships_holders--;
}

/* A NULL name stands for any. */
static struct membership *membership_find(struct membership *from, const char *job, int rank, const char *name)
{
    while (from && (from->rank != rank || strcmp(from->job, job) != 0 || (name && strcmp(from->name, name) != 0)))
        from = from->older;
    return from;
}

struct membership *membership_add(const char *job, int rank, const char *name)
{
    struct membership *added = calloc(1, sizeof *added), *newest = memberships;
    if (!added) return NULL;
    snprintf(added->job, sizeof added->job, "%s", job);
    snprintf(added->name, sizeof added->name, "%s", name);
    added->rank = rank;
    added->pid = getpid();
    do {
        struct membership *found = membership_find(newest, job, rank, name);
        if (found) return free(added), found;
        added->older = newest;
    } while (!atomic_compare_exchange_weak(&memberships, &newest, added));
    return added;
}

bool membership_is_inherited(const char *job, int rank)
{
    const struct membership *known = membership_find(memberships, job, rank, NULL);
    return known && known->pid != getpid();
}

bool membership_claim(const char *job, int rank, int *claim)
{
    char name[LOCAL_NAME_SIZE];
    snprintf(name, sizeof name, "weir/%.64s/rank/%d", job, rank);
    *claim = local_listen(name);
    if (*claim >= 0 || errno != EADDRINUSE || membership_find(memberships, job, rank, NULL)) return true;
    int call = local_connect(name);
    pid_t holder;
    bool is_taken = call >= 0 && local_is_same_user(call, &holder) && holder != getpid();
    local_close(call);
    return !is_taken;
}

unsigned membership_take_number(struct membership *membership)
{
    return atomic_fetch_add(&membership->opens, 1);
}

void membership_return_number(struct membership *membership, unsigned number)
{
    unsigned next = number + 1;
    atomic_compare_exchange_strong(&membership->opens, &next, number);
}
