/* Wire-up that is refused, hangs, is interrupted, or meets a caller without the proof. */
#include "rdma/groups.h"

#include <errno.h>
#include <signal.h>

#define ONE_RAIL " WEIR_IB_DEVICES=rxe0"

enum { INITIATOR, RESPONDER };

static void open_by(struct role *role, const char *method)
{
    char settings[64];

    need_rails();
    snprintf(settings, sizeof settings, "WEIR_IB_CONNECT=%s", method);
    CHECK_OK(role_open(role, settings));
}

static void close_cleanly(struct role *role)
{
    CHECK_OK(role_close(role, PATIENCE));
    check_nothing_is_left();
}

static void check_recovery(struct role *role)
{
    connect_by_ib(role, 1);
    if (role->index == INITIATOR) CHECK(ib_counter(role, "connect_retries") >= 1);
    AWAIT_SERVING(role, !peer_status_says(role, "the link from"));
    meet(role);
    close_cleanly(role);
}

/* ---- Calls that fail ---- */

/* Each lets some calls through, so that something is half built. A link has at least three queue pairs. */
static const struct refusal {
    const char *method;
    int side;
    enum call call;
    unsigned passes;
    const char *reason;
} refusals[] = {
    {"oob", INITIATOR, CALL_create_qp, 1, "at rank 0 while creating queue pairs (oob)"},
    {"oob", RESPONDER, CALL_create_qp, 1, "at rank 1 while creating queue pairs (oob)"},
    {"rdmacm", INITIATOR, CALL_create_event_channel, 0, "rdma_create_event_channel: "},
    {"rdmacm", RESPONDER, CALL_create_event_channel, 0, "rdma_create_event_channel: "},
    {"rdmacm", INITIATOR, CALL_create_id, 1, "while resolving the address (rdmacm): rdma_create_id: "},
    {"rdmacm", RESPONDER, CALL_create_id, 0, "at rank 1 while answering (rdmacm): rdma_create_id: "},
    {"rdmacm", RESPONDER, CALL_bind_addr, 0, "rdma_bind_addr: "},
    {"rdmacm", RESPONDER, CALL_listen, 0, "rdma_listen: "},
    {"rdmacm", INITIATOR, CALL_resolve_addr, 1, "rdma_resolve_addr: "},
    {"rdmacm", INITIATOR, CALL_resolve_route, 1, "while resolving the route (rdmacm): rdma_resolve_route: "},
    {"rdmacm", INITIATOR, CALL_connect, 1, "while connecting (rdmacm): rdma_connect: "},
    {"rdmacm", RESPONDER, CALL_init_qp_attr, 4, "rdma_init_qp_attr: "},
    {"rdmacm", RESPONDER, CALL_accept, 1, "rdma_accept: "},
    {"rdmacm", INITIATOR, CALL_init_qp_attr, 4, "rdma_init_qp_attr: "},
    {"rdmacm", INITIATOR, CALL_establish, 1, "rdma_establish: "},
    {"oob", INITIATOR, CALL_modify_qp, 1, "at rank 0 while connecting (oob): ibv_modify_qp to RT"},
    {"oob", RESPONDER, CALL_modify_qp, 2, "at rank 1 while answering (oob): ibv_modify_qp to RT"},
    {"rdmacm", INITIATOR, CALL_modify_qp, 2, "at rank 0 while connecting (rdmacm): ibv_modify_qp to RT"},
    {"rdmacm", RESPONDER, CALL_modify_qp, 1, "at rank 1 while waiting for the peer to connect (rdmacm): ibv_modify_qp"},
};

static struct {
    unsigned passes, times;
    atomic_uint made;
} joining;

/* Counts only the steps to RTR and RTS: the others belong to a link's creation and end. */
static int refuse_joining(struct ibv_qp *queue_pair, struct ibv_qp_attr *wish, int mask)
{
    bool is_joining = wish->qp_state == IBV_QPS_RTR || wish->qp_state == IBV_QPS_RTS;

    if (is_joining && joining.made++ - joining.passes < joining.times) return errno = EIO;
    return watched.verbs.modify_qp(queue_pair, wish, mask);
}

