/* A canceled receive takes no message, and a canceled send is never received as WEIR_OK. */
#include "conformance/groups.h"

static void a_canceled_receive_takes_no_message(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct operation *canceled[4], *kept[4];
    weir_result_t result;

    if (role->index == SENDER) {
        meet(role);
        for (int i = 0; i < 4; i++) send_pattern(lane, role->peer, 7, SMALL, i);
        return;
    }
    for (int kind = 0; kind < 4; kind++) {
        int peer = kind & 1 ? WEIR_ANY_PEER : role->peer;
        uint64_t tag = kind & 2 ? WEIR_ANY_TAG : 7;

        canceled[kind] = start_receive(lane, peer, tag, SMALL);
        kept[kind] = start_receive(lane, peer, tag, SMALL);
    }
    for (int kind = 0; kind < 4; kind++) {
        CHECK_OK(weir_cancel(&canceled[kind]->request));
        CHECK_STATUS(weir_wait(&canceled[kind]->request, PATIENCE, &result), WEIR_ERR_CANCELED);
        CHECK(result.peer == canceled[kind]->peer && result.tag == canceled[kind]->tag && result.length == 0);
    }
    meet(role);
    for (int kind = 0; kind < 4; kind++) finish_receive(kept[kind], role->peer, 7, SMALL, kind);
    for (int kind = 0; kind < 4; kind++) {
        CHECK(guard_is_intact(canceled[kind]->data, SMALL));
        operation_free(canceled[kind]);
    }
}

static void a_cancel_after_the_end_changes_nothing(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct operation *lonely = start_receive(lane, role->peer, 2, SMALL);

    CHECK_OK(weir_cancel(&lonely->request));
    CHECK_STATUS(operation_cancel(lonely), WEIR_ERR_CANCELED);
    finish_by_cancel(lonely);
    for (size_t length = SMALL; length <= LARGE; length += LARGE - SMALL) {
        struct operation *receive = start_receive(lane, role->peer, 1, length);
        struct operation *send = start_send(lane, role->peer, 1, length, 1);

        CHECK_OK(operation_wait(send));
        CHECK_OK(operation_wait(receive));
        CHECK_OK(operation_cancel(send));
        CHECK_OK(operation_cancel(receive));
        finish_send(send);
        finish_receive(receive, role->peer, 1, length, 1);
        meet(role);
    }
}

static void a_cancel_wakes_the_thread_that_waits(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct operation *lonely =
        role->index == SENDER ? start_send(lane, role->peer, 1, LARGE, 1) : start_receive(lane, role->peer, 2, SMALL);
    struct waiter waiter;

    waiter_start_waiting(&waiter, &lonely->request);
    waiter_await_sleep(&waiter);
    CHECK_OK(weir_cancel(&lonely->request));
    CHECK_STATUS(waiter_join(&waiter), WEIR_ERR_CANCELED);
    operation_free(lonely);
}

/* The next message that was not canceled. It may follow at most `aborts` that were. */
static struct operation *receive_past_aborts(weir_lane_t *lane, int peer, size_t capacity, size_t aborts)
{
    for (;; aborts--) {
        struct operation *receive = start_receive(lane, peer, WEIR_ANY_TAG, capacity);

        if (operation_wait(receive) != WEIR_ERR_ABORTED) return receive;
        CHECK_THAT(aborts > 0, "more receives were aborted than sends were canceled");
        operation_free(receive);
    }
}

/* There are more of them than transfers, so that a cancel that kept one would leave none for the last message. */
static void unmatched_sends_are_canceled_without_the_receivers_help(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct series series = {.lane = lane, .peer = role->peer, .count = 12, .length = always_large};

    if (role->index == SENDER) series_start_sends(&series);
    pass_marker(role, lane);
    meet(role);
    if (role->index == SENDER) {
        for (size_t i = 0; i < series.count; i++) finish_by_cancel(series.operations[i]);
        free(series.operations);
    }
    meet_quietly(role);
    if (role->index == SENDER)
        send_pattern(lane, role->peer, 99, LARGE, 99);
    else
        finish_receive(receive_past_aborts(lane, role->peer, LARGE, series.count), role->peer, 99, LARGE, 99);
}

static void a_send_canceled_before_contact_is_made_is_received_only_if_it_ended_well(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);

    if (role->index == SENDER) {
        struct operation *send = start_send(lane, role->peer, 1, SMALL, 1);

        role->board[0] = CHECK_EITHER(operation_cancel(send), WEIR_OK, WEIR_ERR_CANCELED);
        operation_free(send);
        meet(role);
        send_pattern(lane, role->peer, 2, SMALL, 2);
        return;
    }
    meet_quietly(role);
    if (role->board[0] == WEIR_OK) receive_pattern(lane, role->peer, 1, SMALL, 1);
    finish_receive(receive_past_aborts(lane, role->peer, SMALL, role->board[0] != WEIR_OK), role->peer, 2, SMALL, 2);
}

