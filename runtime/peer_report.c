/* Telling a program how a peer is reached, why, and what the channels have done. */
#include "runtime/trunk/network.h"

#include <stdio.h>

/* Why a peer on a network is not on shared memory. */
static const char *peer_remoteness(const struct weir *weir, int number)
{
    if (peer_is_client(weir, number)) return "it is outside the job";
    if (weir->host.nearness[number] == FAR_AWAY) return "it is on another host, or in another network namespace";
    if (weir->host.nearness[number] == NEAR_STRANGER) return "it runs as another user";
    return "sm is not available here or there";
}

static void peer_describe(const struct weir *weir, const struct peer *peer, char *text, size_t capacity)
    REQUIRES(PEERS_LOCK)
{
    const struct rail *rail = peer->rail;
    char path[ERROR_TEXT_SIZE] = "no contact has been made yet", cause[80] = "";
    if (peer_state(peer) == PEER_UP) rail->channel->ops->describe(rail->channel, peer->number, path, sizeof path);
    if (rail->kind > CHANNEL_SM) snprintf(cause, sizeof cause, ", because %s", peer_remoteness(weir, peer->number));
    enum channel_kind kind = peer->trunk ? trunk_channel(peer->trunk) : rail->kind;
    const struct channel_report *ib = &weir->channel_reports[CHANNEL_IB];
    bool lacks_ib = rail->kind == CHANNEL_TCP && !peer_is_client(weir, peer->number);
    snprintf(text, capacity, "peer %d uses %s%s: %s%s%s", peer->number, settings_channel_name(kind), cause, path,
             lacks_ib ? "; not ib: " : "",
             !lacks_ib            ? ""
             : ib->info.available ? "it is not available there"
                                  : ib->detail);
}

weir_status_t weir_peer_status(weir_t *weir, int number, char *text, size_t capacity)
{
    if (!text) capacity = 0;
    if (capacity) text[0] = '\0';
    weir_status_t status = peer_check(weir, number);
    if (status != WEIR_OK) return status;

    const struct peer *peer = peer_place(&weir->peers, number);
    mutex_lock_as(&weir->peers.lock, PEERS_LOCK);
    if (peer_state(peer) == PEER_DOWN) status = peer->error;
    if (peer->number != number) {
        status = WEIR_ERR_PEER_LOST;
        snprintf(text, capacity, "peer %d is no longer a client", number);
    } else if (!peer->rail) {
        snprintf(text, capacity, "no channel reaches peer %d: see WEIR_CHANNELS and `weir info`, here and there",
                 number);
    } else if (status != WEIR_OK) {
        snprintf(text, capacity, "peer %d is %s: %s", number, status == WEIR_ERR_UNREACHABLE ? "unreachable" : "lost",
                 peer->reason ? peer->reason : "out of memory");
    } else if (capacity) {
        peer_describe(weir, peer, text, capacity);
    }
    mutex_unlock_as(&weir->peers.lock, PEERS_LOCK);
    return status;
}

weir_status_t weir_peer_path(weir_t *weir, int number, size_t index, weir_path_t *path)
{
    if (!path) return error_set(WEIR_ERR_INVALID, "weir_peer_path needs a place for the path");
    weir_status_t status = peer_check(weir, number);
    if (status != WEIR_OK) return status;

    const struct peer *peer = peer_place(&weir->peers, number);
    mutex_lock_as(&weir->peers.lock, PEERS_LOCK);
    bool is_found = peer->number == number && peer_state(peer) == PEER_UP;
    if (is_found) {
        *path = (weir_path_t){.channel = settings_channel_name(peer->rail->kind), .is_up = 1, .carries_small = 1};
        is_found = peer->trunk ? trunk_report_path(peer->trunk, index, path) : index == 0;
    }
    mutex_unlock_as(&weir->peers.lock, PEERS_LOCK);
    return is_found ? WEIR_OK : error_set(WEIR_ERR_INVALID, "peer %d has no path %zu", number, index);
}

weir_status_t weir_counter_at(const weir_t *weir, size_t index, weir_counter_t *counter)
{
    if (!weir || !counter) return error_set(WEIR_ERR_INVALID, "weir_counter_at was given NULL");
    const struct bypass *bypass = weir->bypass_network ? weir->bypass_network->bypass : NULL;
    if (bypass && bypass->ops->counter(bypass, index, counter)) return WEIR_OK;
    return error_set(WEIR_ERR_INVALID, "there is no counter %zu", index);
}
