/* Finds peers by identity or number, tells their sessions apart, and decides when one is lost. */
#include "channels/tcp/peer.h"

#include "channels/tcp/dial.h"
#include "channels/tcp/path.h"

#include <search.h>
#include <stdlib.h>

/* The trees hold pointers to these two fields. */
static int tcp_compare_identities(const void *left, const void *right)
{
    return memcmp(left, right, TCP_IDENTITY_SIZE);
}

static int tcp_compare_numbers(const void *left, const void *right)
{
    int a = *(const int *)left, b = *(const int *)right;
    return (a > b) - (a < b);
}

struct tcp_peer *tcp_peer_find(struct tcp *tcp, const uint8_t *identity)
{
    void **node = tfind(identity, &tcp->peers_by_identity, tcp_compare_identities);
    return node ? container_of(*node, struct tcp_peer, identity) : NULL;
}

static struct tcp_peer *tcp_peer_numbered(struct tcp *tcp, int number)
{
    void **node = tfind(&number, &tcp->peers_by_number, tcp_compare_numbers);
    return node ? container_of(*node, struct tcp_peer, number) : NULL;
}

static const uint8_t *tcp_rank_identity(const struct tcp *tcp, int rank)
{
    const struct channel_host *runtime = tcp->runtime;
    return rank == runtime->rank ? tcp->identity : tcp_card_identity(runtime->card_of(runtime, rank, CHANNEL_TCP));
}

bool tcp_is_rank(const struct tcp *tcp, int rank, const uint8_t *identity)
{
    return rank >= 0 && rank < tcp->runtime->size && !tcp_compare_identities(tcp_rank_identity(tcp, rank), identity);
}

int tcp_rank_of(const struct tcp *tcp, const uint8_t *identity)
{
    int rank = tcp->runtime->size - 1;
    while (rank >= 0 && !tcp_is_rank(tcp, rank, identity)) rank--;
    return rank;
}

/* From here on, its identity leads to a new record. */
static void tcp_peer_disown(struct tcp_peer *peer)
{
    if (tcp_peer_find(peer->tcp, peer->identity) == peer)
        tdelete(peer->identity, &peer->tcp->peers_by_identity, tcp_compare_identities);
}

static void tcp_peer_destroy(struct tcp_peer *peer)
{
    tcp_peer_disown(peer);
    tdelete(&peer->number, &peer->tcp->peers_by_number, tcp_compare_numbers);
    list_remove(&peer->link);
    free(peer->reason);
    free(peer);
}

static struct tcp_peer *tcp_peer_create(struct tcp *tcp, const uint8_t *identity, int rank)
{
    struct tcp_peer *peer = malloc(sizeof *peer);
    if (!peer) return NULL;
    *peer = (struct tcp_peer){
        .tcp = tcp, .number = rank, .session = ++tcp->last_session, .is_rank = rank >= 0, .status = WEIR_ERR_PEER_LOST};
    memcpy(peer->identity, identity, sizeof peer->identity);
    list_init(&peer->paths);
    list_init(&peer->dials);
    list_append(&tcp->peers, &peer->link);
    if (peer->is_rank ? tsearch(&peer->number, &tcp->peers_by_number, tcp_compare_numbers)
                      : tsearch(peer->identity, &tcp->peers_by_identity, tcp_compare_identities))
        return peer;
    tcp_peer_destroy(peer);
    return NULL;
}

struct tcp_peer *tcp_peer_of_rank(struct tcp *tcp, int rank)
{
    struct tcp_peer *peer = tcp_peer_numbered(tcp, rank);
    return peer ? peer : tcp_peer_create(tcp, tcp_rank_identity(tcp, rank), rank);
}

struct tcp_peer *tcp_peer_of_client(struct tcp *tcp, const uint8_t *identity)
{
    struct tcp_peer *peer = tcp_peer_find(tcp, identity);
    return peer ? peer : tcp_peer_create(tcp, identity, -1);
}

static void tcp_peer_stop_laying(struct tcp_peer *peer)
{
    list_for_each(link, &peer->paths) {
        struct tcp_path *path = container_of(link, struct tcp_path, link);
        if (!path->is_up) tcp_path_destroy(path);
    }
}

