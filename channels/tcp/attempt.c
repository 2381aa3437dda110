/* The dialer's side of the handshake: lays one path to one address, the high pipe first and then the other two. */
#include "channels/tcp/call.h"
#include "channels/tcp/dial.h"
#include "channels/tcp/path.h"
#include "channels/tcp/socket.h"
#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#include <errno.h>
#include <sodium.h>
#include <stdio.h>

#define TCP_FIRST_PAUSE (5 * MILLISECOND)
#define TCP_LONGEST_PAUSE (500 * MILLISECOND)

struct tcp_outcall {
    struct tcp_call call;
    struct tcp_attempt *attempt;
    enum pipe_role role;
};

static void tcp_outcall_on_ready(struct watch *watch);

static struct tcp_path *tcp_attempt_path(const struct tcp_attempt *attempt)
{
    return attempt->dial->peer ? tcp_path_find(attempt->dial->peer, attempt->path_id) : NULL;
}

static void tcp_attempt_forget_call(struct tcp_attempt *attempt, unsigned role)
{
    if (!attempt->calls[role]) return;
    tcp_call_hang_up(&attempt->calls[role]->call);
    free(attempt->calls[role]);
    attempt->calls[role] = NULL;
}

void tcp_attempt_stop(struct tcp_attempt *attempt, enum tcp_attempt_state state)
{
    for (unsigned role = 0; role < PIPE_ROLES; role++) tcp_attempt_forget_call(attempt, role);
    struct tcp_path *path = tcp_attempt_path(attempt);
    if (path) tcp_path_destroy(path);
    attempt->path_id = 0;
    attempt->has_claimed = false;
    attempt->state = state;
}

/* TCP_ATTEMPT_WAITING means that it is worth another try. */
static void tcp_attempt_end(struct tcp_attempt *attempt, enum tcp_attempt_state state, const char *note)
{
    struct tcp_dial *dial = attempt->dial;
    snprintf(attempt->note, sizeof attempt->note, "%.*s", (int)sizeof attempt->note - 1, note);
    bool is_wrong_host = state == TCP_ATTEMPT_REFUSED && attempt->prospect == TCP_PROSPECT_OWN_HOST && !dial->is_here;
    tcp_attempt_stop(attempt, is_wrong_host ? TCP_ATTEMPT_ASTRAY : state);
    attempt->pause = (int64_t)smaller(larger(2 * (uint64_t)attempt->pause, TCP_FIRST_PAUSE), TCP_LONGEST_PAUSE);
    attempt->not_before = clock_now() + attempt->pause;
    tcp_dial_wake(dial);
    if (dial->peer) tcp_peer_settle(dial->peer);
}

/* A listener that is crowded hangs up on honest callers too, and one that is closing refuses the next call. */
static void tcp_attempt_end_by_errno(struct tcp_attempt *attempt)
{
    int error = errno;
    char note[sizeof attempt->note];
    snprintf(note, sizeof note, "%m%s", error == EMFILE ? "; raise ulimit -n" : "");
    if (error == ECONNRESET)
        tcp_attempt_end(attempt, TCP_ATTEMPT_WAITING, "it hung up during the handshake");
    else
        tcp_attempt_end(attempt, error == ECONNREFUSED ? TCP_ATTEMPT_REFUSED : TCP_ATTEMPT_FAILED, note);
}

/* The acceptor speaks first, so a socket that is readable has connected or failed. False if the attempt has ended. */
static bool tcp_attempt_call(struct tcp_attempt *attempt, enum pipe_role role)
{
    struct tcp_outcall *outcall = malloc(sizeof *outcall);
    int socket = outcall ? tcp_socket_connect(&attempt->address) : -1;
    if (socket < 0) return tcp_attempt_end_by_errno(attempt), free(outcall), false;
    attempt->calls[role] = outcall;
    outcall->attempt = attempt;
    outcall->role = role;
    if (tcp_call_begin(&outcall->call, attempt->dial->tcp, socket, tcp_outcall_on_ready) == WEIR_OK) return true;
    return tcp_attempt_end(attempt, TCP_ATTEMPT_FAILED, weir_last_error()), false;
}

