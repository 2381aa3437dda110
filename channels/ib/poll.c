/* Reaps completions and rings, and turns them into news of pipes. */
#include "channels/ib/poll.h"

enum { IB_REAP_BATCH = 32 };

void ib_pipe_add_news(struct ib_pipe *pipe, unsigned news)
{
    if (!news || pipe->link->state != IB_LINK_UP) return;
    if (!pipe->news) list_append(&ib_of_link(pipe->link)->newsworthy, &pipe->news_link);
    pipe->news |= news;
}

/* On iWARP a send may complete before an earlier read, so only a read's own completion counts as one. */
static unsigned ib_take_sent(struct ib_queue_pair *pair, bool has_fetched) REQUIRES(IB_PIPE_LOCK)
{
    struct ib_pipe *pipe = pair->pipe;
    bool was_full = !ib_has_room(pair);
    ib_retire(pair);
    if (has_fetched) pipe->link->fetched++;
    ib_pipe_settle(pipe);
    bool fetches_care = pipe->role == PIPE_BULK && (has_fetched || was_full);
    return (fetches_care ? PIPE_READABLE : 0U) | (pipe->is_blocked ? PIPE_WRITABLE : 0U);
}

/* Of a failed request, only the id, the status and the queue pair's number are valid. A send's id is 0. */
static void ib_take_completion(struct ib_device *device, const struct ibv_wc *completion) REQUIRES(IB_POLL_LOCK)
{
    struct ib_buffer *buffer = (struct ib_buffer *)(uintptr_t)completion->wr_id; /* NOLINT(performance-no-int-to-ptr) */
    struct table_entry *entry = table_find(&device->queue_pairs, 0, completion->qp_num);
    struct ib_queue_pair *pair = entry ? container_of(entry, struct ib_queue_pair, entry) : NULL;
    struct ib_link *link = pair && pair->pipe->link->state != IB_LINK_RETIRED ? pair->pipe->link : NULL;
    bool is_shared = buffer && buffer->stock, has_succeeded = completion->status == IBV_WC_SUCCESS;
    if (link && !has_succeeded) ib_link_fail(link, verbs.wc_status_str(completion->status));
    if (is_shared && !ib_stock_replace(buffer->stock)) ib_ask_for_review(device->ib);
    /* After an error, a success would retire the wrong request. */
    if (unlikely(!link || !has_succeeded || (!buffer && !ib_link_works(link)))) {
        if (is_shared) ib_stock_return(buffer);
        return;
    }

    struct ib_pipe *pipe = pair->pipe;
    if (buffer) {
        buffer->start = 0;
        buffer->end = completion->byte_len;
        ib_count(is_shared ? &pipe->tally->shared_receives : &pipe->tally->own_receives, 1);
    }
    ib_pipe_lock(pipe);
    unsigned news =
        buffer ? ib_pipe_arrive(pipe, pair->way, buffer) : ib_take_sent(pair, completion->opcode == IBV_WC_RDMA_READ);
    ib_pipe_unlock(pipe);
    ib_pipe_add_news(pipe, news);
}

/* True if there may be more. */
static bool ib_reap(struct ib_device *device, struct ibv_cq *queue, int most) REQUIRES(IB_POLL_LOCK)
{
    struct ibv_wc completions[IB_REAP_BATCH];
    for (; most > 0; most -= IB_REAP_BATCH) {
        int count = ibv_poll_cq(queue, IB_REAP_BATCH, completions);
        if (unlikely(count < 0)) ib_links_fail(device, IB_EVERY_PORT, "a completion queue could not be polled");
        for (int index = 0; index < count; index++) ib_take_completion(device, &completions[index]);
        if (count < IB_REAP_BATCH) return false;
    }
    return true;
}

/* Rings come last: a completion may say that one has been left, and its last writes are then in it. */
static bool ib_reap_devices(struct ib *ib, bool is_thorough) REQUIRES(IB_POLL_LOCK)
{
    bool has_more = false;
    list_for_each(link, &ib->devices) {
        struct ib_device *device = container_of(link, struct ib_device, link);
        list_for_each(entry, &device->completions) {
            struct ibv_cq *queue = container_of(entry, struct ib_completions, link)->queue;
            has_more |= ib_reap(device, queue, is_thorough ? queue->cqe : IB_REAP_BATCH);
        }
    }
    list_for_each(link, &ib->rings) {
        struct ib_ring *ring = container_of(link, struct ib_ring, link);
        struct ib_pipe *pipe = ring->pipe;
        if (pipe->link->state != IB_LINK_RETIRED) ib_pipe_add_news(pipe, ib_ring_poll(ring));
    }
    return has_more;
}

void ib_reap_all(struct ib *ib)
{
    ib_reap_devices(ib, true);
    ib_summon(ib);
}

size_t ib_poll(struct bypass *bypass, struct pipe_event *events, size_t capacity)
{
    struct ib *ib = ib_of(bypass);
    size_t count = 0;
    ib_lock(ib);
    bool has_more = ib_reap_devices(ib, false);
    for (; count < capacity && !list_is_empty(&ib->newsworthy); count++) {
        struct ib_pipe *pipe = container_of(ib->newsworthy.next, struct ib_pipe, news_link);
        list_remove(&pipe->news_link);
        events[count] = (struct pipe_event){&pipe->pipe, pipe->news};
        pipe->news = 0;
    }
    has_more |= !list_is_empty(&ib->newsworthy);
    ib_unlock(ib);
    if (has_more && ib->is_heeded) ib_summon(ib); /* An armed queue tells only of what comes later. */
    return count;
}
