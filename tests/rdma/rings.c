/* Eager RDMA: who gets a ring, how it goes with threads that sleep, and writes whose bytes land in any order. */
#include "rdma/groups.h"

static uint64_t open_rings(const struct role *role)
{
    uint64_t closed = ib_counter(role, "rings_closed");

    return ib_counter(role, "rings_opened") - closed;
}

static void only_high_lanes_go_by_ring(struct role *role)
{
    connect_by_ib(role, 1);
    play_through_rings(role, 1);
    meet(role);
    uint64_t writes = ib_counter(role, "ring_writes"), sends = ib_counter(role, "sends");
    play_ping_pong(role, high_or_low_lane(role, 1), 100);
    CHECK(ib_counter(role, "sends") - sends >= 100);
    CHECK_THAT(ib_counter(role, "ring_writes") - writes < 10, "more went by ring than acknowledgements can explain");
}

static void a_pair_below_the_threshold_gets_no_ring(struct role *role)
{
    play_ping_pong(role, connect_by_ib(role, 1), 100);
    CHECK_EQUAL(ib_counter(role, "rings_opened"), 0);
}

/* Ranks 1 and 2 take turns, and each must get the one ring that rank 0 has. */
static void a_quiet_peers_ring_passes_to_a_busy_one(struct role *role)
{
    weir_lane_t *lane = high_or_low_lane(role, 0);
    bool has_written = false;

    for (int turn = 1; turn <= 2; turn++) {
        if (role->index == 2 && turn == 2) receive_pattern(lane, 0, 1, 0, 0);
        if (role->index == 0 && turn == 2) send_pattern(lane, 2, 1, 0, 0);
        if (role->index != 0 && role->index != turn) continue;
        for (has_written = false; !has_written;) {
            if (role->index == 0) {
                CHECK_OK(weir_recv(lane, turn, 2, &has_written, sizeof has_written, NULL));
                CHECK(open_rings(role) <= 1);
                send_pattern(lane, turn, 3, 0, 0);
            } else {
                has_written = ib_counter(role, "ring_writes") > 0;
                CHECK_OK(weir_send(lane, 0, 2, &has_written, sizeof has_written));
                receive_pattern(lane, 0, 3, 0, 0);
            }
        }
    }
    if (role->index == 0) CHECK(ib_counter(role, "rings_opened") >= 2);
}

enum { UNTIL_RINGS_CLOSE = -1 };

/* The receiver makes no call from the pause on, so it is for Weir's own threads to find the message. */
static void send_to_a_sleeper(const struct role *role, weir_lane_t *lane, int64_t pause)
{
    struct window window = window_open(4 * KIB);
    weir_request_t request;

    if (role->index == RECEIVER) CHECK_OK(weir_irecv(lane, SENDER, 1, window.buffer, SMALL, &request));
    if (pause == UNTIL_RINGS_CLOSE) AWAIT(open_rings(role) == 0 && weir_threads_are_asleep());
    meet_quietly(role);
    if (role->index == SENDER) {
        if (pause > 0) spin_for(pause);
        CHECK_OK(weir_send(lane, RECEIVER, 1, "awake", 6));
    } else {
        AWAIT(window.view[0] == 'a');
        CHECK_OK(weir_wait(&request, PATIENCE, NULL));
    }
    meet_quietly(role);
    window_close(&window);
}

static void rings_close_when_threads_sleep_and_open_again(struct role *role)
{
    weir_lane_t *lane = connect_by_ib(role, 1);

    for (uint64_t lap = 1; lap <= 3; lap++) {
        play_through_rings(role, 40);
        send_to_a_sleeper(role, lane, UNTIL_RINGS_CLOSE);
        CHECK(ib_counter(role, "rings_closed") >= lap);
    }
    CHECK(ib_counter(role, "wakeups") > 0);
}

/* The pauses straddle the moment at which the receiver's threads go to sleep, so writes cross the recall of a ring. */
static void no_message_is_stranded_in_a_ring_that_is_closing(struct role *role)
{
    weir_lane_t *lane = connect_by_ib(role, 1);
    uint64_t random = 1;

    for (int lap = 0; lap < 40; lap++) {
        play_through_rings(role, 1);
        send_to_a_sleeper(role, lane, (int64_t)random_magnitude(&random, 12) * 16 * MICROSECOND);
    }
    CHECK(ib_counter(role, "rings_closed") > 0);
}

static uint64_t context_switches(void)
{
    struct thread_status threads[MAX_THREADS];
    uint64_t switches = 0;

    for (size_t i = process_threads(getpid(), "weir-", threads); i-- > 0;) switches += threads[i].switches;
    return switches;
}

static bool sleeps_through_a_while(void)
{
    uint64_t switches = context_switches(), polls = calls_made(CALL_poll_cq);

    sleep_for(500 * MILLISECOND);
    return weir_threads_are_asleep() && context_switches() == switches && calls_made(CALL_poll_cq) == polls;
}

