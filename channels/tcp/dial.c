/* Races a dial's attempts under its deadline, and says what came of them. */
#include "channels/tcp/dial.h"

#include "channels/tcp/path.h"
#include "runtime/base/error.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

/* The head start of one attempt over the next, unless it ends sooner. */
#define TCP_STAGGER (50 * MILLISECOND)
/* How long guesses get once a refusal says that the process is gone. */
#define TCP_GUESS_GRACE (500 * MILLISECOND)

static struct tcp_attempt *tcp_attempt_of(struct link *link)
{
    return container_of(link, struct tcp_attempt, link);
}

static int64_t tcp_earlier(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

static bool tcp_attempt_is_live(const struct tcp_attempt *attempt)
{
    return attempt->state == TCP_ATTEMPT_WAITING || attempt->state == TCP_ATTEMPT_CALLING;
}

void tcp_dial_wake(struct tcp_dial *dial)
{
    dial->next_start = 0;
    alarm_set(&dial->tcp->alarms, &dial->alarm, 0);
}

void tcp_dial_bind(struct tcp_dial *dial, struct tcp_peer *peer)
{
    dial->peer = peer;
    memcpy(dial->identity, peer->identity, sizeof dial->identity);
    list_append(&peer->dials, &dial->peer_link);
}

static struct tcp_peer *tcp_dial_unbind(struct tcp_dial *dial)
{
    struct tcp_peer *peer = dial->peer;
    if (peer) list_remove(&dial->peer_link);
    dial->peer = NULL;
    return peer;
}

void tcp_dial_succeed(struct tcp_dial *dial, int number)
{
    if (dial->reached < 0) dial->deadline = tcp_patience_ends(dial->tcp); /* For further paths. */
    dial->reached = number;
    tcp_dial_wake(dial);
}

void tcp_dial_lose_peer(struct tcp_dial *dial)
{
    dial->is_over = !dial->visit || dial->reached >= 0;
    list_for_each(link, &dial->attempts)
        if (tcp_attempt_is_live(tcp_attempt_of(link))) tcp_attempt_stop(tcp_attempt_of(link), TCP_ATTEMPT_WAITING);
    tcp_dial_unbind(dial);
    tcp_dial_wake(dial);
}

/* ---- The end ---- */

/* Whether the process is gone: its host refused, and no address that should have led there says otherwise. */
static bool tcp_dial_is_refused(const struct tcp_dial *dial)
{
    bool is_refused = false;
    list_for_each(link, &dial->attempts) {
        const struct tcp_attempt *attempt = tcp_attempt_of(link);
        if (attempt->state == TCP_ATTEMPT_REFUSED)
            is_refused = true;
        else if (attempt->state != TCP_ATTEMPT_ASTRAY && attempt->prospect != TCP_PROSPECT_LINK_LOCAL)
            return false;
    }
    return is_refused;
}

static const char *tcp_attempt_outcome(const struct tcp_attempt *attempt)
{
    if (attempt->state != TCP_ATTEMPT_CALLING) return attempt->note;
    return tcp_attempt_is_unanswered(attempt) ? "no answer" : "connected, but the handshake timed out";
}

static weir_status_t tcp_dial_explain(const struct tcp_dial *dial, char reason[ERROR_TEXT_SIZE])
{
    bool is_gone = dial->has_card && tcp_dial_is_refused(dial);
    size_t used = (size_t)snprintf(reason, ERROR_TEXT_SIZE, "%s",
                                   is_gone               ? "it had closed or died before contact was made"
                                   : dial->attempt_count ? "no address led to it"
                                                         : "it has no address that this host has a link for");
    const char *separator = ": ";
    list_for_each(link, &dial->attempts) {
        const struct tcp_attempt *attempt = tcp_attempt_of(link);
        used += (size_t)snprintf(reason + used, ERROR_TEXT_SIZE - used, "%s%s%s%s (%s)", separator,
                                 tcp_address_show(&attempt->address).text, *attempt->berth.name ? " by " : "",
                                 attempt->berth.name, tcp_attempt_outcome(attempt));
        separator = ", ";
        if (used < ERROR_TEXT_SIZE) continue;
        memcpy(reason + ERROR_TEXT_SIZE - sizeof "...", "...", sizeof "...");
        break;
    }
    return is_gone ? WEIR_ERR_PEER_LOST : WEIR_ERR_UNREACHABLE;
}

/* Gives the peer, which has yet to be settled. */
static struct tcp_peer *tcp_dial_destroy(struct tcp_dial *dial)
{
    list_for_each(link, &dial->attempts) {
        tcp_attempt_stop(tcp_attempt_of(link), TCP_ATTEMPT_SPENT);
        free(tcp_attempt_of(link));
    }
    struct tcp_peer *peer = tcp_dial_unbind(dial);
    alarm_set(&dial->tcp->alarms, &dial->alarm, NEVER);
    list_remove(&dial->link);
    free(dial);
    return peer;
}

static void tcp_dial_end(struct tcp_dial *dial)
{
    char reason[ERROR_TEXT_SIZE];
    weir_status_t status = tcp_dial_explain(dial, reason);
    struct visit *visit = dial->visit;
    struct tcp_peer *peer = tcp_dial_destroy(dial);
    if (peer && !peer->has_joined) tcp_peer_blame(peer, status, reason);
    if (peer) tcp_peer_settle(peer);
    if (visit) visit->on_end(visit, status, -1, reason);
}

void tcp_dials_close(struct tcp *tcp)
{
    while (!list_is_empty(&tcp->dials)) {
        struct tcp_dial *dial = container_of(tcp->dials.next, struct tcp_dial, link);
        struct visit *visit = dial->visit;
        struct tcp_peer *peer = tcp_dial_destroy(dial);
        if (peer && !peer->has_joined) tcp_peer_blame(peer, WEIR_ERR_UNREACHABLE, TCP_WITHDRAWN);
        if (visit) visit->on_end(visit, WEIR_ERR_CANCELED, -1, TCP_WITHDRAWN);
    }
}

/* ---- The race ---- */

/* Whether a path of the peer's that is up, or one that is being laid, leaves by the same interface. */
static bool tcp_attempt_has_rival(const struct tcp_attempt *attempt, bool is_up)
{
    if (!attempt->dial->peer) return false;
    list_for_each(link, &attempt->dial->peer->paths) {
        const struct tcp_path *path = container_of(link, struct tcp_path, link);
        if (path->is_up == is_up && tcp_interfaces_clash(path->near_interface, attempt->berth.interface)) return true;
    }
    return false;
}

/* One that has connected runs to its end, or the peer would count it as a stray. */
static void tcp_dial_prune(struct tcp_dial *dial)
{
    /* A visit to a known peer must still hear from it: the paths may be those of a session that it has ended. */
    if (dial->reached < 0) return;
    list_for_each(link, &dial->attempts) {
        struct tcp_attempt *attempt = tcp_attempt_of(link);
        if (!tcp_attempt_has_rival(attempt, true)) continue;
        if (attempt->state == TCP_ATTEMPT_WAITING || tcp_attempt_is_unanswered(attempt))
            tcp_attempt_stop(attempt, TCP_ATTEMPT_SPENT);
    }
}

/* Starts the first attempt that is due. Gives the time at which another may be, or NEVER. */
static int64_t tcp_dial_start_next(struct tcp_dial *dial, int64_t now)
{
    int64_t next = NEVER;
    list_for_each(link, &dial->attempts) {
        struct tcp_attempt *attempt = tcp_attempt_of(link);
        if (attempt->state != TCP_ATTEMPT_WAITING) continue;
        bool has_rival = tcp_attempt_has_rival(attempt, false);
        int64_t due = attempt->not_before > dial->next_start ? attempt->not_before : dial->next_start;
        if (has_rival || due > now) {
            next = tcp_earlier(next, has_rival ? now + TCP_STAGGER : due);
        } else {
            dial->next_start = now + TCP_STAGGER;
            tcp_attempt_start(attempt);
            return now; /* Whatever that led to, the next look sees it. */
        }
    }
    return next;
}

/* Whoever greeted a visit to "host:port" has no hold on it once its claim has failed. */
static void tcp_dial_forget_unproven(struct tcp_dial *dial)
{
    if (dial->is_identified || !dial->peer) return;
    list_for_each(link, &dial->attempts)
        if (tcp_attempt_of(link)->has_claimed) return;
    tcp_peer_settle(tcp_dial_unbind(dial));
}

static bool tcp_dial_is_live(const struct tcp_dial *dial)
{
    list_for_each(link, &dial->attempts)
        if (tcp_attempt_is_live(tcp_attempt_of(link))) return true;
    return false;
}

static void tcp_dial_on_alarm(struct alarm *alarm)
{
    struct tcp_dial *dial = container_of(alarm, struct tcp_dial, alarm);
    if (dial->visit && dial->reached >= 0) {
        struct visit *visit = dial->visit;
        dial->visit = NULL;
        tcp_dial_wake(dial);
        visit->on_end(visit, WEIR_OK, dial->reached, "");
        return;
    }
    int64_t now = clock_now();
    if (dial->is_over || now >= dial->deadline) {
        tcp_dial_end(dial);
        return;
    }
    tcp_dial_forget_unproven(dial);
    tcp_dial_prune(dial);
    if (tcp_dial_is_refused(dial)) dial->deadline = tcp_earlier(dial->deadline, now + TCP_GUESS_GRACE);
    int64_t next = tcp_dial_start_next(dial, now);
    if (tcp_dial_is_live(dial))
        alarm_set(&dial->tcp->alarms, alarm, tcp_earlier(next, dial->deadline));
    else
        tcp_dial_end(dial);
}

/* ---- The beginning ---- */

static weir_status_t tcp_dial_create(struct tcp *tcp, const struct tcp_directions *directions, int64_t deadline,
                                     struct tcp_dial **created)
{
    *created = NULL;
    weir_status_t status = tcp_start(tcp);
    if (status != WEIR_OK) return status;
    struct tcp_dial *dial = malloc(sizeof *dial);
    if (!dial) return error_set(WEIR_ERR_NO_MEMORY, "no memory to make contact");
    bool has_card = !sodium_is_zero(directions->identity, TCP_IDENTITY_SIZE);
    *dial = (struct tcp_dial){.tcp = tcp,
                              .is_identified = has_card,
                              .has_card = has_card,
                              .reached = -1,
                              .deadline = deadline,
                              .alarm.on_time = tcp_dial_on_alarm};
    memcpy(dial->identity, directions->identity, sizeof dial->identity);
    list_init(&dial->attempts);
    list_append(&tcp->dials, &dial->link);
    tcp_dial_wake(dial);
    *created = dial;
    return WEIR_OK;
}

void tcp_connect(struct carrier *carrier, int rank)
{
    struct tcp *tcp = tcp_of(carrier);
    struct tcp_peer *peer = tcp_peer_of_rank(tcp, rank);
    if (!peer) {
        tcp->host->peer_lost(tcp->host, rank, WEIR_ERR_UNREACHABLE, "no memory to make contact");
        return;
    }
    if (peer->is_known) return;
    peer->is_known = true;
    struct tcp_directions directions;
    tcp_card_read(tcp->runtime->card_of(tcp->runtime, rank, CHANNEL_TCP), &directions);
    struct tcp_dial *dial;
    tcp_dial_create(tcp, &directions, deadline_after(clock_now(), tcp->config->connect_timeout), &dial);
    if (!dial) {
        tcp_peer_blame(peer, WEIR_ERR_UNREACHABLE, weir_last_error());
        tcp_peer_settle(peer);
        return;
    }
    tcp_dial_bind(dial, peer);
    tcp_candidates_of_rank(dial, &directions, tcp->runtime->nearness[rank]);
}

void tcp_visit(struct carrier *carrier, struct visit *visit)
{
    struct tcp *tcp = tcp_of(carrier);
    struct tcp_directions directions;
    tcp_card_read(&visit->card, &directions);
    struct tcp_dial *dial;
    weir_status_t status = tcp_dial_create(tcp, &directions, visit->deadline, &dial);
    if (!dial) {
        visit->on_end(visit, status, -1, weir_last_error());
        return;
    }
    dial->visit = visit;
    int rank = dial->has_card ? tcp_rank_of(tcp, dial->identity) : -1;
    if (rank >= 0)
        tcp_dial_succeed(dial, rank);
    else
        tcp_candidates_of_visit(dial, &directions);
}
