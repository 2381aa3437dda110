/* weir_close returns whatever the peer is doing, and says truly whether the completed sends reached it. */
#include "field/groups.h"

enum { BOARD_COMPLETED };

/* Round 0 sends through the FIFO, round 1 on a lane that has been busy. */
static weir_lane_t *lane_in_contact(const struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);

    exchange(lane, role->peer, 0, SMALL);
    if (role->round % 2) exchange_all_sizes(lane, role->peer, 1);
    AWAIT(weir_threads_are_asleep());
    meet(role);
    return lane;
}

static void await_loss(const struct role *role)
{
    AWAIT(weir_peer_status(role->weir, role->peer, NULL, 0) == WEIR_ERR_PEER_LOST);
}

static void it_fails_and_names_a_peer_that_died_with_messages_unread(struct role *role)
{
    weir_lane_t *lane = lane_in_contact(role);

    if (role->index == RECEIVER) await_death();
    role_stop(role, RECEIVER);
    send_pattern(lane, role->peer, 1, SMALL, 1);
    role_kill(role, RECEIVER);
    await_loss(role);
    CHECK_STATUS(role_close(role, PATIENCE), WEIR_ERR_PEER_LOST);
    CHECK_CONTAINS(weir_last_error(), "peer 1");
}

static void it_succeeds_if_the_peer_read_everything_before_it_died(struct role *role)
{
    lane_in_contact(role);
    if (role->index == RECEIVER) await_death();
    role_kill(role, RECEIVER);
    await_loss(role);
    CHECK_OK(role_close(role, PATIENCE));
}

static void it_succeeds_if_the_peer_closed_with_messages_unread(struct role *role)
{
    weir_lane_t *lane = lane_in_contact(role);

    if (role->index == SENDER) send_pattern(lane, role->peer, 1, SMALL, 1);
    meet_quietly(role);
    if (role->index == SENDER) await_loss(role);
    CHECK_OK(role_close(role, PATIENCE));
}

static weir_status_t receive_for_ever(void *lane)
{
    return weir_recv(lane, RECEIVER, MARKER_TAG, NULL, 0, NULL);
}

static void with_full_queues_and_a_stopped_peer_it_returns_and_keeps_its_word(struct role *role)
{
    struct series series = {.lane = lane_in_contact(role), .peer = role->peer, .count = 5000, .length = always_small};
    size_t completed = 0;
    struct waiter waiter;

    if (role->index == RECEIVER) {
        meet(role);
        series.count = role->board[BOARD_COMPLETED];
        series_receive(&series);
        CHECK_STATUS(weir_recv(series.lane, role->peer, WEIR_ANY_TAG, NULL, 0, NULL), WEIR_ERR_PEER_LOST);
        return;
    }
    role_stop(role, RECEIVER);
    series_start_sends(&series);
    waiter_start(&waiter, receive_for_ever, series.lane);
    waiter_await_sleep(&waiter);
    CHECK_OK(role_close(role, 100 * MILLISECOND));
    CHECK_STATUS(waiter_join(&waiter), WEIR_ERR_CANCELED);

    while (completed < series.count && operation_wait(series.operations[completed]) == WEIR_OK) completed++;
    CHECK(completed > 0 && completed < series.count);
    for (size_t i = 0; i < series.count; i++)
        finish_with(series.operations[i], i < completed ? WEIR_OK : WEIR_ERR_CANCELED);
    free(series.operations);
    role->board[BOARD_COMPLETED] = completed;
    role_resume(role, RECEIVER);
    meet(role);
}

static void it_succeeds_when_both_close_at_once_with_full_queues(struct role *role)
{
    struct series series = {.lane = lane_in_contact(role), .peer = role->peer, .count = 2000, .length = mixed_length};

    series_start_sends(&series);
    meet_quietly(role);
    CHECK_OK(role_close(role, PATIENCE));
    for (size_t i = 0; i < series.count; i++) {
        weir_status_t status = weir_wait(&series.operations[i]->request, 0, NULL);

        CHECK(status == WEIR_OK || status == WEIR_ERR_CANCELED || status == WEIR_ERR_PEER_LOST);
        operation_free(series.operations[i]);
    }
    free(series.operations);
}

/* The sender's slices are so long that the close comes in the middle of one. */
static void it_outwaits_a_copy_into_its_buffer_whatever_the_deadline(struct role *role)
{
    struct window window = window_open(32 * MIB);
    weir_request_t request;

    CHECK_OK(role_open(role, role->index == SENDER ? "WEIR_SLICE_SIZE=16M" : "WEIR_SLICE_SIZE=4k"));
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_LOW);
    if (role->index == SENDER) {
        memset(window.buffer, 1, window.size);
        CHECK_EITHER(weir_send(lane, role->peer, 1, window.buffer, window.size), WEIR_OK, WEIR_ERR_PEER_LOST);
    } else {
        CHECK_OK(weir_irecv(lane, role->peer, 1, window.buffer, window.size, &request));
        for (int64_t start = now(); !window.view[0]; weir_wait(&request, 0, NULL)) CHECK(now() - start < PATIENCE);
        CHECK_OK(role_close(role, 0));
        CHECK_EITHER(weir_wait(&request, 0, NULL), WEIR_OK, WEIR_ERR_CANCELED);
        window_clear(&window);
    }
    meet(role);
    if (role->index == RECEIVER) CHECK_EQUAL(window_filled(&window, 0, window.size), 0);
    window_close(&window);
}

const struct scenario verdict_scenarios[] = {
    {SCENARIO(it_fails_and_names_a_peer_that_died_with_messages_unread), .rounds = 2},
    {SCENARIO(it_succeeds_if_the_peer_read_everything_before_it_died), .rounds = 2},
    {SCENARIO(it_succeeds_if_the_peer_closed_with_messages_unread), .rounds = 2, .settings = "WEIR_PROGRESS_THREADS=0"},
    {SCENARIO(with_full_queues_and_a_stopped_peer_it_returns_and_keeps_its_word), .rounds = 2},
    {SCENARIO(it_succeeds_when_both_close_at_once_with_full_queues), .rounds = SCALED(8)},
    {SCENARIO(it_outwaits_a_copy_into_its_buffer_whatever_the_deadline), .rounds = SCALED(8), .starts_closed = true,
     .settings = "WEIR_SM_COPY=attach WEIR_SM_PTRACER=on WEIR_PROGRESS_THREADS=0"},
    {0},
};