static void an_idle_pair_uses_no_cpu(struct role *role)
{
    connect_by_ib(role, 1);
    exchange_a_little(role, 1);
    play_through_rings(role, 10);
    meet_quietly(role);
    AWAIT(sleeps_through_a_while());
}

/* ---- The order of a write's bytes ---- */

enum { PIECES = 3 };

static atomic_uint scrambled;

static struct ibv_qp *create_deeper(struct ibv_pd *domain, struct ibv_qp_init_attr *wish)
{
    wish->cap.max_send_wr *= PIECES;
    return watched.verbs.create_qp(domain, wish);
}

static void write_piece(struct ibv_qp *queue_pair, struct ibv_send_wr request, uint32_t start, uint32_t end,
                        bool is_last)
{
    struct ibv_sge piece = {request.sg_list->addr + start, end - start, request.sg_list->lkey};
    struct ibv_send_wr *refused;

    request.sg_list = &piece;
    request.wr.rdma.remote_addr += start;
    if (!is_last) request.send_flags &= ~(unsigned)IBV_SEND_SIGNALED;
    if (start < end) CHECK_EQUAL(watched.fast.post_send(queue_pair, &request, &refused), 0);
}

/* One byte, another each time, lands well after the rest, while the receiver polls. */
static int scramble_writes(struct ibv_qp *queue_pair, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    uint32_t length = request_length(request);

    if (request->opcode != IBV_WR_RDMA_WRITE || length == 0)
        return watched.fast.post_send(queue_pair, request, refused);
    CHECK(request->num_sge == 1 && !request->next);
    unsigned serial = scrambled++;
    uint32_t late = serial % 2 ? serial / 2 % 4 : (uint32_t)(mix(serial, 1) % length);
    write_piece(queue_pair, *request, late + 1, length, false);
    write_piece(queue_pair, *request, 0, late, false);
    sleep_for(2 * MILLISECOND);
    write_piece(queue_pair, *request, late, late + 1, true);
    return 0;
}

static int data_lands_in_order;
static atomic_uint questions;

static int answer_on_order(struct ibv_qp *queue_pair, enum ibv_wr_opcode opcode, uint32_t flags)
{
    CHECK(queue_pair && opcode == IBV_WR_RDMA_WRITE && flags == 0);
    questions++;
    return data_lands_in_order;
}

static void a_write_whose_bytes_land_out_of_order_is_read_whole(struct role *role)
{
    verbs.query_qp_data_in_order = answer_on_order;
    verbs.create_qp = create_deeper;
    fast_verbs.post_send = scramble_writes;
    CHECK_OK(role_open(role, POLLING));
    connect_by_ib(role, 1);
    play_through_rings(role, 100);
    CHECK(scrambled >= 100);
    CHECK_EQUAL(ib_counter(role, "paths_failed"), 0);
}

static atomic_uint plain_writes;

/* A masked write has no zero in it, and a frame's header always has. */
static int count_plain_writes(struct ibv_qp *queue_pair, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    if (request->opcode == IBV_WR_RDMA_WRITE && request->num_sge > 0)
        plain_writes += memchr((void *)request->sg_list->addr, 0, request->sg_list->length) != NULL;
    return watched.fast.post_send(queue_pair, request, refused);
}

/* Only role 0's device makes the promise, and it is the receiver's word that counts. */
static void writes_to_a_device_that_keeps_their_order_are_not_masked(struct role *role)
{
    need_rails(); /* Hardware might not keep the promise that is made for it here. */
    data_lands_in_order = role->index == 0;
    verbs.query_qp_data_in_order = answer_on_order;
    fast_verbs.post_send = count_plain_writes;
    CHECK_OK(role_open(role, POLLING));
    connect_by_ib(role, 1);
    play_through_rings(role, 100);
    CHECK(questions > 0);
    CHECK(role->index == 0 ? plain_writes == 0 : plain_writes >= 100);
}

const struct scenario ring_scenarios[] = {
    {SCENARIO(only_high_lanes_go_by_ring), .settings = POLLING},
    {SCENARIO(a_pair_below_the_threshold_gets_no_ring), .settings = POLLING " WEIR_IB_EAGER_THRESHOLD=1000"},
    {SCENARIO(a_quiet_peers_ring_passes_to_a_busy_one), .roles = 3, .settings = POLLING " WEIR_IB_EAGER_RINGS=1"},
    {SCENARIO(rings_close_when_threads_sleep_and_open_again), .settings = POLLING},
    {SCENARIO(no_message_is_stranded_in_a_ring_that_is_closing), .settings = POLLING},
    {SCENARIO(an_idle_pair_uses_no_cpu), .settings = POLLING},
    {CLOSED(a_write_whose_bytes_land_out_of_order_is_read_whole)},
    {CLOSED(writes_to_a_device_that_keeps_their_order_are_not_masked)},
    {0},
};
