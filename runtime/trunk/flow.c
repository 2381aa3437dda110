/* A flow's outgoing bytes: one buffer, from the oldest frame that may have to be sent again to the newest. */
#include "runtime/trunk/flow.h"

#include "runtime/trunk/network.h"

#include <errno.h>

/* Little is unsent, so that a slow peer holds up its senders and not their memory. */
enum { UNSENT_MAX = 64 * 1024, GATHERED_MAX = 32 * 1024, UNACKED_MAX = 8 * 1024 * 1024, FLOW_BYTES_MIN = 512 };
/* So many bytes are worth an acknowledgement that goes with another frame, or alone. */
enum { ANSWER_ALONG = 2048, ANSWER_ALONE = 256 * 1024 };

/* A frame that follows a write this closely is taken for the start of a burst. */
#define BURST_GAP (50 * MICROSECOND)

struct flow_outlet {
    struct outlet outlet;
    struct flow *flow;
    uint16_t lane;
};

static uint64_t flow_oldest_needed(const struct flow *flow) REQUIRES(FLOW_LOCK)
{
    return smaller(flow->acked, flow->written);
}

/* Drops what is no longer needed, and leaves `capacity` bytes for the rest. */
static bool flow_resize(struct flow *flow, size_t capacity) REQUIRES(FLOW_LOCK)
{
    uint64_t base = flow_oldest_needed(flow);
    if (base != flow->base) memmove(flow->bytes, flow->bytes + (base - flow->base), flow->appended - base);
    flow->base = base;
    char *bytes = capacity == flow->capacity ? flow->bytes : realloc(flow->bytes, capacity);
    if (!bytes) return false;
    flow->bytes = bytes;
    flow->capacity = capacity;
    return true;
}

static size_t flow_capacity_for(const struct flow *flow, size_t more) REQUIRES(FLOW_LOCK)
{
    return larger(2 * (flow->appended - flow_oldest_needed(flow) + more), FLOW_BYTES_MIN);
}

/* NULL if the peer has to be given up. */
static char *flow_room(struct flow *flow, size_t size) REQUIRES(FLOW_LOCK)
{
    if (unlikely(flow->appended - flow->base + size > flow->capacity)) {
        if (flow->appended - flow->acked > 8 * (uint64_t)UNACKED_MAX)
            return trunk_fault(flow->trunk, "it asks for answers and does not read them"), NULL;
        if (!flow_resize(flow, larger(flow->capacity, flow_capacity_for(flow, size))))
            return trunk_fault(flow->trunk, "there was no memory for what was sent to it"), NULL;
    }
    return flow->bytes + (flow->appended - flow->base);
}

static void flow_append(struct flow *flow, uint8_t label, size_t size) REQUIRES(FLOW_LOCK)
{
    flow->appended += FRAME_HEADER + size;
    if (label == SIGNAL_ACK) return;
    flow->awaited = flow->appended;
    if (label_is_vouched(&flow->trunk->network->weir->host, label)) flow->vouched = flow->appended;
}

void flow_signal(struct flow *flow, enum signal signal, const uint64_t *words, size_t count)
{
    char *frame = flow_room(flow, FRAME_HEADER + count * sizeof *words);
    if (!frame) return;
    signal_write(frame, signal, words, count);
    flow_append(flow, (uint8_t)signal, count * sizeof *words);
}

static void flow_wake_lanes(struct flow *flow) REQUIRES(FLOW_LOCK)
{
    if (flow->waiting_lanes) network_announce(flow->trunk->network, flow->waiting_lanes);
    flow->waiting_lanes = 0;
}

static void flow_announce_position(struct flow *flow) REQUIRES(FLOW_LOCK)
{
    signal_write(flow->resume, SIGNAL_RESUME, &flow->written, 1);
    frame_header_write(flow->resume, SIGNAL_RESUME, (uint16_t)flow_index(flow), sizeof flow->written);
    flow->resume_left = SIGNAL_SIZE;
}