void tcp_attempt_start(struct tcp_attempt *attempt)
{
    attempt->state = TCP_ATTEMPT_CALLING;
    while (!attempt->path_id) randombytes_buf(&attempt->path_id, sizeof attempt->path_id);
    tcp_attempt_call(attempt, PIPE_HIGH);
}

bool tcp_attempt_is_unanswered(const struct tcp_attempt *attempt)
{
    const struct tcp_outcall *lead = attempt->calls[PIPE_HIGH];
    struct tcp_address near, far;
    return lead && !tcp_socket_ends(lead->call.watch.fd, &near, &far);
}

/* ---- The greeting ---- */

/* Whether the one who answered may be told who calls. If not, the attempt has ended. */
static bool tcp_outcall_vet(struct tcp_outcall *outcall)
{
    struct tcp_attempt *attempt = outcall->attempt;
    struct tcp_dial *dial = attempt->dial;
    const uint8_t *identity = outcall->call.transcript.greeting.identity;
    if ((dial->is_identified || dial->peer) && memcmp(identity, dial->identity, TCP_IDENTITY_SIZE) != 0) {
        /* Of several servers behind one name, the first to greet may yet fail to prove itself. */
        enum tcp_attempt_state state = attempt->prospect == TCP_PROSPECT_OWN_HOST ? TCP_ATTEMPT_REFUSED
                                       : dial->is_identified                      ? TCP_ATTEMPT_ASTRAY
                                                                                  : TCP_ATTEMPT_WAITING;
        return tcp_attempt_end(attempt, state, "another process answered"), false;
    }
    bool is_vouched_for = tcp_has_key(dial->tcp) || (dial->peer && dial->peer->is_rank);
    if (!is_vouched_for && !tcp_socket_is_same_user(outcall->call.watch.fd)) {
        if (errno == ECONNRESET || errno == ENOTCONN)
            return errno = ECONNRESET, tcp_attempt_end_by_errno(attempt), false;
        if (errno == EACCES)
            error_set(WEIR_ERR_UNREACHABLE, "%s", tcp_answer_text(TCP_ANSWER_OTHER_USER));
        else
            error_set(WEIR_ERR_UNREACHABLE, "cannot tell which user answered: %m; set WEIR_KEY");
        return tcp_attempt_end(attempt, TCP_ATTEMPT_FAILED, weir_last_error()), false;
    }
    if (tcp_call_agree(&outcall->call, identity)) return true;
    return tcp_attempt_end(attempt, TCP_ATTEMPT_FAILED, tcp_answer_text(TCP_ANSWER_MALFORMED)), false;
}

static void tcp_outcall_claim(struct tcp_outcall *outcall)
{
    struct tcp_attempt *attempt = outcall->attempt;
    struct tcp_dial *dial = attempt->dial;
    struct tcp_claim *claim = &outcall->call.transcript.claim;
    const uint8_t *identity = outcall->call.transcript.greeting.identity;
    /* A visit that finds a rank lays no path: another channel may serve that rank better. */
    bool is_inquiry = !dial->peer && tcp_rank_of(dial->tcp, identity) >= 0;
    if (!dial->peer && !is_inquiry) {
        struct tcp_peer *peer = tcp_peer_of_client(dial->tcp, identity);
        if (!peer) {
            tcp_attempt_end(attempt, TCP_ATTEMPT_FAILED, "out of memory");
            return;
        }
        tcp_dial_bind(dial, peer);
    }
    tcp_call_greet(&outcall->call, &claim->greeting);
    claim->terms = tcp_terms_of(is_inquiry ? 0 : dial->peer->session, &attempt->berth);
    claim->path = htobe64(attempt->path_id);
    claim->rank = htobe32(is_inquiry || dial->peer->is_rank ? (uint32_t)dial->tcp->runtime->rank : TCP_NO_RANK);
    claim->role = is_inquiry ? TCP_ROLE_INQUIRY : (uint8_t)outcall->role;
    tcp_call_prove(&outcall->call, claim->proof);
    attempt->has_claimed = true;
    if (!tcp_call_say(&outcall->call, claim + 1)) tcp_attempt_end_by_errno(attempt);
}

