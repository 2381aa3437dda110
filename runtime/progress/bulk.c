/* Choosing the transfer that moves next: by high:low in bytes, then in rotation. */
#include "runtime/progress/bulk.h"

#include "runtime/progress/policy.h"

/* A transfer keeps its place for this many slices, and a priority that cannot move saves up as many. */
enum { RUN_SLICES = 8, SAVED_SLICES = 8, NO_PEER = -1 };

/* One call of bulk_step. */
struct bulk_search {
    enum outlook outlook;
    struct transfer *over;
    /* The priority that is owed waits for room at this peer. The other must not fill the wait, or a short queue below
     * would set the proportions instead of the ratio. */
    int gated_peer;
};

void bulk_init(struct bulk *bulk, struct channel *channel, const struct ratio *ratio, size_t slice_size,
               const struct lock_domain *locks) UNSHARED
{
    *bulk = (struct bulk){.channel = channel, .ratio = ratio, .slice_size = slice_size};
    mutex_init(&bulk->lock, locks, "bulk");
    for (int priority = 0; priority < PRIORITIES; priority++) list_init(&bulk->queues[priority]);
}

static void bulk_recount(struct bulk *bulk) REQUIRES(BULK_LOCK)
{
    atomic_store_explicit(&bulk->count, bulk->counts[WEIR_PRIORITY_HIGH] + bulk->counts[WEIR_PRIORITY_LOW],
                          memory_order_relaxed);
}

void bulk_add(struct bulk *bulk, struct transfer *transfer)
{
    unsigned priority = transfer->passage.route.priority;
    transfer->run = 0;
    mutex_lock_as(&bulk->lock, BULK_LOCK);
    list_append(&bulk->queues[priority], &transfer->link);
    bulk->counts[priority]++;
    bulk_recount(bulk);
    mutex_unlock_as(&bulk->lock, BULK_LOCK);
}

/* Returns the bytes moved. */
static size_t transfer_advance(struct channel *channel, struct transfer *transfer, size_t budget,
                               struct bulk_search *search, enum passage_state *state)
{
    int64_t revoke_at = atomic_load_explicit(&transfer->revoke_at, memory_order_relaxed);
    if (unlikely(revoke_at != NEVER)) {
        search->outlook = OUTLOOK_LATER;
        if (!transfer->is_revoked && clock_now() >= revoke_at) {
            channel->ops->revoke(channel, &transfer->passage);
            transfer->is_revoked = true;
        }
    }
    size_t moved;
    *state = channel->ops->advance(channel, &transfer->passage, budget, &moved);
    if (*state == PASSAGE_FENCING) search->outlook = OUTLOOK_LATER;
    if (*state == PASSAGE_DONE || *state == PASSAGE_REVOKED) {
        channel->ops->finish(channel, &transfer->passage);
        transfer->is_done = *state == PASSAGE_DONE;
        search->over = transfer;
    }
    if (moved || search->over) search->outlook = OUTLOOK_WORKED;
    return moved;
}

static void bulk_put_back(struct bulk *bulk, struct transfer *transfer, size_t moved) REQUIRES(BULK_LOCK)
{
    struct link *queue = &bulk->queues[transfer->passage.route.priority];
    transfer->run += moved;
    bool keeps_place = moved && transfer->run < RUN_SLICES * bulk->slice_size;
    if (!keeps_place) transfer->run = 0;
    list_append(keeps_place ? queue->next : queue, &transfer->link);
}

/* Tries the transfers of one priority until one gets somewhere. The lock is open while a slice moves. */
static void bulk_try_queue(struct bulk *bulk, weir_priority_t priority, bool is_owed, struct bulk_search *search)
    REQUIRES(BULK_LOCK)
{
    struct link *queue = &bulk->queues[priority];
    for (size_t left = bulk->counts[priority]; left && !list_is_empty(queue) && search->outlook != OUTLOOK_WORKED;
         left--) {
        struct transfer *transfer = container_of(queue->next, struct transfer, link);
        struct passage *passage = &transfer->passage;
        list_remove(&transfer->link);
        passage->is_crowded = !list_is_empty(queue);
        bulk->in_hand++;
        uint64_t takes = ++bulk->takes;
        mutex_unlock_as(&bulk->lock, BULK_LOCK);

        bool is_gated = !is_owed && passage->is_sender && passage->route.peer == search->gated_peer;
        enum passage_state state;
        size_t moved = transfer_advance(bulk->channel, transfer, is_gated ? 0 : bulk->slice_size, search, &state);
        if (is_owed && state == PASSAGE_FULL) search->gated_peer = passage->route.peer;

        mutex_lock_as(&bulk->lock, BULK_LOCK);
        bulk->in_hand--;
        /* Another thread has turned the queue meanwhile, so this search may miss a transfer. */
        if (takes != bulk->takes) search->outlook = outlook_join(search->outlook, OUTLOOK_LATER);
        uint64_t savings = bulk->counts[!priority] ? SAVED_SLICES * bulk->slice_size : 0;
        bulk->balance = policy_charge(bulk->ratio, bulk->balance, priority, moved, savings);
        if (search->over) {
            bulk->counts[priority]--;
            bulk_recount(bulk);
        } else {
            bulk_put_back(bulk, transfer, moved);
        }
    }
}

enum outlook bulk_step(struct bulk *bulk, struct transfer **over)
{
    mutex_lock_as(&bulk->lock, BULK_LOCK);
    struct bulk_search search = {.outlook = bulk->in_hand ? OUTLOOK_LATER : OUTLOOK_IDLE, .gated_peer = NO_PEER};
    weir_priority_t owed = policy_owed(bulk->balance);
    bulk_try_queue(bulk, owed, true, &search);
    bulk_try_queue(bulk, owed == WEIR_PRIORITY_HIGH ? WEIR_PRIORITY_LOW : WEIR_PRIORITY_HIGH, false, &search);
    mutex_unlock_as(&bulk->lock, BULK_LOCK);
    *over = search.over;
    return search.outlook;
}
