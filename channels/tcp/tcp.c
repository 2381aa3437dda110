/* Opens and closes the TCP carrier, and says how it is reached. */
#include "channels/tcp/tcp.h"

#include "channels/tcp/dial.h"
#include "channels/tcp/listener.h"
#include "channels/tcp/path.h"
#include "runtime/base/error.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

static bool tcp_probe(const struct channel_config *config, char *detail, size_t capacity)
{
    struct tcp_survey survey = {.config = &config->tcp};
    if (tcp_survey_refresh(&survey) != WEIR_OK) return snprintf(detail, capacity, "%s", weir_last_error()), false;
    size_t used = 0;
    bool has_loopback = false;
    for (const struct tcp_berth *berth = survey.berths; berth < survey.berths + survey.count; berth++) {
        has_loopback |= berth->is_usable && berth->medium == TCP_MEDIUM_LOOPBACK;
        if (tcp_berth_leads_out(berth) && used < capacity)
            used += (size_t)snprintf(detail + used, capacity - used, "%s%s %s", used ? ", " : "", berth->name,
                                     tcp_address_show(&berth->address).text);
    }
    if (!used) snprintf(detail, capacity, "%s", has_loopback ? "loopback only" : "no network interface is up");
    tcp_survey_release(&survey);
    return used || has_loopback;
}

weir_status_t tcp_start(struct tcp *tcp)
{
    if (tcp->is_withdrawn) return error_set(WEIR_ERR_CANCELED, TCP_WITHDRAWN);
    if (tcp->carrier.ready_fd < 0) tcp->carrier.ready_fd = epoll_create1(EPOLL_CLOEXEC);
    if (tcp->carrier.ready_fd < 0) return error_set(WEIR_ERR_SYSTEM, "cannot create an epoll: %m");
    return alarms_start(&tcp->alarms, tcp->runtime);
}

void tcp_list_addresses(struct tcp *tcp, uint16_t port, bool with_advertised, struct tcp_addresses *addresses)
{
    addresses->count = 0;
    for (size_t i = 0; with_advertised && i < tcp->advertised.count; i++) {
        struct tcp_address address = tcp->advertised.at[i];
        address.scope = 0; /* It would mean nothing on another host. */
        if (!address.port) address.port = port;
        tcp_addresses_add(addresses, address);
    }
    for (size_t i = 0; i < tcp->survey.count; i++) {
        const struct tcp_berth *berth = &tcp->survey.berths[i];
        if (tcp_berth_leads_out(berth))
            tcp_addresses_add(addresses, (struct tcp_address){.ip = berth->address.ip, .port = port});
    }
}

/* Listens, unless it does already, and writes how to get here. */
static weir_status_t tcp_make_card(struct tcp *tcp, bool is_beyond_loopback, struct card *card)
{
    weir_status_t status = is_beyond_loopback ? tcp_survey_refresh(&tcp->survey) : WEIR_OK;
    if (status == WEIR_OK) status = tcp_listen_for_card(tcp, is_beyond_loopback);
    if (status != WEIR_OK) return status;
    struct tcp_directions directions = {.port = tcp->own_listener->address.port};
    memcpy(directions.identity, tcp->identity, sizeof directions.identity);
    if (is_beyond_loopback) tcp_list_addresses(tcp, directions.port, true, &directions.addresses);
    tcp_card_write(&directions, card);
    return WEIR_OK;
}

static weir_status_t tcp_address(struct carrier *carrier, char text[WEIR_ADDRESS_SIZE])
{
    struct tcp *tcp = tcp_of(carrier);
    struct card card;
    weir_status_t status = tcp_make_card(tcp, tcp_has_key(tcp), &card);
    if (status != WEIR_OK) return status;
    tcp->own_listener->admits_clients = true;
    tcp_card_to_text(&card, text);
    return WEIR_OK;
}

static weir_status_t tcp_resolve(const struct carrier *carrier, const char *address, struct card *card)
{
    (void)carrier;
    return tcp_card_from_text(address, card);
}

static bool tcp_reaches(const struct carrier *carrier, int rank, const struct card *card)
{
    return rank != tcp_of(carrier)->runtime->rank && !sodium_is_zero(tcp_card_identity(card), TCP_IDENTITY_SIZE);
}

_Static_assert(TCP_IDENTITY_SIZE == crypto_scalarmult_BYTES, "an identity is an X25519 public key");

bool tcp_secret_with(const struct tcp *tcp, const uint8_t *identity, uint8_t secret[PEER_SECRET_SIZE])
{
    const char *key = tcp->config->key;
    uint8_t shared[crypto_scalarmult_BYTES];
    if (crypto_scalarmult(shared, tcp->private_key, identity) != 0) return false;
    crypto_generichash(secret, PEER_SECRET_SIZE, (const uint8_t *)key, strlen(key), shared, sizeof shared);
    sodium_memzero(shared, sizeof shared);
    return true;
}

