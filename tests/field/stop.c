/* A peer that is stopped, at any instruction, holds up nobody who does not need it. */
#include "field/groups.h"

enum { BOARD_IS_OVER, BOARD_VERDICTS };
enum { MORE_TAG, LAST_TAG };

static void *drain_stream(void *lane)
{
    weir_result_t result = {.tag = MORE_TAG};
    uint64_t payload[125];

    for (uint64_t serial = 0; result.tag != LAST_TAG; serial++) {
        CHECK_OK(weir_recv(lane, 2, WEIR_ANY_TAG, payload, sizeof payload, &result));
        pattern_check(payload, result.length, serial);
    }
    return NULL;
}

/* Rank 2 streams to rank 0, which stops it again and again, and meanwhile talks to rank 1 on the same lane. */
static void a_stopped_sender_blocks_no_other_sender(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    uint64_t random = 1;

    if (role->index == 2) {
        uint64_t serial = 0;

        for (; !role->board[BOARD_IS_OVER]; serial++) send_pattern(lane, 0, MORE_TAG, serial % 2 ? 8 : 1000, serial);
        send_pattern(lane, 0, LAST_TAG, 8, serial);
        return;
    }
    pthread_t drainer = role->index == 0 ? thread_start(drain_stream, lane) : pthread_self();
    for (int stop = 0; stop < SCALED(100); stop++) {
        if (role->index == 0) {
            sleep_for((int64_t)random_magnitude(&random, 20));
            role_stop(role, 2);
        }
        for (int i = 0; i < 10; i++) exchange(lane, role->peer, i, i ? 200 * i : 50000);
        if (role->index == 0) role_resume(role, 2);
    }
    if (role->index == 1) return;
    role->board[BOARD_IS_OVER] = true;
    thread_join(drainer);
}

static void a_backlog_for_a_stopped_receiver_blocks_no_other_peer(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct series series = {.lane = lane, .peer = role->index ? 0 : 2, .count = SCALED(4000), .length = mixed_length};

    if (role->index != 1) exchange(lane, series.peer, 1, SMALL);
    if (role->index == 2) series_start_receives(&series);
    meet(role);
    if (role->index == 2) {
        series_finish_receives(&series);
        return;
    }
    if (role->index == 0) {
        role_stop(role, 2);
        series_start_sends(&series);
    }
    exchange_all_sizes(lane, role->peer, 2);
    if (role->index == 1) return;
    CHECK_OK(weir_peer_status(role->weir, 2, NULL, 0));
    role_resume(role, 2);
    series_finish_sends(&series);
}

static void sends_to_a_stopped_peer_can_be_canceled_with_or_without_contact(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);

    if (role->round) exchange_all_sizes(lane, role->peer, 1);
    meet(role);
    if (role->index == SENDER) {
        role_stop(role, RECEIVER);
        for (int i = 0; i < 20; i++) finish_by_cancel(start_send(lane, role->peer, 1, LARGE, i));
        finish_by_cancel(start_receive(lane, role->peer, 2, LARGE));
        role_resume(role, RECEIVER);
    }
    pass_marker(role, lane);
    if (role->index == RECEIVER) {
        struct operation *receive = start_receive(lane, role->peer, 1, LARGE);

        CHECK_EITHER(operation_cancel(receive), WEIR_ERR_CANCELED, WEIR_ERR_ABORTED);
        operation_free(receive);
    }
    exchange(lane, role->peer, 3, LARGE);
}

enum { BOUTS = SCALED(24) };
#define BOUT_SIZE (SANITIZED ? 2 * MIB : 8 * MIB)

/* Stops the peer somewhere in the transfer, cancels, takes the buffer back, and lets the peer go on. */
static weir_status_t cancel_behind_its_back(const struct role *role, struct operation *operation, uint64_t seed)
{
    uint64_t random = seed;

    spin_for((int64_t)random_magnitude(&random, 20));
    role_stop(role, role->peer);
    weir_status_t status = CHECK_EITHER(operation_cancel(operation), WEIR_OK, WEIR_ERR_CANCELED);
    if (status == WEIR_OK) pattern_check(operation->data, operation->size, seed);
    guard_fill(operation->data, operation->size);
    role_resume(role, role->peer);
    return status;
}

static void a_send_is_canceled_while_its_receiver_is_stopped_in_mid_copy(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_LOW);

    exchange(lane, role->peer, 0, SMALL);
    for (int bout = 0; bout < BOUTS; bout++) {
        if (role->index == SENDER) {
            meet(role);
            struct operation *send = start_send(lane, role->peer, 1, BOUT_SIZE, bout);
            role->board[BOARD_VERDICTS + bout] = cancel_behind_its_back(role, send, bout);
            pass_marker(role, lane);
            operation_free(send);
            continue;
        }
        struct operation *receive = start_receive(lane, role->peer, 1, BOUT_SIZE);
        meet(role);
        pass_marker(role, lane);
        if (role->board[BOARD_VERDICTS + bout] == WEIR_OK) {
            finish_receive(receive, role->peer, 1, BOUT_SIZE, bout);
        } else {
            CHECK_EITHER(operation_cancel(receive), WEIR_ERR_ABORTED, WEIR_ERR_CANCELED);
            operation_free(receive);
        }
    }
}