static void tcp_outcall_hear_greeting(struct tcp_outcall *outcall)
{
    struct tcp_call *call = &outcall->call;
    struct tcp_greeting *greeting = &call->transcript.greeting;
    bool has_preamble = tcp_call_hear(call, &greeting->preamble + 1);
    weir_status_t status = has_preamble ? tcp_preamble_check(&greeting->preamble) : WEIR_OK;
    if (status == WEIR_ERR_INVALID) {
        /* So that the other side can name both versions too. */
        call->passed = sizeof *greeting;
        tcp_call_greet(call, &call->transcript.claim.greeting);
        tcp_call_say(call, &call->transcript.claim.greeting.preamble + 1);
    }
    if (status != WEIR_OK) {
        tcp_attempt_end(outcall->attempt, TCP_ATTEMPT_FAILED, weir_last_error());
    } else if (has_preamble && tcp_call_hear(call, greeting + 1)) {
        if (tcp_outcall_vet(outcall)) tcp_outcall_claim(outcall);
    } else if (errno != EAGAIN) {
        tcp_attempt_end_by_errno(outcall->attempt);
    }
}

/* ---- The verdict ---- */

static void tcp_outcall_become_pipe(struct tcp_outcall *outcall, struct tcp_path *path)
{
    struct tcp_attempt *attempt = outcall->attempt;
    enum pipe_role role = outcall->role;
    int socket = tcp_call_release(&outcall->call);
    tcp_attempt_forget_call(attempt, role);
    if (!tcp_path_add_pipe(path, role, socket)) {
        tcp_attempt_end(attempt, TCP_ATTEMPT_FAILED, weir_last_error());
    } else if (role == PIPE_HIGH) {
        if (tcp_attempt_call(attempt, PIPE_LOW) && tcp_attempt_call(attempt, PIPE_BULK)) tcp_dial_wake(attempt->dial);
    } else if (!tcp_path_missing_pipes(path)) {
        if (!tcp_path_reserve(path)) {
            tcp_attempt_end(attempt, TCP_ATTEMPT_FAILED, "this process has no room for another peer or path");
            return;
        }
        attempt->path_id = 0; /* The path is no longer the attempt's to give up. */
        snprintf(attempt->note, sizeof attempt->note, "out of memory");
        tcp_attempt_stop(attempt, TCP_ATTEMPT_FAILED);
        tcp_dial_wake(attempt->dial);
        if (tcp_path_raise(path)) attempt->state = TCP_ATTEMPT_SPENT;
    }
}

static void tcp_outcall_begin_path(struct tcp_outcall *outcall)
{
    struct tcp_attempt *attempt = outcall->attempt;
    struct tcp_dial *dial = attempt->dial;
    struct tcp_peer *peer = dial->peer;
    const struct tcp_verdict *verdict = &outcall->call.transcript.verdict;
    struct tcp_addresses further;
    tcp_addresses_unpack(verdict->tail, be16toh(verdict->further_size), be16toh(verdict->further_port), &further);
    tcp_candidates_add(dial, &further);

    if (peer->paths_up) tcp_dial_succeed(dial, peer->number);
    if (verdict->answer == TCP_ANSWER_DUPLICATE || tcp_path_is_duplicate(peer, &attempt->berth, &verdict->terms)) {
        /* If the path that it duplicates does not come up after all, this one is needed. */
        tcp_attempt_end(attempt, peer->paths_up ? TCP_ATTEMPT_SPENT : TCP_ATTEMPT_WAITING,
                        tcp_answer_text(TCP_ANSWER_DUPLICATE));
        return;
    }
    struct tcp_path *path =
        tcp_path_create(peer, attempt->path_id, false, &attempt->berth, &attempt->address, &verdict->terms);
    if (path)
        tcp_outcall_become_pipe(outcall, path);
    else
        tcp_attempt_end(attempt, TCP_ATTEMPT_FAILED, "out of memory");
}

