/* The FIFOs that all senders share.
 *
 * A sender fills a cell of its own and pushes it on the receiver's stack in one atomic step, so a sender that stops at
 * any point holds nobody up. The receiver takes the whole stack at once, reverses it, and pushes read cells back. */
#include "channels/sm/sm.h"

enum { RETURN_BATCH = 16, CELL_OWNER_SHIFT = 32, CELL_SIZE_SHIFT = 31 };

struct fifo_outlet {
    struct outlet outlet;
    struct sm *sm;
    struct sm_peer *peer;
    struct cell_stack *stack;
    struct route route;
    enum cell_size size; /* Of the reserved cell. */
    int index;
};

static cell_name_t cell_name(int owner, enum cell_size size, int index)
{
    return (cell_name_t)(owner + 1) << CELL_OWNER_SHIFT | (cell_name_t)size << CELL_SIZE_SHIFT | (cell_name_t)index;
}

static int cell_owner(cell_name_t name)
{
    return (int)((name >> CELL_OWNER_SHIFT) - 1);
}

static enum cell_size cell_size_of(cell_name_t name)
{
    return name >> CELL_SIZE_SHIFT & 1 ? CELL_LARGE : CELL_SMALL;
}

static uint32_t cell_index(cell_name_t name)
{
    return name & ((UINT32_C(1) << CELL_SIZE_SHIFT) - 1);
}

/* NULL if `segment` has no such cell. */
static struct cell *cell_in(const struct segment *segment, cell_name_t name)
{
    enum cell_size size = cell_size_of(name);
    return cell_index(name) < segment_cell_count(segment, size) ? segment_cell(segment, size, cell_index(name)) : NULL;
}

static cell_name_t cell_next(const struct cell *cell)
{
    return atomic_load_explicit(&cell->next, memory_order_relaxed);
}

static void cell_link(struct cell *cell, cell_name_t next)
{
    atomic_store_explicit(&cell->next, next, memory_order_relaxed);
}

/* Pushes the chain from `first` to `last`. Nothing ever pops a single cell, so a reused name does no harm. */
static void cell_stack_push(struct cell_stack *stack, cell_name_t first, struct cell *last)
{
    cell_name_t newest = 0;
    do cell_link(last, newest);
    while (!atomic_compare_exchange_weak(&stack->newest, &newest, first));
}

static bool cell_stack_is_empty(const struct cell_stack *stack)
{
    return atomic_load_explicit(&stack->newest, memory_order_relaxed) == 0;
}

/* ---- Cells coming home ---- */

/* Only the owner clears the bits: a peer might stop between that and ringing. */
static void wake_starved_lanes(struct segment_header *header, bool is_owner)
{
    full_barrier(); /* pairs with the one in cell_take_slowly */
    uint64_t starved = atomic_load_explicit(&header->starved_lanes, memory_order_relaxed);
    if (starved && is_owner) starved = atomic_exchange(&header->starved_lanes, 0);
    if (starved) doorbells_announce_each(&header->doorbells, starved);
}

static void collect_returns(struct sm *sm) REQUIRES(sm->returns_lock)
{
    cell_name_t name = atomic_exchange(&sm->segment.header->returned.newest, 0);
    for (struct cell *cell; name && (cell = cell_in(&sm->segment, name));) {
        struct pool *pool = &sm->cells[cell_size_of(name)];
        int index = (int)cell_index(name);
        if (!pool_holder(pool, index)) break;
        name = cell_next(cell);
        pool_give(pool, index);
    }
}

void sm_reclaim(struct channel *channel)
{
    struct sm *sm = sm_of(channel);
    if (cell_stack_is_empty(&sm->segment.header->returned) || !mutex_try_lock(&sm->returns_lock)) return;
    collect_returns(sm);
    mutex_unlock(&sm->returns_lock);
    wake_starved_lanes(sm->segment.header, true);
}

