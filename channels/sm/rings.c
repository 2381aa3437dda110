/* Single-writer rings for the routes that prove busy. They lie in the receiver's segment, and it deals them out. */
#include "channels/sm/sm.h"

struct ring_outlet {
    struct outlet outlet;
    struct ring_writer writer;
    uint16_t lane;
    struct copier copier;
    struct sm_peer *peer;
    const struct channel_host *host;
};

static struct ring_outlet *ring_outlet_of(struct outlet *outlet)
{
    return container_of(outlet, struct ring_outlet, outlet);
}

static void *ring_outlet_reserve(struct outlet *outlet, size_t size)
{
    return ring_reserve(&ring_outlet_of(outlet)->writer, size);
}

static void ring_outlet_copy(struct outlet *outlet, void *to, const void *from, size_t size)
{
    copy_for_reader(&ring_outlet_of(outlet)->copier, to, from, size);
}

static void ring_outlet_announce(struct outlet *outlet)
{
    struct ring_outlet *way = ring_outlet_of(outlet);
    sm_announce(way->peer, way->lane);
}

static void ring_outlet_commit(struct outlet *outlet, uint8_t label, size_t size)
{
    struct ring_writer *writer = &ring_outlet_of(outlet)->writer;
    ring_commit(writer, label, size);
    if (!outlet->direct || !ring_is_watched(writer)) ring_outlet_announce(outlet);
}

static bool ring_holds_vouched_frames(const struct ring_outlet *way)
{
    const struct ring_writer *writer = &way->writer;
    const struct ring_reader reader = {.ring = writer->ring, .capacity = writer->capacity};
    uint64_t position = round_up(writer->ring->consumed, RING_UNIT);
    for (struct frame frame;
         writer->position - position - 1 < writer->capacity && ring_peek(&reader, &position, &frame);)
        if (label_is_vouched(way->host, frame.label)) return true;
    return false;
}

static void ring_outlet_close(struct outlet *outlet)
{
    struct ring_outlet *way = ring_outlet_of(outlet);
    if (way->peer->has_left && ring_holds_vouched_frames(way)) way->peer->missed_frames = true;
    tsan_release(way->writer.ring); /* Another of our lanes may get it next, by way of the peer. */
    free(way);
}

struct outlet *sm_join_ring(struct channel *channel, struct route route, struct ticket ticket)
{
    struct sm *sm = sm_of(channel);
    struct sm_peer *peer = sm_peer_at(sm, route.peer);
    struct ring_outlet *way = ticket.index < peer->segment.shape.rings ? allocate_lines(sizeof *way) : NULL;
    if (!way) return NULL;
    way->outlet = (struct outlet){.reserve = ring_outlet_reserve,
                                  .commit = ring_outlet_commit,
                                  .close = ring_outlet_close,
                                  .copy = ring_outlet_copy,
                                  .direct = heavy_barrier_works(sm->host->barrier) ? &way->writer : NULL,
                                  .announce = ring_outlet_announce};
    way->writer.ring = segment_ring(&peer->segment, ticket.index);
    way->writer.capacity = segment_ring_capacity(peer->segment.shape, ticket.index);
    way->lane = route.lane;
    way->peer = peer;
    way->host = sm->host;
    tsan_acquire(way->writer.ring);
    return &way->outlet;
}

static struct sm_ring *sm_ring_of(const struct ring_inlet *inlet)
{
    return container_of(inlet, struct sm_ring, inlet);
}

static void ring_inlet_wake_writer(struct ring_inlet *inlet)
{
    struct sm_ring *ring = sm_ring_of(inlet);
    sm_announce(sm_peer_at(ring->sm, ring->route.peer), ring->route.lane);
}

static bool ring_inlet_set_watched(struct ring_inlet *inlet, bool watched)
{
    atomic_bool *is_watched = &inlet->reader.ring->is_watched;
    return atomic_load(is_watched) == watched ? watched : atomic_exchange(is_watched, watched);
}

struct ring_inlet *sm_open_ring(struct channel *channel, struct route route, bool has_long_frames,
                                struct ticket *ticket)
{
    struct sm *sm = sm_of(channel);
    node_t *node = free_list_get(&sm->free_rings[has_long_frames]);
    if (!node) node = free_list_get(&sm->free_rings[!has_long_frames]);
    if (!node) return NULL;
    struct sm_ring *ring = container_of(node, struct sm_ring, node);
    ring->route = route;
    ring_reset(&ring->inlet.reader);
    *ticket = (struct ticket){.index = (uint64_t)(ring - sm->rings), .generation = 1};
    return &ring->inlet;
}

static void ring_put_back(struct sm *sm, struct sm_ring *ring)
{
    free_list_put(&sm->free_rings[segment_ring_is_wide(sm->segment.shape, (size_t)(ring - sm->rings))], &ring->node);
}

void sm_close_ring(struct channel *channel, struct ring_inlet *inlet)
{
    struct sm *sm = sm_of(channel);
    struct sm_ring *ring = sm_ring_of(inlet);
    /* A severed peer may still be writing, so its ring is never dealt out again. */
    if (!sm_peer_at(sm, ring->route.peer)->is_severed) ring_put_back(sm, ring);
}

void rings_init(struct sm *sm)
{
    for (size_t index = sm->segment.shape.rings; index-- > 0;) {
        struct sm_ring *ring = &sm->rings[index];
        ring->inlet = (struct ring_inlet){.reader = {.ring = segment_ring(&sm->segment, index),
                                                     .capacity = segment_ring_capacity(sm->segment.shape, index)},
                                          .wake_writer = ring_inlet_wake_writer,
                                          .set_watched = ring_inlet_set_watched};
        ring->sm = sm;
        ring_put_back(sm, ring);
    }
}
