/* Who polls a network, and when. */
#include "runtime/progress/scheduler.h"
#include "runtime/trunk/flow.h"
#include "runtime/trunk/network.h"

#include <sys/timerfd.h>

/* How late an acknowledgement may be, and how soon a network that is quiet or unpolled goes back to the event thread.
 */
#define TICK (25 * MILLISECOND)

enum { NEWS_MAX = 64, STAKE_MAX = 64 };
/* Even a muted watch costs each arrival something. But to watch anew takes a time that grows with the peers. */
enum { TICKS_TO_UNWATCH = 2 };

static void flag_raise(atomic_bool *flag)
{
    if (!atomic_load_explicit(flag, memory_order_relaxed)) atomic_store_explicit(flag, true, memory_order_relaxed);
}

static void network_set_ticking(struct network *network, bool is_ticking) REQUIRES(NETWORK_LOCK)
{
    struct timespec period = timespec_of(is_ticking ? TICK : 0);
    if (atomic_exchange(&network->is_ticking, is_ticking) != is_ticking)
        timerfd_settime(network->ticker.fd, 0, &(struct itimerspec){period, period}, NULL);
}

static void network_heed(struct network *network, bool is_heeded) REQUIRES(NETWORK_LOCK)
{
    if (network->bypass)
        network->bypass->ops->heed(network->bypass, is_heeded);
    else
        event_heed(&network->weir->event, &network->news, is_heeded);
}

/* Without memory to watch it again, it stays muted, and each tick looks instead. */
static void network_unmute(struct network *network) REQUIRES(NETWORK_LOCK)
{
    struct event_thread *event = &network->weir->event;
    if (!network->is_muted) return;
    if (network->muted_ticks < TICKS_TO_UNWATCH)
        network_heed(network, true);
    else if (event_watch(event, &network->news) != WEIR_OK)
        return;
    network->muted_ticks = 0;
    network->is_muted = false;
}

static COLD void network_mute(struct network *network)
{
    mutex_lock_as(&network->lock, NETWORK_LOCK);
    if (!network->channel.is_dormant && !atomic_exchange(&network->is_muted, true)) {
        if (network->sleepers) /* After the flag; network_count_sleepers does these the other way round. */
            network->is_muted = false;
        else
            network_heed(network, false);
    }
    mutex_unlock_as(&network->lock, NETWORK_LOCK);
    network_announce(network, 0); /* The progress thread must not sleep on: whoever polls now may stop. */
}

void network_count_sleepers(struct channel *channel, int change)
{
    struct network *network = network_of(channel);
    network->sleepers += change;
    if (change < 0 || !network->is_muted) return;
    mutex_lock_as(&network->lock, NETWORK_LOCK);
    network_unmute(network);
    mutex_unlock_as(&network->lock, NETWORK_LOCK);
}

void network_stir(struct network *network)
{
    flag_raise(&network->has_traffic);
    if (likely(!network->channel.is_dormant)) return;
    mutex_lock_as(&network->lock, NETWORK_LOCK);
    network->channel.is_dormant = false;
    network_set_ticking(network, true);
    mutex_unlock_as(&network->lock, NETWORK_LOCK);
}

/* Returns the lanes that should hear of it. */
static uint64_t duct_hear(struct network *network, struct duct *duct, unsigned news)
{
    struct strand *strand = duct->strand;
    if (duct != network->recent) network->stake = 0;
    struct network *owner = strand->trunk->network;
    if (duct->role == PIPE_HIGH && owner == network && network->carrier) network->recent = duct;
    if (news & PIPE_ENDING) duct->is_ending = true;
    if (duct->role != PIPE_BULK) {
        if (news & PIPE_READABLE) intake_notice(&owner->intakes[duct->role], duct);
        if (news & (PIPE_WRITABLE | PIPE_ENDING)) duct_push_flows(duct, 0);
        if (likely(owner == network) || !(news & PIPE_READABLE)) return 0;
        /* That network's gate is not held, so it may be going dormant; and a sleeper's last look has passed it. */
        trunk_needs_upkeep(strand->trunk);
        return network->sleepers ? UINT64_MAX : 0;
    }
    if (owner != network) network_stir(owner);
    if (news & PIPE_WRITABLE) strand->can_write = true;
    if (news & PIPE_READABLE) {
        strand->can_read = true;
        trunk_needs_upkeep(strand->trunk); /* It may be a slice that nobody wants. */
    }
    return strand->trunk->cargo_lanes;
}

