/* A trunk's life, from its first path until its peer is lost and its last cargo has ended. */
#include "runtime/trunk/trunk.h"

#include "runtime/trunk/cargo.h"
#include "runtime/trunk/flow.h"
#include "runtime/trunk/network.h"

static struct trunk *trunk_create(struct network *network, int peer) UNSHARED
{
    unsigned groups = network->bypass ? bypass_lane_groups(network->weir, peer) : 1;
    unsigned flow_count = PRIORITIES * groups + (network->bypass != NULL);
    struct trunk *trunk = malloc(sizeof *trunk + flow_count * sizeof *trunk->flows);
    if (!trunk) return NULL;
    *trunk = (struct trunk){.network = network,
                            .peer = peer,
                            .holders = 1,
                            .lane_groups = groups,
                            .flow_count = flow_count,
                            .control = network->bypass ? &trunk->flows[flow_count - 1] : trunk_signals(trunk),
                            .carrier_takes_data = carrier_may_take_data(network->weir, peer)};
    mutex_init(&trunk->lock, &network->weir->locks, "trunk");
    trunk_for_each_flow(flow, trunk) {
        *flow = (struct flow){.trunk = trunk};
        mutex_init(&flow->lock, &network->weir->locks, "flow");
    }
    table_init(&trunk->cargoes);
    list_init(&trunk->moving);
    return trunk;
}

void trunk_release(struct trunk *trunk) UNSHARED
{
    if (--trunk->holders) return;
    trunk_for_each_flow(flow, trunk) free(flow->bytes);
    letters_discard(&trunk->notes);
    letters_discard(&trunk->loan_mail);
    free(trunk->bypass_trouble);
    for (unsigned index = 0; index < trunk->strand_count; index++) free(trunk->strands[index]);
    table_destroy(&trunk->cargoes);
    free(trunk);
}

void trunk_fault(const struct trunk *trunk, const char *reason)
{
    peer_fault(trunk->network->weir, trunk->peer, reason);
}

/* NULL if the peer is on no network. */
static struct network *network_of_peer(const struct peer *peer)
{
    const struct rail *rail = peer->rail;
    return rail && rail->kind > CHANNEL_SM ? network_of(rail->channel) : NULL;
}

bool trunk_path_up(struct carrier_host *host, int number, struct path *path)
{
    struct network *carrying = network_of_host(host);
    struct peer *peer = peer_place(&carrying->weir->peers, number);
    struct network *network = network_of_peer(peer);
    if (!network || peer_state(peer) == PEER_DOWN || !network_prepare(carrying) || !network_prepare(network))
        return false;
    if (peer->trunk) return strand_add(peer->trunk, carrying, path);

    struct trunk *trunk = trunk_create(network, number);
    if (!trunk) return false;
    if (!strand_add(trunk, carrying, path)) return trunk_release(trunk), false;
    list_append(&network->trunks, &trunk->link);
    peer->trunk = trunk;
    peer_comes_up(network->weir, number);
    if (network->bypass) network->bypass->ops->meet(network->bypass, number, trunk->lane_groups);
    return true;
}

static void trunk_close_open_strands(struct trunk *trunk, const char *reason)
{
    for (unsigned index = 0; index < trunk->strand_count; index++)
        if (trunk->strands[index]->path) strand_close(trunk->strands[index], reason);
}

bool trunk_has_unanswered_sends(struct trunk *trunk)
{
    bool has_any = false;
    trunk_for_each_flow(flow, trunk) {
        flow_lock(flow);
        has_any |= flow->acked < flow->vouched;
        flow_unlock(flow);
    }
    return has_any;
}

void trunk_peer_lost(struct carrier_host *host, int number, weir_status_t status, const char *reason)
{
    struct weir *weir = network_of_host(host)->weir;
    struct peer *peer = peer_place(&weir->peers, number);
    struct trunk *trunk = peer->trunk;
    struct network *network = network_of_peer(peer);
    if (!network) return;
    char no_way[ERROR_TEXT_SIZE];
    if (trunk && !trunk->carrier_takes_data && !trunk->was_bypassed && trunk->bypass_trouble &&
        (trunk->is_stranded || trunk->was_dismissed)) {
        trunk_explain_stranding(trunk, no_way);
        status = WEIR_ERR_UNREACHABLE;
        reason = no_way;
    }
    if (trunk && network->bypass) {
        trunk_close_open_strands(trunk, reason);
        network->bypass->ops->forget(network->bypass, number);
    }
    enum parting parting = status == WEIR_ERR_UNREACHABLE ? PARTING_UNREACHED : PARTING_FAILED;
    peer_goes_down(weir, number, trunk && trunk->has_closed ? PARTING_LEFT : parting, reason);
    if (!trunk) return;

    if (!trunk->has_closed && !peer->is_evicted && trunk_has_unanswered_sends(trunk)) network->shortchanged = number;
    trunk_lock(trunk);
    trunk->is_lost = true;
    network_announce(network, trunk->cargo_lanes);
    trunk_unlock(trunk);
    mutex_lock_as(&weir->peers.lock, PEERS_LOCK);
    peer->trunk = NULL;
    mutex_unlock_as(&weir->peers.lock, PEERS_LOCK);
    list_remove(&trunk->link);
    trunk_release(trunk);
}

void trunk_close_strands(struct trunk *trunk, const char *reason)
{
    struct carrier *carrier = network_carrier(trunk->network);
    trunk->holders++;
    /* All at once, so that nothing is sent again on the way. */
    for (unsigned index = 0; index < trunk->strand_count; index++) trunk->strands[index]->fault = STRAND_CLOSED_THERE;
    carrier->ops->drop(carrier, trunk->peer, reason);
    trunk_close_open_strands(trunk, reason);
    trunk_release(trunk);
}

void trunk_drop(struct network *network, int number, const char *reason)
{
    const struct peer *peer = peer_place(&network->weir->peers, number);
    struct trunk *trunk = peer->trunk;
    if (!trunk) {
        network_carrier(network)->ops->drop(network_carrier(network), number, reason);
        return;
    }
    flow_tell(trunk->control, SIGNAL_DISMISS, peer->is_evicted);
    trunk_close_strands(trunk, reason);
}
