/* The state of the TCP carrier. All but the pipes of paths that are up belongs to the event thread. */
#pragma once

#include "channels/alarm.h"
#include "channels/carrier.h"
#include "channels/tcp/card.h"
#include "channels/tcp/survey.h"

#define TCP_WITHDRAWN "this runtime is closing"

struct tcp {
    struct carrier carrier;
    struct carrier_host *host;
    struct channel_host *runtime;
    const struct channel_config *config;

    uint8_t identity[TCP_IDENTITY_SIZE], private_key[TCP_IDENTITY_SIZE];
    struct tcp_addresses advertised;
    struct tcp_survey survey;
    struct alarms alarms;
    bool is_withdrawn;

    struct link listeners;
    struct tcp_listener *own_listener; /* The one that a card names: the widest so far. */
    struct alarm listen_again;         /* Set while the listeners rest. */
    bool has_warned_of_rest, has_warned_of_version;

    struct link callers; /* Yet to prove themselves; the oldest first. */
    size_t caller_count;
    struct link dials;

    struct link peers;
    void *peers_by_identity, *peers_by_number; /* For tsearch. */
    uint64_t last_session;
};

static inline struct tcp *tcp_of(const struct carrier *carrier)
{
    return container_of(carrier, struct tcp, carrier);
}

static inline bool tcp_has_key(const struct tcp *tcp)
{
    return *tcp->config->key;
}

/* When a step that begins now is given up, if nobody here waits for it. Never NEVER. */
static inline int64_t tcp_patience_ends(const struct tcp *tcp)
{
    int64_t timeout = tcp->config->connect_timeout;
    return clock_now() + (timeout < 0 || timeout > 60 * SECOND ? 60 * SECOND : timeout < SECOND ? SECOND : timeout);
}

/* Takes the descriptors that any contact needs, unless it has them. */
weir_status_t tcp_start(struct tcp *tcp);

/* False if the identity is no sound key. */
bool tcp_secret_with(const struct tcp *tcp, const uint8_t *identity, uint8_t secret[PEER_SECRET_SIZE]);

/* What a listener that takes every interface at `port` is reached at from other hosts. */
void tcp_list_addresses(struct tcp *tcp, uint16_t port, bool with_advertised, struct tcp_addresses *addresses);
