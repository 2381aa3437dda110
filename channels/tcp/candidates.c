/* Turns a peer's addresses into attempts, in the order in which they are likely to work. */
#include "channels/tcp/dial.h"

#include "channels/tcp/socket.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { TCP_ATTEMPTS_MAX = 96, TCP_LINK_LOCAL_ATTEMPTS_END = PATHS_MAX * PATHS_MAX + 16 };

static enum tcp_prospect tcp_prospect_of(const struct tcp_attempt *attempt)
{
    const struct tcp_address *address = &attempt->address;
    const struct tcp_berth *berth = &attempt->berth;
    if (address->is_stated) return TCP_PROSPECT_STATED;
    if (tcp_address_is_link_local(address)) return TCP_PROSPECT_LINK_LOCAL;
    if (tcp_address_is_loopback(address)) return TCP_PROSPECT_OWN_HOST;
    if (!tcp_address_is_within(address, &berth->address.ip, berth->prefix)) return TCP_PROSPECT_ROUTED;
    return berth->medium == TCP_MEDIUM_BRIDGE ? TCP_PROSPECT_BEHIND_BRIDGE : TCP_PROSPECT_SAME_SUBNET;
}

static void tcp_candidate_rule_out(struct tcp_attempt *attempt, const char *why)
{
    attempt->state = TCP_ATTEMPT_ASTRAY;
    snprintf(attempt->note, sizeof attempt->note, "%s", why);
}

/* Finds the interface that it would leave by. One that cannot be tried stays in the list, to explain itself. */
static void tcp_candidate_route(struct tcp_attempt *attempt, bool is_own)
{
    struct tcp_dial *dial = attempt->dial;
    bool is_rank = dial->peer && dial->peer->is_rank;
    struct tcp_address near;
    if (is_own) {
        tcp_candidate_rule_out(attempt, "also an address of this host");
    } else if (!is_rank && !tcp_has_key(dial->tcp) && !tcp_address_is_loopback(&attempt->address)) {
        tcp_candidate_rule_out(attempt, "an address beyond loopback needs WEIR_KEY");
    } else if (!tcp_socket_route(&attempt->address, &near)) {
        attempt->state = errno == EMFILE || errno == ENFILE ? TCP_ATTEMPT_FAILED : TCP_ATTEMPT_ASTRAY;
        snprintf(attempt->note, sizeof attempt->note, "%m%s", errno == EMFILE ? "; raise ulimit -n" : "");
    } else {
        attempt->berth = tcp_survey_berth(&dial->tcp->survey, &near, &attempt->address);
        if (!attempt->berth.is_usable)
            tcp_candidate_rule_out(attempt, "down, or ruled out by WEIR_TCP_INTERFACES or WEIR_TCP_EXCLUDE");
    }
}

static void tcp_candidate_add(struct tcp_dial *dial, struct tcp_address address, bool is_own)
{
    /* Guesses leave room for the addresses that the peer may yet tell of. */
    if (dial->attempt_count >= (address.scope ? TCP_LINK_LOCAL_ATTEMPTS_END : TCP_ATTEMPTS_MAX)) return;
    list_for_each(link, &dial->attempts) {
        const struct tcp_address *other = &container_of(link, struct tcp_attempt, link)->address;
        if (tcp_address_is_same(other, &address) && other->port == address.port) return;
    }
    struct tcp_attempt *attempt = malloc(sizeof *attempt);
    if (!attempt) return;
    *attempt = (struct tcp_attempt){.dial = dial, .address = address, .note = "not tried in time"};
    tcp_candidate_route(attempt, is_own);
    attempt->prospect = tcp_prospect_of(attempt);

    /* Among equals, the peer's order stands: it has put its physical and faster links first. */
    struct link *place = dial->attempts.next;
    while (place != &dial->attempts && container_of(place, struct tcp_attempt, link)->prospect <= attempt->prospect)
        place = place->next;
    list_append(place, &attempt->link);
    dial->attempt_count++;
}

/* Nothing says which link it is on. */
static bool tcp_candidate_add_on_every_link(struct tcp_dial *dial, struct tcp_address address)
{
    const struct tcp_survey *survey = &dial->tcp->survey;
    bool is_own = false;
    for (size_t i = 0; i < survey->count; i++) {
        const struct tcp_berth *berth = &survey->berths[i];
        if (!berth->is_usable || !tcp_address_is_link_local(&berth->address)) continue;
        address.scope = berth->interface;
        if (tcp_address_is_same(&address, &berth->address))
            is_own = true;
        else
            tcp_candidate_add(dial, address, false);
    }
    return is_own;
}

size_t tcp_candidates_add(struct tcp_dial *dial, const struct tcp_addresses *addresses)
{
    size_t own = 0;
    for (const struct tcp_address *address = addresses->at; address < addresses->at + addresses->count; address++) {
        if (tcp_address_is_link_local(address) && !address->scope) {
            own += tcp_candidate_add_on_every_link(dial, *address);
            continue;
        }
        bool is_own = !address->is_stated && tcp_survey_find(&dial->tcp->survey, address);
        tcp_candidate_add(dial, *address, is_own);
        own += is_own;
    }
    return own;
}

static void tcp_candidate_add_loopback(struct tcp_dial *dial, const struct tcp_directions *directions)
{
    tcp_candidate_add(dial, tcp_address_of_ipv4(INADDR_LOOPBACK, directions->port), false);
}

void tcp_candidates_of_rank(struct tcp_dial *dial, const struct tcp_directions *directions, enum nearness nearness)
{
    dial->is_here = nearness != FAR_AWAY;
    if (dial->is_here) {
        tcp_candidate_add_loopback(dial, directions);
        return;
    }
    tcp_survey_refresh(&dial->tcp->survey);
    tcp_candidates_add(dial, &directions->addresses);
}

/* Nobody says where a server runs. If it shares an address with this host it may be here, or have the same bridge. */
void tcp_candidates_of_visit(struct tcp_dial *dial, const struct tcp_directions *directions)
{
    tcp_survey_refresh(&dial->tcp->survey);
    size_t own = tcp_candidates_add(dial, &directions->addresses);
    dial->is_here = own == directions->addresses.count;
    if (dial->has_card && (own || dial->is_here)) tcp_candidate_add_loopback(dial, directions);
}
