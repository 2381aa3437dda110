/* Ranks meet at WEIR_ROOT in any order, and each mistake in starting them gets an error that names it. */
#include "launch/groups.h"
#include "launch/loopback.h"

#include "runtime/launch/line.h"

#include <signal.h>

/* What a rank has sent once it waits for the first table. */
#define ARRIVAL (sizeof(struct line_greeting) + 2 * sizeof(struct memo))

static void await_arrivals(int count)
{
    AWAIT(loopback_count_callers(ROOT_PORT, ARRIVAL) == count);
}

static void check_failure(const char *settings, weir_status_t status, const char *reason)
{
    CHECK_STATUS(assemble(settings, NULL), status);
    CHECK_CONTAINS(weir_last_error(), reason);
}

/* Each round is a restart at once. Within one, the same processes open again after a close. */
static void a_job_talks_and_leaves_the_port_closed(struct role *role)
{
    for (int life = 0; life < 3; life++) {
        CHECK_OK(role_open(role, life == 2 ? "WEIR_NAME=named" : NULL));
        CHECK_EQUAL(loopback_try(ROOT_PORT), -1);
        CHECK_EQUAL(loopback_count_callers(ROOT_PORT, 0), 0);
        exchange_all_sizes(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, life);
        meet(role);
        CHECK_OK(role_close(role, PATIENCE));
    }
}

/* Each round, another rank is the last. If that is rank 0, it first sees that someone is calling. */
static void any_rank_may_come_last(struct role *role)
{
    uint64_t strays;

    if (role->index == role->round && role->index == 0) {
        int listener = loopback_listen(ROOT_PORT);

        close(loopback_accept(listener));
        close(listener);
    } else if (role->index == role->round) {
        await_arrivals(role->count - 2);
    }
    CHECK_OK(assemble(NULL, &strays));
    CHECK_EQUAL(strays, 0);
}

static void *assemble_on_thread(void *settings)
{
    CHECK_OK(assemble(settings, NULL));
    return NULL;
}

/* Rank 0 has the port for "a" before it opens the others, and rank 1 wants "a" last. */
static void named_runtimes_take_turns_at_the_port(struct role *role)
{
    char *names[] = {"WEIR_NAME=a", "WEIR_NAME=b", "WEIR_NAME=c"};
    pthread_t threads[COUNT_OF(names)];

    if (role->index == 1) {
        meet_quietly(role);
        for (size_t i = COUNT_OF(names); i-- > 0;) CHECK_OK(assemble(names[i], NULL));
        return;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        threads[i] = thread_start(assemble_on_thread, names[i]);
        if (i > 0) continue;
        await_arrivals(1);
        meet_quietly(role);
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) thread_join(threads[i]);
}

/* Whether rank 0 or rank 1 runs out of time, it can say who is missing. Another try then works. */
static void a_timeout_names_the_missing_ranks(struct role *role)
{
    if (role->index == role->round || role->index == 1) {
        check_failure(role->index == role->round ? "WEIR_OPEN_TIMEOUT=1s" : NULL, WEIR_ERR_UNREACHABLE,
                      "WEIR_OPEN_TIMEOUT: rank 2, 3;");
        role->board[0] = 1;
    }
    AWAIT(role->index == 0 || role->board[0]);
    CHECK_OK(assemble(NULL, NULL));
}

static void without_rank_0_the_error_says_what_was_tried(struct role *role)
{
    if (role->index == 0) return;
    check_failure("WEIR_OPEN_TIMEOUT=50ms", WEIR_ERR_UNREACHABLE, "tried 127.0.0.1 (Connection refused)");
}

static void a_doubled_rank_fails_both(struct role *role)
{
    check_failure(role->index == 2 ? "WEIR_RANK=1" : NULL, WEIR_ERR_INVALID, "two processes have WEIR_RANK=1");
}

static void a_doubled_rank_0_fails_both(struct role *role)
{
    (void)role;
    check_failure("WEIR_RANK=0", WEIR_ERR_INVALID, "two processes have WEIR_RANK=0");
}

static void a_differing_size_names_both(struct role *role)
{
    check_failure(role->index ? "WEIR_SIZE=9 WEIR_RANK=8" : NULL, WEIR_ERR_INVALID,
                  "rank 8 has WEIR_SIZE=9, but rank 0 has 2");
}

