/* Opens and closes the ib bypass. */
#include "channels/ib/poll.h"

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* The kernel is asked, because a privileged process is not held to the limit. */
static bool ib_may_lock(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool may_lock = memory != MAP_FAILED && mlock2(memory, size, MLOCK_ONFAULT) == 0;
    if (memory != MAP_FAILED) munmap(memory, size);
    return may_lock;
}

static weir_status_t ib_check_lock_limit(const struct channel_host *runtime)
{
    struct ib_tuning tuning = ib_tuning_for(&runtime->config->ib, &(struct ibv_device_attr){0}, runtime->frame_size);
    size_t needed = ib_locked_memory_needed(&tuning, runtime->frame_size);
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur >= needed || ib_may_lock(needed)) return WEIR_OK;
    return error_set(
        WEIR_ERR_SYSTEM,
        "the ib channel needs to lock at least %zu KiB of memory, and `ulimit -l` allows %zu KiB; raise it, "
        "best to unlimited",
        needed / 1024, (size_t)limit.rlim_cur / 1024);
}

static weir_status_t ib_open(struct bypass_host *host, struct bypass **bypass) UNSHARED
{
    weir_status_t status = ib_check_lock_limit(host->runtime);
    if (status != WEIR_OK) return status;
    struct ib *ib = allocate_lines(sizeof *ib);
    if (!ib) return error_set(WEIR_ERR_NO_MEMORY, "no memory for the ib channel");
    ib->bypass.ops = &ib_bypass_ops;
    ib->host = host;
    ib->runtime = host->runtime;
    ib->config = &host->runtime->config->ib;
    ib->summons = (struct watch){-1, ib_on_summons};
    ib->review.on_time = ib_on_review;
    ib->ring_check.on_time = ib_on_ring_check;
    ib->ring_check_delay = NEVER;
    ib->is_heeded = true;
    alarms_init(&ib->alarms);
    mutex_init(&ib->lock, ib->runtime->locks, "ib poll");
    list_init(&ib->devices);
    list_init(&ib->links);
    list_init(&ib->newsworthy);
    list_init(&ib->rings);
    *bypass = &ib->bypass;
    return WEIR_OK;
}

static weir_status_t ib_watch_summons(struct ib *ib)
{
    if (ib->summons.fd >= 0) return WEIR_OK;
    ib->summons.fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (ib->summons.fd < 0) return error_set(WEIR_ERR_SYSTEM, "cannot create an eventfd: %m");
    weir_status_t status = ib->runtime->watch(ib->runtime, &ib->summons);
    if (status == WEIR_OK) return WEIR_OK;
    close(ib->summons.fd);
    ib->summons.fd = -1;
    return status;
}

bool ib_start(struct ib *ib)
{
    if (!ib->is_started)
        ib->is_started =
            alarms_start(&ib->alarms, ib->runtime) == WEIR_OK && ib_watch_summons(ib) == WEIR_OK && ib_devices_open(ib);
    return ib->is_started;
}

static void ib_close(struct bypass *bypass)
{
    struct ib *ib = ib_of(bypass);
    ib_contacts_close(ib);
    list_for_each(link, &ib->links) ib_link_bury(container_of(link, struct ib_link, link));
    ib_devices_close(ib);
    alarms_stop(&ib->alarms, ib->runtime);
    if (ib->summons.fd >= 0) {
        ib->runtime->unwatch(ib->runtime, &ib->summons);
        close(ib->summons.fd);
    }
    free(ib);
}

#define IB_COUNTER_ROW(name) {"ib." #name, offsetof(struct ib_tally, name)},

static bool ib_counter(const struct bypass *bypass, size_t index, weir_counter_t *counter)
{
    static const struct {
        const char *name;
        size_t offset;
    } rows[] = {IB_COUNTERS(IB_COUNTER_ROW)};
    if (index >= count_of(rows)) return false;
    const struct ib_counters *counters = &ib_of(bypass)->counters;
    *counter = (weir_counter_t){.name = rows[index].name};
    for (size_t shard = 0; shard <= PIPES_MAX; shard++) {
        const struct ib_tally *tally = shard < PIPES_MAX ? &counters->of_pipes[shard] : &counters->common;
        counter->value += *(const _Atomic uint64_t *)(const void *)((const char *)tally + rows[index].offset);
    }
    return true;
}

const struct bypass_ops ib_bypass_ops = {
    .probe = ib_probe,
    .open = ib_open,
    .close = ib_close,
    .meet = ib_meet,
    .hear = ib_hear,
    .forget = ib_forget,
    .hang_up = ib_hang_up,
    .close_path = ib_close_path,
    .poll = ib_poll,
    .heed = ib_heed,
    .counter = ib_counter,
    .pin = ib_pin,
    .unpin = ib_unpin,
    .fetch = ib_fetch,
    .fetched = ib_fetched,
};
