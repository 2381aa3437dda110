/* What a close does to pending operations, to waiting threads and to the peer. */
#include "conformance/groups.h"

/* Closes role 0's runtime. Any other runtime stays open, so that it is this close that ends role 0's operations. */
static void close_first_role(struct role *role)
{
    if (role->index == 0 || role->layout == LAYOUT_THREADS) CHECK_OK(role_close(role, PATIENCE));
}

static void the_close_cancels_what_is_pending(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH), *low = role_lane(role, 1, WEIR_PRIORITY_LOW);

    if (role->round == 1) exchange_all_sizes(lane, role->peer, 9);
    meet(role);
    if (role->index != 0) {
        close_first_role(role);
        return;
    }
    struct operation *pending[] = {
        start_receive(lane, role->peer, 1, SMALL),
        start_receive(lane, WEIR_ANY_PEER, 2, LARGE),
        start_send(lane, role->peer, 3, LARGE, 3),
        start_send(low, role->peer, 4, LARGE, 4),
        start_send(lane, 0, 5, LARGE, 5),
        start_receive(role_lane(role, 2, WEIR_PRIORITY_LOW), 0, WEIR_ANY_TAG, 0),
    };
    close_first_role(role);
    for (size_t i = 0; i < COUNT_OF(pending); i++) {
        CHECK(!operation_goes_on(pending[i]));
        finish_by_cancel(pending[i]);
    }
}

struct blocked {
    weir_lane_t *lane;
    int peer;
    char *data;
    weir_request_t requests[2];
};

static weir_status_t block_in_send(void *argument)
{
    const struct blocked *blocked = argument;

    return weir_send(blocked->lane, blocked->peer, 1, blocked->data, LARGE);
}

static weir_status_t block_in_receive(void *argument)
{
    const struct blocked *blocked = argument;

    return weir_recv(blocked->lane, blocked->peer, 2, NULL, 0, NULL);
}

static weir_status_t block_in_wait_all(void *argument)
{
    struct blocked *blocked = argument;

    return weir_wait_all(blocked->requests, COUNT_OF(blocked->requests), WEIR_FOREVER);
}

static void the_close_wakes_every_kind_of_waiter(struct role *role)
{
    weir_status_t (*const calls[])(void *) = {block_in_send, block_in_receive, block_in_wait_all};
    struct blocked blocked = {.lane = role_lane(role, 0, WEIR_PRIORITY_HIGH), .peer = role->peer};
    struct waiter waiters[COUNT_OF(calls)];

    if (role->index != 0) {
        close_first_role(role);
        return;
    }
    blocked.data = allocate(LARGE, 1);
    for (unsigned i = 0; i < COUNT_OF(blocked.requests); i++)
        CHECK_OK(weir_irecv(role_lane(role, i, WEIR_PRIORITY_HIGH), role->peer, 3, NULL, 0, &blocked.requests[i]));
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        waiter_start(&waiters[i], calls[i], &blocked);
        waiter_await_sleep(&waiters[i]);
    }
    close_first_role(role);
    for (size_t i = 0; i < COUNT_OF(calls); i++) CHECK_STATUS(waiter_join(&waiters[i]), WEIR_ERR_CANCELED);
    free(blocked.data);
}

/* What is held must be freed, which the leak checker sees. */
static void messages_that_nobody_received_do_not_spoil_the_close(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);

    for (int i = 0; i < 40; i++) send_pattern(lane, role->peer, 1, 10 * i, i);
    send_pattern(role_lane(role, 10 + role->index, WEIR_PRIORITY_LOW), role->peer, 1, SMALL, 1);
    meet(role);
    CHECK_OK(role_close(role, PATIENCE));
}

/* In round 0 the receiver makes no call until the sender has gone. In round 1 the lane has been busy. */
static void what_was_sent_can_be_received_after_the_sender_has_closed(struct role *role)
{
    struct series series = {.peer = role->peer, .count = role->round ? 40 : 4, .length = always_small};

    if (role->index == SENDER) {
        series.lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
        if (role->round) exchange_all_sizes(series.lane, role->peer, 1000);
        series_send(&series);
        CHECK_OK(role_close(role, PATIENCE));
        meet_quietly(role);
        return;
    }
    if (role->round) exchange_all_sizes(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 1000);
    (role->round ? meet : meet_quietly)(role);
    AWAIT_SERVING(role, weir_peer_status(role->weir, role->peer, NULL, 0) == WEIR_ERR_PEER_LOST);
    series.lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    for (size_t i = series.count; i-- > 0;) series_receive_one(&series, i);
    CHECK_STATUS(weir_recv(series.lane, role->peer, WEIR_ANY_TAG, NULL, 0, NULL), WEIR_ERR_PEER_LOST);
}

