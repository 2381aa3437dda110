/* An application thread that waits: it polls its own lane first, takes its share of the rest, and sleeps at last. */
#include "runtime/progress/wait.h"

#include "runtime/base/error.h"
#include "runtime/progress/burst.h"
#include "runtime/progress/carpool.h"
#include "runtime/progress/pace.h"
#include "runtime/progress/ring_watch.h"
#include "runtime/progress/scheduler.h"

enum { QUICK_POLLS = 64, WAITS_BETWEEN_ROUNDS = 61 };
/* A sleeper is woken by way of the event thread, so that many more yields are worth their cost. */
enum { NETWORK_PATIENCE = 6 };

#define HOLD_REVIEW (100 * MILLISECOND)

/* The runtimes that one call of weir_wait_all keeps from being freed. */
struct hold {
    struct weir_lane *lane; /* NULL once it is let go. */
    struct hold *outer;
};

struct waiter {
    int64_t timeout;
    int64_t deadline; /* 0 until the clock is first read. */
    const struct request *stop_at;
    const struct hold *holds;
    bool has_slept;
};

/* Without progress threads, waiters do their work. */
static bool waiter_serves_all(const struct weir_lane *lane)
{
    return lane->weir->settings.progress_threads == 0;
}

static uint32_t waiter_note_poll(struct weir_lane *lane)
{
    uint32_t beats = pulse_beat(&lane->pulse);
    atomic_store_explicit(&lane->beats_at_poll, beats, memory_order_relaxed);
    return beats;
}

static bool waiter_is_late(struct waiter *waiter, int64_t now)
{
    if (!waiter->deadline) waiter->deadline = deadline_after(now, waiter->timeout);
    return now >= waiter->deadline;
}

/* Other runtimes of the same wait that have no progress thread. Their doorbells are out of earshot. */
static NOINLINE enum outlook waiter_serve_others(const struct waiter *waiter, const struct weir *own)
{
    enum outlook outlook = OUTLOOK_IDLE;
    for (const struct hold *hold = waiter->holds; hold; hold = hold->outer) {
        if (!hold->lane || hold->lane->weir == own || !waiter_serves_all(hold->lane)) continue;
        outlook = outlook_join(outlook_join(outlook, OUTLOOK_LATER), scheduler_look(hold->lane->weir));
    }
    return outlook;
}

static ALWAYS_INLINE enum outlook waiter_poll(struct waiter *waiter, struct weir_lane *lane, const struct request *goal)
{
    if (waiter->stop_at && request_is_over(waiter->stop_at)) waiter->stop_at = NULL;
    enum outlook outlook = scheduler_serve_lane(lane, waiter->stop_at);
    /* A caller that only looks in may be after another request, which has just ended. */
    bool looks_in = waiter->timeout == 0, has_news = request_is_over(goal) || (looks_in && outlook == OUTLOOK_WORKED);
    if (has_news && !waiter_serves_all(lane)) return OUTLOOK_WORKED;
    enum outlook bulk = scheduler_move_bulk(lane->weir, lane, looks_in ? PORTION_SMALL : PORTION_WHOLE);
    /* A round costs little beside a slice, and may bring in the transfers that are owed the next one. */
    if (bulk == OUTLOOK_WORKED || waiter_serves_all(lane))
        outlook = outlook_join(outlook, scheduler_round(lane->weir, lane));
    if (unlikely(waiter->holds)) outlook = outlook_join(outlook, waiter_serve_others(waiter, lane->weir));
    return outlook_join(outlook, bulk);
}

static NOINLINE enum outlook waiter_sleep(struct waiter *waiter, struct weir_lane *lane, const struct request *goal)
{
    uint32_t armed = doorbell_arm(lane->bell);
    ring_watches_end(lane->weir, waiter_serves_all(lane) ? NULL : lane);
    /* Whoever has the lock after this sees the bell armed; see lane_unlock. */
    lane_lock(lane);
    lane_unlock(lane);
    scheduler_count_sleepers(lane->weir, 1);
    enum outlook outlook = waiter_poll(waiter, lane, goal);
    bool sleeps = outlook != OUTLOOK_WORKED && !request_is_over(goal);
    if (sleeps) {
        waiter->has_slept = true;
        atomic_fetch_add(&lane->sleepers, 1);
        doorbell_sleep(lane->bell, armed, outlook == OUTLOOK_LATER ? nap_deadline(waiter->deadline) : waiter->deadline);
        atomic_fetch_sub(&lane->sleepers, 1);
    }
    scheduler_count_sleepers(lane->weir, -1);
    return sleeps ? OUTLOOK_IDLE : OUTLOOK_WORKED;
}

