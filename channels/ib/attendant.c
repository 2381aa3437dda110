/* The event thread's part in the data path: it listens while other threads sleep, and tends pipes that have gone quiet.
 */
#include "channels/ib/poll.h"

#include <errno.h>
#include <sys/eventfd.h>

#define IB_REVIEW_INTERVAL (50 * MILLISECOND)
/* Senders try again while a shared queue is empty. But its buffers may all be waiting for a fragment that needs one. */
#define IB_EMPTY_STOCK_MAX SECOND
#define IB_FIRST_RING_CHECK MILLISECOND

void ib_summon(struct ib *ib)
{
    if (!atomic_exchange(&ib->is_summoned, true)) eventfd_write(ib->summons.fd, 1);
}

void ib_report(struct ib *ib)
{
    ib->has_reports = true;
    ib_summon(ib);
}

void ib_heed(struct bypass *bypass, bool is_heeded)
{
    struct ib *ib = ib_of(bypass);
    ib->is_heeded = is_heeded;
    if (is_heeded && ib->is_started) ib_summon(ib);
}

void ib_ask_for_review(struct ib *ib)
{
    if (!atomic_exchange(&ib->needs_review, true)) ib_summon(ib);
}

void ib_pipe_needs_review(struct ib_pipe *pipe)
{
    if (likely(pipe->is_listed)) return;
    struct ib *ib = ib_of_link(pipe->link);
    pipe->is_listed = true;
    pending_push(&ib->listed, &pipe->node);
    ib_ask_for_review(ib);
}

/* Whatever arrives from now on raises an event, or is followed by something that does. */
static void ib_listen(struct ib *ib)
{
    ib_lock(ib);
    list_for_each(link, &ib->devices) {
        list_for_each(entry, &container_of(link, struct ib_device, link)->completions) {
            struct ib_completions *completions = container_of(entry, struct ib_completions, link);
            if (!completions->is_armed) completions->is_armed = ibv_req_notify_cq(completions->queue, 0) == 0;
            if (!completions->is_armed) ib->needs_review = true;
        }
    }
    list_for_each(link, &ib->rings) {
        struct ib_ring *ring = container_of(link, struct ib_ring, link);
        ib_pipe_lock(ring->pipe);
        if (!ring->is_recalled) ib->ring_check_delay = IB_FIRST_RING_CHECK;
        ib_ring_recall(ring);
        ib_pipe_unlock(ring->pipe);
    }
    bool has_rings = ib->ring_count;
    ib_unlock(ib);
    if (has_rings && !ib->ring_check.link.next && ib->ring_check_delay < IB_REVIEW_INTERVAL)
        alarm_set(&ib->alarms, &ib->ring_check, clock_now() + ib->ring_check_delay);
}

static void ib_attend(struct ib *ib)
{
    if (ib->is_heeded) ib_listen(ib);
    if (atomic_exchange(&ib->has_reports, false))
        list_for_each(link, &ib->links) ib_link_take_report(container_of(link, struct ib_link, link));
    ib->host->drain(ib->host);
    if (ib->needs_review && !ib->review.link.next)
        alarm_set(&ib->alarms, &ib->review, clock_now() + IB_REVIEW_INTERVAL);
}

void ib_on_summons(struct watch *watch)
{
    struct ib *ib = container_of(watch, struct ib, summons);
    eventfd_read(watch->fd, &(eventfd_t){0});
    atomic_exchange(&ib->is_summoned, false);
    ib_attend(ib);
}

void ib_device_on_wakeup(struct watch *watch)
{
    struct ib_device *device = container_of(watch, struct ib_device, wakeups);
    struct ibv_cq *queue;
    void *completions;
    if (verbs.get_cq_event(device->channel, &queue, &completions) != 0) {
        /* A device that was removed leaves its descriptor readable for good. */
        if (errno != EAGAIN && errno != EINTR) device->ib->runtime->unwatch(device->ib->runtime, watch);
        return;
    }
    verbs.ack_cq_events(queue, 1);
    ((struct ib_completions *)completions)->is_armed = false;
    ib_count(&device->ib->counters.common.wakeups, 1);
    ib_attend(device->ib);
}

/* A quiet pipe gives back its buffers, and its ring if another may want one. */
static void ib_pipe_review(struct ib_pipe *pipe) REQUIRES(IB_POLL_LOCK) REQUIRES(IB_PIPE_LOCK)
{
    const struct ib *ib = ib_of_link(pipe->link);
    bool was_starved = pipe->is_starved, was_used = pipe->was_used;
    pipe->is_starved = false;
    for (struct ib_queue_pair *pair = pipe->queue_pairs; pair < pipe->queue_pairs + pipe->queue_pair_count; pair++) {
        if (pair->unsignalled_bytes && (!was_used || was_starved)) ib_flush(pair);
        if (pair->unsignalled_bytes) ib_pipe_needs_review(pipe);
    }
    pipe->was_used = false;
    if (was_starved) {
        ib_pipe_settle(pipe);
        ib_pipe_add_news(pipe, PIPE_WRITABLE);
    }
    struct ib_ring *ring = pipe->ring;
    if (!ring) return;
    if (ring->found == ring->found_at_review && ib->ring_count == ib->config->eager_rings) ib_ring_recall(ring);
    ring->found_at_review = ring->found;
    ib_pipe_needs_review(pipe);
}

void ib_review_pipes(struct ib *ib)
{
    ib_lock(ib);
    for (node_t *node = pending_take_all(&ib->listed), *next; node; node = next) {
        next = node->next;
        struct ib_pipe *pipe = container_of(node, struct ib_pipe, node);
        ib_pipe_lock(pipe);
        pipe->is_listed = !ib_link_works(pipe->link); /* So it is never listed again. */
        if (!pipe->is_listed) ib_pipe_review(pipe);
        ib_pipe_unlock(pipe);
    }
    ib_unlock(ib);
}

static void ib_device_review_stocks(struct ib_device *device, int64_t now)
{
    for (unsigned role = 0; role < PIPE_ROLES; role++) {
        for (unsigned index = 0; index < device->tuning.queues.count; index++) {
            int64_t empty_for = ib_stock_review(&device->stocks[role][index], now);
            if (empty_for >= 0) device->ib->needs_review = true;
            if (empty_for >= IB_EMPTY_STOCK_MAX)
                ib_links_fail(device, IB_EVERY_PORT, "no memory could be registered to receive into; see `ulimit -l`");
        }
    }
}

/* A writer that is busy or stopped may leave a message in a ring, with no answer to the recall behind it. */
void ib_on_ring_check(struct alarm *alarm)
{
    struct ib *ib = container_of(alarm, struct ib, ring_check);
    ib->ring_check_delay *= 2;
    ib_attend(ib);
}

/* It polls too, and so takes over from those checks. */
void ib_on_review(struct alarm *alarm)
{
    struct ib *ib = container_of(alarm, struct ib, review);
    atomic_exchange(&ib->needs_review, false);
    ib_review_pipes(ib);
    list_for_each(link, &ib->devices) ib_device_review_stocks(container_of(link, struct ib_device, link), clock_now());
    ib_attend(ib);
}