static void tcp_outcall_follow_verdict(struct tcp_outcall *outcall)
{
    struct tcp_attempt *attempt = outcall->attempt;
    struct tcp_dial *dial = attempt->dial;
    const struct tcp_transcript *transcript = &outcall->call.transcript;
    unsigned answer = transcript->verdict.answer;
    if (answer != TCP_ANSWER_WELCOME && answer != TCP_ANSWER_DUPLICATE) {
        enum tcp_attempt_state state = answer == TCP_ANSWER_LAPSED     ? TCP_ATTEMPT_WAITING
                                       : answer == TCP_ANSWER_GIVEN_UP ? TCP_ATTEMPT_REFUSED
                                                                       : TCP_ATTEMPT_FAILED;
        tcp_attempt_end(attempt, state, tcp_answer_text(answer));
        return;
    }
    if (transcript->claim.role == TCP_ROLE_INQUIRY) {
        tcp_dial_succeed(dial, tcp_rank_of(dial->tcp, transcript->greeting.identity));
        dial->is_over = true;
        tcp_attempt_stop(attempt, TCP_ATTEMPT_SPENT);
        return;
    }
    dial->is_identified = true;
    enum tcp_session session = tcp_peer_meet(dial->peer, be64toh(transcript->verdict.terms.session));
    if (session == TCP_SESSION_RESTARTED) return; /* The loss of the peer has stopped every attempt. */
    struct tcp_path *path = tcp_attempt_path(attempt);
    if (session == TCP_SESSION_CURRENT && outcall->role == PIPE_HIGH)
        tcp_outcall_begin_path(outcall);
    else if (session == TCP_SESSION_CURRENT && path && answer == TCP_ANSWER_WELCOME)
        tcp_outcall_become_pipe(outcall, path);
    else
        tcp_attempt_end(attempt, TCP_ATTEMPT_WAITING, tcp_answer_text(TCP_ANSWER_LAPSED));
}

static const char *tcp_outcall_key_fault(const struct tcp_outcall *outcall)
{
    bool has_key = outcall->call.transcript.greeting.preamble.has_key;
    if (has_key == tcp_has_key(outcall->call.tcp)) return tcp_answer_text(TCP_ANSWER_WRONG_KEY);
    return has_key ? "it has a WEIR_KEY, and this process has none" : "this process has a WEIR_KEY, and it has none";
}

static void tcp_outcall_hear_verdict(struct tcp_outcall *outcall)
{
    struct tcp_call *call = &outcall->call;
    struct tcp_verdict *verdict = &call->transcript.verdict;
    bool has_head = tcp_call_hear(call, verdict->tail);
    if (has_head && be16toh(verdict->further_size) > TCP_FURTHER_MAX) {
        tcp_attempt_end(outcall->attempt, TCP_ATTEMPT_FAILED, tcp_answer_text(TCP_ANSWER_MALFORMED));
    } else if (!has_head || !tcp_call_hear(call, tcp_verdict_proof(verdict) + TCP_PROOF_SIZE)) {
        if (errno != EAGAIN) tcp_attempt_end_by_errno(outcall->attempt);
    } else if (tcp_call_verify(call, tcp_verdict_proof(verdict))) {
        tcp_outcall_follow_verdict(outcall);
    } else {
        tcp_attempt_end(outcall->attempt, TCP_ATTEMPT_FAILED, tcp_outcall_key_fault(outcall));
    }
}

static void tcp_outcall_on_ready(struct watch *watch)
{
    struct tcp_outcall *outcall = container_of(watch, struct tcp_outcall, call.watch);
    if (outcall->call.passed < sizeof(struct tcp_greeting))
        tcp_outcall_hear_greeting(outcall);
    else
        tcp_outcall_hear_verdict(outcall);
}
