/* The runtime, as a channel sees it. */
#include "runtime/base/memory.h"
#include "runtime/lane.h"
#include "runtime/protocol/wire.h"

static struct weir *weir_of_host(struct channel_host *host)
{
    return container_of(host, struct weir, host);
}

static const struct card *host_card_of(const struct channel_host *host, int rank, enum channel_kind kind)
{
    return &container_of(host, struct weir, host)->cards[(size_t)rank * CHANNEL_KINDS + kind];
}

static weir_status_t host_watch(struct channel_host *host, struct watch *watch)
{
    return event_watch(&weir_of_host(host)->event, watch);
}

static void host_unwatch(struct channel_host *host, struct watch *watch)
{
    event_unwatch(&weir_of_host(host)->event, watch);
}

static void host_peer_up(struct channel_host *host, int peer)
{
    peer_comes_up(weir_of_host(host), peer);
}

static void host_peer_down(struct channel_host *host, int peer, enum parting parting, const char *reason)
{
    peer_goes_down(weir_of_host(host), peer, parting, reason);
}

static void host_peer_fault(struct channel_host *host, int peer, const char *reason)
{
    peer_fault(weir_of_host(host), peer, reason);
}

/* An outlet is used under its lane's lock. */
static void *host_lend_frame(struct channel_host *host, struct route route, size_t size) UNSHARED
{
    struct weir *weir = weir_of_host(host);
    struct weir_lane *lane = lane_at(weir, route.lane);
    struct fragment *fragment = fragment_create(&weir->fragments, &lane->cache, size);
    if (!fragment) lane_add_chore(lane, CHORE_RETRY);
    return fragment ? fragment->body : NULL;
}

static void host_deliver_frame(struct channel_host *host, const struct frame *frame)
{
    struct weir_lane *lane = lane_at(weir_of_host(host), frame->route.lane);
    struct fragment *fragment = container_of(frame->body, struct fragment, body);
    fragment->frame = *frame;
    lane_hand(lane, &lane->inbox, &fragment->node);
}

void host_init(struct weir *weir)
{
    weir->host = (struct channel_host){
        .rank = weir->launch.rank,
        .size = weir->launch.size,
        .nearness = weir->launch.nearness,
        .spans_hosts = weir->launch.spans_hosts,
        .frame_size = larger(EAGER_HEADER + weir->settings.eager_limit, sizeof(struct offer)),
        /* The marker stands for the last messages of the ring that it leaves. */
        .vouched_labels = 1U << LABEL_EAGER | 1U << LABEL_RING_LEAVE,
        .config = &weir->settings.channel,
        .log = &weir->settings.log,
        .locks = &weir->locks,
        .barrier = &weir->process_barrier,
        .doorbells = &weir->own_doorbells,
        .card_of = host_card_of,
        .watch = host_watch,
        .unwatch = host_unwatch,
        .peer_up = host_peer_up,
        .peer_down = host_peer_down,
        .peer_fault = host_peer_fault,
        .lend_frame = host_lend_frame,
        .deliver_frame = host_deliver_frame,
    };
}
