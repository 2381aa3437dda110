/* Takes in fragments as they arrive, and reads their bytes out in the order sent. */
#include "channels/ib/cursor.h"
#include "channels/ib/poll.h"

#include <errno.h>

int ib_post_receive(const struct ib_queue_pair *pair, struct ib_buffer *buffer)
{
    struct ibv_sge piece = ib_buffer_piece(buffer);
    struct ibv_recv_wr request = {.wr_id = (uintptr_t)buffer, .sg_list = &piece, .num_sge = 1}, *refused;
    return ibv_post_recv(pair->verbs, &request, &refused);
}

static void ib_pipe_recycle(struct ib_pipe *pipe, unsigned way, struct ib_buffer *buffer)
{
    if (way == IB_BY_RING) return;
    if (buffer->stock)
        ib_stock_return(buffer);
    else if (ib_link_works(pipe->link) && ib_post_receive(&pipe->queue_pairs[way], buffer))
        ib_link_fail(pipe->link, "the device refused a receive");
}

static bool ib_hear_greeting(struct ib_queue_pair *pair, const char *body, size_t size) REQUIRES(IB_PIPE_LOCK)
{
    struct ib_link *link = pair->pipe->link;
    struct ib_greeting greeting;
    if (size != sizeof greeting || pair->is_greeted) return false;
    memcpy(&greeting, body, sizeof greeting);
    if (greeting.size < IB_BUFFER_MIN || !greeting.window) return false;
    pair->pipe->ways[pair->way].far_size = (uint32_t)smaller(greeting.size, link->message_max);
    pair->pipe->ways[pair->way].credits = greeting.window;
    pair->is_greeted = true;
    pair->owes_greeting = !link->plan.is_initiator;
    if (++link->greetings == link->queue_pair_count) ib_report(ib_of_link(link));
    return true;
}

/* False if it makes no sense. */
static bool ib_hear_word(struct ib_queue_pair *pair, uint8_t kind, const char *body, size_t size) REQUIRES(IB_PIPE_LOCK)
{
    struct ib_pipe *pipe = pair->pipe;
    switch (kind) {
    case IB_CREDITS: return true;
    case IB_GREETING: return ib_hear_greeting(pair, body, size);
    case IB_RING_OFFER:
        if (size != sizeof pipe->far_ring) return false;
        memcpy(&pipe->far_ring, body, size);
        pipe->far_slot = 0;
        return true;
    case IB_RING_RECALL:
        pipe->far_ring.address = 0;
        pipe->owes |= 1U << IB_RING_LEFT;
        return true;
    case IB_RING_LEFT:
        if (!pipe->ring || !pipe->ring->is_recalled || pipe->owes & 1U << IB_RING_RECALL) return false;
        pipe->ring->is_left = true;
        return true;
    default: return false;
    }
}

static void ib_way_append(struct ib_way *way, struct ib_buffer *buffer)
{
    buffer->next = NULL;
    *(way->oldest ? &way->newest->next : &way->oldest) = buffer;
    way->newest = buffer;
    way->unread++;
}

unsigned ib_pipe_arrive(struct ib_pipe *pipe, unsigned way, struct ib_buffer *buffer)
{
    struct ib_header header = {.credited = IB_WAYS};
    size_t size = buffer->end - buffer->start;
    if (size >= sizeof header) memcpy(&header, buffer->bytes + buffer->start, sizeof header);
    buffer->start += sizeof header;
    buffer->sequence = header.sequence;
    bool is_sound = header.credited < IB_WAYS;
    if (is_sound) pipe->ways[header.credited].credits += header.credits;
    unsigned news = header.credits && pipe->is_blocked ? PIPE_WRITABLE : 0;

    struct ib_way *own = &pipe->ways[way];
    if (likely(is_sound && header.kind == IB_DATA && own->unread + own->owed < own->window)) {
        ib_way_append(own, buffer);
        if (pipe->role == PIPE_HIGH && !pipe->ring && size <= IB_SLOT_FRAGMENT_MAX) ib_ring_consider(pipe);
        return news | PIPE_READABLE;
    }
    if (!is_sound || way == IB_BY_RING ||
        !ib_hear_word(&pipe->queue_pairs[way], header.kind, buffer->bytes + buffer->start, size - sizeof header))
        ib_link_fail(pipe->link, "the peer sent a fragment that makes no sense");
    ib_pipe_recycle(pipe, way, buffer);
    ib_pipe_settle(pipe);
    return news;
}

static bool ib_way_is_next(const struct ib_pipe *pipe, unsigned way) REQUIRES(IB_PIPE_LOCK)
{
    return pipe->ways[way].oldest && pipe->ways[way].oldest->sequence == pipe->read;
}

/* IB_WAYS if the next fragment has yet to come. */
static unsigned ib_next_way(const struct ib_pipe *pipe) REQUIRES(IB_PIPE_LOCK)
{
    for (unsigned way = 0; way < pipe->queue_pair_count; way++)
        if (ib_way_is_next(pipe, way)) return way;
    return ib_way_is_next(pipe, IB_BY_RING) ? IB_BY_RING : IB_WAYS;
}

ssize_t ib_pipe_receive(struct pipe *pipe, const struct iovec *parts, size_t count)
{
    struct ib_pipe *own = ib_pipe_of(pipe);
    struct ib_cursor cursor = ib_cursor_over(parts, count);
    bool has_ended = own->link->has_ended; /* First, so that all that came before it is read. */
    ib_pipe_lock(own);
    for (unsigned index; cursor.left && (index = ib_next_way(own)) != IB_WAYS;) {
        struct ib_way *way = &own->ways[index];
        struct ib_buffer *buffer = way->oldest;
        uint32_t size = (uint32_t)smaller(buffer->end - buffer->start, cursor.left);
        ib_cursor_copy(&cursor, IB_INTO_PARTS, buffer->bytes + buffer->start, size);
        buffer->start += size;
        if (buffer->start != buffer->end) break;
        way->oldest = buffer->next;
        way->unread--;
        way->owed++;
        own->read++;
        ib_pipe_recycle(own, index, buffer);
    }
    ib_pipe_settle(own);
    ib_pipe_unlock(own);
    if (cursor.done || (has_ended && ib_link_works(own->link))) return (ssize_t)cursor.done;
    errno = has_ended ? ENETDOWN : EAGAIN;
    return -1;
}