/* The board holds each send's status. */
static void canceling_part_of_a_backlog_leaves_the_rest_in_order(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct series series = {.lane = lane, .peer = role->peer, .count = FITTED(3000) + 1, .length = mixed_length};

    exchange(lane, role->peer, 1, SMALL);
    meet(role);
    if (role->index == SENDER) {
        series_start_sends(&series);
        for (size_t i = 1; i < series.count; i += 3)
            role->board[i] = CHECK_EITHER(operation_cancel(series.operations[i]), WEIR_OK, WEIR_ERR_CANCELED);
    }
    meet_quietly(role);
    for (size_t i = 0, canceled = 0; i < series.count; i++) {
        if (role->index == SENDER) {
            finish_with(series.operations[i], role->board[i]);
        } else if (role->board[i] == WEIR_ERR_CANCELED) {
            canceled++;
        } else {
            finish_receive(receive_past_aborts(lane, role->peer, mixed_length(i), canceled), role->peer, i,
                           mixed_length(i), mix(series.seed, i));
            canceled = 0;
        }
    }
    free(series.operations);
}

enum { CONTESTED_TAG = 1, CLOSING_TAG = 2 };
#define RACES FITTED(240)

static size_t race_length(int race)
{
    static const size_t lengths[] = {SMALL, 9000, 100000, 600000};

    return lengths[race % COUNT_OF(lengths)];
}

/* Lets the operation run for a random while, with this thread's help or without. */
static weir_status_t cancel_at_random(struct operation *operation, uint64_t *random)
{
    int64_t delay = (int64_t)random_magnitude(random, SANITIZED ? 21 : 19);

    if (random_below(random, 2))
        weir_wait(&operation->request, delay, NULL);
    else
        spin_for(delay);
    return CHECK_EITHER(operation_cancel(operation), WEIR_OK, WEIR_ERR_CANCELED);
}

static void both_ends_agree_on_a_send_canceled_in_flight(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    uint64_t random = 1;

    for (int race = 0; race < RACES; race++) {
        size_t length = race_length(race);

        if (role->index == SENDER) {
            meet(role);
            struct operation *send = start_send(lane, role->peer, CONTESTED_TAG, length, race);
            role->board[race] = cancel_at_random(send, &random);
            guard_fill(send->data, length);
            operation_free(send);
            send_pattern(lane, role->peer, CLOSING_TAG, 0, 0);
            continue;
        }
        struct operation *receive = start_receive(lane, role->peer, CONTESTED_TAG, length);
        meet(role);
        receive_pattern(lane, role->peer, CLOSING_TAG, 0, 0);
        if (role->board[race] == WEIR_OK) {
            finish_receive(receive, role->peer, CONTESTED_TAG, length, race);
        } else {
            CHECK_EITHER(operation_cancel(receive), WEIR_ERR_ABORTED, WEIR_ERR_CANCELED);
            operation_free(receive);
        }
    }
}

static void a_receive_canceled_as_its_message_arrives_takes_all_of_it_or_leaves_it(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    uint64_t random = 1;

    for (int race = 0; race < RACES; race++) {
        size_t length = race_length(race);

        if (role->index == SENDER) {
            meet(role);
            struct operation *send = start_send(lane, role->peer, CONTESTED_TAG, length, race);
            struct operation *follower = start_send(lane, role->peer, CONTESTED_TAG, 1, race);
            finish_send(send);
            finish_send(follower);
            continue;
        }
        struct operation *receive = start_receive(lane, role->peer, CONTESTED_TAG, length);
        meet(role);
        if (cancel_at_random(receive, &random) == WEIR_OK) {
            finish_receive(receive, role->peer, CONTESTED_TAG, length, race);
        } else {
            guard_fill(receive->data, length);
            receive_pattern(lane, role->peer, CONTESTED_TAG, length, race);
            CHECK_THAT(guard_is_intact(receive->data, length), "a canceled receive's buffer was written afterwards");
            operation_free(receive);
        }
        receive_pattern(lane, role->peer, CONTESTED_TAG, 1, race);
    }
}

const struct scenario cancel_scenarios[] = {
    {SCENARIO(a_canceled_receive_takes_no_message)},
    {SCENARIO(a_cancel_after_the_end_changes_nothing)},
    {SCENARIO(a_cancel_wakes_the_thread_that_waits)},
    {SCENARIO(unmatched_sends_are_canceled_without_the_receivers_help), .settings = "WEIR_TRANSFERS=4"},
    {SCENARIO(a_send_canceled_before_contact_is_made_is_received_only_if_it_ended_well)},
    {SCENARIO(canceling_part_of_a_backlog_leaves_the_rest_in_order)},
    {SCENARIO(both_ends_agree_on_a_send_canceled_in_flight)},
    {SCENARIO(a_receive_canceled_as_its_message_arrives_takes_all_of_it_or_leaves_it)},
    {0},
};
