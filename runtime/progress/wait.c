/* An application thread that waits: it polls its own lane first, takes its share of the rest, and sleeps at last. */
#include "runtime/progress/wait.h"

#include "runtime/base/error.h"
#include "runtime/progress/pace.h"
#include "runtime/progress/ring_watch.h"
#include "runtime/progress/scheduler.h"

enum { POLLS_BETWEEN_CLOCKS = 32 };

struct waiter {
    int64_t timeout;
    int64_t deadline; /* 0 until the clock is first read. */
    const struct request *stop_at;
    bool has_slept;
};

/* Without progress threads, waiters do their work. */
static bool waiter_serves_all(const struct weir_lane *lane)
{
    return lane->weir->settings.progress_threads == 0;
}

static bool waiter_is_late(struct waiter *waiter, int64_t now)
{
    if (!waiter->deadline) waiter->deadline = deadline_after(now, waiter->timeout);
    return now >= waiter->deadline;
}

static ALWAYS_INLINE enum outlook waiter_poll(struct waiter *waiter, struct weir_lane *lane, const struct request *goal)
{
    enum outlook outlook = scheduler_serve_lane(lane, waiter->stop_at);
    if (request_is_over(goal) && !waiter_serves_all(lane)) return OUTLOOK_WORKED;
    if (waiter_serves_all(lane)) outlook = outlook_join(outlook, scheduler_round(lane->weir, lane));
    return outlook_join(outlook, scheduler_move_bulk(lane->weir, lane));
}

static NOINLINE enum outlook waiter_sleep(struct waiter *waiter, struct weir_lane *lane, const struct request *goal)
{
    uint32_t armed = doorbell_arm(lane->bell);
    ring_watches_end(lane->weir, waiter_serves_all(lane) ? NULL : lane);
    /* Whoever has the lock after this sees the bell armed; see lane_unlock. */
    lane_lock(lane);
    lane_unlock(lane);
    enum outlook outlook = waiter_poll(waiter, lane, goal);
    if (outlook == OUTLOOK_WORKED || request_is_over(goal)) return OUTLOOK_WORKED;

    waiter->has_slept = true;
    atomic_fetch_add(&lane->sleepers, 1);
    doorbell_sleep(lane->bell, armed, outlook == OUTLOOK_LATER ? nap_deadline(waiter->deadline) : waiter->deadline);
    atomic_fetch_sub(&lane->sleepers, 1);
    return OUTLOOK_IDLE;
}

/* The caller attends the lane. */
static void waiter_attend(struct waiter *waiter, struct weir_lane *lane, const struct request *goal)
{
    struct pace pace = {.patience = lane->weir->settings.wait_spin};
    for (uint32_t polls = pulse_beat(&lane->pulse);; polls++) {
        enum outlook outlook = waiter_poll(waiter, lane, goal);
        bool is_over = request_is_over(goal);
        bool has_more = outlook == OUTLOOK_WORKED && !is_over;
        if (has_more) pace_note_work(&pace);
        if (polls % POLLS_BETWEEN_CLOCKS && !pace.idle_since && !(has_more && waiter->timeout > 0)) {
            if (is_over || waiter->timeout == 0) return;
            if (!has_more) cpu_relax();
            continue;
        }
        if (is_over && pace.idle_since) return;

        int64_t now = clock_now();
        scheduler_round_if_due(lane, now);
        if (is_over || waiter_is_late(waiter, now)) return;
        if (has_more || pace_linger(&pace, now)) continue;
        if (waiter_sleep(waiter, lane, goal) == OUTLOOK_WORKED) pace_note_work(&pace);
        if (request_is_over(goal)) return;
    }
}

static void waiter_wait(struct waiter *waiter, const struct request *goal)
{
    struct weir_lane *lane = goal->lane;
    atomic_fetch_add(&lane->presence, LANE_ATTEND + LANE_HOLD);
    waiter_attend(waiter, lane, goal);
    /* Those who serve every lane left this one's chores to its sleeper, and the rest to one of their kind. */
    if (unlikely(waiter->has_slept) && (lane_chores(lane) || waiter_serves_all(lane))) runtime_announce(lane->weir);
    atomic_fetch_sub(&lane->presence, LANE_ATTEND + LANE_HOLD);
}

void wait_for(struct request *request, int64_t timeout)
{
    waiter_wait(&(struct waiter){.timeout = timeout, .stop_at = request}, request);
}

weir_status_t weir_wait(weir_request_t *request, int64_t timeout_ns, weir_result_t *result)
{
    if (unlikely(!request)) return error_set(WEIR_ERR_INVALID, "the request is NULL");
    return wait_and_report(request_of(request), timeout_ns, result);
}

/* The runtimes that one call of weir_wait_all keeps from being freed. */
struct hold {
    struct weir_lane *lane;
    const struct hold *outer;
};

static bool is_held(const struct hold *hold, const struct weir_lane *lane)
{
    while (hold && hold->lane != lane && hold->lane->weir != lane->weir) hold = hold->outer;
    return hold;
}

static void wait_in_turn(weir_request_t *requests, size_t count, int64_t timeout)
{
    struct waiter waiter = {.timeout = timeout, .stop_at = request_of(&requests[count - 1])};
    const struct weir_lane *polled = NULL;
    for (size_t index = 0; index < count; index++) {
        const struct request *request = request_of(&requests[index]);
        if (request_is_over(request) || request->lane == polled) continue;
        if (request_is_over(waiter.stop_at)) waiter.stop_at = request;
        waiter_wait(&waiter, request);
        if (request_is_over(request)) continue;
        /* Time is up. Each of the other lanes still gets one look. */
        polled = request->lane;
        waiter.timeout = 0;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): one level for each runtime */
static void hold_and_wait(weir_request_t *requests, size_t count, int64_t timeout, size_t from,
                          const struct hold *outer)
{
    for (size_t index = from; index < count; index++) {
        const struct request *request = request_of(&requests[index]);
        if (request_is_over(request) || is_held(outer, request->lane)) continue;
        struct hold hold = {request->lane, outer};
        atomic_fetch_add(&hold.lane->presence, LANE_HOLD);
        hold_and_wait(requests, count, timeout, index + 1, &hold);
        atomic_fetch_sub(&hold.lane->presence, LANE_HOLD);
        return;
    }
    if (outer) wait_in_turn(requests, count, timeout);
}

weir_status_t weir_wait_all(weir_request_t *requests, size_t count, int64_t timeout_ns)
{
    if (unlikely(!requests && count)) return error_set(WEIR_ERR_INVALID, "the requests are NULL");
    hold_and_wait(requests, count, timeout_ns, 0, NULL);
    weir_status_t first_error = WEIR_OK;
    for (size_t index = 0; index < count; index++) {
        weir_status_t status = wait_report(request_of(&requests[index]), NULL);
        if (likely(status == WEIR_OK)) continue;
        if (status == WEIR_ERR_TIMEOUT) return status;
        if (first_error == WEIR_OK) first_error = status;
    }
    return first_error;
}
