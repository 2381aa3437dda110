/* Cuts bytes into fragments and sends them. A pipe takes only what it can post at once; the rest waits in the trunk's
 * flow of that priority, and leaves later in one piece. */
#include "channels/ib/cursor.h"
#include "channels/ib/poll.h"

#include <errno.h>

enum { IB_HEADER = sizeof(struct ib_header), IB_SLOT_FRAMING = IB_SLOT_SIZE - IB_SLOT_FRAGMENT_MAX };

/* Where a fragment is put together. */
struct ib_draft {
    struct ib_buffer *buffer; /* NULL if it goes inline. */
    char *bytes;
    size_t room;
    char spare[IB_INLINE_MAX];
};

/* Room for `size` bytes, or for at least a slot's worth. False if the send queue or the pool has none. */
static bool ib_draft_begin(struct ib_draft *draft, struct ib_queue_pair *pair, size_t size) REQUIRES(IB_PIPE_LOCK)
{
    if (!ib_has_room(pair)) return false;
    draft->buffer = NULL;
    draft->bytes = draft->spare;
    draft->room = size;
    if (size <= pair->inline_size) return true;

    struct ib_shelf *shelves = pair->pipe->link->plan.device->send_shelves, *shelf = shelves;
    while (shelf->size < size && shelf < shelves + IB_SEND_SHELVES - 1) shelf++;
    while (!(draft->buffer = ib_buffer_take(shelf, 1)) && shelf > shelves) shelf--;
    if (unlikely(!draft->buffer)) {
        pair->pipe->is_starved = true;
        ib_pipe_needs_review(pair->pipe);
        return false;
    }
    draft->bytes = draft->buffer->bytes;
    draft->room = smaller(size, shelf->size);
    return true;
}

static void ib_draft_post(const struct ib_draft *draft, struct ib_queue_pair *pair, struct ibv_send_wr request,
                          size_t size) REQUIRES(IB_PIPE_LOCK)
{
    struct ibv_sge piece = {(uintptr_t)draft->bytes, (uint32_t)size, draft->buffer ? draft->buffer->key : 0};
    request.sg_list = &piece;
    request.num_sge = 1;
    if (!draft->buffer) {
        request.send_flags = IBV_SEND_INLINE;
        ib_count(&pair->pipe->tally->inlined, 1);
    }
    ib_post(pair, &request, draft->buffer);
}

/* The way that is owed most, for its size. */
static unsigned ib_pipe_creditor(const struct ib_pipe *pipe) REQUIRES(IB_PIPE_LOCK)
{
    unsigned best = IB_BY_RING;
    for (unsigned way = 0; way < pipe->queue_pair_count; way++)
        if ((uint64_t)pipe->ways[way].owed * pipe->ways[best].credit_batch >
            (uint64_t)pipe->ways[best].owed * pipe->ways[way].credit_batch)
            best = way;
    return best;
}

/* Every fragment returns credits. */
static void ib_header_write(struct ib_pipe *pipe, enum ib_fragment_kind kind, char *bytes) REQUIRES(IB_PIPE_LOCK)
{
    unsigned way = ib_pipe_creditor(pipe);
    struct ib_header header = {pipe->sent, (uint16_t)pipe->ways[way].owed, (uint8_t)way, (uint8_t)kind};
    pipe->ways[way].owed = 0;
    pipe->sent += kind == IB_DATA;
    memcpy(bytes, &header, sizeof header);
}

static bool ib_send_by_ring(struct ib_pipe *pipe, struct ib_cursor *cursor) REQUIRES(IB_PIPE_LOCK)
{
    size_t size = IB_HEADER + cursor->left;
    struct ib_draft draft;
    if (!pipe->far_ring.address || size > IB_SLOT_FRAGMENT_MAX || !pipe->ways[IB_BY_RING].credits ||
        !ib_draft_begin(&draft, pipe->queue_pairs, size + IB_SLOT_FRAMING))
        return false;
    pipe->ways[IB_BY_RING].credits--;
    ib_header_write(pipe, IB_DATA, draft.bytes + 2);
    ib_cursor_copy(cursor, IB_FROM_PARTS, draft.bytes + 2 + IB_HEADER, cursor->left);
    uint64_t slot = pipe->far_ring.address + (uint64_t)(pipe->far_slot++ % IB_RING_SLOTS) * IB_SLOT_SIZE;
    struct ibv_send_wr request = {.opcode = IBV_WR_RDMA_WRITE, .wr.rdma = {slot, pipe->far_ring.key}};
    ib_draft_post(&draft, pipe->queue_pairs, request, ib_slot_seal(draft.bytes, size, pipe->far_ring.needs_mask));
    ib_count(&pipe->tally->ring_writes, 1);
    return true;
}