static const struct refusal *open_with_refusal(struct role *role, unsigned times)
{
    const struct refusal *refusal = &refusals[role->round];

    if (role->index == refusal->side && refusal->call == CALL_modify_qp) {
        joining.passes = refusal->passes;
        joining.times = times;
        verbs.modify_qp = refuse_joining;
    } else if (role->index == refusal->side) {
        refuse_calls(refusal->call, refusal->passes, times, EIO);
    }
    open_by(role, refusal->method);
    return refusal;
}

/* Creating a queue pair may be tried at several inline sizes within one attempt. */
static void a_call_that_fails_for_a_while_is_tried_again(struct role *role)
{
    bool is_probed = refusals[role->round].call == CALL_create_qp;

    open_with_refusal(role, is_probed ? 12 : 2);
    check_recovery(role);
}

static void a_call_that_keeps_failing_is_named_at_both_ends(struct role *role)
{
    const struct refusal *refusal = open_with_refusal(role, FOR_EVER);

    exchange(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 0, SMALL);
    AWAIT_SERVING(role, peer_status_says(role, refusal->reason) && peer_status_says(role, strerror(EIO)));
    CHECK_EQUAL(paths_by(role, "ib"), 0);
    meet(role);
    close_cleanly(role);
}

static void a_method_that_fails_gives_way_to_the_other(struct role *role)
{
    if (role->index == role->round) refuse_calls(CALL_create_event_channel, 0, FOR_EVER, ENODEV);
    open_by(role, "auto");
    connect_by_ib(role, 1);
    AWAIT_SERVING(role, ib_counter(role, "paths_by_oob") == 1);
    check_recovery(role);
}

static bool has_stopped_trying(void)
{
    uint64_t made = calls_made(CALL_create_qp);

    sleep_for(2 * SECOND); /* Longer than any pause between tries. */
    return calls_made(CALL_create_qp) == made;
}

static void trying_ends_at_the_deadline(struct role *role)
{
    if (role->index == INITIATOR) refuse_calls(CALL_resolve_addr, 0, FOR_EVER, EIO);
    open_by(role, "rdmacm");
    exchange_a_little(role, 1);
    AWAIT_SERVING(role, peer_status_says(role, "no link within WEIR_CONNECT_TIMEOUT"));
    AWAIT_SERVING(role, has_stopped_trying());
    CHECK_EQUAL(objects_alive(CALL_create_qp), 0);
    CHECK(ib_counter(role, "connect_retries") <= 13);
    meet(role);
}

/* ---- Steps that lead nowhere ---- */

static const struct hang {
    const char *method;
    int side;
    enum call call;
} hangs[] = {
    {"rdmacm", INITIATOR, CALL_resolve_addr}, {"rdmacm", INITIATOR, CALL_resolve_route},
    {"rdmacm", INITIATOR, CALL_connect},      {"rdmacm", RESPONDER, CALL_accept},
    {"rdmacm", INITIATOR, CALL_post_send},    {"oob", INITIATOR, CALL_post_send},
    {"oob", RESPONDER, CALL_post_send},
};

static enum call swallowed_call = CALLS;
static _Atomic uint64_t *has_swallowed;

/* The first such call claims success and does nothing. */
static bool swallows(enum call call)
{
    return call == swallowed_call && !atomic_exchange(has_swallowed, true);
}

static int swallow_resolve_addr(struct rdma_cm_id *id, struct sockaddr *from, struct sockaddr *to, int timeout)
{
    return swallows(CALL_resolve_addr) ? 0 : watched.rdmacm.resolve_addr(id, from, to, timeout);
}

static int swallow_resolve_route(struct rdma_cm_id *id, int timeout)
{
    return swallows(CALL_resolve_route) ? 0 : watched.rdmacm.resolve_route(id, timeout);
}

