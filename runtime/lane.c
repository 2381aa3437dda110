/* Creating and finding lanes, and calling attention to one. */
#include "runtime/lane.h"

#include "runtime/base/error.h"
#include "runtime/base/memory.h"
#include "runtime/protocol/stream.h"

static struct weir_lane *lane_create(struct weir *weir, unsigned id) UNSHARED
{
    struct weir_lane *lane = allocate_lines(sizeof *lane);
    if (!lane) return NULL;
    struct doorbells *bells = weir->host.doorbells;
    lane->weir = weir;
    lane->bell = weir->settings.progress_threads ? doorbell_of_lane(bells, id) : &bells->progress;
    lane->eager_limit = weir->settings.eager_limit;
    lane->id = (uint16_t)id;
    lane->losses_seen = weir->lanes.losses;
    conditional_mutex_init(&lane->lock, &weir->locks, "lane");
    postings_init(&lane->postings);
    arrivals_init(&lane->arrivals);
    list_init(&lane->streams);
    list_init(&lane->blocked);
    list_init(&lane->departed);
    list_init(&lane->graced);
    table_init(&lane->streams_by_peer);
    table_init(&lane->offers);
    table_init(&lane->envelopes);
    lane->older = lanes_newest(weir);
    atomic_store_explicit(&weir->lanes.newest, lane, memory_order_release);
    return lane;
}

static COLD struct weir_lane *lane_add(struct weir *weir, unsigned id)
{
    struct lane_directory *lanes = &weir->lanes;
    mutex_lock_as(&lanes->lock, DIRECTORY_LOCK);
    lane_slot_t *page = lanes->pages[id / LANE_PAGE];
    if (!page) lanes->pages[id / LANE_PAGE] = page = calloc(LANE_PAGE, sizeof *page);
    struct weir_lane *lane = page ? page[id % LANE_PAGE] : NULL;
    if (page && !lane) page[id % LANE_PAGE] = lane = lane_create(weir, id);
    mutex_unlock_as(&lanes->lock, DIRECTORY_LOCK);
    return lane;
}

struct weir_lane *lane_at(struct weir *weir, unsigned id)
{
    lane_slot_t *page = weir->lanes.pages[id / LANE_PAGE];
    struct weir_lane *lane = page ? page[id % LANE_PAGE] : NULL;
    return lane ? lane : lane_add(weir, id);
}

static void lane_discard_chain(struct weir_lane *lane, node_t *node) REQUIRES(LANE_LOCK)
{
    for (node_t *next; node; node = next) {
        next = node->next;
        lane_discard(lane, container_of(node, struct fragment, node));
    }
}

static void lane_destroy(struct weir_lane *lane) UNSHARED
{
    lane_discard_chain(lane, lane->mail);
    lane_discard_chain(lane, pending_take_all(&lane->inbox));
    list_for_each(link, &lane->arrivals.list) lane_discard(lane, fragment_of_arrival(arrival_of(link)));
    list_for_each(link, &lane->streams) stream_destroy(lane, container_of(link, struct stream, link));
    postings_destroy(&lane->postings);
    arrivals_destroy(&lane->arrivals);
    table_destroy(&lane->streams_by_peer);
    table_destroy(&lane->offers);
    table_destroy(&lane->envelopes);
    conditional_mutex_destroy(&lane->lock);
    free(lane);
}

void lanes_destroy(struct weir *weir)
{
    for (struct weir_lane *lane = lanes_newest(weir), *older; lane; lane = older) {
        older = lane->older;
        lane_destroy(lane);
    }
    for (size_t page = 0; page < count_of(weir->lanes.pages); page++) free(weir->lanes.pages[page]);
}

void lane_enlist(struct weir_lane *lane)
{
    struct enlisted_lanes *enlisted = &lane->weir->enlisted;
    full_barrier(); /* pairs with the one in lane_discharge */
    if (atomic_load_explicit(&lane->is_enlisted, memory_order_relaxed) || atomic_exchange(&lane->is_enlisted, true))
        return;
    atomic_fetch_add(&enlisted->count, 1);
    atomic_fetch_add_explicit(&enlisted->ever, 1, memory_order_relaxed);
    pending_push(&enlisted->queues[lane_priority(lane)], &lane->node);
    runtime_announce(lane->weir);
}

void lane_hand(struct weir_lane *lane, struct pending_queue *queue, node_t *node)
{
    pending_push(queue, node);
    lane_enlist(lane);
    doorbell_ring(lane->bell);
    doorbell_ring(&lane->weir->host.doorbells->progress);
}

void lane_add_chore(struct weir_lane *lane, enum chore chore)
{
    unsigned chores = lane_chores(lane);
    if (chore == CHORE_RETRY) lane->must_retry = true;
    if (chores & chore) return;
    atomic_store_explicit(&lane->chores, chores | chore, memory_order_relaxed);
    lane_enlist(lane);
    /* Sleepers did not expect this, and the doorbell that ends a block may already have rung. */
    lane->has_news = true;
    doorbell_ring(&lane->weir->host.doorbells->progress);
}

weir_status_t weir_lane_open(weir_t *weir, unsigned id, weir_priority_t priority, weir_lane_t **lane)
{
    if (!weir || !lane) return error_set(WEIR_ERR_INVALID, "weir_lane_open needs a runtime and a place for the lane");
    *lane = NULL;
    if (id > WEIR_MAX_LANE) return error_set(WEIR_ERR_INVALID, "lane %u is past the last, %d", id, WEIR_MAX_LANE);
    if ((unsigned)priority >= PRIORITIES)
        return error_set(WEIR_ERR_INVALID, "priority %d is neither WEIR_PRIORITY_HIGH nor _LOW", (int)priority);
    weir_status_t status = progress_threads_start(weir);
    if (status != WEIR_OK) return status;
    struct weir_lane *found = lane_at(weir, id);
    if (!found) return error_set(WEIR_ERR_NO_MEMORY, "no memory for lane %u", id);

    lane_visit(found);
    if (!found->is_open) {
        found->is_open = true;
        found->priority = (uint8_t)priority;
        list_for_each(link, &found->streams) stream_review(found, container_of(link, struct stream, link));
    }
    lane_unlock(found);
    if (lane_priority(found) != priority)
        log_write(&weir->settings.log, WEIR_LOG_WARN, "lane %u keeps the priority that it was first opened with", id);
    *lane = found;
    return WEIR_OK;
}