static bool ib_send_by_queue(struct ib_pipe *pipe, struct ib_cursor *cursor) REQUIRES(IB_PIPE_LOCK)
{
    size_t size = IB_HEADER + cursor->left;
    struct ib_queue_pair *pair = pipe->queue_pairs, *last = pair + pipe->queue_pair_count - 1;
    while (pair < last && pipe->ways[pair->way].far_size < size) pair++;
    struct ib_way *way = &pipe->ways[pair->way];
    if (!way->credits) return ib_count(&pipe->tally->credit_waits, 1), false;
    struct ib_draft draft;
    if (!ib_draft_begin(&draft, pair, smaller(size, way->far_size))) return false;
    way->credits--;
    ib_header_write(pipe, IB_DATA, draft.bytes);
    ib_cursor_copy(cursor, IB_FROM_PARTS, draft.bytes + IB_HEADER, draft.room - IB_HEADER);
    ib_draft_post(&draft, pair, (struct ibv_send_wr){.opcode = IBV_WR_SEND}, draft.room);
    ib_count(&pipe->tally->sends, 1);
    return true;
}

ssize_t ib_pipe_send(struct pipe *pipe, const struct iovec *parts, size_t count)
{
    struct ib_pipe *own = ib_pipe_of(pipe);
    struct ib_cursor cursor = ib_cursor_over(parts, count);
    ib_pipe_lock(own);
    while (cursor.left && ib_link_works(own->link) &&
           (ib_send_by_ring(own, &cursor) || ib_send_by_queue(own, &cursor))) {
    }
    own->is_blocked = cursor.left;
    ib_pipe_unlock(own);
    ib_count(&own->tally->bytes_copied, cursor.done);
    if (cursor.done) return (ssize_t)cursor.done; /* Even if the link has failed since: the peer may have them. */
    errno = ib_link_works(own->link) ? EAGAIN : ENETDOWN;
    return -1;
}

/* ---- Fragments that need no credit ---- */

static bool ib_send_word(struct ib_queue_pair *pair, enum ib_fragment_kind kind, const void *body, size_t size)
    REQUIRES(IB_PIPE_LOCK)
{
    struct ib_draft draft;
    if (!ib_draft_begin(&draft, pair, IB_HEADER + size)) return false;
    ib_header_write(pair->pipe, kind, draft.bytes);
    copy_bytes(draft.bytes + IB_HEADER, body, size);
    ib_draft_post(&draft, pair, (struct ibv_send_wr){.opcode = IBV_WR_SEND}, IB_HEADER + size);
    return true;
}

static void ib_send_greeting(struct ib_queue_pair *pair) REQUIRES(IB_PIPE_LOCK)
{
    const struct ib_shelf *shelf = pair->stock ? pair->stock->shelf : pair->own[0]->shelf;
    struct ib_greeting greeting = {shelf->size, pair->pipe->ways[pair->way].window};
    pair->owes_greeting = !ib_send_word(pair, IB_GREETING, &greeting, sizeof greeting);
}

/* An offer goes before its recall. */
static bool ib_send_ring_word(struct ib_pipe *pipe) REQUIRES(IB_PIPE_LOCK)
{
    enum ib_fragment_kind kind = (enum ib_fragment_kind)__builtin_ctz(pipe->owes);
    struct ib_ring_offer offer = {0};
    if (kind == IB_RING_OFFER)
        offer = (struct ib_ring_offer){(uintptr_t)pipe->ring->memory->bytes, pipe->ring->memory->remote_key,
                                       pipe->ring->needs_mask};
    if (!ib_send_word(pipe->queue_pairs, kind, &offer, kind == IB_RING_OFFER ? sizeof offer : 0)) return false;
    pipe->owes &= pipe->owes - 1;
    return true;
}

void ib_pipe_settle(struct ib_pipe *pipe)
{
    if (!ib_link_works(pipe->link)) return;
    for (struct ib_queue_pair *pair = pipe->queue_pairs; pair < pipe->queue_pairs + pipe->queue_pair_count; pair++)
        if (unlikely(pair->owes_greeting)) ib_send_greeting(pair);
    while (unlikely(pipe->owes) && ib_send_ring_word(pipe)) {
    }
    for (;;) {
        const struct ib_way *way = &pipe->ways[ib_pipe_creditor(pipe)];
        if (way->owed < way->credit_batch || !ib_send_word(pipe->queue_pairs, IB_CREDITS, NULL, 0)) return;
        ib_count(&pipe->tally->credit_messages, 1);
    }
}