void fifos_forget(struct sm *sm, struct sm_peer *peer)
{
    mutex_lock(&sm->returns_lock);
    collect_returns(sm);
    for (enum cell_size size = 0; size < CELL_SIZES; size++) {
        const struct share *shares = peer->cells[size];
        for (int index = 0; index < sm->cells[size].count; index++) {
            const struct share *holder = pool_holder(&sm->cells[size], index);
            if (holder != &shares[WEIR_PRIORITY_HIGH] && holder != &shares[WEIR_PRIORITY_LOW]) continue;
            if (label_is_vouched(sm->host, segment_cell(&sm->segment, size, (size_t)index)->label))
                peer->missed_frames = true;
            pool_give(&sm->cells[size], index);
        }
    }
    mutex_unlock(&sm->returns_lock);
    wake_starved_lanes(sm->segment.header, true);
}

/* ---- Sending ---- */

static int cell_take(const struct fifo_outlet *way)
{
    return pool_take(&way->sm->cells[way->size], &way->peer->cells[way->size][way->route.priority], 0);
}

static NOINLINE int cell_take_slowly(const struct fifo_outlet *way)
{
    sm_reclaim(&way->sm->channel);
    int index = cell_take(way);
    if (index != POOL_NONE) return index;

    _Atomic uint64_t *starved = &way->sm->segment.header->starved_lanes;
    uint64_t bit = doorbell_bit(way->route.lane);
    if (!(atomic_load_explicit(starved, memory_order_relaxed) & bit)) atomic_fetch_or(starved, bit);
    full_barrier();
    sm_reclaim(&way->sm->channel);
    return cell_take(way);
}

static void *fifo_reserve(struct outlet *outlet, size_t size)
{
    struct fifo_outlet *way = container_of(outlet, struct fifo_outlet, outlet);
    way->size = sizeof(struct cell) + size <= SMALL_CELL_SIZE ? CELL_SMALL : CELL_LARGE;
    way->index = cell_take(way);
    if (way->index == POOL_NONE) way->index = cell_take_slowly(way);
    return way->index == POOL_NONE ? NULL : segment_cell(&way->sm->segment, way->size, (size_t)way->index)->body;
}

static void fifo_commit(struct outlet *outlet, uint8_t label, size_t size)
{
    struct fifo_outlet *way = container_of(outlet, struct fifo_outlet, outlet);
    struct sm *sm = way->sm;
    struct cell *cell = segment_cell(&sm->segment, way->size, (size_t)way->index);
    cell->size = (uint32_t)size;
    cell->lane = way->route.lane;
    atomic_store_explicit(&cell->label, label, memory_order_relaxed);
    pool_note_loan(&sm->cells[way->size], way->index);
    cell_stack_push(way->stack, cell_name(sm->host->rank, way->size, way->index), cell);
    sm_announce(way->peer, way->route.lane);
}

static void fifo_close_outlet(struct outlet *outlet)
{
    free(container_of(outlet, struct fifo_outlet, outlet));
}

struct outlet *sm_open_outlet(struct channel *channel, struct route route)
{
    struct fifo_outlet *way = allocate_lines(sizeof *way);
    if (!way) return NULL;
    way->outlet = (struct outlet){.reserve = fifo_reserve, .commit = fifo_commit, .close = fifo_close_outlet};
    way->sm = sm_of(channel);
    way->peer = sm_peer_at(way->sm, route.peer);
    way->route = route;
    unsigned fifo = ((unsigned)way->sm->host->rank + route.lane) % way->peer->segment.shape.fifos;
    way->stack = &way->peer->segment.header->fifos[route.priority][fifo];
    return &way->outlet;
}

/* ---- Receiving ---- */

static struct sm_fifo *fifo_of(const struct inlet *inlet)
{
    return container_of(inlet, struct sm_fifo, inlet);
}

static cell_name_t fifo_oldest(const struct sm_fifo *fifo)
{
    return atomic_load_explicit(&fifo->oldest, memory_order_relaxed);
}