enum tcp_session tcp_peer_meet(struct tcp_peer *peer, uint64_t their_session)
{
    if (their_session < peer->their_session) return TCP_SESSION_PAST;
    if (their_session == peer->their_session) return TCP_SESSION_CURRENT;
    if (peer->has_joined) {
        peer->tcp->host->peer_restarted(peer->tcp->host, peer->number);
        return TCP_SESSION_RESTARTED;
    }
    tcp_peer_stop_laying(peer);
    peer->their_session = their_session;
    return TCP_SESSION_CURRENT;
}

bool tcp_peer_admit(struct tcp_peer *peer)
{
    struct carrier_host *host = peer->tcp->host;
    if (peer->number >= 0) return true;
    peer->number = host->admit(host);
    if (peer->number < 0) return false;
    peer->is_known = tsearch(&peer->number, &peer->tcp->peers_by_number, tcp_compare_numbers);
    if (peer->is_known) return true;
    int number = peer->number;
    peer->number = -1;
    host->peer_lost(host, number, WEIR_ERR_UNREACHABLE, "no memory to admit it");
    return false;
}

void tcp_peer_blame(struct tcp_peer *peer, weir_status_t status, const char *reason)
{
    if (peer->is_dropped) return;
    free(peer->reason);
    peer->reason = strdup(reason);
    peer->status = status;
}

static void tcp_peer_release_dials(struct tcp_peer *peer)
{
    list_for_each(link, &peer->dials) tcp_dial_lose_peer(container_of(link, struct tcp_dial, peer_link));
}

void tcp_peer_settle(struct tcp_peer *peer)
{
    if (peer->is_lost || !list_is_empty(&peer->paths)) return;
    if (!peer->has_joined && !list_is_empty(&peer->dials)) return;
    if (peer->is_rank && !peer->is_known) return; /* Its call came to nothing, and it may call again. */
    tcp_peer_release_dials(peer);

    /* The host may call back in, so it hears last. */
    struct carrier_host *host = peer->tcp->host;
    struct tcp_peer last = *peer;
    peer->reason = NULL;
    peer->is_lost = peer->is_dropped = true;
    if (!peer->is_rank) tcp_peer_destroy(peer);
    if (last.is_known) host->peer_lost(host, last.number, last.status, last.reason ? last.reason : "contact failed");
    free(last.reason);
}

void tcp_drop(struct carrier *carrier, int number, const char *reason)
{
    struct tcp *tcp = tcp_of(carrier);
    bool is_rank = number < tcp->runtime->size;
    struct tcp_peer *peer = is_rank ? tcp_peer_of_rank(tcp, number) : tcp_peer_numbered(tcp, number);
    if (!peer && is_rank) tcp->host->peer_lost(tcp->host, number, WEIR_ERR_PEER_LOST, reason);
    if (!peer || peer->is_dropped) return;
    tcp_peer_blame(peer, WEIR_ERR_PEER_LOST, reason);
    peer->is_dropped = peer->is_known = true;
    tcp_peer_disown(peer);
    tcp_peer_release_dials(peer);
    tcp_peer_stop_laying(peer);
    tcp_peer_settle(peer);
}

void tcp_peers_withdraw(struct tcp *tcp)
{
    /* Each is moved back before it is settled, because the host may then end any other. */
    struct link waiting;
    list_init(&waiting);
    list_append(&tcp->peers, &waiting);
    list_remove(&tcp->peers);
    list_init(&tcp->peers);
    while (!list_is_empty(&waiting)) {
        struct tcp_peer *peer = container_of(waiting.next, struct tcp_peer, link);
        list_remove(&peer->link);
        list_append(&tcp->peers, &peer->link);
        tcp_peer_stop_laying(peer);
        tcp_peer_settle(peer);
    }
}

void tcp_peers_close(struct tcp *tcp)
{
    list_for_each(link, &tcp->peers) {
        struct tcp_peer *peer = container_of(link, struct tcp_peer, link);
        tcp_peer_stop_laying(peer);
        tcp_peer_destroy(peer);
    }
}