/* The patient part of a wait, which reads the clock. Returns whether other threads wanted the core. */
static NOINLINE bool waiter_linger(struct waiter *waiter, struct weir_lane *lane, const struct request *goal,
                                   bool spins)
{
    int64_t patience = lane->weir->settings.wait_spin;
    struct pace pace = spins ? pace_spinning(patience) : pace_yielding(patience);
    if (scheduler_makes_system_calls(lane)) pace.handovers_max *= NETWORK_PATIENCE;
    for (enum outlook outlook = OUTLOOK_IDLE; !request_is_over(goal);) {
        int64_t now = clock_now();
        scheduler_round_if_due(lane, now);
        if (waiter_is_late(waiter, now)) break;
        if (outlook == OUTLOOK_WORKED) pace_note_work(&pace);
        if (outlook == OUTLOOK_WORKED || pace_linger(&pace, now))
            outlook = waiter_poll(waiter, lane, goal);
        else
            outlook = waiter_sleep(waiter, lane, goal);
    }
    return pace.is_crowded;
}

/* The first microsecond or two. True if the request is over. */
static ALWAYS_INLINE bool waiter_spin(struct waiter *waiter, struct weir_lane *lane, const struct request *goal)
{
    bool polls_are_quick = lane->weir->settings.wait_spin && !scheduler_makes_system_calls(lane);
    for (int polls = polls_are_quick ? QUICK_POLLS : 0; polls > 0; polls--) {
        cpu_settle();
        if (scheduler_serve_rings(lane, waiter->stop_at) && request_is_over(goal)) return true;
        /* Work may take long, so from here on the clock is read. */
        if (waiter_poll(waiter, lane, goal) == OUTLOOK_WORKED) break;
    }
    return request_is_over(goal);
}

/* The caller attends the lane. */
static ALWAYS_INLINE void waiter_attend(struct waiter *waiter, struct weir_lane *lane, const struct request *goal)
{
    if (unlikely(waiter_note_poll(lane) % WAITS_BETWEEN_ROUNDS == 0)) scheduler_round_if_due(lane, clock_now());
    if (unlikely(lane_chores(lane) & CHORE_PUSH) && waiter->timeout) carpool_await_others(lane);
    enum outlook outlook = waiter_poll(waiter, lane, goal);
    if (request_is_over(goal) || waiter->timeout == 0) return;

    int trust = atomic_load_explicit(&lane->spin_trust, memory_order_relaxed);
    bool spins = spin_is_worth_trying(trust) || outlook == OUTLOOK_WORKED;
    bool was_crowded = !(spins && waiter_spin(waiter, lane, goal)) && waiter_linger(waiter, lane, goal, spins);
    atomic_store_explicit(&lane->spin_trust, spin_trust_after(trust, was_crowded), memory_order_relaxed);
}

static void waiter_wait(struct waiter *waiter, const struct request *goal, enum attendance attendance)
{
    struct weir_lane *lane = goal->lane;
    waiter_attend(waiter, lane, goal);
    /* Those who serve every lane left this one's chores to its sleeper, and the rest to one of their kind. */
    if (unlikely(waiter->has_slept) && (lane_chores(lane) || waiter_serves_all(lane))) runtime_announce(lane->weir);
    lane_depart(lane, attendance);
}

void wait_for(struct request *request, int64_t timeout, enum attendance attendance)
{
    waiter_wait(&(struct waiter){.timeout = timeout, .stop_at = request}, request, attendance);
}

void wait_in_passing(struct weir_lane *lane, enum attendance attendance)
{
    waiter_note_poll(lane);
    scheduler_serve_lane(lane, NULL);
    if (waiter_serves_all(lane)) {
        scheduler_round(lane->weir, lane);
        scheduler_move_bulk(lane->weir, lane, PORTION_SMALL);
    }
    lane_depart(lane, attendance);
}

