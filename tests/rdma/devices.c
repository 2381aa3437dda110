/* Devices that differ from Soft-RoCE in what they offer and in what they forgive. */
#include "rdma/groups.h"

#include <errno.h>

/* ---- Missing features, on one side ---- */

enum { NO_SHARED_QUEUES, NO_READS };

static int lack;

static int query_a_lesser_device(struct ibv_context *context, struct ibv_device_attr *limits)
{
    int error = watched.verbs.query_device(context, limits);

    if (lack == NO_SHARED_QUEUES) limits->max_srq = limits->max_srq_wr = limits->max_srq_sge = 0;
    if (lack == NO_READS) limits->max_qp_rd_atom = limits->max_qp_init_rd_atom = 0;
    return error;
}

static void exchange_with_a_lesser_device(struct role *role)
{
    lack = role->variant;
    if (role->index == 0) verbs.query_device = query_a_lesser_device;
    CHECK_OK(role_open(role, NULL));
    connect_by_ib(role, 1);
    exchange_a_little(role, 1);
}

static void a_device_without_shared_queues_gets_per_peer_ones(struct role *role)
{
    exchange_with_a_lesser_device(role);
    CHECK_EQUAL(calls_made(CALL_create_srq) > 0, role->index != 0);
    CHECK(ib_counter(role, role->index == 0 ? "own_receives" : "shared_receives") > 0);
}

static void a_device_without_reads_has_large_messages_copied(struct role *role)
{
    exchange_with_a_lesser_device(role);
    CHECK_EQUAL(ib_counter(role, "reads"), 0);
}

/* ---- Inline data ---- */

static uint32_t inline_limit;
static atomic_uint longest_inline;

static struct ibv_qp *create_with_little_inline(struct ibv_pd *domain, struct ibv_qp_init_attr *wish)
{
    if (wish->cap.max_inline_data > inline_limit) return errno = EINVAL, NULL;
    struct ibv_qp *queue_pair = watched.verbs.create_qp(domain, wish);
    if (wish->cap.max_inline_data > inline_limit) wish->cap.max_inline_data = inline_limit;
    return queue_pair;
}

static int note_inline(struct ibv_qp *queue_pair, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    if (request->send_flags & IBV_SEND_INLINE && request_length(request) > longest_inline)
        longest_inline = request_length(request);
    return watched.fast.post_send(queue_pair, request, refused);
}

static void inline_data_keeps_to_the_limit(struct role *role)
{
    inline_limit = (uint32_t)role->variant;
    verbs.create_qp = create_with_little_inline;
    fast_verbs.post_send = note_inline;
    CHECK_OK(role_open(role, POLLING));
    connect_by_ib(role, 1);
    play_through_rings(role, 60);
    exchange_a_little(role, 1);
    CHECK(longest_inline <= inline_limit && longest_inline >= inline_limit / 2);
}

/* ---- The port's largest message ---- */

static uint32_t message_limit;

static int query_a_port_of_short_messages(struct ibv_context *context, uint8_t port,
                                          struct _compat_ibv_port_attr *state)
{
    int error = watched.verbs.query_port(context, port, state);

    ((struct ibv_port_attr *)state)->max_msg_sz = message_limit;
    return error;
}

static int refuse_long_messages(struct ibv_qp *queue_pair, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    CHECK(request_length(request) <= message_limit);
    return watched.fast.post_send(queue_pair, request, refused);
}

static void both_sides_keep_to_one_sides_largest_message(struct role *role)
{
    message_limit = 20000;
    if (role->index == 0) verbs.query_port = query_a_port_of_short_messages;
    fast_verbs.post_send = refuse_long_messages;
    CHECK_OK(role_open(role, NULL));
    connect_by_ib(role, 1);
    exchange_a_little(role, 1);
    CHECK(ib_counter(role, "bytes_read") >= LARGE);
}

/* Soft-RoCE's own limit is 8 MiB. */
static void a_slice_above_the_ports_largest_message_is_split(struct role *role)
{
    const size_t length = 9 * MIB;

    need_rails();
    CHECK_OK(role_open(role, "WEIR_SLICE_SIZE=16M WEIR_IB_DEVICES=rxe0"));
    weir_lane_t *lane = connect_by_ib(role, 1);
    if (role->index == SENDER) {
        send_pattern(lane, RECEIVER, 1, length, 1);
    } else {
        receive_pattern(lane, SENDER, 1, length, 1);
        CHECK_EQUAL(ib_counter(role, "bytes_read"), length);
    }
    CHECK_EQUAL(ib_counter(role, "paths_failed"), 0);
}

