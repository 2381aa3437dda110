/* Choosing the transfer that moves next: by high:low in bytes, then by age. */
#include "runtime/progress/bulk.h"

#include "runtime/progress/policy.h"

/* A transfer keeps its place for this many slices, and a priority that cannot move saves up as many. */
enum { RUN_SLICES = 8, SAVED_SLICES = 8, STUCK_MISSES = 256, NO_PEER = -1 };

/* One call of bulk_step. */
struct bulk_search {
    size_t budget;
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

static void bulk_count(struct bulk *bulk, int change) REQUIRES(BULK_LOCK)
{
    int count = atomic_load_explicit(&bulk->count, memory_order_relaxed);
    atomic_store_explicit(&bulk->count, count + change, memory_order_relaxed);
}

void bulk_add(struct bulk *bulk, struct transfer *transfer)
{
    unsigned priority = transfer->passage.route.priority;
    mutex_lock_as(&bulk->lock, BULK_LOCK);
    list_append(&bulk->queues[priority], &transfer->link);
    bulk_count(bulk, 1);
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
    if (*state == PASSAGE_POLLED) search->outlook = OUTLOOK_LATER;
    if (*state == PASSAGE_DONE || *state == PASSAGE_REVOKED) {
        channel->ops->finish(channel, &transfer->passage);
        transfer->is_done = *state == PASSAGE_DONE;
        search->over = transfer;
    }
    if (moved || search->over) search->outlook = OUTLOOK_WORKED;
    return moved;
}

/* The oldest transfers go first, because they finish soonest and free what the others need. One that has had a long
 * run, or has long been stuck, makes way. */
static bool transfer_keeps_place(const struct bulk *bulk, struct transfer *transfer, size_t moved)
{
    transfer->run += moved;
    transfer->misses = moved ? 0 : transfer->misses + 1;
    if (transfer->run < RUN_SLICES * bulk->slice_size && transfer->misses < STUCK_MISSES) return true;
    transfer->run = transfer->misses = 0;
    return false;
}

/* The lock is open while the slice moves. Returns the next transfer's link. */
static struct link *bulk_try(struct bulk *bulk, struct transfer *transfer, bool is_owed, struct bulk_search *search)
    REQUIRES(BULK_LOCK)
{
    struct passage *passage = &transfer->passage;
    weir_priority_t priority = passage->route.priority;
    struct link *queue = &bulk->queues[priority];
    passage->is_crowded = transfer->link.next != queue;
    transfer->is_in_hand = true;
    mutex_unlock_as(&bulk->lock, BULK_LOCK);

    bool is_gated = !is_owed && passage->is_sender && passage->route.peer == search->gated_peer;
    enum passage_state state;
    size_t moved = transfer_advance(bulk->channel, transfer, is_gated ? 0 : search->budget, search, &state);
    if (is_owed && state == PASSAGE_FULL) search->gated_peer = passage->route.peer;

    mutex_lock_as(&bulk->lock, BULK_LOCK);
    transfer->is_in_hand = false;
    uint64_t savings = list_is_empty(&bulk->queues[!priority]) ? 0 : SAVED_SLICES * bulk->slice_size;
    bulk->balance = policy_charge(bulk->ratio, bulk->balance, priority, moved, savings);
    struct link *next = transfer->link.next;
    if (search->over) {
        list_remove(&transfer->link);
        bulk_count(bulk, -1);
    } else if (!transfer_keeps_place(bulk, transfer, moved)) {
        list_remove(&transfer->link);
        list_append(queue, &transfer->link);
    }
    return next;
}

/* Tries the transfers of one priority until one gets somewhere. */
static void bulk_try_queue(struct bulk *bulk, weir_priority_t priority, bool is_owed, struct bulk_search *search)
    REQUIRES(BULK_LOCK)
{
    struct link *queue = &bulk->queues[priority];
    for (struct link *link = queue->next; link != queue && search->outlook != OUTLOOK_WORKED;) {
        struct transfer *transfer = container_of(link, struct transfer, link);
        if (transfer->is_in_hand) search->outlook = OUTLOOK_LATER;
        link = transfer->is_in_hand ? link->next : bulk_try(bulk, transfer, is_owed, search);
    }
}

enum outlook bulk_step(struct bulk *bulk, enum portion portion, struct transfer **over)
{
    mutex_lock_as(&bulk->lock, BULK_LOCK);
    size_t parts = portion == PORTION_WHOLE ? 1 : bulk->channel->slice_shift ? 4 : 2;
    struct bulk_search search = {.budget = bulk->slice_size / parts, .outlook = OUTLOOK_IDLE, .gated_peer = NO_PEER};
    weir_priority_t owed = policy_owed(bulk->balance);
    bulk_try_queue(bulk, owed, true, &search);
    bulk_try_queue(bulk, owed == WEIR_PRIORITY_HIGH ? WEIR_PRIORITY_LOW : WEIR_PRIORITY_HIGH, false, &search);
    mutex_unlock_as(&bulk->lock, BULK_LOCK);
    *over = search.over;
    return search.outlook;
}