static void a_receive_is_canceled_while_its_sender_is_stopped_in_mid_copy(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_LOW);

    for (int bout = 0; bout < BOUTS; bout++) {
        if (role->index == SENDER) {
            struct operation *send = start_send(lane, role->peer, 1, BOUT_SIZE, bout);

            pass_marker(role, lane);
            finish_send(send);
            meet(role);
            continue;
        }
        pass_marker(role, lane);
        struct operation *receive = start_receive(lane, role->peer, 1, BOUT_SIZE);
        if (cancel_behind_its_back(role, receive, bout) == WEIR_ERR_CANCELED)
            receive_pattern(lane, role->peer, 1, BOUT_SIZE, bout);
        meet(role);
        CHECK_THAT(guard_is_intact(receive->data, BOUT_SIZE),
                   "the resumed sender wrote into a buffer that was given up");
        operation_free(receive);
    }
}

static uint64_t large_bytes_sent(const struct role *role)
{
    weir_path_t path;

    CHECK_OK(weir_peer_path(role->weir, role->peer, 0, &path));
    return path.large_bytes;
}

enum { RESUMES, STAYS_STOPPED };

/* The receiver matches the message, but has no thread to read it. */
static void a_send_that_has_left_is_canceled(struct role *role)
{
    const size_t length = 20000;

    CHECK_OK(role_open(role, role->index == RECEIVER ? "WEIR_PROGRESS_THREADS=0" : NULL));
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct operation *operation = role->index == SENDER ? start_send(lane, role->peer, 1, length, 1) : NULL;
    pass_marker(role, lane);
    if (role->index == RECEIVER) {
        role_stop(role, SENDER);
        operation = start_receive(lane, role->peer, 1, length);
        CHECK_STATUS(weir_wait(&operation->request, 0, NULL), WEIR_ERR_TIMEOUT);
        role_resume(role, SENDER);
        meet_quietly(role);
        weir_status_t status = operation_wait(operation);
        CHECK(role->variant == STAYS_STOPPED || status == WEIR_ERR_ABORTED);
        operation_free(operation);
    } else {
        AWAIT(large_bytes_sent(role) > length);
        role_stop(role, RECEIVER);
        CHECK_OK(weir_cancel(&operation->request));
        CHECK_STATUS(weir_wait(&operation->request, 50 * MILLISECOND, NULL), WEIR_ERR_TIMEOUT);
        if (role->variant == RESUMES) role_resume(role, RECEIVER);
        finish_with(operation, role->variant == RESUMES ? WEIR_ERR_CANCELED : WEIR_ERR_PEER_LOST);
        role_resume(role, RECEIVER);
        meet_quietly(role);
    }
    meet(role);
    CHECK_EITHER(role_close(role, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
}

const struct scenario stop_scenarios[] = {
    {SCENARIO(a_stopped_sender_blocks_no_other_sender), .roles = 3},
    {"a_sender_stopped_in_the_shared_fifo_blocks_no_other", a_stopped_sender_blocks_no_other_sender, .roles = 3,
     .settings = "WEIR_SM_RINGS=0"},
    {SCENARIO(a_backlog_for_a_stopped_receiver_blocks_no_other_peer), .roles = 3},
    {"a_stopped_receiver_cannot_hold_the_whole_pipeline", a_backlog_for_a_stopped_receiver_blocks_no_other_peer,
     .roles = 3, .settings = "WEIR_SM_COPY=pipeline WEIR_SM_PIPELINE_SIZE=512k WEIR_TRANSFERS=4 WEIR_SM_CELLS=8"},
    {SCENARIO(sends_to_a_stopped_peer_can_be_canceled_with_or_without_contact), .rounds = 2},
    {SCENARIO(a_send_is_canceled_while_its_receiver_is_stopped_in_mid_copy), .settings = "WEIR_SM_COPY=attach"},
    {"a_send_is_canceled_while_its_receiver_is_stopped_in_the_pipeline",
     a_send_is_canceled_while_its_receiver_is_stopped_in_mid_copy, .settings = "WEIR_SM_COPY=pipeline"},
    {SCENARIO(a_receive_is_canceled_while_its_sender_is_stopped_in_mid_copy), .settings = "WEIR_SM_COPY=attach"},
    {"a_receive_is_canceled_while_its_sender_is_stopped_in_the_pipeline",
     a_receive_is_canceled_while_its_sender_is_stopped_in_mid_copy, .settings = "WEIR_SM_COPY=pipeline"},
    {"a_canceled_send_that_has_left_awaits_its_receivers_word", a_send_that_has_left_is_canceled, .variant = RESUMES,
     .settings = "WEIR_CHANNELS=tcp", .starts_closed = true},
    {"a_canceled_send_that_has_left_gives_up_on_a_silent_receiver", a_send_that_has_left_is_canceled,
     .variant = STAYS_STOPPED, .settings = "WEIR_CHANNELS=tcp WEIR_PEER_TIMEOUT=1s", .starts_closed = true},
    {0},
};
