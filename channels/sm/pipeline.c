/* Staging and draining. A stage is one word in the slot: a place in a chunk, and the slice that it holds. */
#include "channels/sm/pipeline.h"

#include "channels/sm/copy_costs.h"

enum { STAGE_PAGES_SHIFT = 32, STAGE_OFFSET_SHIFT = 40, STAGE_CHUNK_SHIFT = 48, CHUNK_PAGES = SM_CHUNK / SM_PAGE };
enum { CHUNKS_FOR_SHORT = 2 };

/* Short slices take turns at a chunk's pages, for the reason that chunks take turns. */
static unsigned chunk_place(struct sm *sm, int chunk, unsigned pages)
{
    unsigned page = sm->next_pages[chunk] + pages <= CHUNK_PAGES ? sm->next_pages[chunk] : 0;
    sm->next_pages[chunk] = (uint8_t)(page + pages);
    return page;
}

size_t pipeline_stage(struct sm *sm, struct slot_record *record, struct passage *passage, size_t budget)
{
    struct slot *slot = passage->state;
    if (record->staged - record->reclaimed == SM_STAGES) return 0;
    /* Long messages take each chunk again as it comes back, so they leave some for short ones. */
    struct share *share = &record->peer->chunks[passage->route.priority];
    int chunk = pool_take(&sm->chunks, share, passage->length > SM_CHUNK && share->held ? CHUNKS_FOR_SHORT : 0);
    if (chunk == POOL_NONE) return 0;
    struct slice slice;
    if (!slice_claim(passage, smaller(budget, SM_CHUNK), &slice)) {
        pool_give(&sm->chunks, chunk);
        return 0;
    }

    size_t size = slice_size(passage, slice);
    struct copy_costs *costs = costs_for(record->peer, passage->length);
    int64_t start = clock_now();
    size_t place = chunk_place(sm, chunk, slice.pages);
    copy_for_reader(&costs->copier, segment_chunk(&sm->segment, (size_t)chunk) + place * SM_PAGE,
                    passage->buffer + slice_offset(slice), size);
    cost_learn(&costs->stage, cost_since(start, size));

    uint64_t stage = (uint64_t)chunk << STAGE_CHUNK_SHIFT | (uint64_t)place << STAGE_OFFSET_SHIFT |
                     (uint64_t)slice.pages << STAGE_PAGES_SHIFT | slice.page;
    record->chunks[record->staged % SM_STAGES] = (uint16_t)chunk;
    atomic_store_explicit(&slot->stages[record->staged % SM_STAGES], stage, memory_order_relaxed);
    /* release: the chunk and its stage; see pipeline_drain */
    atomic_store_explicit(&slot->staged, ++record->staged, memory_order_release);
    sm_announce(record->peer, passage->route.lane);
    return size;
}

void pipeline_reclaim(struct sm *sm, struct slot_record *record, struct passage *passage, bool is_over)
{
    if (record->reclaimed == record->staged) return;
    struct slot *slot = passage->state;
    /* acquire: the receiver has read those chunks; see pipeline_drain */
    uint32_t drained = atomic_load_explicit(&slot->drained, memory_order_acquire);
    if (drained != record->reclaimed)
        cost_learn(&costs_for(record->peer, passage->length)->drain,
                   atomic_load_explicit(&slot->drain_cost, memory_order_relaxed));
    while (record->reclaimed != record->staged && (is_over || record->reclaimed != drained))
        pool_give(&sm->chunks, record->chunks[record->reclaimed++ % SM_STAGES]);
}

size_t pipeline_drain(struct sm *sm, struct sm_peer *peer, struct passage *passage)
{
    struct slot *slot = passage->state;
    uint32_t drained = atomic_load_explicit(&slot->drained, memory_order_relaxed);
    if (drained == atomic_load_explicit(&slot->staged, memory_order_acquire)) return 0;
    uint64_t stage = atomic_load_explicit(&slot->stages[drained % SM_STAGES], memory_order_relaxed);
    size_t chunk = stage >> STAGE_CHUNK_SHIFT, offset = (size_t)(uint8_t)(stage >> STAGE_OFFSET_SHIFT) * SM_PAGE;
    struct slice slice = {.page = (uint32_t)stage, .pages = (uint8_t)(stage >> STAGE_PAGES_SHIFT)};
    size_t size = slice_size(passage, slice);
    if (chunk >= peer->segment.shape.chunks || !size || offset + size > SM_CHUNK) {
        sm->host->peer_fault(sm->host, peer->rank, "it staged a slice that lies outside its message");
        return 0;
    }

    int64_t start = clock_now();
    atomic_store_explicit(&peer->drained_at, start, memory_order_relaxed);
    copy_ahead(passage->buffer + slice_offset(slice), segment_chunk(&peer->segment, chunk) + offset, size);
    atomic_store_explicit(&slot->drain_cost, cost_since(start, size), memory_order_relaxed);
    atomic_store_explicit(&slot->drained, drained + 1, memory_order_release);
    pact_settle(&slot->pact, size);
    sm_announce(peer, passage->route.lane);
    return size;
}
