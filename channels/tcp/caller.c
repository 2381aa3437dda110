/* The acceptor's side of the handshake: greets a caller, judges its claim, and gives its connection to a path. */
#include "channels/tcp/call.h"
#include "channels/tcp/listener.h"
#include "channels/tcp/path.h"
#include "channels/tcp/socket.h"
#include "runtime/base/error.h"
#include "runtime/base/local_socket.h"

#include <errno.h>
#include <stdlib.h>

/* No caller is turned away for a newer one before this, so that a burst of honest ones does not crowd itself out. */
#define TCP_CALLER_FAIR_TIME (500 * MILLISECOND)

struct tcp_caller {
    struct tcp_call call;
    struct link link;
    struct tcp_listener *listener;
    struct tcp_address near, far;
    struct alarm expiry;
    int64_t arrival;
};

static void tcp_caller_destroy(struct tcp_caller *caller)
{
    struct tcp *tcp = caller->listener->tcp;
    tcp_call_hang_up(&caller->call);
    alarm_set(&tcp->alarms, &caller->expiry, NEVER);
    list_remove(&caller->link);
    tcp->caller_count--;
    free(caller);
}

static void tcp_caller_count_stray(const struct tcp_caller *caller, weir_log_level_t level, const char *reason)
{
    struct tcp *tcp = caller->listener->tcp;
    atomic_fetch_add_explicit(&tcp->carrier.strays, 1, memory_order_relaxed);
    log_write(tcp->runtime->log, level, "turned away a caller from %s: %s", tcp_address_show(&caller->far).text,
              reason);
}

static void tcp_caller_turn_away(struct tcp_caller *caller, weir_log_level_t level, const char *reason)
{
    tcp_caller_count_stray(caller, level, reason);
    tcp_caller_destroy(caller);
}

/* ---- The verdict ---- */

static bool tcp_caller_answer(struct tcp_caller *caller, enum tcp_answer answer)
{
    struct tcp_verdict *verdict = &caller->call.transcript.verdict;
    verdict->answer = (uint8_t)answer;
    /* A proof for one who has given none would be something to test guesses of the key against. */
    if (answer != TCP_ANSWER_WRONG_KEY) tcp_call_prove(&caller->call, tcp_verdict_proof(verdict));
    return tcp_call_say(&caller->call, tcp_verdict_proof(verdict) + TCP_PROOF_SIZE);
}

/* A card may have had no room for them all, and "host:port" names only one. */
static void tcp_caller_tell_further(struct tcp_caller *caller)
{
    const struct tcp_address *listened = &caller->listener->address;
    if (!tcp_address_is_wildcard(listened)) return;
    struct tcp_verdict *verdict = &caller->call.transcript.verdict;
    struct tcp_addresses addresses;
    tcp_survey_refresh(&caller->listener->tcp->survey);
    tcp_list_addresses(caller->listener->tcp, listened->port, false, &addresses);
    verdict->further_port = htobe16(listened->port);
    verdict->further_size = htobe16((uint16_t)tcp_addresses_pack(&addresses, verdict->tail, TCP_FURTHER_MAX));
}