/* It begins again at the oldest frame that may not have arrived. The peer skips what it has. */
static void flow_resume_on(struct flow *flow, struct duct *duct) REQUIRES(FLOW_LOCK)
{
    flow->duct = duct;
    flow->better_duct = NULL;
    flow->written = flow->acked;
    flow_announce_position(flow);
    flow->is_stalled = false;
}

static bool flow_take_turn(struct flow *flow, struct duct *duct) REQUIRES(FLOW_LOCK)
{
    if (duct->holder == flow) return true;
    if (!duct_take(duct, flow)) return false;
    flow->turn_ends = flow->appended;
    if (duct->last_holder != flow) flow_announce_position(flow);
    duct->last_holder = flow;
    return true;
}

/* False if the pipe did not take all that it was given. */
static bool flow_write_once(struct flow *flow) REQUIRES(FLOW_LOCK)
{
    struct duct *duct = flow->duct;
    if (!duct || !strand_works(duct->strand)) return false;
    flow->is_stalled = true; /* Before the call, or news of room might find it unset. */
    if (unlikely(duct->is_shared) && !flow_take_turn(flow, duct)) return false;
    uint64_t end = duct->is_shared ? flow->turn_ends : flow->appended;
    struct iovec parts[] = {{flow->resume + SIGNAL_SIZE - flow->resume_left, flow->resume_left},
                            {flow->bytes + (flow->written - flow->base), end - flow->written}};
    size_t skipped = !flow->resume_left;
    ssize_t result = duct->strand->facts.ops->send(duct->pipe, parts + skipped, count_of(parts) - skipped);
    if (result < 0 && errno != EAGAIN) strand_fail(duct->strand, errno);
    if (result <= 0) return false;

    size_t of_resume = smaller((size_t)result, flow->resume_left);
    flow->resume_left -= of_resume;
    flow->written += (size_t)result - of_resume;
    if (flow_index(flow) < PRIORITIES * flow->trunk->lane_groups) duct_count(duct, (size_t)result);
    if (flow->written > flow->departed) atomic_store_explicit(&flow->departed, flow->written, memory_order_relaxed);
    flow_wake_lanes(flow);
    if (flow->written != end) return false;
    if (unlikely(duct->is_shared)) duct_leave(duct);
    return true;
}

void flow_write(struct flow *flow)
{
    flow->is_gathering = false;
    while (flow->written != flow->appended && flow_write_once(flow)) {
        atomic_store_explicit(&flow->is_stalled, false, memory_order_relaxed);
        flow->written_at = clock_now();
        if (unlikely(flow->better_duct)) flow_resume_on(flow, flow->better_duct);
    }
    if (flow->acked < flow->awaited) trunk_needs_upkeep(flow->trunk);
}

void flow_push(struct flow *flow)
{
    flow_lock(flow);
    flow_write(flow);
    flow_unlock(flow);
}

void flow_tell_words(struct flow *flow, enum signal signal, const uint64_t *words, size_t count)
{
    flow_lock(flow);
    flow_signal(flow, signal, words, count);
    flow_write(flow);
    flow_unlock(flow);
}

void flow_tell(struct flow *flow, enum signal signal, uint64_t word)
{
    flow_tell_words(flow, signal, &word, 1);
}

void flow_tell_note(struct flow *flow, const void *note, size_t size)
{
    flow_lock(flow);
    char *frame = flow_room(flow, FRAME_HEADER + size);
    if (frame) {
        frame_header_write(frame, SIGNAL_NOTE, 0, size);
        memcpy(frame + FRAME_HEADER, note, size);
        flow_append(flow, SIGNAL_NOTE, size);
        flow_write(flow);
    }
    flow_unlock(flow);
}

static void flow_append_answer(struct flow *flow) REQUIRES(FLOW_LOCK)
{
    flow->answered = flow->received;
    flow->owes_answer = false;
    flow_signal(flow, SIGNAL_ACK, &flow->received, 1);
}