/* The rank has proved its identity, so that is a sound key. */
static void tcp_rank_secret(const struct carrier *carrier, int rank, uint8_t secret[PEER_SECRET_SIZE])
{
    const struct tcp *tcp = tcp_of(carrier);
    tcp_secret_with(tcp, tcp_card_identity(tcp->runtime->card_of(tcp->runtime, rank, CHANNEL_TCP)), secret);
}

static void tcp_end_calls(struct tcp *tcp)
{
    tcp->is_withdrawn = true;
    tcp_listeners_close(tcp);
    tcp_dials_close(tcp);
}

static void tcp_withdraw(struct carrier *carrier)
{
    struct tcp *tcp = tcp_of(carrier);
    tcp_end_calls(tcp);
    tcp_peers_withdraw(tcp);
}

static void tcp_close(struct carrier *carrier)
{
    struct tcp *tcp = tcp_of(carrier);
    tcp_end_calls(tcp);
    tcp_peers_close(tcp);
    alarms_stop(&tcp->alarms, tcp->runtime);
    if (carrier->ready_fd >= 0) close(carrier->ready_fd);
    tcp_survey_release(&tcp->survey);
    sodium_memzero(tcp->private_key, sizeof tcp->private_key);
    free(tcp);
}

/* Here, because the event thread must not wait for a name server. */
static weir_status_t tcp_resolve_advertised(struct tcp *tcp)
{
    const struct endpoint *advertise = &tcp->config->tcp.advertise;
    if (!*advertise->host || tcp_addresses_resolve(&tcp->advertised, advertise) == WEIR_OK) return WEIR_OK;
    return error_set(WEIR_ERR_INVALID, "WEIR_TCP_ADVERTISE: %s", weir_last_error());
}

static weir_status_t tcp_join_job(struct tcp *tcp)
{
    bool spans_hosts = tcp->runtime->spans_hosts;
    weir_status_t status = tcp_make_card(tcp, spans_hosts, &tcp->carrier.card);
    const struct tcp_config *config = &tcp->config->tcp;
    if (status != WEIR_OK || !spans_hosts || !(config->interfaces.count + config->exclude.count)) return status;
    for (size_t i = 0; i < tcp->survey.count; i++)
        if (tcp_berth_leads_out(&tcp->survey.berths[i])) return WEIR_OK;
    return error_set(WEIR_ERR_INVALID,
                     "the job spans hosts, but %s leaves this one no interface that is up; see `ip address`",
                     !config->exclude.count      ? "WEIR_TCP_INTERFACES"
                     : !config->interfaces.count ? "WEIR_TCP_EXCLUDE"
                                                 : "WEIR_TCP_INTERFACES with WEIR_TCP_EXCLUDE");
}

static weir_status_t tcp_open(struct carrier_host *host, struct carrier **carrier)
{
    if (sodium_init() < 0) return error_set(WEIR_ERR_SYSTEM, "cannot start libsodium");
    struct tcp *tcp = malloc(sizeof *tcp);
    if (!tcp) return error_set(WEIR_ERR_NO_MEMORY, "no memory for the tcp channel");
    *tcp = (struct tcp){
        .carrier = {.ops = &tcp_carrier_ops, .ready_fd = -1},
        .host = host,
        .runtime = host->runtime,
        .config = host->runtime->config,
        .survey.config = &host->runtime->config->tcp,
    };
    alarms_init(&tcp->alarms);
    list_init(&tcp->listeners);
    list_init(&tcp->callers);
    list_init(&tcp->dials);
    list_init(&tcp->peers);
    randombytes_buf(tcp->private_key, sizeof tcp->private_key);
    crypto_scalarmult_base(tcp->identity, tcp->private_key);

    weir_status_t status = tcp_resolve_advertised(tcp);
    if (status == WEIR_OK && tcp->runtime->size > 1) status = tcp_join_job(tcp);
    if (status != WEIR_OK) return tcp_close(&tcp->carrier), status;
    *carrier = &tcp->carrier;
    return WEIR_OK;
}

const struct carrier_ops tcp_carrier_ops = {
    .probe = tcp_probe,
    .open = tcp_open,
    .close = tcp_close,
    .reaches = tcp_reaches,
    .resolve = tcp_resolve,
    .connect = tcp_connect,
    .drop = tcp_drop,
    .close_path = tcp_close_path,
    .listen = tcp_listen,
    .address = tcp_address,
    .visit = tcp_visit,
    .withdraw = tcp_withdraw,
    .secret = tcp_rank_secret,
    .poll = tcp_poll,
};