/* ---- Send queues: hardware frees a slot only when its completion, or a later one, has been polled ---- */

enum { DEPTH_MAX = 1024 };

static struct ledger {
    _Atomic(struct ibv_context *) context;
    atomic_uint number, depth, posted, freed;
    atomic_bool is_signalled[DEPTH_MAX];
} ledgers[256];

static atomic_uint ledger_count;
static atomic_bool was_full;

static struct ibv_qp *create_with_ledger(struct ibv_pd *domain, struct ibv_qp_init_attr *wish)
{
    unsigned depth = wish->cap.max_send_wr;
    struct ibv_qp *queue_pair = watched.verbs.create_qp(domain, wish);

    CHECK(queue_pair && depth <= DEPTH_MAX && ledger_count < COUNT_OF(ledgers));
    ledgers[ledger_count].context = domain->context;
    ledgers[ledger_count].number = queue_pair->qp_num;
    ledgers[ledger_count].depth = wish->cap.max_send_wr = depth;
    ledger_count++;
    return queue_pair;
}

static struct ledger *ledger_of(const struct ibv_context *context, uint32_t number)
{
    for (struct ledger *ledger = ledgers; ledger < ledgers + ledger_count; ledger++)
        if (ledger->number == number && ledger->context == context) return ledger;
    FAIL("there is no queue pair %u", number);
}

static int post_strictly(struct ibv_qp *queue_pair, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    struct ledger *ledger = ledger_of(queue_pair->context, queue_pair->qp_num);

    for (const struct ibv_send_wr *each = request; each; each = each->next)
        ledger->is_signalled[ledger->posted++ % DEPTH_MAX] = each->send_flags & IBV_SEND_SIGNALED;
    unsigned taken = ledger->posted - ledger->freed;
    CHECK_THAT(taken <= ledger->depth, "a send queue overflowed");
    if (taken == ledger->depth) was_full = true;
    return watched.fast.post_send(queue_pair, request, refused);
}

static int poll_strictly(struct ibv_cq *queue, int capacity, struct ibv_wc *completions)
{
    int count = watched.fast.poll_cq(queue, capacity, completions);

    for (int i = 0; i < count; i++) {
        if (completions[i].status != IBV_WC_SUCCESS || completions[i].opcode & IBV_WC_RECV) continue;
        struct ledger *ledger = ledger_of(queue->context, completions[i].qp_num);
        while (!ledger->is_signalled[ledger->freed++ % DEPTH_MAX]) CHECK(ledger->freed != ledger->posted);
    }
    return count;
}

/* The buffers are tiny and the window is wide, so the send queue is the first thing to run out. */
static void a_burst_fills_a_send_queue_and_does_not_overflow_it(struct role *role)
{
    verbs.create_qp = create_with_ledger;
    fast_verbs.post_send = post_strictly;
    fast_verbs.poll_cq = poll_strictly;
    CHECK_OK(role_open(role, "WEIR_IB_RECEIVE_QUEUES=P,64,500"));
    weir_lane_t *lane = connect_by_ib(role, 1);
    for (uint64_t i = 0; i < 5; i++) exchange(lane, role->peer, i, 8000);
    CHECK(was_full);
}

const struct scenario device_scenarios[] = {
    {CLOSED(a_device_without_shared_queues_gets_per_peer_ones), .variant = NO_SHARED_QUEUES},
    {CLOSED(a_device_without_reads_has_large_messages_copied), .variant = NO_READS},
    {VARIANT(a_smaller_inline_limit_is_found_and_kept, inline_data_keeps_to_the_limit, 100)},
    {VARIANT(a_device_may_take_nothing_inline, inline_data_keeps_to_the_limit, 0)},
    {CLOSED(both_sides_keep_to_one_sides_largest_message)},
    {CLOSED(a_slice_above_the_ports_largest_message_is_split)},
    {CLOSED(a_burst_fills_a_send_queue_and_does_not_overflow_it)},
    {0},
};
