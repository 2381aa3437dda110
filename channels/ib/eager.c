/* Eager RDMA: a ring that a busy peer writes into, and that this process polls.
 *
 * A write wakes nobody. So a ring is offered only while threads poll, and is recalled when one goes to sleep. The
 * writer's answer is a send behind its last write, and that does wake.
 *
 * A slot is zero until it is written. Where the device does not promise that bytes land in order, the writer masks them
 * with a value that none of them has. Then no byte is zero, and the slot is whole when none is. Some of its bytes may
 * yet be stored a second time, so it is read through a copy, and cleared only when the next write has come. */
#include "channels/ib/poll.h"

#include <stdlib.h>
#include <string.h>

static void ib_mask(unsigned char *bytes, size_t size, unsigned char mask)
{
    for (size_t index = 0; mask && index < size; index++) bytes[index] ^= mask;
}

size_t ib_slot_seal(char *slot, size_t size, bool needs_mask)
{
    unsigned char *bytes = (unsigned char *)slot, mask = 0;
    if (needs_mask) {
        bool is_taken[UINT8_MAX + 1] = {true};
        for (size_t index = 0; index < size; index++) is_taken[bytes[2 + index]] = true;
        while (is_taken[mask]) mask++;
    }
    bytes[0] = (unsigned char)size;
    bytes[1] = mask;
    ib_mask(bytes + 2, size, mask);
    bytes[2 + size] = 1;
    return size + 3;
}

static unsigned char ib_slot_byte(const char *slot, size_t index)
{
    /* acquire: what the device wrote before this byte */
    return __atomic_load_n((const unsigned char *)slot + index, __ATOMIC_ACQUIRE);
}

/* The size of the fragment, or 0 until it is all there. */
static size_t ib_slot_size(const char *slot, bool needs_mask)
{
    size_t size = ib_slot_byte(slot, 0);
    if (!size || size > IB_SLOT_FRAGMENT_MAX) return 0;
    for (size_t index = needs_mask ? 1 : 2 + size; index <= 2 + size; index++)
        if (!ib_slot_byte(slot, index)) return 0;
    return size;
}

void ib_ring_consider(struct ib_pipe *pipe)
{
    struct ib_device *device = pipe->link->plan.device;
    struct ib *ib = device->ib;
    pipe->streak = ib->is_heeded ? 0 : pipe->streak + 1;
    if (!pipe->streak || pipe->streak < ib->config->eager_threshold || !device->tuning.eager_rdma ||
        ib->ring_count >= ib->config->eager_rings)
        return;
    pipe->streak = 0;
    struct ib_ring *ring = calloc(1, sizeof *ring);
    if (ring) ring->memory = ib_buffer_take(&device->ring_shelf, 1);
    if (!ring || !ring->memory) {
        free(ring);
        return;
    }
    memset(ring->memory->bytes, 0, device->ring_shelf.size);
    ring->pipe = pipe;
    ring->needs_mask = !pipe->link->lands_in_order;
    list_append(&ib->rings, &ring->link);
    ib->ring_count++;
    ib_count(&pipe->tally->rings_opened, 1);
    pipe->ring = ring;
    pipe->owes |= 1U << IB_RING_OFFER;
    ib_pipe_settle(pipe);
    ib_pipe_needs_review(pipe);
}

void ib_ring_recall(struct ib_ring *ring)
{
    if (ring->is_recalled) return;
    ring->is_recalled = true;
    ring->pipe->owes |= 1U << IB_RING_RECALL;
    ib_pipe_settle(ring->pipe);
}

void ib_ring_close(struct ib_ring *ring)
{
    struct ib_pipe *pipe = ring->pipe;
    list_remove(&ring->link);
    ib_of_link(pipe->link)->ring_count--;
    ib_count(&pipe->tally->rings_closed, 1);
    ib_buffer_give_back(ring->memory);
    pipe->ring = NULL;
    free(ring);
}

static char *ib_ring_slot(const struct ib_ring *ring, uint32_t number)
{
    return ring->memory->bytes + (size_t)(number % IB_RING_SLOTS) * IB_SLOT_SIZE;
}

static struct ib_buffer *ib_ring_take(struct ib_ring *ring, size_t size)
{
    const char *slot = ib_ring_slot(ring, ring->found);
    char *copy = memcpy(ring->copies[ring->found % IB_RING_SLOTS], slot + 2, size);
    ib_mask((unsigned char *)copy, size, (unsigned char)slot[1]);
    memset(ib_ring_slot(ring, ring->found - 1), 0, IB_SLOT_SIZE);
    struct ib_buffer *buffer = &ring->slots[ring->found++ % IB_RING_SLOTS];
    *buffer = (struct ib_buffer){.bytes = copy, .end = (uint32_t)size};
    return buffer;
}

unsigned ib_ring_poll(struct ib_ring *ring)
{
    struct ib_pipe *pipe = ring->pipe;
    if (likely(!ib_slot_byte(ib_ring_slot(ring, ring->found), 0) && !ring->is_left)) return 0;
    unsigned news = 0;
    ib_pipe_lock(pipe);
    while (pipe->ways[IB_BY_RING].unread < IB_RING_WINDOW) {
        size_t size = ib_slot_size(ib_ring_slot(ring, ring->found), ring->needs_mask);
        if (!size) break;
        news |= ib_pipe_arrive(pipe, IB_BY_RING, ib_ring_take(ring, size));
    }
    if (ring->is_left && !pipe->ways[IB_BY_RING].unread) ib_ring_close(ring);
    ib_pipe_unlock(pipe);
    return news;
}
