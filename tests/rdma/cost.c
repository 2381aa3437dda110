/* What messages and peers cost, counted at the verbs calls. Timings under emulation would mean nothing. */
#include "rdma/groups.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/timerfd.h>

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

/* ---- And its reads. A tick sends an acknowledgement and trims a buffer, which is a cost for each second and not for
 * each message. But emulation passes only a few messages in one tick, so the count of messages goes without. ---- */

static atomic_bool hides_ticks;

ssize_t __real_read(int fd, void *buffer, size_t size);

ssize_t __wrap_read(int fd, void *buffer, size_t size)
{
    struct itimerspec timer;
    ssize_t result = __real_read(fd, buffer, size);

    if (result < 0 || !hides_ticks || timerfd_gettime(fd, &timer) != 0 || timer.it_interval.tv_nsec == 0) return result;
    errno = EAGAIN;
    return -1;
}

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

enum { BY_SEND, BY_RING };
enum { MESSAGES = 160, PEERS = 11 };

static bool is_one_request_each(const struct role *role, weir_lane_t *lane)
{
    uint64_t registrations = calls_made(CALL_reg_mr);

    requests = signalled = writes = allocations = 0;
    play_ping_pong(role, lane, MESSAGES);
    registrations = calls_made(CALL_reg_mr) - registrations;
    if (requests == MESSAGES && signalled <= MESSAGES / 16 && writes == (role->variant == BY_RING ? MESSAGES : 0) &&
        registrations == 0 && allocations == 0)
        return true;
    fprintf(stderr,
            "%d messages: %" PRIu64 " work requests, %" PRIu64 " signalled, %" PRIu64 " writes, %" PRIu64
            " registrations, %" PRIu64 " allocations.\n",
            MESSAGES, requests, signalled, writes, registrations, allocations);
    return false;
}

/* A process that loses its CPU for long counts as idle, and is tidied up. So one undisturbed run is enough. */
static void a_small_message_is_one_work_request(struct role *role)
{
    weir_lane_t *lane = connect_counting(role);
    bool is_shown = false;

    CHECK(allocations > 0);
    hides_ticks = true;
    for (int run = 0; !both_agree(role, is_shown); run++) {
        CHECK_THAT(is_shown || run < 20, "every run cost more");
        if (role->variant == BY_RING) play_through_rings(role, 1);
        play_ping_pong(role, lane, 40);
        is_shown |= is_one_request_each(role, lane);
    }
    hides_ticks = false;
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

static size_t short_or_long(size_t index)
{
    return index % 2 ? SMALL : 8000;
}

/* The receiver is stopped until the sender has used all its credits. */
static void per_peer_queues_never_find_a_receiver_not_ready(struct role *role)
{
    rails_take(role);
    uint64_t before = receivers_not_ready();
    CHECK_OK(role_open(role, role->round ? "WEIR_IB_RECEIVE_QUEUES=P,128,1:P,4096,1" : OWN_QUEUES));
    struct series series = {
        .lane = connect_by_ib(role, RAILS), .peer = role->peer, .count = 60, .length = short_or_long};
    meet(role);
    if (role->index == SENDER) {
        uint64_t waits = ib_counter(role, "credit_waits");

        role_stop(role, RECEIVER);
        series_start_sends(&series);
        AWAIT(ib_counter(role, "credit_waits") > waits);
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
