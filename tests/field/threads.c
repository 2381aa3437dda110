/* Weir's threads are good guests: named, deaf to signals, in their places, and still when there is nothing to do. */
#include "field/groups.h"

#include <sched.h>
#include <signal.h>

/* Gives every thread a reason to have started. */
static void make_busy(struct role *role, size_t progress_threads)
{
    exchange_all_sizes(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 1);
    AWAIT(process_threads(getpid(), "weir-progress", NULL) == progress_threads);
}

static void they_are_named_and_as_many_as_were_asked_for(struct role *role)
{
    static const size_t counts[] = {0, 1, 3};
    size_t others = process_thread_baseline();
    char settings[64];

    snprintf(settings, sizeof settings, "WEIR_PROGRESS_THREADS=%zu", counts[role->round]);
    CHECK_OK(role_open(role, settings));
    make_busy(role, counts[role->round]);
    CHECK_EQUAL(process_threads(getpid(), "weir-event", NULL), 1);
    CHECK_EQUAL(process_threads(getpid(), "", NULL), others + 1 + counts[role->round]);
}

static void they_block_signals_and_leave_the_applications_alone(struct role *role)
{
    const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGCHLD, SIGPROF, SIGRTMIN};
    struct thread_status before, after, threads[MAX_THREADS];
    struct sigaction actions[32], action;

    CHECK(thread_read_status(getpid(), gettid(), &before));
    for (int number = 1; number < (int)COUNT_OF(actions); number++) sigaction(number, NULL, &actions[number]);
    CHECK_OK(role_open(role, NULL));
    make_busy(role, 1);

    CHECK_EQUAL(process_threads(getpid(), "weir-", threads), 2);
    for (size_t i = 0; i < 2 * COUNT_OF(signals); i++)
        CHECK_THAT(threads[i % 2].blocked >> (signals[i / 2] - 1) & 1, "%s hears signal %d", threads[i % 2].name,
                   signals[i / 2]);
    CHECK(thread_read_status(getpid(), gettid(), &after));
    CHECK_EQUAL(after.blocked, before.blocked);
    for (int number = 1; number < (int)COUNT_OF(actions); number++)
        CHECK(sigaction(number, NULL, &action) == 0 && action.sa_handler == actions[number].sa_handler);
}

static void ignore_signal(int number)
{
    (void)number;
}

static void a_signal_does_not_end_a_wait(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct thread_status before, after;
    struct waiter waiter;

    if (role->index == SENDER) {
        meet(role);
        send_pattern(lane, role->peer, 1, LARGE, 1);
        return;
    }
    struct operation *receive = start_receive(lane, role->peer, 1, LARGE);
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore_signal}, NULL) == 0);
    waiter_start_waiting(&waiter, &receive->request);
    for (int i = 0; i < 10; i++) {
        waiter_await_sleep(&waiter);
        CHECK(thread_read_status(getpid(), waiter.id, &before));
        CHECK_EQUAL(pthread_kill(waiter.thread, SIGUSR1), 0);
        AWAIT(!thread_read_status(getpid(), waiter.id, &after) || after.switches > before.switches);
    }
    meet(role);
    CHECK_OK(waiter_join(&waiter));
    finish_receive(receive, role->peer, 1, LARGE, 1);
}

static size_t threads_bound_to(const char *prefix, int core)
{
    struct thread_status threads[MAX_THREADS];
    size_t count = process_threads(getpid(), prefix, threads), bound = 0;
    cpu_set_t set;

    for (size_t i = 0; i < count; i++) {
        CHECK(sched_getaffinity(threads[i].id, sizeof set, &set) == 0);
        bound += CPU_COUNT(&set) == 1 && CPU_ISSET(core, &set);
    }
    return bound;
}

static void they_take_the_named_cores_in_turn(struct role *role)
{
    char settings[96];
    int cores[] = {allowed_core(0), allowed_core(1)};

    process_bind(cores[1]);
    snprintf(settings, sizeof settings, "WEIR_PROGRESS_THREADS=3 WEIR_PROGRESS_CORES=%d,%d", cores[0], cores[1]);
    CHECK_OK(role_open(role, settings));
    make_busy(role, 3);
    AWAIT(threads_bound_to("weir-progress", cores[0]) == 2 && threads_bound_to("weir-progress", cores[1]) == 1);
}

static void they_stay_within_the_binding_of_the_process(struct role *role)
{
    int cores[] = {allowed_core(0), allowed_core(1)};

    process_bind(cores[role->index]);
    CHECK_OK(role_open(role, NULL));
    make_busy(role, 1);
    CHECK_EQUAL(threads_bound_to("weir-", cores[role->index]), 2);
}

/* The context switches of Weir's threads and the waiter, or 0 if any is awake. */
static uint64_t switches_if_asleep(const struct waiter *waiter)
{
    struct thread_status threads[MAX_THREADS + 1];
    size_t count = process_threads(getpid(), "weir-", threads);
    uint64_t switches = 0;

    CHECK(thread_read_status(getpid(), waiter->id, &threads[count++]));
    for (size_t i = 0; i < count; i++) {
        if (threads[i].state != 'S') return 0;
        switches += threads[i].switches;
    }
    return switches;
}

static bool nothing_runs_for_a_while(const struct waiter *waiter)
{
    uint64_t before = switches_if_asleep(waiter);

    if (before == 0) return false;
    sleep_for(500 * MILLISECOND);
    return switches_if_asleep(waiter) == before;
}

/* Operations that wait for the peer are no reason to run. */
static void with_nothing_to_do_no_thread_runs(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct waiter waiter;

    exchange_all_sizes(lane, role->peer, 1);
    struct operation *send = start_send(lane, role->peer, 1, LARGE, 1);
    struct operation *receive = start_receive(lane, role->peer, 2, SMALL);
    waiter_start_waiting(&waiter, &receive->request);
    waiter_await_sleep(&waiter);
    meet_quietly(role);
    AWAIT(nothing_runs_for_a_while(&waiter));
    meet_quietly(role);

    send_pattern(lane, role->peer, 2, SMALL, 2);
    CHECK_OK(waiter_join(&waiter));
    finish_receive(receive, role->peer, 2, SMALL, 2);
    receive_pattern(lane, role->peer, 1, LARGE, 1);
    finish_send(send);
}

const struct scenario thread_scenarios[] = {
    {SCENARIO(they_are_named_and_as_many_as_were_asked_for), .rounds = 3, .starts_closed = true},
    {SCENARIO(they_block_signals_and_leave_the_applications_alone), .starts_closed = true},
    {SCENARIO(a_signal_does_not_end_a_wait)},
    {SCENARIO(they_take_the_named_cores_in_turn), .starts_closed = true},
    {SCENARIO(they_stay_within_the_binding_of_the_process), .starts_closed = true},
    {SCENARIO(with_nothing_to_do_no_thread_runs)},
    {"without_progress_threads_an_idle_waiter_does_not_run", with_nothing_to_do_no_thread_runs,
     .settings = "WEIR_PROGRESS_THREADS=0"},
    {0},
};