void flow_answer(struct flow *flow, bool is_due)
{
    if (!(is_due && flow->owes_answer) && flow->received - flow->answered < ANSWER_ALONE) return;
    flow_append_answer(flow);
    flow_write(flow);
}

bool flow_hear_ack(struct flow *flow, uint64_t position)
{
    if (position < flow->acked || position > flow->departed) return false;
    flow->acked = position;
    flow_wake_lanes(flow);
    return true;
}

void flow_move(struct flow *flow, struct duct *duct)
{
    flow_lock(flow);
    bool must_finish = flow->duct && strand_works(flow->duct->strand) && flow->written != flow->appended;
    flow->better_duct = duct != flow->duct && must_finish ? duct : NULL;
    if (duct != flow->duct && !must_finish) {
        flow_resume_on(flow, duct);
        flow_write(flow);
    }
    flow_unlock(flow);
}

bool flow_tend(struct flow *flow)
{
    flow_lock(flow);
    flow_answer(flow, true);
    bool awaits_answer = flow->acked < flow->awaited;
    if (!awaits_answer && flow->capacity > flow_capacity_for(flow, 0)) flow_resize(flow, flow_capacity_for(flow, 0));
    flow_unlock(flow);
    return awaits_answer;
}

/* ---- As an outlet. The flow is locked from a reserve until its commit. ---- */

static struct flow_outlet *flow_outlet_of(struct outlet *outlet)
{
    return container_of(outlet, struct flow_outlet, outlet);
}

static bool flow_is_full(const struct flow *flow) REQUIRES(FLOW_LOCK)
{
    return flow->appended - flow->written >= UNSENT_MAX || flow->appended - flow->acked >= UNACKED_MAX;
}

static void *flow_outlet_reserve(struct outlet *outlet, size_t size) UNSHARED
{
    struct flow_outlet *way = flow_outlet_of(outlet);
    struct flow *flow = way->flow;
    flow_lock(flow);
    char *frame = NULL;
    if (likely(!flow_is_full(flow))) {
        if (flow->received - flow->answered >= ANSWER_ALONG) flow_append_answer(flow);
        frame = flow_room(flow, FRAME_HEADER + size);
    }
    if (likely(frame)) return frame + FRAME_HEADER;
    flow->waiting_lanes |= doorbell_bit(way->lane);
    flow_unlock(flow);
    return NULL;
}

static void flow_outlet_commit(struct outlet *outlet, uint8_t label, size_t size) UNSHARED
{
    struct flow_outlet *way = flow_outlet_of(outlet);
    struct flow *flow = way->flow;
    frame_header_write(flow->bytes + (flow->appended - flow->base), label, way->lane, size);
    flow_append(flow, label, size);
    outlet->mark = flow->appended;
    if (!flow->is_gathering) flow->is_gathering = flow->is_stalled || clock_now() - flow->written_at < BURST_GAP;
    if (!flow->is_gathering || (flow->appended - flow->written >= GATHERED_MAX && !flow->is_stalled)) flow_write(flow);
    flow_unlock(flow);
}

static void flow_outlet_push(struct outlet *outlet)
{
    struct flow_outlet *way = flow_outlet_of(outlet);
    struct flow *flow = way->flow;
    flow_lock(flow);
    if (!flow->is_stalled) flow_write(flow);
    if (flow->departed < outlet->mark) flow->waiting_lanes |= doorbell_bit(way->lane);
    flow_unlock(flow);
}

static void flow_outlet_close(struct outlet *outlet)
{
    free(flow_outlet_of(outlet));
}

struct outlet *flow_open_outlet(struct flow *flow, uint16_t lane)
{
    struct flow_outlet *way = malloc(sizeof *way);
    if (!way) return NULL;
    *way = (struct flow_outlet){.outlet = {.reserve = flow_outlet_reserve,
                                           .commit = flow_outlet_commit,
                                           .close = flow_outlet_close,
                                           .departed = &flow->departed,
                                           .push = flow_outlet_push},
                                .flow = flow,
                                .lane = lane};
    return &way->outlet;
}
