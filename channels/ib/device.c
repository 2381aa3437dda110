/* Opens devices, gives each what its links share when the first one comes, and closes them. */
#include "channels/ib/device.h"

#include "channels/ib/poll.h"
#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#include <errno.h>
#include <fcntl.h>

enum { IB_COMPLETIONS_MIN = 1024, IB_QUEUE_MEMORY = 1024 * 1024 };

weir_status_t ib_refused(const struct ib_device *device, const char *deed)
{
    const char *hint = errno == ENOMEM || errno == EPERM ? "; see `ulimit -l`" : "";
    return error_set(WEIR_ERR_SYSTEM, "cannot %s on %s: %m%s", deed, device->context->device->name, hint);
}

/* Those up to the first that holds the longest frame. */
static unsigned ib_count_frame_queues(const struct ib_queues *queues, size_t frame_size)
{
    unsigned count = 1;
    while (count < queues->count && queues->queues[count - 1].size < frame_size) count++;
    return count;
}

size_t ib_locked_memory_needed(const struct ib_tuning *tuning, size_t frame_size)
{
    const struct ib_queue *queues = tuning->queues.queues, *last = &queues[tuning->queues.count - 1];
    size_t bytes = IB_QUEUE_MEMORY + (size_t)last->size * last->count;
    for (unsigned index = 0; index < ib_count_frame_queues(&tuning->queues, frame_size); index++)
        bytes += (size_t)PRIORITIES * queues[index].size * queues[index].count;
    return bytes;
}

static void ib_device_lay_out(struct ib_device *device)
{
    const struct channel_host *runtime = device->ib->runtime;
    device->tuning = ib_tuning_for(device->ib->config, &device->limits, runtime->frame_size);
    device->frame_queues = ib_count_frame_queues(&device->tuning.queues, runtime->frame_size);
    /* iWARP does not try again when a queue is empty: it ends the connection. */
    bool can_share = device->limits.max_srq > 0 && device->limits.max_srq_wr > 0 &&
                     device->context->device->transport_type != IBV_TRANSPORT_IWARP;
    device->ring_shelf =
        (struct ib_shelf){.pool = &device->pool, .size = IB_RING_SLOTS * IB_SLOT_SIZE, .is_exposed = true};
    for (unsigned index = 0; index < IB_SEND_SHELVES; index++)
        device->send_shelves[index] = (struct ib_shelf){.pool = &device->pool, .size = (uint32_t)IB_SLOT_SIZE << index};
    for (unsigned index = 0; index < device->tuning.queues.count; index++) {
        struct ib_queue *queue = &device->tuning.queues.queues[index];
        queue->is_shared &= can_share;
        device->receive_shelves[index] = (struct ib_shelf){.pool = &device->pool, .size = queue->size};
        for (unsigned role = 0; role < PIPE_ROLES; role++) {
            struct ib_stock *stock = &device->stocks[role][index];
            stock->device = device;
            stock->shelf = &device->receive_shelves[index];
            mutex_init(&stock->lock, runtime->locks, "ib stock");
        }
    }
}

static weir_status_t ib_device_watch(const struct ib_device *device, struct watch *watch, int fd)
{
    struct channel_host *runtime = device->ib->runtime;
    if (fcntl(fd, F_SETFL, O_NONBLOCK) != 0) return ib_refused(device, "set up a descriptor");
    watch->fd = fd;
    weir_status_t status = runtime->watch(runtime, watch);
    if (status != WEIR_OK) watch->fd = -1;
    return status;
}

static void ib_device_close(struct ib_device *device) UNSHARED
{
    struct channel_host *runtime = device->ib->runtime;
    if (device->events.fd >= 0) runtime->unwatch(runtime, &device->events);
    if (device->wakeups.fd >= 0) runtime->unwatch(runtime, &device->wakeups);
    for (unsigned role = 0; role < PIPE_ROLES; role++)
        for (unsigned index = 0; index < IB_QUEUES_MAX; index++)
            if (device->stocks[role][index].queue) verbs.destroy_srq(device->stocks[role][index].queue);
    list_for_each(link, &device->completions) {
        struct ib_completions *completions = container_of(link, struct ib_completions, link);
        verbs.destroy_cq(completions->queue);
        free(completions);
    }
    if (device->channel) verbs.destroy_comp_channel(device->channel);
    ib_pool_destroy(&device->pool);
    if (device->pool.domain) verbs.dealloc_pd(device->pool.domain);
    if (device->context) verbs.close_device(device->context);
    table_destroy(&device->queue_pairs);
    free(device);
}