static int swallow_connect(struct rdma_cm_id *id, struct rdma_conn_param *terms)
{
    return swallows(CALL_connect) ? 0 : watched.rdmacm.connect(id, terms);
}

static int swallow_accept(struct rdma_cm_id *id, struct rdma_conn_param *terms)
{
    return swallows(CALL_accept) ? 0 : watched.rdmacm.accept(id, terms);
}

static int swallow_greeting(struct ibv_qp *queue_pair, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    return swallows(CALL_post_send) ? 0 : watched.fast.post_send(queue_pair, request, refused);
}

static void open_with_hang(struct role *role)
{
    const struct hang *hang = &hangs[role->round % COUNT_OF(hangs)];

    has_swallowed = &role->board[role->round];
    if (role->index == hang->side) swallowed_call = hang->call;
    rdmacm.resolve_addr = swallow_resolve_addr;
    rdmacm.resolve_route = swallow_resolve_route;
    rdmacm.connect = swallow_connect;
    rdmacm.accept = swallow_accept;
    fast_verbs.post_send = swallow_greeting;
    open_by(role, hang->method);
}

static void a_phase_that_hangs_times_out_and_is_tried_again(struct role *role)
{
    open_with_hang(role);
    exchange_a_little(role, 0);
    if (role->index == INITIATOR) AWAIT_SERVING(role, paths_by(role, "ib"));
    meet(role);
    check_recovery(role);
}

/* One side closes first, so that the other has to forget a rank whose link is half built. */
static void closing_in_any_phase_leaves_nothing(struct role *role)
{
    bool closes_first = role->index == (role->round >= (int)COUNT_OF(hangs));

    open_with_hang(role);
    exchange(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 0, SMALL);
    AWAIT_SERVING(role, *has_swallowed);
    CHECK(objects_alive(CALL_create_qp) > 0);
    meet(role);
    if (!closes_first) AWAIT_SERVING(role, objects_alive(CALL_create_qp) == 0 && objects_alive(CALL_create_id) <= 1);
    close_cleanly(role);
}

/* ---- A stopped peer ---- */

static struct ibv_qp *stop_before_answering(struct ibv_pd *domain, struct ibv_qp_init_attr *wish)
{
    if (!calls_made(CALL_create_qp)) raise(SIGSTOP);
    return watched.verbs.create_qp(domain, wish);
}

static void a_peer_that_was_stopped_past_the_deadline_still_gets_its_link(struct role *role)
{
    if (role->index == RESPONDER) verbs.create_qp = stop_before_answering;
    open_by(role, "auto");
    struct operation *send = start_send(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 1, SMALL, 0);
    if (role->index == INITIATOR) {
        AWAIT_SERVING(role, peer_status_says(role, "rank 0 is still waiting for the peer's answer"));
        role_resume(role, RESPONDER);
    }
    receive_pattern(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 1, SMALL, 0);
    finish_send(send);
    connect_by_ib(role, 1);
    meet(role);
}

/* ---- Proofs ---- */

static struct rdma_conn_param spoiled(const struct rdma_conn_param *terms, uint8_t proof[UINT8_MAX])
{
    struct rdma_conn_param copy = *terms;

    copy.private_data = memcpy(proof, terms->private_data, terms->private_data_len);
    proof[terms->private_data_len - 1] ^= 1;
    return copy;
}

static int spoil_connect(struct rdma_cm_id *id, struct rdma_conn_param *terms)
{
    uint8_t proof[UINT8_MAX];
    struct rdma_conn_param copy = spoiled(terms, proof);

    return watched.rdmacm.connect(id, &copy);
}

static int spoil_accept(struct rdma_cm_id *id, struct rdma_conn_param *terms)
{
    uint8_t proof[UINT8_MAX];
    struct rdma_conn_param copy = spoiled(terms, proof);

    return watched.rdmacm.accept(id, &copy);
}