static void a_posted_receive_gets_the_last_words_of_a_peer_that_closes_at_once(struct role *role)
{
    struct series series = {
        .lane = role_lane(role, 0, role->round % 2), .peer = role->peer, .count = 100, .length = always_small};

    if (role->index == RECEIVER) series_start_receives(&series);
    meet(role);
    if (role->index == RECEIVER) {
        series_finish_receives(&series);
    } else {
        series_send(&series);
        CHECK_OK(role_close(role, PATIENCE));
    }
}

static void operations_with_a_peer_that_closes_end_as_lost(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    char text[512];

    if (role->round == 1) exchange_all_sizes(lane, role->peer, 9);
    meet(role);
    if (role->index == 0) {
        meet(role);
        CHECK_OK(role_close(role, PATIENCE));
        return;
    }
    struct operation *receive = start_receive(lane, role->peer, 1, SMALL);
    struct operation *send = start_send(lane, role->peer, 2, LARGE, 2);
    struct operation *from_anyone = start_receive(lane, WEIR_ANY_PEER, 3, SMALL);
    meet(role);
    finish_with(receive, WEIR_ERR_PEER_LOST);
    finish_with(send, WEIR_ERR_PEER_LOST);
    CHECK_STATUS(weir_peer_status(role->weir, role->peer, text, sizeof text), WEIR_ERR_PEER_LOST);
    if (role->round == 1) CHECK_CONTAINS(text, "closed");
    CHECK_STATUS(weir_send(lane, role->peer, 1, NULL, 0), WEIR_ERR_PEER_LOST);
    CHECK_STATUS(weir_recv(role_lane(role, 1, WEIR_PRIORITY_LOW), role->peer, 1, NULL, 0, NULL), WEIR_ERR_PEER_LOST);

    send_pattern(lane, role->index, 3, SMALL, 3);
    finish_receive(from_anyone, role->index, 3, SMALL, 3);
}

/* The rounds take turns at which end closes, and let the transfer run a little longer each time. */
static void a_close_in_mid_transfer_leaves_both_buffers_alone(struct role *role)
{
    const size_t length = FITTED(4 * MIB);
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_LOW);
    bool closes = role->index == role->round % 2 || role->layout == LAYOUT_THREADS;

    if (role->index == RECEIVER) meet(role);
    struct operation *operation =
        role->index == SENDER ? start_send(lane, role->peer, 1, length, 1) : start_receive(lane, role->peer, 1, length);
    if (role->index == SENDER) meet(role);
    pass_marker(role, lane);
    meet_quietly(role);
    if (closes) {
        weir_wait(&operation->request, role->round / 2 * 100 * MICROSECOND, NULL);
        CHECK_OK(role_close(role, PATIENCE));
        CHECK_EITHER(weir_wait(&operation->request, 0, NULL), WEIR_OK, WEIR_ERR_CANCELED);
    }
    weir_status_t status = operation_wait(operation);
    CHECK(closes || status == WEIR_OK || status == WEIR_ERR_PEER_LOST || status == WEIR_ERR_ABORTED);
    if (status == WEIR_OK) pattern_check(operation->data, length, 1);
    role->board[role->index] = status;
    guard_fill(operation->data, length);
    meet(role);
    CHECK(guard_is_intact(operation->data, length));
    CHECK_THAT(role->board[SENDER] != WEIR_ERR_CANCELED || role->board[RECEIVER] != WEIR_OK,
               "a canceled send was received");
    operation_free(operation);
}

const struct scenario close_scenarios[] = {
    {SCENARIO(the_close_cancels_what_is_pending), .rounds = 2},
    {SCENARIO(the_close_wakes_every_kind_of_waiter)},
    {SCENARIO(messages_that_nobody_received_do_not_spoil_the_close)},
    {SCENARIO(what_was_sent_can_be_received_after_the_sender_has_closed), .rounds = 2, .needs_ranks = true},
    {SCENARIO(a_posted_receive_gets_the_last_words_of_a_peer_that_closes_at_once), .rounds = 2, .needs_ranks = true},
    {SCENARIO(operations_with_a_peer_that_closes_end_as_lost), .rounds = 2, .needs_ranks = true},
    {SCENARIO(a_close_in_mid_transfer_leaves_both_buffers_alone), .rounds = 4},
    {0},
};
