/* Calls that fail and completions that report errors, which Soft-RoCE does not produce by itself. */
#include "rdma/groups.h"

#include <errno.h>

/* ---- While a link is built ---- */

/* Fails the first call, then the second, and so on by widening steps, until there is no such call. */
static void each_failure_leaves_nothing_behind(struct role *role)
{
    enum call call = (enum call)role->variant;
    bool is_about_a_link = call >= CALL_alloc_pd;
    unsigned lap = 0;

    for (unsigned passes = 0;; passes += 1 + passes, lap++) {
        bool is_mine = role->index == (int)(lap % 2);
        uint64_t refused = calls_refused(call);

        if (is_mine) refuse_calls(call, passes, 1, ENOMEM);
        CHECK_OK(role_open(role, IB_OR_TCP));
        exchange(high_or_low_lane(role, 0), role->peer, 1, SMALL);
        if (is_about_a_link) connect_by_ib(role, 1);
        if (is_mine) AWAIT(calls_refused(call) > refused || paths_by(role, "ib") > 0);
        exchange(high_or_low_lane(role, 0), role->peer, 2, 9000);
        meet(role);
        CHECK_OK(role_close(role, PATIENCE));
        check_nothing_is_left();
        refuse_calls(call, 0, 0, 0);
        if (is_mine) role->board[lap] = calls_refused(call) > refused;
        meet(role);
        if (!role->board[lap]) break;
    }
    CHECK_THAT(lap > 0, "Weir never calls %s", call_name(call));
}

#define FAILING(call) \
    VARIANT(a_failure_of_##call##_leaves_nothing_behind, each_failure_leaves_nothing_behind, CALL_##call)

/* ---- Under streams ---- */

static void refuse_once(const struct role *role)
{
    enum call call = (enum call)role->variant;

    refuse_calls(call, 0, 1, ENOMEM);
    AWAIT(calls_refused(call) > 0);
}

static void check_recovery(struct role *role)
{
    connect_by_ib(role, 1);
    exchange_a_little(role, 1);
    meet(role);
    CHECK_OK(role_close(role, PATIENCE));
    check_nothing_is_left();
}

static void streams_outlive_a_refusal(struct role *role)
{
    CHECK_OK(role_open(role, NULL));
    connect_by_ib(role, 1);
    streams_run_through(role, refuse_once);
    check_recovery(role);
}

#define REFUSED(call) VARIANT(streams_outlive_a_refused_##call, streams_outlive_a_refusal, CALL_##call)

enum { NO_OPCODE = -1 };

static atomic_int doomed_opcode = NO_OPCODE;

/* As ibv_poll_cq(3) says, only the id, the status and the queue pair's number are valid in a failed completion. */
static int spoil_a_completion(struct ibv_cq *queue, int capacity, struct ibv_wc *completions)
{
    int count = watched.fast.poll_cq(queue, capacity, completions);

    for (struct ibv_wc *each = completions; each < completions + count; each++) {
        int opcode = (int)each->opcode;

        if (each->status != IBV_WC_SUCCESS || !atomic_compare_exchange_strong(&doomed_opcode, &opcode, NO_OPCODE))
            continue;
        *each = (struct ibv_wc){.wr_id = each->wr_id,
                                .status = IBV_WC_GENERAL_ERR,
                                .qp_num = each->qp_num,
                                .opcode = each->opcode ^ IBV_WC_RECV,
                                .byte_len = UINT32_MAX};
    }
    return count;
}

/* The peer's device then refuses it, and both queue pairs stop. */
static int spoil_a_key(struct ibv_qp *queue_pair, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    int opcode = IBV_WC_RDMA_READ;

    if (request->opcode == IBV_WR_RDMA_READ && atomic_compare_exchange_strong(&doomed_opcode, &opcode, NO_OPCODE))
        request->wr.rdma.rkey ^= 0xff;
    return watched.fast.post_send(queue_pair, request, refused);
}

static void doom_a_request(const struct role *role)
{
    doomed_opcode = role->variant;
    AWAIT(doomed_opcode == NO_OPCODE && ib_counter(role, "paths_failed") > 0);
}

static void streams_outlive_an_error(struct role *role)
{
    if (role->variant == IBV_WC_RDMA_READ)
        fast_verbs.post_send = spoil_a_key;
    else
        fast_verbs.poll_cq = spoil_a_completion;
    CHECK_OK(role_open(role, NULL));
    connect_by_ib(role, is_emulated ? RAILS : 1); /* Or the error might fall on a link that is still being laid. */
    streams_run_through(role, doom_a_request);
    check_recovery(role);
}

static int refuse_long_sends(struct ibv_qp *queue_pair, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    if (request_length(request) <= 1500) return watched.fast.post_send(queue_pair, request, refused);
    *refused = request;
    return EINVAL;
}

/* As behind a switch whose MTU is less than the ports'. Each new link takes the message back, and fails. */
static void a_link_that_only_greets_is_not_laid_again_for_ever(struct role *role)
{
    fast_verbs.post_send = refuse_long_sends;
    CHECK_OK(role_open(role, "WEIR_CONNECT_TIMEOUT=8s"));
    weir_lane_t *lane = connect_by_ib(role, 1);
    struct operation *send = role->index == SENDER ? start_send(lane, role->peer, 1, 4000, 1) : NULL;
    struct operation *receive = start_receive(lane, role->peer, 1, 4000);
    CHECK_EQUAL(operation_wait(receive), WEIR_ERR_PEER_LOST);
    operation_free(receive);
    if (send) {
        operation_wait(send); /* It ends well if a device has ever taken it. */
        operation_free(send);
    }
    CHECK(role->index != SENDER || ib_counter(role, "paths_failed") > 1);
    role_close(role, PATIENCE);
}

const struct scenario building_scenarios[] = {
    {FAILING(get_device_list)},
    {FAILING(open_device)},
    {FAILING(query_device)},
    {FAILING(query_port)},
    {FAILING(alloc_pd)},
    {FAILING(reg_mr)},
    {FAILING(create_comp_channel)},
    {FAILING(create_cq)},
    {FAILING(create_srq)},
    {FAILING(create_qp)},
    {FAILING(modify_qp)},
    {FAILING(post_srq_recv)},
    {FAILING(post_recv), .settings = OWN_QUEUES},
    {0},
};

const struct scenario fault_scenarios[] = {
    {CLOSED(a_link_that_only_greets_is_not_laid_again_for_ever)},
    {REFUSED(post_send)},
    {REFUSED(post_recv), .settings = OWN_QUEUES},
    {REFUSED(post_srq_recv)},
    {REFUSED(poll_cq)},
    {REFUSED(req_notify_cq), .settings = "WEIR_WAIT_SPIN=0 WEIR_PROGRESS_SPIN=0"},
    {VARIANT(streams_outlive_a_send_that_ends_in_error, streams_outlive_an_error, IBV_WC_SEND)},
    {VARIANT(streams_outlive_a_receive_that_ends_in_error, streams_outlive_an_error, IBV_WC_RECV)},
    {VARIANT(streams_outlive_a_read_with_a_bad_key, streams_outlive_an_error, IBV_WC_RDMA_READ)},
    {0},
};
