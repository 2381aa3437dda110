/* Reading frames: each is checked and counted as it arrives, and one that came before by another strand is skipped. */
#include "runtime/trunk/intake.h"

#include "runtime/trunk/cargo.h"
#include "runtime/trunk/flow.h"
#include "runtime/trunk/network.h"

enum { INTAKE_SIZE = 96 * 1024, READS_PER_PEEK = 8 };

static struct intake *intake_of(const struct inlet *inlet)
{
    return container_of(inlet, struct intake, inlet);
}

void intake_notice(struct intake *intake, struct duct *duct)
{
    if (!atomic_exchange(&duct->is_queued, true)) pending_push(&intake->readable, &duct->node);
}

static void intake_strand_up(struct intake *intake) REQUIRES(INTAKE_LOCK)
{
    if (pending_is_empty(&intake->readable)) return;
    intake->is_busy = true;
    for (node_t *node = pending_take_all(&intake->readable); node; node = node->next)
        list_append(&intake->turns, &container_of(node, struct duct, node)->link);
}

void intake_forget(struct intake *intake, struct duct *duct)
{
    mutex_lock_as(&intake->lock, INTAKE_LOCK);
    intake_strand_up(intake);
    if (duct->is_queued) list_remove(&duct->link);
    free(duct->rest);
    mutex_unlock_as(&intake->lock, INTAKE_LOCK);
}

/* Counts one whole frame, and acts on it if it concerns the flow itself. Gives what is wrong with it, or NULL. */
static const char *flow_count(struct flow *flow, struct duct *duct, char *frame, size_t size) REQUIRES(FLOW_LOCK)
{
    uint8_t label = (uint8_t)*frame;
    if (unlikely(label == SIGNAL_RESUME)) {
        duct->position = signal_word(frame, 0);
        *frame = (char)SIGNAL_SPENT;
        return duct->position <= flow->received ? NULL : "it resumed past what it had sent";
    }
    bool is_repeat = duct->position < flow->received;
    duct->position += size;
    if (unlikely(is_repeat)) {
        *frame = (char)SIGNAL_SPENT;
        return duct->position <= flow->received ? NULL : "it sent different frames by two paths";
    }
    flow->received = duct->position;
    if (label == SIGNAL_ACK)
        return flow_hear_ack(flow, signal_word(frame, 0)) ? NULL : "it acknowledged what was never sent";
    flow->owes_answer = true;
    if (unlikely(label == SIGNAL_GOODBYE)) {
        flow->trunk->has_closed = true;
        flow_answer(flow, true);
    } else if (unlikely(label == SIGNAL_DISMISS)) {
        flow->trunk->was_evicted = signal_word(frame, 0);
        flow->trunk->was_dismissed = true;
    }
    return NULL;
}

/* Returns where the whole and sound frames end, or where another flow's begin. */
static char *flow_count_all(struct duct *duct, char *frame, const char *end, const char **fault)
{
    struct flow *flow = duct->flow;
    flow_lock(flow);
    while (end - frame >= FRAME_HEADER) {
        struct frame_header header = frame_header_read(frame);
        size_t size = FRAME_HEADER + (size_t)header.size;
        *fault = frame_header_is_sound(header) ? NULL : "it sent a frame that makes no sense";
        if (*fault || size > (size_t)(end - frame)) break;
        if (unlikely(header.label == SIGNAL_RESUME) && header.lane != flow_index(flow)) {
            if (header.lane < flow->trunk->flow_count && header.lane % PRIORITIES == duct->role)
                duct->flow = &flow->trunk->flows[header.lane];
            else
                *fault = "it resumed a flow that does not belong there";
            break;
        }
        if ((*fault = flow_count(flow, duct, frame, size))) break;
        frame += size;
    }
    flow_answer(flow, false);
    if (flow->owes_answer) trunk_needs_upkeep(flow->trunk);
    flow_unlock(flow);
    return frame;
}

static bool duct_keep_rest(struct duct *duct, const char *rest, size_t size)
{
    free(duct->rest);
    duct->rest = size ? malloc(size) : NULL;
    duct->rest_size = duct->rest ? size : 0;
    if (duct->rest) memcpy(duct->rest, rest, size);
    return duct->rest_size == size;
}

