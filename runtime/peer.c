/* Reaching peers, and losing them. */
#include "runtime/peer.h"

#include "runtime/progress/scheduler.h"
#include "runtime/protocol/abort.h"

#include <stdlib.h>
#include <string.h>

enum { LEFT_BEHIND_MAX = 64 << 20 };

static const struct card *peer_card(const struct weir *weir, int rank, const struct rail *rail)
{
    return weir->host.card_of(&weir->host, rank, rail->kind);
}

static struct rail *rail_that_reaches(const struct weir *weir, int rank)
{
    for (unsigned index = 0; index < weir->rail_count; index++) {
        struct rail *rail = weir->rails[index];
        if (rail->channel->ops->reaches(rail->channel, rank, peer_card(weir, rank, rail))) return rail;
    }
    return NULL;
}

static void peer_run_errand(struct weir *weir, struct errand *errand)
{
    struct peer *peer = container_of(errand, struct peer, errand);
    if (peer_state(peer) == PEER_DOWN) return;
    struct rail *rail = peer->rail;
    if (peer->fault)
        rail->channel->ops->drop(rail->channel, peer->number, peer->fault);
    else if (peer_state(peer) == PEER_DIALING && !peer_is_client(weir, peer->number))
        rail->channel->ops->connect(rail->channel, peer->number, peer_card(weir, peer->number, rail));
}

weir_status_t peers_open(struct weir *weir)
{
    struct peers *peers = &weir->peers;
    peers->ranks = calloc((size_t)weir->host.size, sizeof *peers->ranks);
    if (!peers->ranks) return error_set(WEIR_ERR_NO_MEMORY, "no memory for %d peers", weir->host.size);
    peers->limit = peers->rank_count = (unsigned)weir->host.size;
    for (int rank = 0; rank < weir->host.size; rank++) {
        struct peer *peer = &peers->ranks[rank];
        struct rail *rail = rail_that_reaches(weir, rank);
        peer->rail = rail;
        peer->number = rank;
        peer->error = WEIR_ERR_UNREACHABLE;
        peer->errand.run = peer_run_errand;
        if (!rail)
            peer->state = PEER_DOWN;
        else if (!rail->channel->ops->connect)
            peer->state = PEER_UP;
    }
    return WEIR_OK;
}

static void places_free(struct peer *places, size_t count) UNSHARED
{
    for (size_t index = 0; places && index < count; index++) free(places[index].reason);
    free(places);
}

void peers_close(struct weir *weir)
{
    struct peers *peers = &weir->peers;
    places_free(peers->ranks, peers->rank_count);
    for (size_t page = 0; page < count_of(peers->clients); page++) places_free(peers->clients[page], CLIENT_PAGE);
}

weir_status_t peer_check(const struct weir *weir, int number)
{
    if (!weir) return error_set(WEIR_ERR_INVALID, "the runtime is NULL");
    if ((unsigned)number < peer_limit(&weir->peers)) return WEIR_OK;
    return error_set(WEIR_ERR_INVALID, "there is no peer %d: the job's ranks are 0 to %d%s", number,
                     weir->host.size - 1, number > 0 ? ", and no client has had that number" : "");
}

struct rail *peer_rail(struct weir *weir, int number, uint64_t losses_seen)
{
    const struct peer *peer = peer_place(&weir->peers, number);
    uint64_t loss = peer->loss;
    struct rail *rail = peer->rail;
    /* The number is read last, and peer_admit writes it first. */
    return peer->number != number || (loss && loss <= losses_seen) ? NULL : rail;
}

bool peer_is_client(const struct weir *weir, int number)
{
    return number >= weir->host.size;
}

void peer_contact(struct weir *weir, int number)
{
    struct peer *peer = peer_place(&weir->peers, number);
    int untried = PEER_UNTRIED;
    if (atomic_compare_exchange_strong(&peer->state, &untried, PEER_DIALING)) event_post(weir, &peer->errand);
}

void peer_fault(struct weir *weir, int number, const char *reason)
{
    struct peer *peer = peer_place(&weir->peers, number);
    const char *none = NULL;
    if (peer->number != number || !atomic_compare_exchange_strong(&peer->fault, &none, reason)) return;
    log_write(&weir->settings.log, WEIR_LOG_ERROR, "giving up on peer %d: %s", number, reason);
    event_post(weir, &peer->errand);
}

/* A client never has the number 0, so that marks a place that is new. NULL without memory. */
static struct peer *client_place(struct peers *peers, unsigned number)
{
    _Atomic(struct peer *) *page = &peers->clients[(number - peers->rank_count) % WEIR_MAX_CLIENTS / CLIENT_PAGE];
    if (!*page) *page = calloc(CLIENT_PAGE, sizeof(struct peer));
    return *page ? peer_place(peers, (int)number) : NULL;
}