/* NULL for 0, and for a name that leads nowhere. */
static struct cell *peer_cell(const struct sm *sm, cell_name_t name)
{
    int owner = cell_owner(name);
    const struct sm_peer *peer = owner >= 0 && owner < sm->host->size ? sm_peer_at(sm, owner) : NULL;
    return peer ? cell_in(&peer->segment, name) : NULL;
}

static size_t fifo_count(struct inlet *inlet)
{
    struct sm_fifo *fifo = fifo_of(inlet);
    if (cell_stack_is_empty(fifo->stack)) return fifo->taken;

    cell_name_t newest = atomic_exchange(&fifo->stack->newest, 0), name = newest, oldest = 0;
    for (struct cell *cell; (cell = peer_cell(fifo->sm, name)); fifo->taken++) {
        cell_name_t older = cell_next(cell);
        cell_link(cell, oldest);
        oldest = name;
        name = older;
    }
    if (!oldest) return fifo->taken;
    if (fifo_oldest(fifo))
        cell_link(peer_cell(fifo->sm, fifo->newest), oldest);
    else
        atomic_store_explicit(&fifo->oldest, oldest, memory_order_relaxed);
    fifo->newest = newest;
    return fifo->taken;
}

static bool fifo_is_ready(const struct inlet *inlet)
{
    const struct sm_fifo *fifo = fifo_of(inlet);
    return !cell_stack_is_empty(fifo->stack) || fifo_oldest(fifo);
}

static bool fifo_peek(struct inlet *inlet, struct frame *frame)
{
    struct sm_fifo *fifo = fifo_of(inlet);
    if (!fifo_oldest(fifo) && !fifo_count(inlet)) return false;
    cell_name_t name = fifo_oldest(fifo);
    const struct segment *segment = &sm_peer_at(fifo->sm, cell_owner(name))->segment;
    const struct cell *cell = cell_in(segment, name);
    *frame = (struct frame){
        .body = cell->body,
        .size = (uint32_t)smaller(cell->size, segment_cell_size(segment, cell_size_of(name)) - sizeof *cell),
        .label = atomic_load_explicit(&cell->label, memory_order_relaxed),
        .route = {cell_owner(name), cell->lane, (uint8_t)inlet->priority},
    };
    return true;
}

static void fifo_release(struct inlet *inlet)
{
    struct sm_fifo *fifo = fifo_of(inlet);
    cell_name_t name = fifo_oldest(fifo);
    const struct segment *segment = &sm_peer_at(fifo->sm, cell_owner(name))->segment;
    struct cell *cell = cell_in(segment, name);
    cell_name_t next = peer_cell(fifo->sm, cell_next(cell)) ? cell_next(cell) : 0;
    atomic_store_explicit(&cell->label, 0, memory_order_relaxed);
    atomic_store_explicit(&fifo->oldest, next, memory_order_relaxed);
    fifo->taken = next ? fifo->taken - 1 : 0;

    /* Cells of one sender that follow each other are already chained. */
    if (!fifo->read_count++) fifo->first_read = name;
    if (cell_owner(next) == cell_owner(name) && fifo->read_count < RETURN_BATCH) return;
    cell_stack_push(&segment->header->returned, fifo->first_read, cell);
    fifo->read_count = 0;
    wake_starved_lanes(segment->header, false);
}

void fifos_init(struct sm *sm)
{
    mutex_init(&sm->returns_lock, sm->host->locks, "returned cells");
    for (weir_priority_t priority = 0; priority < (weir_priority_t)PRIORITIES; priority++) {
        for (unsigned index = 0; index < sm->segment.shape.fifos; index++) {
            struct sm_fifo *fifo = &sm->fifos[priority][index];
            fifo->inlet = (struct inlet){.is_ready = fifo_is_ready,
                                         .peek = fifo_peek,
                                         .release = fifo_release,
                                         .count = fifo_count,
                                         .priority = priority};
            fifo->sm = sm;
            fifo->stack = &sm->segment.header->fifos[priority][index];
            sm->channel.inlets[sm->channel.inlet_count++] = &fifo->inlet;
        }
    }
}