/* Fills the buffer from one duct. True if that may have more. */
static bool intake_read(struct intake *intake, struct duct *duct) REQUIRES(INTAKE_LOCK)
{
    if (duct->has_ended) return false;
    struct trunk *trunk = duct->strand->trunk;
    struct iovec room = {intake->buffer + duct->rest_size, INTAKE_SIZE - duct->rest_size};
    ssize_t result = duct->strand->facts.ops->receive(duct->pipe, &room, 1);
    if (result <= 0) return duct_note_end(duct, result), false;

    if (duct->rest) memcpy(intake->buffer, duct->rest, duct->rest_size);
    const char *end = (char *)room.iov_base + result, *fault = NULL;
    intake->trunk = trunk;
    intake->next = intake->buffer;
    intake->end = intake->buffer;
    for (const struct flow *counted = NULL; counted != duct->flow;) {
        counted = duct->flow;
        intake->end = flow_count_all(duct, intake->end, end, &fault);
    }
    if (!fault && !duct_keep_rest(duct, intake->end, (size_t)(end - intake->end)))
        fault = "there was no memory to hold its message";
    if (!fault) return (size_t)result == room.iov_len || duct->is_ending;
    duct->has_ended = true;
    trunk_fault(trunk, fault);
    return false;
}

/* False if no duct has anything. */
static bool intake_refill(struct intake *intake)
{
    mutex_lock_as(&intake->lock, INTAKE_LOCK);
    intake_strand_up(intake);
    bool has_turn = !list_is_empty(&intake->turns);
    if (has_turn) {
        struct duct *duct = container_of(intake->turns.next, struct duct, link);
        list_remove(&duct->link);
        duct->is_queued = false;
        if (intake_read(intake, duct)) intake_notice(intake, duct);
    } else {
        atomic_store_explicit(&intake->is_busy, false, memory_order_relaxed);
    }
    mutex_unlock_as(&intake->lock, INTAKE_LOCK);
    return has_turn;
}

static void intake_release(struct inlet *inlet)
{
    struct intake *intake = intake_of(inlet);
    intake->next += FRAME_HEADER + frame_header_read(intake->next).size;
}

static bool intake_peek(struct inlet *inlet, struct frame *frame)
{
    struct intake *intake = intake_of(inlet);
    for (int reads = 0;; intake_release(inlet)) {
        while (intake->next == intake->end)
            if (reads++ == READS_PER_PEEK || !intake_refill(intake)) return false;
        struct frame_header header = frame_header_read(intake->next);
        if (likely(header.label < SIGNAL_RESUME)) {
            struct route route = {intake->trunk->peer, header.lane, (uint8_t)inlet->priority};
            *frame = (struct frame){intake->next + FRAME_HEADER, header.size, header.label, route};
            return true;
        }
        if (header.label >= SIGNAL_CLOSED && header.label < SIGNAL_END)
            (header.label < SIGNAL_NOTE ? cargo_hear : trunk_hear_for_bypass)(intake->trunk, intake->next);
    }
}

static bool intake_is_ready(const struct inlet *inlet)
{
    const struct intake *intake = intake_of(inlet);
    return !pending_is_empty(&intake->readable) || atomic_load_explicit(&intake->is_busy, memory_order_relaxed);
}

/* Enough for what is in the buffer. What is still in a pipe has not arrived. */
static size_t intake_count(struct inlet *inlet)
{
    (void)inlet;
    return INTAKE_SIZE / FRAME_HEADER + 1;
}

void intake_init(struct intake *intake, weir_priority_t priority, const struct lock_domain *locks) UNSHARED
{
    intake->inlet = (struct inlet){intake_is_ready, intake_peek, intake_release, intake_count, priority};
    mutex_init(&intake->lock, locks, "intake");
    list_init(&intake->turns);
}

bool intake_prepare(struct intake *intake)
{
    if (!intake->buffer) intake->buffer = malloc(INTAKE_SIZE);
    return intake->buffer;
}

void intake_destroy(struct intake *intake)
{
    free(intake->buffer);
}