static bool peers_are_cluttered(struct weir *weir)
{
    struct peers *peers = &weir->peers;
    bool is_cluttered = peers->left_behind > LEFT_BEHIND_MAX;
    if (is_cluttered && !peers->has_warned)
        log_write(&weir->settings.log, WEIR_LOG_WARN,
                  "new clients are refused: former ones have left over %d MiB of messages; receive those, or drop them "
                  "with weir_evict",
                  LEFT_BEHIND_MAX >> 20);
    peers->has_warned = is_cluttered;
    return is_cluttered;
}

int peer_admit(struct weir *weir, struct rail *rail)
{
    struct peers *peers = &weir->peers;
    if (peers->client_count == WEIR_MAX_CLIENTS || peers_are_cluttered(weir)) return -1;
    for (unsigned number = peer_limit(peers); number < INT_MAX; number++) {
        struct peer *peer = client_place(peers, number);
        if (!peer) break;
        if (peer->number && peer_state(peer) != PEER_DOWN) continue;
        mutex_lock_as(&peers->lock, PEERS_LOCK);
        peer->number = (int)number;
        peer->state = PEER_DIALING;
        peer->rail = rail;
        peer->loss = 0;
        peer->fault = NULL;
        peer->is_evicted = false;
        peer->errand.run = peer_run_errand;
        free(peer->reason);
        peer->reason = NULL;
        mutex_unlock_as(&peers->lock, PEERS_LOCK);
        peers->client_count++;
        peers->limit = number + 1;
        return (int)number;
    }
    return -1;
}

static void peer_log_status(struct weir *weir, int number)
{
    if (weir->settings.log.level < WEIR_LOG_INFO) return;
    char text[ERROR_TEXT_SIZE];
    weir_peer_status(weir, number, text, sizeof text);
    log_write(&weir->settings.log, WEIR_LOG_INFO, "%s", text);
}

void peer_comes_up(struct weir *weir, int number)
{
    peer_place(&weir->peers, number)->state = PEER_UP;
    if (peer_is_client(weir, number))
        bulletin_post(&weir->bulletin, WEIR_EVENT_JOINED, number);
    else
        doorbells_announce_each(weir->host.doorbells, UINT64_MAX);
    peer_log_status(weir, number);
    if (progress_threads_start(weir) != WEIR_OK) log_write(&weir->settings.log, WEIR_LOG_WARN, "%s", weir_last_error());
}

static void lanes_sweep(struct weir *weir, struct peer *peer)
{
    mutex_lock_as(&weir->lanes.lock, DIRECTORY_LOCK);
    uint64_t loss = ++weir->lanes.losses;
    peer->loss = loss;
    struct weir_lane *newest = lanes_newest(weir);
    mutex_unlock_as(&weir->lanes.lock, DIRECTORY_LOCK);
    for (struct weir_lane *lane = newest; lane; lane = lane->older) {
        lane_visit(lane);
        abort_peer(lane, peer->number);
        lane->losses_seen = loss;
        lane_unlock(lane);
    }
}

void peer_goes_down(struct weir *weir, int number, enum parting parting, const char *reason)
{
    struct peer *peer = peer_place(&weir->peers, number);
    enum peer_state state = peer_state(peer);
    if (state == PEER_DOWN) return;
    mutex_lock_as(&weir->peers.lock, PEERS_LOCK);
    peer->reason = strdup(reason);
    peer->error = parting == PARTING_UNREACHED ? WEIR_ERR_UNREACHABLE : WEIR_ERR_PEER_LOST;
    peer->state = PEER_DOWN;
    mutex_unlock_as(&weir->peers.lock, PEERS_LOCK);
    peer_log_status(weir, number);
    scheduler_empty_sources(weir, peer->rail);
    lanes_sweep(weir, peer);

    bool is_client = peer_is_client(weir, number), has_left = parting == PARTING_LEFT || peer->is_evicted;
    if (is_client) weir->peers.client_count--;
    if (!is_client || state == PEER_UP)
        bulletin_post(&weir->bulletin, has_left ? WEIR_EVENT_LEFT : WEIR_EVENT_FAILED, number);
}

void peer_evict(struct weir *weir, int number)
{
    struct peer *peer = peer_place(&weir->peers, number);
    if (peer->number == number && peer_state(peer) != PEER_DOWN) {
        struct rail *rail = peer->rail;
        peer->is_evicted = true;
        rail->channel->ops->drop(rail->channel, number, "this process evicted it");
    }
    for (struct weir_lane *lane = lanes_newest(weir); lane; lane = lane->older) {
        lane_visit(lane);
        abort_messages(lane, number);
        lane_unlock(lane);
    }
}
