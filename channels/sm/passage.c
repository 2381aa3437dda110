/* A large message's life in its slot: offered, accepted, copied by both ends at once, and done or revoked. */
#include "channels/sm/copy_costs.h"
#include "channels/sm/pipeline.h"

#define STAGING_PAUSE_MAX (10 * MICROSECOND)

static struct slot_record *record_of(const struct sm *sm, const struct passage *passage)
{
    return &sm->slot_records[(struct slot *)passage->state - segment_slot(&sm->segment, 0)];
}

/* Back to the pool, or to wait until the receiver is done with it. */
static void slot_retire(struct sm *sm, struct slot_record *record)
{
    size_t index = (size_t)(record - sm->slot_records);
    if (pact_has_receiver(&segment_slot(&sm->segment, index)->pact) && !record->peer->has_left)
        pending_push(&sm->lingering_slots, &record->node);
    else
        pool_give(&sm->slots, (int)index);
}

static int slot_take(struct sm *sm, struct share *share, int reserve)
{
    int index = pool_take(&sm->slots, share, reserve);
    if (index != POOL_NONE) return index;
    for (node_t *node = pending_take_all(&sm->lingering_slots), *next; node; node = next) {
        next = node->next;
        slot_retire(sm, container_of(node, struct slot_record, node));
    }
    return pool_take(&sm->slots, share, reserve);
}

bool sm_offer(struct channel *channel, struct passage *passage, bool is_matched, struct ticket *ticket)
{
    struct sm *sm = sm_of(channel);
    struct sm_peer *peer = sm_peer_at(sm, passage->route.peer);
    int index = slot_take(sm, &peer->slots[passage->route.priority], is_matched ? 0 : sm->slots.count / 2);
    if (index == POOL_NONE) return false;

    struct slot_record *record = &sm->slot_records[index];
    *record = (struct slot_record){.peer = peer, .generation = record->generation + 1};
    struct slot *slot = segment_slot(&sm->segment, (size_t)index);
    atomic_store_explicit(&slot->unclaimed, 0, memory_order_relaxed);
    atomic_store_explicit(&slot->staged, 0, memory_order_relaxed);
    atomic_store_explicit(&slot->drained, 0, memory_order_relaxed);
    atomic_store_explicit(&slot->reaches[END_RECEIVER].thread, 0, memory_order_relaxed);
    atomic_store_explicit(&slot->buffers[END_SENDER], (uintptr_t)passage->buffer, memory_order_relaxed);
    pact_offer(&slot->pact, record->generation);
    passage->state = slot;
    *ticket = (struct ticket){(uint64_t)index, record->generation};
    return true;
}

static struct slot *slot_of_ticket(const struct sm_peer *peer, struct ticket ticket)
{
    return ticket.index < peer->segment.shape.slots ? segment_slot(&peer->segment, ticket.index) : NULL;
}

bool sm_accept(struct channel *channel, struct passage *passage, struct ticket ticket)
{
    struct sm_peer *peer = sm_peer_at(sm_of(channel), passage->route.peer);
    struct slot *slot = slot_of_ticket(peer, ticket);
    if (!slot) return false;
    prefetch_to_write(&slot->unclaimed);
    if (!pact_accept(&slot->pact, ticket.generation, passage->length)) return false;
    atomic_store_explicit(&slot->buffers[END_RECEIVER], (uintptr_t)passage->buffer, memory_order_relaxed);
    slices_open(slot, passage->length);
    passage->state = slot;
    sm_announce(peer, passage->route.lane);
    return true;
}

void sm_decline(struct channel *channel, struct route route, struct ticket ticket)
{
    struct sm_peer *peer = sm_peer_at(sm_of(channel), route.peer);
    struct slot *slot = slot_of_ticket(peer, ticket);
    if (slot) pact_decline(&slot->pact, ticket.generation);
    sm_announce(peer, route.lane);
}

static bool may_attach(const struct sm_peer *peer, const struct passage *passage)
{
    return !passage->is_indirect && atomic_load_explicit(&peer->can_attach[passage_end(passage)], memory_order_relaxed);
}