/* The caller holds the gate. */
static void network_gather_news(struct network *network)
{
    struct pipe_event events[NEWS_MAX];
    size_t count = network->bypass ? network->bypass->ops->poll(network->bypass, events, NEWS_MAX)
                                   : network->carrier->ops->poll(network->carrier, events, NEWS_MAX);
    if (!count) return;
    network_stir(network);
    uint64_t lanes = 0;
    for (size_t index = 0; index < count; index++)
        lanes |= duct_hear(network, events[index].pipe->user, events[index].news);
    network_announce(network, lanes);
}

/* Reading where the next frame is likeliest saves a system call when it is there. */
static bool network_expects_recent(const struct network *network)
{
    return network->recent && network->is_muted && !network->recent->strand->trunk->cargo_lanes;
}

void network_poll(struct channel *channel)
{
    struct network *network = network_of(channel);
    if (!lock_word_try(&network->gate)) return;
    flag_raise(&network->was_polled);
    if (unlikely(!network->is_muted && !network->sleepers)) network_mute(network);
    if (network_expects_recent(network) && network->guesses++ < network->stake) {
        intake_notice(&network->intakes[WEIR_PRIORITY_HIGH], network->recent);
    } else {
        network->guesses = 0;
        if (network->stake < STAKE_MAX) network->stake++;
        network_gather_news(network);
    }
    lock_word_release(&network->gate);
}

static bool network_has_frames(const struct network *network)
{
    const struct inlet *high = &network->intakes[WEIR_PRIORITY_HIGH].inlet,
                       *low = &network->intakes[WEIR_PRIORITY_LOW].inlet;
    return high->is_ready(high) || low->is_ready(low);
}

static void network_pass_frames(struct network *network)
{
    if (network_has_frames(network)) scheduler_empty_sources(network->weir, network_rail(network));
}

void network_drain(struct network *network)
{
    lock_word_take(&network->gate);
    network_gather_news(network);
    lock_word_release(&network->gate);
    network_pass_frames(network);
    /* The carrier brings frames for the bypass's trunks too. */
    if (network->carrier && network->weir->bypass_network) network_pass_frames(network->weir->bypass_network);
}

static void network_on_news(struct watch *watch)
{
    network_drain(container_of(watch, struct network, news));
}

static void network_review_attention(struct network *network)
{
    lock_word_take(&network->gate);
    network->guesses = network->stake; /* For a thread that polls seldom. */
    mutex_lock_as(&network->lock, NETWORK_LOCK);
    if (!atomic_exchange(&network->has_traffic, false) && !network_has_frames(network))
        network->channel.is_dormant = true;
    if (!atomic_exchange(&network->was_polled, false) || network->channel.is_dormant) network_unmute(network);
    if (network->carrier && network->is_muted && network->muted_ticks < TICKS_TO_UNWATCH &&
        ++network->muted_ticks == TICKS_TO_UNWATCH)
        event_unwatch(&network->weir->event, &network->news);
    full_barrier(); /* Whoever lists a trunk after this finds it dormant; see trunk_needs_upkeep. */
    if (network->channel.is_dormant && !network->is_muted && pending_is_empty(&network->listed))
        network_set_ticking(network, false);
    mutex_unlock_as(&network->lock, NETWORK_LOCK);
    lock_word_release(&network->gate);
}

static void network_on_tick(struct watch *watch)
{
    struct network *network = container_of(watch, struct network, ticker);
    uint64_t ticks;
    if (read(watch->fd, &ticks, sizeof ticks) < 0) return;
    if (!network->was_polled && (network->is_muted || network_has_frames(network))) network_drain(network);
    network_keep_up(network->weir, &network->upkeep);
    network_review_attention(network);
}

void attention_init(struct network *network)
{
    mutex_init(&network->lock, &network->weir->locks, "network");
    network->channel.is_dormant = true;
    network->news = (struct watch){-1, network_on_news};
    network->ticker = (struct watch){-1, network_on_tick};
}

static bool network_watch(struct network *network, struct watch *watch, int fd)
{
    watch->fd = fd;
    if (fd < 0 || event_watch(&network->weir->event, watch) != WEIR_OK) watch->fd = -1;
    return watch->fd >= 0;
}

bool network_prepare(struct network *network)
{
    if (network->ticker.fd < 0) {
        int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
        if (!network_watch(network, &network->ticker, fd)) return close(fd), false;
    }
    return (network->bypass || network->news.fd >= 0 ||
            network_watch(network, &network->news, network->carrier->ready_fd)) &&
           intake_prepare(&network->intakes[WEIR_PRIORITY_HIGH]) &&
           intake_prepare(&network->intakes[WEIR_PRIORITY_LOW]);
}
