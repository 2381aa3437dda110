/* Opening and closing a runtime. */
#include "runtime/runtime.h"

#include "runtime/base/error.h"
#include "runtime/base/memory.h"
#include "runtime/progress/pace.h"
#include "runtime/progress/scheduler.h"
#include "runtime/protocol/abort.h"
#include "runtime/protocol/stream.h"
#include "runtime/service.h"

#include <stdio.h>

static const struct channel_ops *const channel_ops_of[CHANNEL_KINDS] = {
    [CHANNEL_SELF] = &self_channel_ops,
    [CHANNEL_SM] = &sm_channel_ops,
    [CHANNEL_IB] = &ib_channel_ops,
    [CHANNEL_TCP] = &tcp_channel_ops,
};

static weir_status_t rail_add(struct weir *weir, enum channel_kind kind, struct channel *channel)
{
    struct rail *rail = allocate_lines(sizeof *rail);
    if (!rail) {
        channel->ops->close(channel);
        weir->host.doorbells = &weir->own_doorbells;
        return error_set(WEIR_ERR_NO_MEMORY, "no memory for the %s channel", settings_channel_name(kind));
    }
    rail->kind = kind;
    rail->channel = channel;
    rail->poll = channel->ops->poll;
    rail->ratio = &weir->settings.channel_poll_ratio[kind];
    bulk_init(&rail->bulk, channel, rail->ratio, weir->settings.slice_size << channel->slice_shift, &weir->locks);
    for (; rail->source_count < channel->inlet_count; rail->source_count++) {
        struct source *source = &rail->sources[rail->source_count];
        source->inlet = channel->inlets[rail->source_count];
        mutex_init(&source->lock, &weir->locks, "source");
    }
    weir->cards[(size_t)weir->host.rank * CHANNEL_KINDS + kind] = channel->card;
    weir->rails[weir->rail_count++] = rail;
    return WEIR_OK;
}

static weir_status_t rail_open(struct weir *weir, enum channel_kind kind)
{
    const struct channel_ops *ops = channel_ops_of[kind];
    struct channel_report *report = &weir->channel_reports[kind];
    report->info = (weir_channel_info_t){.name = settings_channel_name(kind), .detail = report->detail};
    if (kind == CHANNEL_SELF || weir->settings.channels >> kind & 1)
        report->info.available = ops->probe(&weir->settings.channel, report->detail, sizeof report->detail);
    else
        snprintf(report->detail, sizeof report->detail, "WEIR_CHANNELS leaves it out");
    struct channel *channel = NULL;
    bool wires_up_bypass = kind == CHANNEL_TCP && weir->bypass_network;
    weir_status_t status = report->info.available || wires_up_bypass ? ops->open(&weir->host, &channel) : WEIR_OK;
    return status == WEIR_OK && channel ? rail_add(weir, kind, channel) : status;
}

static weir_status_t runtime_prepare_locks(struct weir *weir)
{
    const struct settings *settings = &weir->settings;
    if (settings->lock_check) weir->locks.checker = lock_checker_create(&settings->log);
    heavy_barrier_init(&weir->locks.barrier, BARRIER_THREADS, settings->membarrier);
    heavy_barrier_init(&weir->process_barrier, BARRIER_PROCESSES, settings->membarrier && weir->host.size > 1);
    mutex_init(&weir->lanes.lock, &weir->locks, "lane directory");
    mutex_init(&weir->progress.lock, &weir->locks, "progress threads");
    mutex_init(&weir->event.start_lock, &weir->locks, "event thread");
    mutex_init(&weir->peers.lock, &weir->locks, "peers");
    mutex_init(&weir->bulletin.lock, &weir->locks, "bulletin");
    if (settings->lock_check && !weir->locks.checker) return error_set(WEIR_ERR_NO_MEMORY, "no memory to check locks");
    return WEIR_OK;
}

static weir_status_t runtime_build(struct weir *weir, const weir_options_t *options)
{
    struct settings *settings = &weir->settings;
    weir->pid = getpid();
    weir->close_deadline = NEVER;
    weir->unleased = (int64_t)settings->unexpected_limit;
    event_init(&weir->event);
    weir_status_t status = launch_join(&weir->launch, options, settings);
    host_init(weir);
    if (status == WEIR_OK) status = runtime_prepare_locks(weir);
    if (status == WEIR_OK) status = placement_open(&weir->progress.placement, settings);
    if (status != WEIR_OK) return status;

    weir->cards = calloc((size_t)weir->host.size * CHANNEL_KINDS, sizeof *weir->cards);
    if (!weir->cards) return error_set(WEIR_ERR_NO_MEMORY, "no memory for %d peers", weir->host.size);
    for (enum channel_kind kind = 0; kind < CHANNEL_KINDS && status == WEIR_OK; kind++) status = rail_open(weir, kind);
    if (status == WEIR_OK) status = launch_share_cards(&weir->launch, weir->cards);
    if (status == WEIR_OK) status = peers_open(weir);
    return status == WEIR_OK ? event_start_if_needed(weir) : status;
}