weir_status_t weir_wait(weir_request_t *request, int64_t timeout_ns, weir_result_t *result)
{
    if (unlikely(!request)) return error_set(WEIR_ERR_INVALID, "the request is NULL");
    struct request *goal = request_of(request);
    if (!request_is_over(goal)) wait_for(goal, timeout_ns, lane_attend(goal->lane));
    return wait_report(goal, result);
}

static bool is_held(const struct hold *hold, const struct weir_lane *lane)
{
    while (hold && hold->lane != lane && hold->lane->weir != lane->weir) hold = hold->outer;
    return hold;
}

/* For the first of `count` requests, which is pending. If it brings a small message, the rest may be close behind. */
static void wait_for_burst(struct waiter *waiter, weir_request_t *requests, size_t count)
{
    const struct request *first = request_of(requests), *last = waiter->stop_at;
    struct weir_lane *lane = first->lane;
    waiter->stop_at = first;
    waiter_wait(waiter, first, lane_attend(lane));
    waiter->stop_at = last;

    size_t more = smaller(count - 1, lane->weir->settings.poll_budget);
    const struct request *farthest = request_of(&requests[more]);
    if (!request_is_over(first) || first->length > BURST_LENGTH_MAX || request_is_over(farthest) ||
        farthest->lane != lane)
        return;
    burst_gather(lane, more, first->length);
    scheduler_serve_lane(lane, last);
    burst_learn(lane, request_is_over(farthest));
}

static void wait_in_turn(weir_request_t *requests, size_t count, int64_t timeout, const struct hold *holds)
{
    struct waiter waiter = {.holds = holds, .timeout = timeout, .stop_at = request_of(&requests[count - 1])};
    const struct weir_lane *polled = NULL;
    bool may_be_burst = timeout != 0;
    for (size_t index = 0; index < count; index++) {
        const struct request *request = request_of(&requests[index]);
        if (request_is_over(request) || request->lane == polled) continue;
        if (may_be_burst && request->is_receive && count - index >= BURST_MIN)
            wait_for_burst(&waiter, &requests[index], count - index);
        else
            waiter_wait(&waiter, request, lane_attend(request->lane));
        may_be_burst = false;
        if (request_is_over(request)) continue;
        /* Time is up. Each of the other lanes still gets one look. */
        polled = request->lane;
        waiter.timeout = 0;
    }
}

static void hold_let_go(struct hold *hold)
{
    if (!hold->lane) return;
    tsan_mirror_release(&hold->lane->presence);
    atomic_fetch_sub(&hold->lane->presence, LANE_HOLD);
    hold->lane = NULL;
}

static bool any_is_pending(weir_request_t *requests, size_t count, const struct weir *weir)
{
    for (size_t index = 0; index < count; index++) {
        const struct request *request = request_of(&requests[index]);
        if (!request_is_over(request) && request->lane->weir == weir) return true;
    }
    return false;
}

/* It gets up now and then, or a runtime that it is done with could not close while it sleeps in another. */
static COLD void wait_across_runtimes(weir_request_t *requests, size_t count, int64_t timeout, struct hold *holds)
{
    int64_t deadline = deadline_after(clock_now(), timeout), left = timeout < 0 ? NEVER : timeout;
    for (bool goes_on = true; goes_on;) {
        wait_in_turn(requests, count, left < HOLD_REVIEW ? left : HOLD_REVIEW, holds);
        goes_on = false;
        for (struct hold *hold = holds; hold; hold = hold->outer) {
            if (hold->lane && any_is_pending(requests, count, hold->lane->weir))
                goes_on = true;
            else
                hold_let_go(hold);
        }
        left = deadline - clock_now();
        goes_on &= left > 0;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): one level for each runtime */
static void hold_and_wait(weir_request_t *requests, size_t count, int64_t timeout, size_t from, struct hold *outer)
{
    for (size_t index = from; index < count; index++) {
        const struct request *request = request_of(&requests[index]);
        if (request_is_over(request) || is_held(outer, request->lane)) continue;
        struct hold hold = {request->lane, outer};
        atomic_fetch_add(&hold.lane->presence, LANE_HOLD);
        hold_and_wait(requests, count, timeout, index + 1, &hold);
        hold_let_go(&hold);
        return;
    }
    if (outer && outer->outer)
        wait_across_runtimes(requests, count, timeout, outer);
    else if (outer)
        wait_in_turn(requests, count, timeout, NULL);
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