/* Returns the bytes that landed. A slice that fails is left to the pipeline. */
static size_t copy_directly(struct sm_peer *peer, struct passage *passage, size_t budget)
{
    struct slot *slot = passage->state;
    struct slice slice;
    if (!slice_claim(passage, budget, &slice)) return 0;
    size_t size = slice_size(passage, slice);
    int64_t start = passage->is_sender ? clock_now() : 0;
    if (!attach_copy(peer, passage, slice_offset(slice), size)) {
        passage->is_indirect = true;
        slice_unclaim(passage, slice);
        sm_announce(peer, passage->route.lane);
        return 0;
    }
    if (pact_settle(&slot->pact, size)) sm_announce(peer, passage->route.lane);
    if (passage->is_sender) cost_learn(&costs_for(peer, passage->length)->attach, cost_since(start, size));
    return size;
}

/* A staged byte is copied by both ends, so each counts half of it. */
static size_t half_of(size_t bytes)
{
    return (bytes + 1) / 2;
}

static size_t send_slice(struct sm *sm, struct sm_peer *peer, struct passage *passage, size_t budget)
{
    struct slot_record *record = record_of(sm, passage);
    if (may_attach(peer, passage)) {
        bool is_measured = sm->host->config->sm.copy == SM_COPY_AUTO;
        size_t staged = is_measured && costs_favour_staging(costs_for(peer, passage->length))
                            ? pipeline_stage(sm, record, passage, budget)
                            : 0;
        if (staged) return half_of(staged);
        size_t copied = copy_directly(peer, passage, budget);
        if (!passage->is_indirect) return copied;
    }
    return half_of(pipeline_stage(sm, record, passage, budget));
}

/* A sender that is staging has found the pipeline cheaper, and the receiver's time is better spent draining. */
static bool sender_is_staging(const struct sm_peer *peer)
{
    return clock_now() - atomic_load_explicit(&peer->drained_at, memory_order_relaxed) < STAGING_PAUSE_MAX;
}

static size_t receive_slice(struct sm *sm, struct sm_peer *peer, struct passage *passage, size_t budget)
{
    size_t drained = pipeline_drain(sm, peer, passage);
    if (drained) return half_of(drained);
    bool copies = may_attach(peer, passage) && slices_remain(passage->state) && !sender_is_staging(peer);
    return copies ? copy_directly(peer, passage, budget) : 0;
}

static enum passage_state open_state(const struct sm_peer *peer, const struct passage *passage, size_t moved)
{
    if (moved || !slices_remain(passage->state)) return PASSAGE_OPEN;
    if (passage->is_sender) return PASSAGE_FULL;
    return may_attach(peer, passage) ? PASSAGE_POLLED : PASSAGE_OPEN;
}

enum passage_state sm_advance(struct channel *channel, struct passage *passage, size_t budget, size_t *moved)
{
    struct sm *sm = sm_of(channel);
    struct sm_peer *peer = sm_peer_at(sm, passage->route.peer);
    struct slot *slot = passage->state;
    *moved = 0;
    if (passage->is_sender) pipeline_reclaim(sm, record_of(sm, passage), passage, false);
    if (budget && pact_state(&slot->pact) == PASSAGE_OPEN) {
        if (!passage->is_sender)
            *moved = receive_slice(sm, peer, passage, budget);
        else if (slices_remain(slot))
            *moved = send_slice(sm, peer, passage, budget);
    }

    enum passage_state state = pact_state(&slot->pact);
    if (state == PASSAGE_OPEN) return open_state(peer, passage, *moved);
    if (passage->is_sender) pipeline_reclaim(sm, record_of(sm, passage), passage, true);
    return state == PASSAGE_REVOKED && !attach_fence(peer, passage) ? PASSAGE_POLLED : state;
}

void sm_revoke(struct channel *channel, struct passage *passage)
{
    struct slot *slot = passage->state;
    pact_revoke(&slot->pact);
    sm_announce(sm_peer_at(sm_of(channel), passage->route.peer), passage->route.lane);
}

void sm_finish(struct channel *channel, struct passage *passage)
{
    struct sm *sm = sm_of(channel);
    struct slot *slot = passage->state;
    if (passage->is_sender)
        slot_retire(sm, record_of(sm, passage));
    else
        pact_leave(&slot->pact);
}
