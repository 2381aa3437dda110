/* Waits: their timeouts, their verdicts, and who may make them. */
#include "conformance/groups.h"

static void a_wait_that_runs_out_leaves_the_operation_going(struct role *role)
{
    static const int64_t timeouts[] = {0, 1, 20 * MICROSECOND, 5 * MILLISECOND};
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct operation *lonely =
        role->index == SENDER ? start_send(lane, role->peer, 1, LARGE, 1) : start_receive(lane, role->peer, 2, SMALL);

    for (size_t i = 0; i < COUNT_OF(timeouts); i++) {
        int64_t start = now();

        CHECK_STATUS(weir_wait(&lonely->request, timeouts[i], NULL), WEIR_ERR_TIMEOUT);
        CHECK_THAT(now() - start >= timeouts[i], "a wait ran out early");
    }
    meet(role);
    if (role->index == SENDER) {
        send_pattern(lane, role->peer, 2, SMALL, 2);
        finish_send(lonely);
    } else {
        finish_receive(lonely, role->peer, 2, SMALL, 2);
        receive_pattern(lane, role->peer, 1, LARGE, 1);
    }
}

static void waits_that_never_block_are_enough_to_finish(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_LOW);
    struct operation *operation =
        role->index == SENDER ? start_send(lane, role->peer, 1, LARGE, 1) : start_receive(lane, role->peer, 1, LARGE);

    AWAIT(!operation_goes_on(operation));
    if (role->index == SENDER)
        finish_send(operation);
    else
        finish_receive(operation, role->peer, 1, LARGE, 1);
}

static void a_wait_may_be_repeated_even_after_the_close(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct operation *receive = start_receive(lane, role->peer, 9, 10);
    weir_result_t result;

    send_pattern(lane, role->peer, 9, SMALL, 1);
    for (int repeat = 0; repeat < 3; repeat++) {
        CHECK_STATUS(weir_wait(&receive->request, repeat ? 0 : WEIR_FOREVER, &result), WEIR_ERR_TRUNCATED);
        CHECK(result.peer == role->peer && result.tag == 9 && result.length == SMALL);
        exchange(lane, role->peer, 1, SMALL);
    }
    meet(role);
    CHECK_OK(role_close(role, PATIENCE));
    finish_receive(receive, role->peer, 9, SMALL, 1);
}

static weir_status_t wait_as_long_as_can_be_said(void *request)
{
    return weir_wait(request, INT64_MAX, NULL);
}

static void every_thread_that_sleeps_on_a_request_wakes(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct waiter waiters[3];

    /* The receiver sleeps for a small message and a large one; then the sender sleeps for its receive. */
    for (int turn = 0; turn < 3; turn++) {
        size_t length = turn ? LARGE : SMALL;
        bool sleeps = role->index == (turn < 2 ? RECEIVER : SENDER);

        if (!sleeps) meet(role);
        struct operation *operation = role->index == SENDER ? start_send(lane, role->peer, 1, length, turn)
                                                            : start_receive(lane, role->peer, 1, length);
        if (sleeps) {
            waiter_start(&waiters[0], wait_as_long_as_can_be_said, &operation->request);
            for (size_t i = 1; i < COUNT_OF(waiters); i++) waiter_start_waiting(&waiters[i], &operation->request);
            for (size_t i = 0; i < COUNT_OF(waiters); i++) waiter_await_sleep(&waiters[i]);
            meet_quietly(role);
            for (size_t i = 0; i < COUNT_OF(waiters); i++) CHECK_OK(waiter_join(&waiters[i]));
        }
        if (role->index == SENDER)
            finish_send(operation);
        else
            finish_receive(operation, role->peer, 1, length, turn);
    }
}

static void sleepers_on_one_lane_wake_one_by_one(struct role *role)
{
    enum { SLEEPERS = 5 };
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct operation *receives[SLEEPERS];
    struct waiter waiters[SLEEPERS];

    if (role->index == SENDER) {
        for (int i = 0; i < SLEEPERS; i++) {
            meet(role);
            send_pattern(lane, role->peer, i * 3 % SLEEPERS, SMALL, i);
        }
        return;
    }
    for (int tag = 0; tag < SLEEPERS; tag++) {
        receives[tag] = start_receive(lane, role->peer, tag, SMALL);
        waiter_start_waiting(&waiters[tag], &receives[tag]->request);
    }
    for (int i = 0; i < SLEEPERS; i++) {
        int tag = i * 3 % SLEEPERS;

        for (int later = i; later < SLEEPERS; later++) waiter_await_sleep(&waiters[later * 3 % SLEEPERS]);
        meet_quietly(role);
        CHECK_OK(waiter_join(&waiters[tag]));
        finish_receive(receives[tag], role->peer, tag, SMALL, i);
    }
}

