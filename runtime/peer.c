/* Reaching peers, and losing them. */
#include "runtime/peer.h"

#include "runtime/base/error.h"
#include "runtime/progress/scheduler.h"
#include "runtime/protocol/abort.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct card *peer_card(const struct weir *weir, int rank, const struct rail *rail)
{
    return &weir->cards[(size_t)rank * CHANNEL_KINDS + rail->kind];
}

static struct rail *rail_that_reaches(const struct weir *weir, int rank)
{
    for (unsigned index = 0; index < weir->rail_count; index++) {
        struct rail *rail = weir->rails[index];
        if (rail->channel->ops->reaches(rail->channel, rank, peer_card(weir, rank, rail))) return rail;
    }
    return NULL;
}

weir_status_t peers_open(struct weir *weir)
{
    weir->peers = calloc((size_t)weir->host.size, sizeof *weir->peers);
    if (!weir->peers) return error_set(WEIR_ERR_NO_MEMORY, "no memory for %d peers", weir->host.size);
    for (int rank = 0; rank < weir->host.size; rank++) {
        struct peer *peer = &weir->peers[rank];
        peer->rail = rail_that_reaches(weir, rank);
        if (!peer->rail)
            peer->state = PEER_DOWN;
        else if (!peer->rail->channel->ops->connect)
            peer->state = PEER_UP;
    }
    return WEIR_OK;
}

void peers_close(struct weir *weir)
{
    for (int rank = 0; weir->peers && rank < weir->host.size; rank++) free(weir->peers[rank].reason);
    free(weir->peers);
}

static void peer_queue_errand(struct weir *weir, struct peer *peer)
{
    if (atomic_exchange(&peer->is_queued, true)) return;
    pending_push(&weir->errands, &peer->node);
    event_summon(weir);
}

void peer_contact(struct weir *weir, int rank)
{
    struct peer *peer = &weir->peers[rank];
    int untried = PEER_UNTRIED;
    if (atomic_compare_exchange_strong(&peer->state, &untried, PEER_DIALING)) peer_queue_errand(weir, peer);
}

void peer_fault(struct weir *weir, int rank, const char *reason)
{
    struct peer *peer = &weir->peers[rank];
    const char *none = NULL;
    if (!atomic_compare_exchange_strong(&peer->fault, &none, reason)) return;
    log_write(&weir->settings.log, WEIR_LOG_ERROR, "giving up on peer %d: %s", rank, reason);
    peer_queue_errand(weir, peer);
}

void peers_run_errands(struct weir *weir)
{
    for (node_t *node = pending_take_all(&weir->errands), *next; node; node = next) {
        next = node->next;
        struct peer *peer = container_of(node, struct peer, node);
        int rank = (int)(peer - weir->peers);
        peer->is_queued = false;
        if (peer_state(peer) == PEER_DOWN) continue;
        struct channel *channel = peer->rail->channel;
        if (peer->fault)
            channel->ops->drop(channel, rank, peer->fault);
        else if (peer_state(peer) == PEER_DIALING)
            channel->ops->connect(channel, rank, peer_card(weir, rank, peer->rail));
    }
}

static void peer_log_status(struct weir *weir, int rank)
{
    char text[ERROR_TEXT_SIZE];
    weir_peer_status(weir, rank, text, sizeof text);
    log_write(&weir->settings.log, WEIR_LOG_INFO, "%s", text);
}

void peer_comes_up(struct weir *weir, int rank)
{
    weir->peers[rank].state = PEER_UP;
    doorbells_announce_each(weir->host.doorbells, UINT64_MAX);
    peer_log_status(weir, rank);
    if (progress_threads_start(weir) != WEIR_OK) log_write(&weir->settings.log, WEIR_LOG_WARN, "%s", weir_last_error());
}

void peer_goes_down(struct weir *weir, int rank, const char *reason)
{
    struct peer *peer = &weir->peers[rank];
    if (peer_state(peer) == PEER_DOWN) return;
    peer->reason = strdup(reason);
    peer->state = PEER_DOWN;
    peer_log_status(weir, rank);
    scheduler_empty_sources(weir, peer->rail);

    mutex_lock_as(&weir->lanes.lock, DIRECTORY_LOCK);
    uint64_t loss = ++weir->lanes.losses;
    peer->loss = loss;
    struct weir_lane *newest = lanes_newest(weir);
    mutex_unlock_as(&weir->lanes.lock, DIRECTORY_LOCK);
    for (struct weir_lane *lane = newest; lane; lane = lane->older) {
        lane_visit(lane);
        abort_peer(lane, rank);
        lane->losses_seen = loss;
        lane_unlock(lane);
    }
}

weir_status_t weir_peer_status(weir_t *weir, int rank, char *text, size_t capacity)
{
    if (!text) capacity = 0;
    if (capacity) text[0] = '\0';
    if (!weir) return error_set(WEIR_ERR_INVALID, "the runtime is NULL");
    if (rank < 0 || rank >= weir->host.size)
        return error_set(WEIR_ERR_INVALID, "there is no peer %d: the job's ranks are 0 to %d", rank,
                         weir->host.size - 1);
    const struct peer *peer = &weir->peers[rank];
    enum peer_state state = peer_state(peer);
    if (!peer->rail) {
        snprintf(text, capacity, "no channel reaches peer %d: see WEIR_CHANNELS and `weir info`, here and there", rank);
    } else if (state == PEER_DOWN) {
        snprintf(text, capacity, "peer %d is lost: %s", rank, peer->reason ? peer->reason : "out of memory");
    } else {
        char path[ERROR_TEXT_SIZE] = "no contact has been made yet";
        const struct channel *channel = peer->rail->channel;
        if (state == PEER_UP) channel->ops->describe(channel, rank, path, sizeof path);
        snprintf(text, capacity, "peer %d uses %s: %s", rank, settings_channel_name(peer->rail->kind), path);
    }
    return state == PEER_DOWN ? peer_error(peer) : WEIR_OK;
}
