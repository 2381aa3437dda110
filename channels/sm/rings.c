/* Single-writer rings for the routes that prove busy. They lie in the receiver's segment, and it deals them out. */
#include "channels/sm/sm.h"

struct ring_outlet {
    struct outlet outlet;
    struct ring_cursor writer;
    bool is_within_barrier; /* The reader's heavy barrier reaches this process. */
    uint16_t lane;
    struct sm_peer *peer;
};

static struct ring_outlet *ring_outlet_of(struct outlet *outlet)
{
    return container_of(outlet, struct ring_outlet, outlet);
}

static void *ring_outlet_reserve(struct outlet *outlet, size_t size)
{
    return ring_reserve(&ring_outlet_of(outlet)->writer, size);
}

static void ring_outlet_commit(struct outlet *outlet, uint8_t label, size_t size)
{
    struct ring_outlet *way = ring_outlet_of(outlet);
    ring_commit(&way->writer, label, size);
    light_barrier(); /* pairs with the reader's heavy one, after it ends its watch */
    if (unlikely(!way->is_within_barrier || !atomic_load_explicit(&way->writer.ring->is_watched, memory_order_relaxed)))
        sm_announce(way->peer, way->lane);
}

/* A ring that is recalled has its last frames vouched for by the cell that says so, which the reader takes after them.
 */
static void ring_outlet_close(struct outlet *outlet)
{
    struct ring_outlet *way = ring_outlet_of(outlet);
    if (way->peer->has_left && atomic_load(&way->writer.ring->consumed) != ring_position(&way->writer))
        way->peer->missed_frames = true;
    tsan_release(way->writer.ring); /* Another of our lanes may get it next, by way of the peer. */
    free(way);
}

struct outlet *sm_join_ring(struct channel *channel, struct route route, struct ticket ticket)
{
    struct sm *sm = sm_of(channel);
    struct sm_peer *peer = sm_peer_at(sm, route.peer);
    struct ring_outlet *way = ticket.index < peer->segment.shape.rings ? allocate_lines(sizeof *way) : NULL;
    if (!way) return NULL;
    way->outlet = (struct outlet){ring_outlet_reserve, ring_outlet_commit, ring_outlet_close};
    way->writer.ring = segment_ring(&peer->segment, ticket.index);
    way->writer.capacity = peer->segment.shape.ring_size;
    way->is_within_barrier = heavy_barrier_works(sm->host->barrier);
    way->lane = route.lane;
    way->peer = peer;
    tsan_acquire(way->writer.ring);
    return &way->outlet;
}

static struct sm_ring *sm_ring_of(const struct inlet *inlet)
{
    return container_of(inlet, struct sm_ring, inlet);
}

static bool ring_inlet_is_ready(const struct inlet *inlet)
{
    return ring_is_ready(&sm_ring_of(inlet)->reader);
}

static bool ring_inlet_peek(struct inlet *inlet, struct frame *frame)
{
    struct sm_ring *ring = sm_ring_of(inlet);
    if (!ring_peek(&ring->reader, frame)) return false;
    frame->route = ring->route;
    if (likely(frame->size <= FRAME_SIZE_MAX)) return true;
    ring->sm->host->peer_fault(ring->sm->host, ring->route.peer, "it wrote a frame that overruns its ring");
    return false;
}

static void ring_inlet_release(struct inlet *inlet)
{
    struct sm_ring *ring = sm_ring_of(inlet);
    if (unlikely(ring_release(&ring->reader))) sm_announce(sm_peer_at(ring->sm, ring->route.peer), ring->route.lane);
}

static bool ring_inlet_set_watched(struct inlet *inlet, bool watched)
{
    atomic_bool *is_watched = &sm_ring_of(inlet)->reader.ring->is_watched;
    return atomic_load(is_watched) == watched ? watched : atomic_exchange(is_watched, watched);
}

struct inlet *sm_open_ring(struct channel *channel, struct route route, struct ticket *ticket)
{
    struct sm *sm = sm_of(channel);
    node_t *node = free_list_get(&sm->free_rings);
    if (!node) return NULL;
    struct sm_ring *ring = container_of(node, struct sm_ring, node);
    ring->route = route;
    ring_reset(&ring->reader);
    *ticket = (struct ticket){.index = (uint64_t)(ring - sm->rings), .generation = 1};
    return &ring->inlet;
}

void sm_close_ring(struct channel *channel, struct inlet *inlet)
{
    struct sm *sm = sm_of(channel);
    struct sm_ring *ring = sm_ring_of(inlet);
    /* A severed peer may still be writing, so its ring is never dealt out again. */
    if (!sm_peer_at(sm, ring->route.peer)->is_severed) free_list_put(&sm->free_rings, &ring->node);
}

void rings_init(struct sm *sm)
{
    for (size_t index = sm->segment.shape.rings; index-- > 0;) {
        struct sm_ring *ring = &sm->rings[index];
        ring->inlet = (struct inlet){.is_ready = ring_inlet_is_ready,
                                     .peek = ring_inlet_peek,
                                     .release = ring_inlet_release,
                                     .set_watched = ring_inlet_set_watched,
                                     .priority = WEIR_PRIORITY_HIGH};
        ring->reader.ring = segment_ring(&sm->segment, index);
        ring->reader.capacity = sm->segment.shape.ring_size;
        ring->sm = sm;
        free_list_put(&sm->free_rings, &ring->node);
    }
}