static weir_status_t ib_device_open(struct ib *ib, struct ibv_device *hardware) UNSHARED
{
    struct ib_device *device = allocate_lines(sizeof *device);
    if (!device) return error_set(WEIR_ERR_NO_MEMORY, "no memory for %s", hardware->name);
    device->ib = ib;
    device->events = (struct watch){-1, ib_device_on_event};
    device->wakeups = (struct watch){-1, ib_device_on_wakeup};
    ib_pool_init(&device->pool, &ib->counters.common, ib->runtime->locks);
    list_init(&device->completions);
    table_init(&device->queue_pairs);

    device->context = verbs.open_device(hardware);
    if (device->context) errno = verbs.query_device(device->context, &device->limits);
    if (!device->context || errno) {
        error_set(WEIR_ERR_SYSTEM, "cannot open %s: %m", hardware->name);
        return ib_device_close(device), WEIR_ERR_SYSTEM;
    }
    weir_status_t status = ib_device_watch(device, &device->events, device->context->async_fd);
    if (status != WEIR_OK) return ib_device_close(device), status;
    ib_device_lay_out(device);
    ib_lock(ib);
    list_append(&ib->devices, &device->link);
    ib_unlock(ib);
    return WEIR_OK;
}

bool ib_devices_open(struct ib *ib)
{
    struct ibv_device **list = verbs.get_device_list(NULL);
    if (!list) return error_set(WEIR_ERR_SYSTEM, "cannot list RDMA devices: %m"), false;
    bool has_failed = false;
    for (struct ibv_device **hardware = list; *hardware; hardware++) {
        if (!ib_device_is_allowed(ib->config, (*hardware)->name) || ib_device_open(ib, *hardware) == WEIR_OK) continue;
        log_write(ib->runtime->log, WEIR_LOG_INFO, "%s", weir_last_error());
        has_failed = true;
    }
    verbs.free_device_list(list);
    return !has_failed || !list_is_empty(&ib->devices);
}

void ib_devices_close(struct ib *ib)
{
    list_for_each(link, &ib->devices) ib_device_close(container_of(link, struct ib_device, link));
}

struct ib_device *ib_device_named(const struct ib *ib, const char *name)
{
    list_for_each(link, &ib->devices) {
        struct ib_device *device = container_of(link, struct ib_device, link);
        if (!strcmp(device->context->device->name, name)) return device;
    }
    return NULL;
}

weir_status_t ib_device_prepare(struct ib_device *device)
{
    if (!device->pool.domain) device->pool.domain = verbs.alloc_pd(device->context);
    if (!device->pool.domain) return ib_refused(device, "create a protection domain");
    if (!device->channel) device->channel = verbs.create_comp_channel(device->context);
    if (!device->channel) return ib_refused(device, "create a completion channel");
    if (device->wakeups.fd >= 0) return WEIR_OK;
    /* With the smallest buffers at hand, anything can be sent whatever else is refused later. */
    struct ib_buffer *smallest = ib_buffer_take(&device->send_shelves[0], 1);
    if (!smallest) return ib_refused(device, "register memory");
    ib_buffer_give_back(smallest);
    return ib_device_watch(device, &device->wakeups, device->channel->fd);
}

struct ib_completions *ib_completions_reserve(struct ib_device *device, enum pipe_role role, unsigned share)
{
    /* Each new one is twice as large, so that polling costs little however many peers there are. */
    uint64_t capacity = larger(share, IB_COMPLETIONS_MIN);
    list_for_each(link, &device->completions) {
        struct ib_completions *completions = container_of(link, struct ib_completions, link);
        if (completions->role != role) continue;
        if (completions->unreserved >= share) return completions->unreserved -= share, completions;
        capacity = larger(capacity, 2 * (uint64_t)completions->queue->cqe);
    }
    capacity = larger(share, smaller(capacity, (uint64_t)device->limits.max_cqe));
    struct ib_completions *completions = malloc(sizeof *completions);
    struct ibv_cq *queue =
        completions ? verbs.create_cq(device->context, (int)capacity, completions, device->channel, 0) : NULL;
    if (!queue) return ib_refused(device, "create a completion queue"), free(completions), NULL;
    *completions = (struct ib_completions){.queue = queue, .role = role, .unreserved = (unsigned)capacity - share};
    ib_lock(device->ib);
    list_append(&device->completions, &completions->link);
    ib_unlock(device->ib);
    ib_summon(device->ib); /* To arm it. */
    return completions;
}
