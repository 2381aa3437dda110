/* What messages and peers cost, counted at the verbs calls. Timings under emulation would mean nothing. */
#include "rdma/groups.h"

#include <inttypes.h>
#include <sys/mman.h>

/* ---- The linker sends the library's allocations here ---- */

static _Atomic uint64_t allocations;

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define COUNT_ALLOCATIONS(name, parameters, arguments)                    \
    void *__real_##name parameters;                                       \
    void *__wrap_##name parameters                                        \
    {                                                                     \
        atomic_fetch_add_explicit(&allocations, 1, memory_order_relaxed); \
        return __real_##name arguments;                                   \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
COUNT_ALLOCATIONS(malloc, (size_t size), (size))
COUNT_ALLOCATIONS(calloc, (size_t count, size_t size), (count, size))
COUNT_ALLOCATIONS(realloc, (void *memory, size_t size), (memory, size))
COUNT_ALLOCATIONS(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
COUNT_ALLOCATIONS(mmap, (void *at, size_t size, int access, int flags, int fd, off_t offset),
                  (at, size, access, flags, fd, offset))
/* clang-format on */

/* ---- Work requests ---- */

static char payload[4 * MIB];
static _Atomic uint64_t requests, signalled, writes, bytes_sent, bytes_read_in_place;

static int count_requests(struct ibv_qp *queue_pair, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    for (const struct ibv_send_wr *each = request; each; each = each->next) {
        requests++;
        signalled += (each->send_flags & IBV_SEND_SIGNALED) != 0;
        writes += each->opcode == IBV_WR_RDMA_WRITE;
        /* Both processes are forks of one, so `payload` has one address. */
        if (each->opcode != IBV_WR_RDMA_READ)
            bytes_sent += request_length(each);
        else if (each->sg_list->addr == each->wr.rdma.remote_addr &&
                 each->sg_list->addr - (uintptr_t)payload < sizeof payload)
            bytes_read_in_place += request_length(each);
    }
    return watched.fast.post_send(queue_pair, request, refused);
}

static weir_lane_t *connect_counting(struct role *role)
{
    fast_verbs.post_send = count_requests;
    CHECK_OK(role_open(role, NULL));
    return connect_by_ib(role, is_emulated ? RAILS : 1);
}

struct bill {
    uint64_t requests, signalled, writes, registrations, allocations;
};

enum { BY_SEND, BY_RING };
enum { MESSAGES = 160, PEERS = 11 };

static struct bill bill_for_messages(const struct role *role, weir_lane_t *lane)
{
    struct bill before = {requests, signalled, writes, calls_made(CALL_reg_mr), allocations};

    play_ping_pong(role, lane, MESSAGES);
    return (struct bill){requests - before.requests, signalled - before.signalled, writes - before.writes,
                         calls_made(CALL_reg_mr) - before.registrations, allocations - before.allocations};
}

/* Timers add an acknowledgement when a rally is slow, so the first run that none has disturbed counts. */
static void a_small_message_is_one_work_request(struct role *role)
{
    weir_lane_t *lane = connect_counting(role);
    struct bill bill;
    bool is_met = false, peer_is_met = false;

    if (role->variant == BY_RING) play_through_rings(role, 1);
    bill_for_messages(role, lane);
    CHECK(allocations > 0);
    for (int run = 0; !is_met || !peer_is_met; run++) {
        bill = bill_for_messages(role, lane);
        CHECK_EQUAL(bill.registrations, 0);
        is_met |= bill.requests == MESSAGES && bill.signalled <= MESSAGES / 16 && bill.allocations == 0 &&
                  bill.writes == (role->variant == BY_RING ? MESSAGES : 0);
        CHECK_THAT(is_met || run < 30,
                   "%d messages took %" PRIu64 " work requests (%" PRIu64 " signalled, %" PRIu64 " writes) and %" PRIu64
                   " allocations",
                   MESSAGES, bill.requests, bill.signalled, bill.writes, bill.allocations);
        CHECK_OK(weir_send(lane, role->peer, 5, &is_met, sizeof is_met));
        CHECK_OK(weir_recv(lane, role->peer, 5, &peer_is_met, sizeof peer_is_met, NULL));
    }
}

static void a_large_message_is_not_copied(struct role *role)
{
    weir_lane_t *lane = connect_counting(role);

    if (role->index == SENDER) {
        pattern_fill(payload, sizeof payload, 1);
        CHECK_OK(weir_send(lane, RECEIVER, 1, payload, sizeof payload));
    } else {
        CHECK_OK(weir_recv(lane, SENDER, 1, payload, sizeof payload, NULL));
        pattern_check(payload, sizeof payload, 1);
        CHECK_EQUAL(bytes_read_in_place, sizeof payload);
    }
    CHECK(bytes_sent < sizeof payload / 500);
}

/* ---- Peers ---- */

/* Rank 0 talks to one peer after another, on both priorities. The first pays for what all share. */
static void an_idle_peer_keeps_under_16_kib_registered(struct role *role)
{
    int64_t after_the_first = 0;

    for (int peer = 1; peer < role->count; peer++) {
        struct role pair = *role;

        pair.peer = role->index == 0 ? peer : 0;
        if (role->index == 0 || role->index == peer) {
            connect_by_ib(&pair, is_emulated ? RAILS : 1);
            exchange_a_little(&pair, 1);
        }
        meet(role);
        if (peer == 1) after_the_first = bytes_registered();
    }
    if (role->index != 0) return;
    int64_t each = (bytes_registered() - after_the_first) / (PEERS - 1);
    printf("Registered: %" PRId64 " bytes with one peer, and %" PRId64 " for each further one.\n", after_the_first,
           each);
    CHECK(each < (int64_t)(16 * KIB));
}

static uint64_t receivers_not_ready(void)
{
    sleep_for(20 * MILLISECOND); /* The kernel shows the same figures for 12 ms. */
    return rail_counter(0, "send_rnr_err") + rail_counter(1, "send_rnr_err");
}

/* The receiver is stopped until the sender has used all its credits. */
static void per_peer_queues_never_find_a_receiver_not_ready(struct role *role)
{
    rails_take(role);
    uint64_t before = receivers_not_ready();
    CHECK_OK(role_open(role, role->round ? "WEIR_IB_RECEIVE_QUEUES=P,128,1:P,4096,1" : OWN_QUEUES));
    struct series series = {
        .lane = connect_by_ib(role, RAILS), .peer = role->peer, .count = 150, .length = mixed_length};
    meet(role);
    if (role->index == SENDER) {
        uint64_t waits = ib_counter(role, "credit_waits");

        role_stop(role, RECEIVER);
        for (uint64_t i = 0; ib_counter(role, "credit_waits") == waits; i++) {
            CHECK(i < 30);
            send_pattern(series.lane, RECEIVER, 1000, SMALL, 0);
        }
        series_start_sends(&series);
        role_resume(role, RECEIVER);
        series_finish_sends(&series);
    } else {
        series_receive(&series);
    }
    exchange_a_little(role, 1);
    CHECK_EQUAL(receivers_not_ready() - before, 0);
}

const struct scenario cost_scenarios[] = {
    {VARIANT(a_small_message_is_one_send, a_small_message_is_one_work_request, BY_SEND),
     .settings = POLLING " WEIR_IB_EAGER_RDMA=off"},
    {VARIANT(a_small_message_is_one_write_to_a_ring, a_small_message_is_one_work_request, BY_RING),
     .settings = POLLING},
    {CLOSED(a_large_message_is_not_copied)},
    {SCENARIO(an_idle_peer_keeps_under_16_kib_registered), .roles = 1 + PEERS},
    {CLOSED(per_peer_queues_never_find_a_receiver_not_ready), .rounds = 2},
    {0},
};
