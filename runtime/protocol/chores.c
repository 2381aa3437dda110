/* A lane's chores. */
#include "runtime/protocol/chores.h"

#include "runtime/protocol/frames.h"
#include "runtime/protocol/rendezvous.h"

static void lane_drop_chore(struct weir_lane *lane, enum chore chore) REQUIRES(LANE_LOCK)
{
    unsigned chores = lane_chores(lane);
    if (chores & chore) atomic_store_explicit(&lane->chores, chores & ~(unsigned)chore, memory_order_relaxed);
}

bool chores_read_mail(struct weir_lane *lane, size_t budget)
{
    size_t taken = 0;
    /* Two batches: what is left of the last one, and all that has come by now. */
    for (int batch = 0; batch < 2; batch++) {
        if (!lane->mail) lane->mail = pending_take_all(&lane->inbox);
        for (; lane->mail && taken < budget; taken++) {
            struct fragment *fragment = container_of(lane->mail, struct fragment, node);
            lane->mail = lane->mail->next;
            frames_take(lane, &fragment->frame, fragment);
        }
    }
    if (lane->mail)
        lane_add_chore(lane, CHORE_MAIL);
    else
        lane_drop_chore(lane, CHORE_MAIL);
    return taken;
}

void chores_conclude(struct weir_lane *lane, struct transfer *transfer)
{
    struct request *request = container_of(transfer, struct request, transfer);
    struct stream *stream = request->stream;
    list_init(&transfer->link);
    if (request->is_receive)
        envelope_conclude(lane, request);
    else
        offer_conclude(lane, request);
    if (stream->is_blocked) stream_flush(lane, stream);
}

static bool chores_conclude_all(struct weir_lane *lane) REQUIRES(LANE_LOCK)
{
    node_t *first = pending_take_all(&lane->finished);
    for (node_t *node = first, *next; node; node = next) {
        next = node->next;
        chores_conclude(lane, container_of(node, struct transfer, node));
    }
    return first;
}

static bool chores_end_grace(struct weir_lane *lane) REQUIRES(LANE_LOCK)
{
    bool has_ended = false;
    for (; !list_is_empty(&lane->graced); has_ended = true) {
        struct request *receive = container_of(lane->graced.next, struct request, transfer.link);
        if (clock_now() < receive->transfer.revoke_at) break;
        envelope_conclude(lane, receive);
    }
    return has_ended;
}

enum outlook chores_do(struct weir_lane *lane)
{
    bool has_worked = chores_read_mail(lane, lane->weir->settings.poll_budget);
    has_worked |= chores_conclude_all(lane);
    if (lane_chores(lane)) {
        lane->must_retry = false;
        lane_drop_chore(lane, CHORE_PUSH);
        has_worked |= chores_end_grace(lane);
        list_for_each(link, &lane->blocked)
            has_worked |= stream_flush(lane, container_of(link, struct stream, blocked_link));
        if (list_is_empty(&lane->blocked)) lane_drop_chore(lane, CHORE_BLOCKED);
        if (!lane->must_retry && list_is_empty(&lane->graced)) lane_drop_chore(lane, CHORE_RETRY);
    }
    if (has_worked) return OUTLOOK_WORKED;
    return lane_chores(lane) & (CHORE_RETRY | CHORE_PUSH) ? OUTLOOK_LATER : OUTLOOK_IDLE;
}
