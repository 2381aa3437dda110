/* A trunk's life, from its first path until its peer is lost and its last cargo has ended. */
#include "runtime/trunk/trunk.h"

#include "runtime/trunk/cargo.h"
#include "runtime/trunk/flow.h"
#include "runtime/trunk/network.h"

static struct trunk *trunk_create(struct network *network, int peer) UNSHARED
{
    struct trunk *trunk = malloc(sizeof *trunk);
    if (!trunk) return NULL;
    *trunk = (struct trunk){.network = network, .peer = peer, .holders = 1};
    mutex_init(&trunk->lock, &network->weir->locks, "trunk");
    for (struct flow *flow = trunk->flows; flow < trunk->flows + PRIORITIES; flow++) {
        flow->trunk = trunk;
        mutex_init(&flow->lock, &network->weir->locks, "flow");
    }
    table_init(&trunk->cargoes);
    list_init(&trunk->moving);
    return trunk;
}

void trunk_release(struct trunk *trunk) UNSHARED
{
    if (--trunk->holders) return;
    for (int priority = 0; priority < PRIORITIES; priority++) free(trunk->flows[priority].bytes);
    for (unsigned index = 0; index < trunk->strand_count; index++) free(trunk->strands[index]);
    table_destroy(&trunk->cargoes);
    free(trunk);
}

void trunk_fault(const struct trunk *trunk, const char *reason)
{
    peer_fault(trunk->network->weir, trunk->peer, reason);
}

bool trunk_path_up(struct carrier_host *host, int number, struct path *path)
{
    struct network *network = network_of_host(host);
    struct peer *peer = peer_place(&network->weir->peers, number);
    if (peer->rail != network_rail(network) || peer_state(peer) == PEER_DOWN || !network_prepare(network)) return false;
    if (peer->trunk) return strand_add(peer->trunk, path);

    struct trunk *trunk = trunk_create(network, number);
    if (!trunk) return false;
    if (!strand_add(trunk, path)) return trunk_release(trunk), false;
    list_append(&network->trunks, &trunk->link);
    peer->trunk = trunk;
    peer_comes_up(network->weir, number);
    return true;
}

bool trunk_has_unanswered_sends(struct trunk *trunk)
{
    bool has_any = false;
    for (struct flow *flow = trunk->flows; flow < trunk->flows + PRIORITIES; flow++) {
        flow_lock(flow);
        has_any |= flow->acked < flow->vouched;
        flow_unlock(flow);
    }
    return has_any;
}

void trunk_peer_lost(struct carrier_host *host, int number, weir_status_t status, const char *reason)
{
    struct network *network = network_of_host(host);
    struct weir *weir = network->weir;
    struct peer *peer = peer_place(&weir->peers, number);
    struct trunk *trunk = peer->trunk;
    if (peer->rail != network_rail(network)) return;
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
    struct carrier *carrier = trunk->network->carrier;
    trunk->holders++;
    /* All at once, so that nothing is sent again on the way. */
    for (unsigned index = 0; index < trunk->strand_count; index++) trunk->strands[index]->fault = STRAND_CLOSED_THERE;
    carrier->ops->drop(carrier, trunk->peer, reason);
    for (unsigned index = 0; index < trunk->strand_count; index++)
        if (trunk->strands[index]->path) strand_close(trunk->strands[index], reason);
    trunk_release(trunk);
}

void trunk_drop(struct network *network, int number, const char *reason)
{
    const struct peer *peer = peer_place(&network->weir->peers, number);
    struct trunk *trunk = peer->trunk;
    if (!trunk) {
        network->carrier->ops->drop(network->carrier, number, reason);
        return;
    }
    flow_tell(&trunk->flows[WEIR_PRIORITY_HIGH], SIGNAL_DISMISS, peer->is_evicted);
    trunk_close_strands(trunk, reason);
}