static void a_wrong_proof_never_gets_a_link(struct role *role)
{
    bool is_reply = role->round;

    if (is_reply)
        rdmacm.accept = spoil_accept;
    else
        rdmacm.connect = spoil_connect;
    open_by(role, "rdmacm");
    finish_with(start_receive(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 1, SMALL), WEIR_ERR_UNREACHABLE);
    check_peer_status(role, WEIR_ERR_UNREACHABLE, is_reply ? "cannot prove that it is the peer" : "was rejected");
    CHECK_EQUAL(calls_made(is_reply ? CALL_establish : CALL_accept), 0);
    CHECK_EQUAL(calls_made(CALL_post_send), 0);
    meet(role);
    close_cleanly(role);
}

/* Calls the test's own listener, and waits for the refusal. */
static void call_in_vain(struct sockaddr *listener, struct rdma_conn_param terms)
{
    struct rdma_cm_id *id;

    CHECK_EQUAL(watched.rdmacm.create_id(NULL, &id, NULL, RDMA_PS_TCP), 0);
    CHECK_EQUAL(watched.rdmacm.resolve_addr(id, NULL, listener, 5000), 0);
    CHECK_EQUAL(watched.rdmacm.resolve_route(id, 5000), 0);
    CHECK(watched.rdmacm.connect(id, &terms) != 0 && errno == ECONNREFUSED);
    CHECK_EQUAL(watched.rdmacm.destroy_id(id), 0);
}

/* Just before each true call, while the responder awaits it. */
static int connect_after_strays(struct rdma_cm_id *id, struct rdma_conn_param *terms)
{
    uint8_t proof[UINT8_MAX];

    call_in_vain(&id->route.addr.dst_addr, (struct rdma_conn_param){.qp_num = 0xabcd00 + terms->qp_num});
    struct rdma_conn_param stray = spoiled(terms, proof);
    stray.qp_num += 0xbcde00;
    call_in_vain(&id->route.addr.dst_addr, stray);
    return watched.rdmacm.connect(id, terms);
}

static void callers_without_the_proof_do_not_disturb_the_true_one(struct role *role)
{
    rdmacm.connect = connect_after_strays;
    open_by(role, "rdmacm");
    connect_by_ib(role, 1);
    exchange_a_little(role, 1);
    CHECK_EQUAL(ib_counter(role, "connect_retries"), 0);
    if (role->index == INITIATOR) CHECK_EQUAL(calls_made(CALL_connect), 3 * calls_made(CALL_create_qp));
    if (role->index == RESPONDER) CHECK_EQUAL(calls_made(CALL_accept), calls_made(CALL_create_qp));
    meet(role);
    close_cleanly(role);
}

#define WITHIN(time) ONE_RAIL " WEIR_CONNECT_TIMEOUT=" time

const struct scenario setback_scenarios[] = {
    {CLOSED(a_call_that_fails_for_a_while_is_tried_again), .rounds = COUNT_OF(refusals), .settings = WITHIN("30s")},
    {CLOSED(a_call_that_keeps_failing_is_named_at_both_ends), .rounds = COUNT_OF(refusals),
     .settings = IB_OR_TCP WITHIN("30s")},
    {CLOSED(a_method_that_fails_gives_way_to_the_other), .rounds = 2, .settings = WITHIN("30s")},
    {CLOSED(trying_ends_at_the_deadline), .settings = IB_OR_TCP WITHIN("4s")},
    {CLOSED(a_phase_that_hangs_times_out_and_is_tried_again), .rounds = COUNT_OF(hangs),
     .settings = IB_OR_TCP WITHIN("6s")},
    {CLOSED(closing_in_any_phase_leaves_nothing), .rounds = 2 * COUNT_OF(hangs), .settings = IB_OR_TCP WITHIN("60s")},
    {CLOSED(a_peer_that_was_stopped_past_the_deadline_still_gets_its_link), .settings = IB_OR_TCP WITHIN("4s")},
    {CLOSED(a_wrong_proof_never_gets_a_link), .rounds = 2, .settings = WITHIN("4s")},
    {CLOSED(callers_without_the_proof_do_not_disturb_the_true_one), .settings = WITHIN("30s")},
    {0},
};
