/* Who moves an operation along: progress threads, a waiter on any lane, or a thread that is lent. */
#include "conformance/groups.h"

#define WITH_THREADS "WEIR_PROGRESS_THREADS=1"
#define WITHOUT_THREADS "WEIR_PROGRESS_THREADS=0"

static struct series backlog(const struct role *role, unsigned lane)
{
    return (struct series){.lane = role_lane(role, lane, lane % 2 ? WEIR_PRIORITY_LOW : WEIR_PRIORITY_HIGH),
                           .peer = role->peer,
                           .count = FITTED(2000),
                           .length = mixed_length};
}

/* The second pass finds the lane warm, and the progress threads parked. */
static void posted_receives_finish_with_no_further_call(struct role *role)
{
    for (int pass = 0; pass < 2; pass++) {
        struct series series = backlog(role, 0);

        if (role->index == RECEIVER) series_start_receives(&series);
        AWAIT(weir_threads_are_asleep());
        meet_quietly(role);
        if (role->index == SENDER) series_send(&series);
        meet_quietly(role);
        if (role->index == RECEIVER) series_finish_receives(&series);
    }
}

static void posted_sends_finish_with_no_further_call(struct role *role)
{
    for (int pass = 0; pass < 2; pass++) {
        struct series series = backlog(role, 0);

        if (role->index == SENDER) series_start_sends(&series);
        AWAIT(weir_threads_are_asleep());
        meet_quietly(role);
        if (role->index == RECEIVER) series_receive(&series);
        meet_quietly(role);
        if (role->index == SENDER) series_finish_sends(&series);
    }
}

/* Nobody waits until every byte has landed. Without progress threads, the roles lend themselves meanwhile. */
static void transfer_unattended(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_LOW);
    struct window window = window_open(2 * MIB);
    weir_request_t request;

    if (role->index == SENDER) {
        memset(window.buffer, 1, window.size);
        CHECK_OK(weir_isend(lane, role->peer, 1, window.buffer, window.size, &request));
    } else {
        CHECK_OK(weir_irecv(lane, role->peer, 1, window.buffer, window.size, &request));
        AWAIT_SERVING(role, window_filled(&window, 0, window.size) == window.size);
    }
    meet(role);
    CHECK_OK(weir_wait(&request, PATIENCE, NULL));
    CHECK(memchr(window.buffer, 0, window.size) == NULL);
    window_close(&window);
}

/* Each side in turn leaves a backlog on lane 1 and blocks on lane 0, which is silent until the backlog is through. */
static void a_thread_that_waits_on_one_lane_serves_the_others(struct role *role)
{
    weir_lane_t *silent = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct series series = backlog(role, 1);

    if (role->index == SENDER) {
        series_start_sends(&series);
        receive_pattern(silent, role->peer, 1, 0, 0);
        series_finish_sends(&series);
        series_send(&series);
        send_pattern(silent, role->peer, 2, 0, 0);
    } else {
        series_receive(&series);
        series_start_receives(&series);
        send_pattern(silent, role->peer, 1, 0, 0);
        receive_pattern(silent, role->peer, 2, 0, 0);
        series_finish_receives(&series);
    }
}

static void lending_a_thread_times_out_when_there_is_no_work(struct role *role)
{
    int64_t start;

    exchange(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 1, LARGE);
    meet(role);
    AWAIT(weir_progress(role->weir, 0) == WEIR_ERR_TIMEOUT);
    AWAIT((start = now(), weir_progress(role->weir, 3 * MILLISECOND) == WEIR_ERR_TIMEOUT));
    CHECK_THAT(now() - start >= 3 * MILLISECOND, "it ran out early");
}

static weir_status_t lend_for_ever(void *weir)
{
    return weir_progress(weir, WEIR_FOREVER);
}

static void a_lent_thread_sleeps_until_work_comes(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct waiter waiter;

    exchange(lane, role->peer, 0, SMALL);
    if (role->index == SENDER) {
        meet(role);
        meet_quietly(role);
        meet_quietly(role);
        struct operation *send = start_send(lane, role->peer, 1, LARGE, 1);
        meet_quietly(role);
        finish_send(send);
        return;
    }
    struct operation *receive = start_receive(lane, role->peer, 1, LARGE);
    meet(role);
    meet_quietly(role); /* From here the sender makes no call, so nothing but its message can wake the lent thread. */
    AWAIT(weir_progress(role->weir, MILLISECOND) == WEIR_ERR_TIMEOUT);
    waiter_start(&waiter, lend_for_ever, role->weir);
    waiter_await_sleep(&waiter);
    meet_quietly(role);
    CHECK_OK(waiter_join(&waiter));
    meet_quietly(role);
    finish_receive(receive, role->peer, 1, LARGE, 1);
}

static void the_close_sends_a_lent_thread_home(struct role *role)
{
    struct waiter waiter;

    AWAIT(weir_progress(role->weir, MILLISECOND) == WEIR_ERR_TIMEOUT);
    waiter_start(&waiter, lend_for_ever, role->weir);
    waiter_await_sleep(&waiter);
    CHECK_OK(role_close(role, PATIENCE));
    CHECK_STATUS(waiter_join(&waiter), WEIR_ERR_CANCELED);
}

const struct scenario progress_scenarios[] = {
    {SCENARIO(posted_receives_finish_with_no_further_call), .settings = WITH_THREADS},
    {SCENARIO(posted_sends_finish_with_no_further_call), .settings = WITH_THREADS},
    {"a_transfer_finishes_with_no_call_on_either_side", transfer_unattended, .settings = WITH_THREADS},
    {"several_progress_threads_share_a_transfer", transfer_unattended, .settings = "WEIR_PROGRESS_THREADS=3"},
    {"lent_threads_finish_a_transfer", transfer_unattended, .settings = WITHOUT_THREADS},
    {SCENARIO(a_thread_that_waits_on_one_lane_serves_the_others), .settings = WITHOUT_THREADS},
    {SCENARIO(lending_a_thread_times_out_when_there_is_no_work)},
    {SCENARIO(a_lent_thread_sleeps_until_work_comes), .settings = WITHOUT_THREADS},
    {SCENARIO(the_close_sends_a_lent_thread_home), .roles = 1, .layout = LAYOUT_THREADS},
    {0},
};