/* When no other thread is left in it. Returns what the channels say of delivery. */
static weir_status_t runtime_destroy(struct weir *weir)
{
    weir_status_t verdict = WEIR_OK;
    lanes_destroy(weir);
    while (weir->rail_count) {
        struct rail *rail = weir->rails[--weir->rail_count];
        weir_status_t status = rail->channel->ops->close(rail->channel);
        if (status != WEIR_OK) verdict = status;
        free(rail);
    }
    event_destroy(&weir->event);
    peers_close(weir);
    bulletin_destroy(&weir->bulletin);
    fragment_store_destroy(&weir->fragments);
    placement_close(&weir->progress.placement);
    lock_checker_destroy(weir->locks.checker);
    launch_leave(&weir->launch);
    settings_release(&weir->settings);
    free(weir->cards);
    free(weir);
    return verdict;
}

weir_status_t weir_open(const weir_options_t *options, weir_t **opened)
{
    if (!opened) return error_set(WEIR_ERR_INVALID, "weir_open needs a place for the runtime");
    *opened = NULL;
    struct weir *weir = allocate_lines(sizeof *weir);
    if (!weir) return error_set(WEIR_ERR_NO_MEMORY, "no memory for a runtime");
    weir_status_t status = settings_resolve(options, &weir->settings);
    if (status != WEIR_OK) return free(weir), status;
    status = runtime_build(weir, options);
    if (status == WEIR_OK)
        *opened = weir;
    else
        runtime_destroy(weir);
    return status;
}

static bool lane_has_rendezvous(struct weir_lane *lane) REQUIRES(LANE_LOCK)
{
    list_for_each(link, &lane->streams)
        if (!list_is_empty(&container_of(link, struct stream, link)->rendezvous)) return true;
    return false;
}

/* True once nothing is pending on the lane and no thread is inside it. */
static bool lane_wind_down(struct weir_lane *lane)
{
    lane_visit(lane);
    abort_all(lane); /* Again, for a blocking call that was kept from the lock. */
    bool is_quiet = !lane_has_rendezvous(lane);
    bool is_empty = !lane->has_waiter && !lane->presence && !conditional_is_awaited(&lane->lock);
    lane_unlock(lane);
    if (!is_quiet) scheduler_serve_lane(lane, NULL);
    tsan_mirror_acquire(&lane->presence);
    return is_quiet && is_empty;
}

/* No deadline applies: a buffer is never touched after its operation is over, and only a running copy delays that. */
static void runtime_wind_down(struct weir *weir)
{
    for (struct weir_lane *lane = lanes_newest(weir); lane; lane = lane->older) {
        lane_visit(lane);
        abort_all(lane);
        lane_unlock(lane);
    }
    bulletin_wake(&weir->bulletin);
    service_withdraw(weir);
    struct pace pace = pace_spinning(NAP);
    for (struct weir_lane *lane = lanes_newest(weir); lane || weir->guests;) {
        if (lane && lane_wind_down(lane))
            lane = lane->older;
        else if (scheduler_move_bulk(weir, lane, PORTION_WHOLE) != OUTLOOK_WORKED && !pace_linger(&pace, clock_now()))
            futex_wait(&weir->is_closing, true, nap_deadline(NEVER), FUTEX_IN_PROCESS);
    }
    tsan_mirror_acquire(&weir->guests);
}

weir_status_t weir_close(weir_t *weir, int64_t timeout_ns)
{
    if (!weir) return error_set(WEIR_ERR_INVALID, "the runtime is NULL");
    if (weir->pid != getpid())
        return error_set(WEIR_ERR_INVALID, "this runtime belongs to process %d, from which this one was forked",
                         weir->pid);
    weir->close_deadline = deadline_after(clock_now(), timeout_ns);
    weir->is_closing = true;
    progress_threads_stop(weir);
    runtime_wind_down(weir);
    for (unsigned index = 0; index < weir->rail_count; index++) {
        struct channel *channel = weir->rails[index]->channel;
        if (channel->ops->take_leave) channel->ops->take_leave(channel);
    }
    event_stop(&weir->event);
    return runtime_destroy(weir);
}

int weir_rank(const weir_t *weir)
{
    return weir ? weir->host.rank : -1;
}

int weir_size(const weir_t *weir)
{
    return weir ? weir->host.size : 0;
}

const weir_setting_info_t *weir_setting_at(const weir_t *weir, size_t index)
{
    return weir ? settings_info_at(&weir->settings, index) : NULL;
}

const weir_channel_info_t *weir_channel_at(const weir_t *weir, size_t index)
{
    return weir && index < CHANNEL_KINDS ? &weir->channel_reports[index].info : NULL;
}