static void a_differing_name_is_named(struct role *role)
{
    check_failure(role->index ? "WEIR_NAME=odd WEIR_OPEN_TIMEOUT=1s" : "WEIR_NAME=even WEIR_OPEN_TIMEOUT=1s",
                  WEIR_ERR_UNREACHABLE, role->index ? "opening the runtime \"even\"" : "asked for the runtime \"odd\"");
}

static void a_port_that_stays_in_use_is_named(struct role *role)
{
    int listener = loopback_listen(ROOT_PORT);

    (void)role;
    check_failure("WEIR_SIZE=2 WEIR_OPEN_TIMEOUT=50ms", WEIR_ERR_UNREACHABLE, "the port is in use");
    close(listener);
}

/* The last role plays rank 0 or rank 1 until both have met. Then it is killed, and the real one starts. */
static void a_rank_may_be_restarted_before_the_job_has_assembled(struct role *role)
{
    enum { DOUBLE = 3 };
    char settings[64];

    snprintf(settings, sizeof settings, "WEIR_SIZE=3 WEIR_RANK=%d", role->index == DOUBLE ? role->round : role->index);
    if (role->index == role->round) {
        await_arrivals(1);
        role_kill(role, DOUBLE);
        await_arrivals(0);
        role->board[0] = 1;
    }
    AWAIT(role->index != 2 || role->board[0]);
    CHECK_OK(assemble(settings, NULL));
    CHECK(role->index != DOUBLE);
}

/* Here and in the next, no deadline is there to end the others' wait. */
static void a_rank_whose_open_fails_fails_the_others_at_once(struct role *role)
{
    char reason[96];

    snprintf(reason, sizeof reason, "rank %d could not open: WEIR_PROGRESS_CORES", role->round);
    if (role->index == role->round) {
        CHECK_STATUS(role_open(role, "WEIR_PROGRESS_CORES=65535"), WEIR_ERR_INVALID);
        CHECK(strncmp(weir_last_error(), "WEIR_PROGRESS_CORES", strlen("WEIR_PROGRESS_CORES")) == 0);
    } else {
        CHECK_STATUS(role_open(role, "WEIR_OPEN_TIMEOUT=forever"), WEIR_ERR_UNREACHABLE);
        CHECK_CONTAINS(weir_last_error(), reason);
    }
    CHECK_OK(role_open(role, NULL));
}

static void a_rank_that_dies_in_its_open_fails_the_others_at_once(struct role *role)
{
    struct attendance attendance;
    char reason[32];

    if (role->index == role->round) {
        CHECK_OK(attendance_join(&attendance, NULL));
        role_doom(role, role->index);
        raise(SIGKILL);
    }
    snprintf(reason, sizeof reason, "rank %d died", role->round);
    check_failure("WEIR_OPEN_TIMEOUT=forever", WEIR_ERR_UNREACHABLE, reason);
}

const struct scenario root_scenarios[] = {
    {SCENARIO(a_job_talks_and_leaves_the_port_closed), AT_ROOT, .rounds = 2},
    {SCENARIO(any_rank_may_come_last), AT_ROOT, .roles = 3, .rounds = 3},
    {SCENARIO(named_runtimes_take_turns_at_the_port), AT_ROOT, .roles = 3},
    {SCENARIO(a_timeout_names_the_missing_ranks), AT_ROOT, .roles = 4, .rounds = 2},
    {SCENARIO(without_rank_0_the_error_says_what_was_tried), AT_ROOT},
    {SCENARIO(a_doubled_rank_fails_both), AT_ROOT, .roles = 3},
    {SCENARIO(a_doubled_rank_0_fails_both), AT_ROOT},
    {SCENARIO(a_differing_size_names_both), AT_ROOT},
    {SCENARIO(a_differing_name_is_named), AT_ROOT},
    {SCENARIO(a_port_that_stays_in_use_is_named), AT_ROOT, .roles = 1},
    {SCENARIO(a_rank_may_be_restarted_before_the_job_has_assembled), AT_ROOT, .roles = 4, .rounds = 2},
    {SCENARIO(a_rank_whose_open_fails_fails_the_others_at_once), AT_ROOT, .roles = 3, .rounds = 2},
    {SCENARIO(a_rank_that_dies_in_its_open_fails_the_others_at_once), AT_ROOT, .roles = 3, .rounds = 2},
    {0},
};