/* Whether it is who it says, and has a right to call. */
static enum tcp_answer tcp_caller_vet(struct tcp_caller *caller)
{
    struct tcp *tcp = caller->listener->tcp;
    const struct tcp_claim *claim = &caller->call.transcript.claim;
    const uint8_t *identity = claim->greeting.identity;
    if (!tcp_call_agree(&caller->call, identity) || !tcp_call_verify(&caller->call, claim->proof))
        return TCP_ANSWER_WRONG_KEY;
    if (claim->role > TCP_ROLE_INQUIRY) return TCP_ANSWER_MALFORMED;
    if (claim->role != TCP_ROLE_INQUIRY && (!claim->path || !claim->terms.session)) return TCP_ANSWER_MALFORMED;
    if (be32toh(claim->rank) != TCP_NO_RANK)
        return tcp_is_rank(tcp, (int)be32toh(claim->rank), identity) ? TCP_ANSWER_WELCOME : TCP_ANSWER_NOT_A_RANK;
    if (!caller->listener->admits_clients) return TCP_ANSWER_NO_CLIENTS;
    if (tcp_has_key(tcp) || tcp_socket_is_same_user(caller->call.watch.fd)) return TCP_ANSWER_WELCOME;
    if (errno == EACCES) return TCP_ANSWER_OTHER_USER;
    if (errno == EMFILE || errno == ENFILE || errno == ECONNRESET) return TCP_ANSWER_LAPSED;
    log_write(tcp->runtime->log, WEIR_LOG_WARN, "cannot tell which user is calling: %m; set WEIR_KEY");
    return TCP_ANSWER_OTHER_USER;
}

static struct tcp_peer *tcp_caller_peer(const struct tcp_caller *caller)
{
    const struct tcp_claim *claim = &caller->call.transcript.claim;
    if (be32toh(claim->rank) != TCP_NO_RANK) return tcp_peer_of_rank(caller->listener->tcp, (int)be32toh(claim->rank));
    return tcp_peer_of_client(caller->listener->tcp, claim->greeting.identity);
}

/* The high pipe leads: it begins the path, and the other two are dialed once it is welcome. */
static enum tcp_answer tcp_caller_find_path(struct tcp_caller *caller, struct tcp_peer *peer, struct tcp_path **found)
{
    const struct tcp_claim *claim = &caller->call.transcript.claim;
    struct tcp_berth berth = tcp_survey_berth(&peer->tcp->survey, &caller->near, &caller->far);
    caller->call.transcript.verdict.terms = tcp_terms_of(peer->session, &berth);
    struct tcp_path *path = tcp_path_find(peer, be64toh(claim->path));
    if (claim->role != PIPE_HIGH) {
        if (!path || !path->is_accepted || path->pipes[claim->role].watch.fd >= 0) return TCP_ANSWER_LAPSED;
        *found = path;
        return tcp_path_missing_pipes(path) > 1 || tcp_path_reserve(path) ? TCP_ANSWER_WELCOME : TCP_ANSWER_FULL;
    }
    if (path) return TCP_ANSWER_MALFORMED;
    if (!berth.is_usable && tcp_address_is_wildcard(&caller->listener->address)) return TCP_ANSWER_EXCLUDED;
    if (berth.interface != TCP_WITHIN_HOST) tcp_caller_tell_further(caller);
    if (tcp_path_is_duplicate(peer, &berth, &claim->terms)) return TCP_ANSWER_DUPLICATE;
    *found = tcp_path_create(peer, be64toh(claim->path), true, &berth, &caller->far, &claim->terms);
    return *found ? TCP_ANSWER_WELCOME : TCP_ANSWER_FULL;
}

static void tcp_caller_join(struct tcp_caller *caller)
{
    const struct tcp_claim *claim = &caller->call.transcript.claim;
    struct tcp_peer *peer = tcp_caller_peer(caller);
    if (!peer || peer->is_dropped) {
        tcp_caller_answer(caller, peer ? TCP_ANSWER_GIVEN_UP : TCP_ANSWER_FULL);
        return;
    }
    /* After a restart the dialer calls again, and finds a clean slate. */
    if (tcp_peer_meet(peer, be64toh(claim->terms.session)) != TCP_SESSION_CURRENT) {
        tcp_caller_answer(caller, TCP_ANSWER_LAPSED);
        return;
    }
    struct tcp_path *path = NULL;
    enum tcp_answer answer = tcp_caller_find_path(caller, peer, &path);
    if (tcp_caller_answer(caller, answer) && answer == TCP_ANSWER_WELCOME &&
        tcp_path_add_pipe(path, claim->role, tcp_call_release(&caller->call))) {
        if (!tcp_path_missing_pipes(path)) tcp_path_raise(path);
        return;
    }
    if (path) tcp_path_destroy(path);
    tcp_peer_settle(peer);
}

