/* The event thread's care of trunks: late acknowledgements, failed strands, unwanted slices, and saying goodbye. */
#include "runtime/trunk/cargo.h"
#include "runtime/trunk/flow.h"
#include "runtime/trunk/network.h"

enum { DISCARD_MAX = 4 * 1024 * 1024 };

/* Nothing tells when the other host has acknowledged the last bytes. */
#define LEAVE_REVIEW MILLISECOND

static bool trunk_enlist(struct trunk *trunk)
{
    if (atomic_load_explicit(&trunk->is_listed, memory_order_relaxed) || atomic_exchange(&trunk->is_listed, true))
        return false;
    trunk->holders++;
    pending_push(&trunk->network->listed, &trunk->node);
    return true;
}

void trunk_needs_upkeep(struct trunk *trunk)
{
    if (trunk_enlist(trunk)) full_barrier(); /* pairs with the one in network_review_attention */
    network_stir(trunk->network);
}

void trunk_needs_upkeep_now(struct trunk *trunk)
{
    full_barrier(); /* pairs with the one in network_keep_up */
    trunk_needs_upkeep(trunk);
    event_post(trunk->network->weir, &trunk->network->upkeep);
}

/* True if it needs more of it. */
static bool trunk_keep_up(struct trunk *trunk, int64_t now)
{
    trunk_lock(trunk);
    bool is_lost = trunk->is_lost, awaits_peer = !list_is_empty(&trunk->moving);
    size_t discarded = slices_receive(trunk, NULL, DISCARD_MAX);
    /* It may have come upon a slice that is wanted. */
    if (discarded) network_announce(trunk->network, trunk->cargo_lanes);
    trunk_unlock(trunk);
    if (is_lost) return false;
    trunk_pass_notes(trunk);
    if (trunk->is_stranded) {
        char reason[ERROR_TEXT_SIZE];
        trunk_explain_stranding(trunk, reason);
        trunk_drop(trunk->network, trunk->peer, reason);
        return false;
    }
    ducts_give_turns(trunk);
    trunk_for_each_flow(flow, trunk) awaits_peer |= flow_tend(flow);
    return strands_review(trunk, awaits_peer, now) || discarded;
}

void network_keep_up(struct weir *weir, struct errand *errand)
{
    (void)weir;
    struct network *network = container_of(errand, struct network, upkeep);
    int64_t now = clock_now();
    for (node_t *node = pending_take_all(&network->listed), *next; node; node = next) {
        next = node->next;
        struct trunk *trunk = container_of(node, struct trunk, node);
        trunk->is_listed = false;
        full_barrier();
        if (trunk_keep_up(trunk, now)) trunk_enlist(trunk);
        trunk_release(trunk);
    }
}

/* ---- At the close ---- */

static weir_status_t network_say_goodbye(void *argument)
{
    struct network *network = argument;
    list_for_each(link, &network->trunks) {
        struct trunk *trunk = container_of(link, struct trunk, link);
        trunk_for_each_flow(flow, trunk) {
            flow_lock(flow);
            flow_signal(flow, SIGNAL_GOODBYE, &(uint64_t){0}, 1);
            flow_answer(flow, true);
            flow_write(flow);
            flow_unlock(flow);
        }
    }
    return WEIR_OK;
}

static bool strand_is_sending(const struct strand *strand)
{
    return strand && (!strand_works(strand) || strand->facts.ops->is_sending(strand->path));
}

/* Whether the peer has all that matters. Of the goodbye itself it is enough that its host has it, so a peer that is
 * stopped holds up the close only if it has messages to acknowledge. */
static bool trunk_is_settled(struct trunk *trunk, uint64_t *acked)
{
    bool has_heard_all = true, has_enough = true, is_idle_without_way = !trunk->was_bypassed || trunk->has_closed;
    trunk_for_each_flow(flow, trunk) {
        flow_lock(flow);
        has_heard_all &= flow->acked >= flow->awaited;
        has_enough &= (flow->written == flow->appended || (!flow->duct && is_idle_without_way)) &&
                      (trunk->has_closed || flow->acked >= flow->vouched);
        *acked += flow->acked;
        flow_unlock(flow);
    }
    return has_heard_all || (has_enough && trunk->carries_control && !strand_is_sending(trunk->carries_control) &&
                             !strand_is_sending(trunk->carries_small));
}

/* WEIR_OK once no trunk is left. */
static weir_status_t network_see_off(void *argument)
{
    struct network *network = argument;
    const struct weir *weir = network->weir;
    int64_t now = clock_now();
    if (!list_is_empty(&network->trunks)) {
        if (network->bypass) network_drain(weir->network);
        network_drain(network);
    }
    list_for_each(link, &network->trunks) {
        struct trunk *trunk = container_of(link, struct trunk, link);
        uint64_t acked = 0;
        bool is_settled = trunk_is_settled(trunk, &acked);
        if (!trunk->patience_ends || acked != trunk->acked_at_leave)
            trunk->patience_ends = deadline_after(now, weir->settings.channel.peer_timeout);
        trunk->acked_at_leave = acked;
        if (!is_settled && now < trunk->patience_ends && now < weir->close_deadline) continue;
        if (!is_settled && !trunk->has_closed && trunk_has_unanswered_sends(trunk)) network->unanswered = trunk->peer;
        trunk_close_strands(trunk, "this runtime closed");
    }
    return list_is_empty(&network->trunks) ? WEIR_OK : WEIR_ERR_TIMEOUT;
}

void network_take_leave(struct channel *channel)
{
    struct network *network = network_of(channel);
    struct weir *weir = network->weir;
    if (!weir->event.is_running) return;
    event_call(weir, network_say_goodbye, network);
    for (int64_t pause = LEAVE_REVIEW / 16; event_call(weir, network_see_off, network) != WEIR_OK;) {
        futex_wait(&weir->is_closing, true, clock_now() + pause, FUTEX_IN_PROCESS);
        if (pause < LEAVE_REVIEW) pause *= 2;
    }
}