/* The pauses straddle the moment at which a waiter gives up spinning. */
static void no_wake_up_is_lost_on_the_way_to_sleep(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    uint64_t random = role->index;

    for (int i = 0; i < FITTED(2000); i++) {
        size_t length = i % 16 < 14 ? SMALL : 20000;

        if (i % 2 == role->index) {
            spin_for((int64_t)random_magnitude(&random, 16));
            send_pattern(lane, role->peer, i, length, i);
        } else {
            receive_pattern(lane, role->peer, i, length, i);
        }
    }
}

static void wait_all_times_out_while_any_goes_on_then_gives_the_first_error(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    weir_request_t requests[4];
    char buffers[4][SMALL];

    if (role->index == SENDER) {
        send_pattern(lane, role->peer, 0, SMALL, 0);
        meet(role);
        send_pattern(lane, role->peer, 3, SMALL, 3);
        send_pattern(lane, role->peer, 1, SMALL + 1, 1);
        return;
    }
    for (int i = 0; i < 4; i++) CHECK_OK(weir_irecv(lane, role->peer, i, buffers[i], SMALL, &requests[i]));
    CHECK_OK(weir_cancel(&requests[2]));
    CHECK_OK(weir_wait_all(requests, 1, PATIENCE));
    CHECK_STATUS(weir_wait_all(requests, 4, 0), WEIR_ERR_TIMEOUT);
    CHECK_STATUS(weir_wait_all(requests + 2, 2, MILLISECOND), WEIR_ERR_TIMEOUT);
    meet(role);
    CHECK_STATUS(weir_wait_all(requests, 4, WEIR_FOREVER), WEIR_ERR_TRUNCATED);
    CHECK_STATUS(weir_wait_all(requests + 2, 2, 0), WEIR_ERR_CANCELED);
    CHECK_OK(weir_wait_all(requests + 3, 1, 0));
    CHECK_OK(weir_wait_all(requests, 0, WEIR_FOREVER));
    for (int i = 0; i < 4; i++)
        if (i != 2) pattern_check(buffers[i], SMALL, i);
}

/* The two sides list the lanes in opposite orders, so a wait that served only its current request would hang. */
static void wait_all_spans_lanes_and_its_requests_may_be_used_again(struct role *role)
{
    enum { LANES = 6, LENGTH = 40000 };
    weir_request_t requests[LANES];
    char *buffers = allocate(LANES, LENGTH);

    for (unsigned repeat = 0; repeat < 5; repeat++) {
        for (unsigned id = 0; id < LANES; id++) {
            weir_lane_t *lane = role_lane(role, id, id % 2 ? WEIR_PRIORITY_LOW : WEIR_PRIORITY_HIGH);
            char *buffer = buffers + id * LENGTH;

            if (role->index == SENDER) {
                pattern_fill(buffer, LENGTH, mix(repeat, id));
                CHECK_OK(weir_isend(lane, role->peer, 1, buffer, LENGTH, &requests[id]));
            } else {
                CHECK_OK(weir_irecv(lane, role->peer, 1, buffer, LENGTH, &requests[LANES - 1 - id]));
            }
        }
        CHECK_OK(weir_wait_all(requests, LANES, PATIENCE));
        for (unsigned id = 0; id < LANES; id++) pattern_check(buffers + id * LENGTH, LENGTH, mix(repeat, id));
    }
    free(buffers);
}

const struct scenario waiting_scenarios[] = {
    {SCENARIO(a_wait_that_runs_out_leaves_the_operation_going)},
    {SCENARIO(waits_that_never_block_are_enough_to_finish)},
    {SCENARIO(a_wait_may_be_repeated_even_after_the_close)},
    {SCENARIO(every_thread_that_sleeps_on_a_request_wakes)},
    {SCENARIO(sleepers_on_one_lane_wake_one_by_one)},
    {SCENARIO(no_wake_up_is_lost_on_the_way_to_sleep), .settings = "WEIR_WAIT_SPIN=5us WEIR_PROGRESS_SPIN=2us"},
    {"no_wake_up_is_lost_without_spinning", no_wake_up_is_lost_on_the_way_to_sleep,
     .settings = "WEIR_WAIT_SPIN=0 WEIR_PROGRESS_SPIN=0"},
    {SCENARIO(wait_all_times_out_while_any_goes_on_then_gives_the_first_error)},
    {SCENARIO(wait_all_spans_lanes_and_its_requests_may_be_used_again)},
    {0},
};
