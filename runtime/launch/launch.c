/* The record of how this process was launched: the library's only global state. */
#include "runtime/launch/launch.h"

#include "runtime/base/error.h"
#include "runtime/base/local_socket.h"
#include "runtime/launch/assembly.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One rank of one job that this process, or one that it was forked from, has been. */
struct membership {
    struct membership *older;
    char job[SETTING_TEXT_SIZE];
    int rank;
    pid_t pid;
    atomic_uint unnamed; /* Runtimes opened without a name. */
};

/* Only ever added to, and without a lock, which a fork could leave held. */
static _Atomic(struct membership *) memberships;
static atomic_uint launches_in_use;

/* For dlclose. At exit, other threads may still be using the record. */
__attribute__((destructor)) static void memberships_forget(void)
{
    if (launches_in_use) return;
    struct membership *membership = atomic_exchange(&memberships, NULL);
    for (struct membership *older; membership && !launches_in_use; membership = older) {
        older = membership->older;
        free(membership);
    }
}

static struct membership *membership_find(struct membership *from, const struct settings *settings)
{
    while (from && (from->rank != (int)settings->rank || strcmp(from->job, settings->job) != 0)) from = from->older;
    return from;
}

static struct membership *membership_add(const struct settings *settings)
{
    struct membership *added = calloc(1, sizeof *added), *newest = memberships;
    if (!added) return NULL;
    memcpy(added->job, settings->job, sizeof added->job);
    added->rank = (int)settings->rank;
    added->pid = getpid();
    do {
        struct membership *found = membership_find(newest, settings);
        if (found) return free(added), found;
        added->older = newest;
    } while (!atomic_compare_exchange_weak(&memberships, &newest, added));
    return added;
}

/* False if another process of this user holds the rank, such as the one that started this one. */
static bool rank_claim(struct launch *launch, const struct settings *settings, bool is_known)
{
    char name[LOCAL_NAME_SIZE];
    snprintf(name, sizeof name, "weir/%.32s/rank/%d", settings->job, (int)settings->rank);
    launch->claim = local_listen(name);
    if (launch->claim >= 0 || errno != EADDRINUSE || is_known) return true;
    int call = local_connect(name);
    pid_t holder;
    bool is_taken = call >= 0 && local_is_same_user(call, &holder) && holder != getpid();
    local_close(call);
    return !is_taken;
}

static weir_status_t launch_find_rank(struct launch *launch, const struct settings *settings)
{
    *launch = (struct launch){.size = 1, .claim = -1};
    launches_in_use++;
    if (settings->size == 1) return WEIR_OK;
    const struct membership *known = membership_find(memberships, settings);
    if ((known && known->pid != getpid()) || !rank_claim(launch, settings, known)) {
        log_write(&settings->log, WEIR_LOG_WARN, "another process is rank %d of job %s, so this one is a job of one",
                  (int)settings->rank, settings->job);
        return WEIR_OK;
    }
    launch->membership = membership_add(settings);
    if (!launch->membership) return error_set(WEIR_ERR_NO_MEMORY, "no memory to join the job");
    launch->rank = (int)settings->rank;
    launch->size = (int)settings->size;
    return WEIR_OK;
}

weir_status_t launch_join(struct launch *launch, const struct settings *settings)
{
    weir_status_t status = launch_find_rank(launch, settings);
    if (status != WEIR_OK) return status;
    launch->nearness = calloc((size_t)launch->size, sizeof *launch->nearness);
    return launch->nearness ? WEIR_OK : error_set(WEIR_ERR_NO_MEMORY, "no memory for %d ranks", launch->size);
}

void launch_leave(struct launch *launch)
{
    free(launch->nearness);
    local_close(launch->claim);
    launches_in_use--;
}

weir_status_t launch_allgather(const struct launch *launch, const struct settings *settings, void *table,
                               size_t entry_size)
{
    if (launch->size == 1) return WEIR_OK;
    struct assembly assembly = {.rank = launch->rank,
                                .size = launch->size,
                                .deadline = deadline_after(clock_now(), settings->open_timeout),
                                .table = table,
                                .entry_size = entry_size};
    if (settings->name[0]) {
        snprintf(assembly.name, sizeof assembly.name, "weir/%.32s/named/%.48s", settings->job, settings->name);
        return assembly_run(&assembly);
    }
    unsigned number = atomic_fetch_add(&launch->membership->unnamed, 1), next = number + 1;
    snprintf(assembly.name, sizeof assembly.name, "weir/%.32s/unnamed/%u", settings->job, number);
    weir_status_t status = assembly_run(&assembly);
    /* A failed open does not count, so that another try can meet a rank that was late. */
    if (status != WEIR_OK) atomic_compare_exchange_strong(&launch->membership->unnamed, &next, number);
    return status;
}