static void tcp_caller_judge(struct tcp_caller *caller)
{
    enum tcp_answer answer = tcp_caller_vet(caller);
    if (answer != TCP_ANSWER_WELCOME && answer != TCP_ANSWER_LAPSED)
        tcp_caller_count_stray(caller, WEIR_LOG_INFO, tcp_answer_text(answer));
    if (answer == TCP_ANSWER_WELCOME && caller->call.transcript.claim.role != TCP_ROLE_INQUIRY)
        tcp_caller_join(caller);
    else
        tcp_caller_answer(caller, answer);
    tcp_caller_destroy(caller);
}

/* ---- Until the claim has come ---- */

static void tcp_caller_on_ready(struct watch *watch)
{
    struct tcp_caller *caller = container_of(watch, struct tcp_caller, call.watch);
    struct tcp *tcp = caller->listener->tcp;
    struct tcp_claim *claim = &caller->call.transcript.claim;
    if (tcp_call_hear(&caller->call, &claim->greeting.preamble + 1)) {
        weir_status_t status = tcp_preamble_check(&claim->greeting.preamble);
        if (status != WEIR_OK) {
            /* Worth a warning, but only one: anybody can say this. */
            bool warns = status == WEIR_ERR_INVALID && !tcp->has_warned_of_version;
            tcp->has_warned_of_version |= warns;
            tcp_caller_turn_away(caller, warns ? WEIR_LOG_WARN : WEIR_LOG_INFO, weir_last_error());
            return;
        }
        if (tcp_call_hear(&caller->call, claim + 1)) {
            tcp_caller_judge(caller);
            return;
        }
    }
    if (errno != EAGAIN) tcp_caller_turn_away(caller, WEIR_LOG_INFO, "it hung up");
}

static void tcp_caller_on_expiry(struct alarm *alarm)
{
    tcp_caller_turn_away(container_of(alarm, struct tcp_caller, expiry), WEIR_LOG_INFO, "it proved nothing in time");
}

void tcp_caller_greet(struct tcp_listener *listener, int socket)
{
    struct tcp *tcp = listener->tcp;
    struct tcp_caller *caller = malloc(sizeof *caller);
    if (!caller) {
        local_close(socket);
        return;
    }
    *caller = (struct tcp_caller){.listener = listener, .expiry.on_time = tcp_caller_on_expiry, .arrival = clock_now()};
    list_append(&tcp->callers, &caller->link);
    tcp->caller_count++;
    if (tcp_call_begin(&caller->call, tcp, socket, tcp_caller_on_ready) != WEIR_OK) {
        tcp_caller_destroy(caller);
        return;
    }
    struct tcp_greeting *greeting = &caller->call.transcript.greeting;
    tcp_call_greet(&caller->call, greeting);
    if (tcp_socket_ends(socket, &caller->near, &caller->far) && tcp_call_say(&caller->call, greeting + 1))
        alarm_set(&tcp->alarms, &caller->expiry, tcp_patience_ends(tcp));
    else
        tcp_caller_turn_away(caller, WEIR_LOG_INFO, "it hung up");
}

bool tcp_callers_make_room(struct tcp *tcp)
{
    if (list_is_empty(&tcp->callers)) return false;
    struct tcp_caller *oldest = container_of(tcp->callers.next, struct tcp_caller, link);
    if (clock_now() - oldest->arrival < TCP_CALLER_FAIR_TIME) return false;
    tcp_caller_turn_away(oldest, WEIR_LOG_INFO, "it had proved nothing, and others were waiting");
    return true;
}

void tcp_callers_close(struct tcp *tcp)
{
    list_for_each(link, &tcp->callers) tcp_caller_destroy(container_of(link, struct tcp_caller, link));
}
