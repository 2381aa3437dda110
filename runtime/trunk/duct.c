/* Taking turns at a duct that several flows share, as a bypass's flows do on the carrier's two pipes.
 *
 * A flow holds the duct until it has written what it had when it took it, so frames stay whole. One that is refused
 * waits for the event thread, which then gives each flow a turn. */
#include "runtime/trunk/flow.h"
#include "runtime/trunk/network.h"

bool duct_take(struct duct *duct, struct flow *flow)
{
    struct flow *none = NULL;
    if (!duct->is_awaited && atomic_compare_exchange_strong(&duct->holder, &none, flow)) return true;
    duct->is_awaited = true;
    if (!duct->holder) trunk_needs_upkeep_now(flow->trunk);
    return false;
}

void duct_leave(struct duct *duct)
{
    duct->holder = NULL;
    if (duct->is_awaited) trunk_needs_upkeep_now(duct->strand->trunk);
}

void duct_push_flows(struct duct *duct, unsigned first)
{
    struct trunk *trunk = duct->strand->trunk;
    for (unsigned turn = 0; turn < trunk->flow_count; turn++) {
        struct flow *flow = &trunk->flows[(first + turn) % trunk->flow_count];
        if (flow->is_stalled && strand_duct_for(duct->strand, flow) == duct) flow_push(flow);
    }
}

void ducts_give_turns(struct trunk *trunk)
{
    for (unsigned index = 0; index < trunk->strand_count; index++) {
        struct duct *ducts = trunk->strands[index]->ducts;
        for (struct duct *duct = ducts; duct < ducts + PRIORITIES; duct++)
            if (duct->is_awaited && !duct->holder && atomic_exchange(&duct->is_awaited, false))
                duct_push_flows(duct, duct->turns++);
    }
}
