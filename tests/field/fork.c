/* A fork under load harms neither the parent nor the child. */
#include "field/groups.h"

#include <sys/wait.h>

enum { BOARD_FORKS_DONE, FORKS = SCALED(12) };

/* The ranks agree on the last lap through Weir, as the board would show it to them at different laps. */
static void *keep_up_traffic(void *argument)
{
    const struct role *role = argument;
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);

    for (bool is_last = false; !is_last;) {
        for (uint64_t i = 0; i < 20; i++) exchange(lane, role->peer, i, i ? 50 * i : LARGE);
        if (role->index == SENDER) {
            is_last = role->board[BOARD_FORKS_DONE] == (uint64_t)role->count;
            CHECK_OK(weir_send(lane, role->peer, 1, &is_last, sizeof is_last));
        } else {
            CHECK_OK(weir_recv(lane, role->peer, 1, &is_last, sizeof is_last, NULL));
        }
    }
    return NULL;
}

static void fork_under_load(struct role *role, void (*be_the_child)(const struct role *role, int serial))
{
    exchange(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 0, SMALL);
    pthread_t traffic = thread_start(keep_up_traffic, role);

    for (int serial = 0; serial < FORKS; serial++) {
        pid_t child = fork();
        int status;

        CHECK(child >= 0);
        if (child == 0) {
            be_the_child(role, serial);
            _exit(EXIT_SUCCESS);
        }
        CHECK(waitpid(child, &status, 0) == child);
        CHECK_EQUAL(status, 0);
    }
    role->board[BOARD_FORKS_DONE]++;
    thread_join(traffic);
}

static void exec_or_exit(const struct role *role, int serial)
{
    (void)role;
    if (serial % 2) return;
    execlp("true", "true", NULL);
    FAIL("cannot run true");
}

static void the_parent_is_unharmed_by_children_that_exec_or_exit(struct role *role)
{
    fork_under_load(role, exec_or_exit);
}

static void close_the_parents_runtime(const struct role *role, int serial)
{
    (void)serial;
    CHECK_STATUS(weir_close(role->weir, 0), WEIR_ERR_INVALID);
    CHECK_CONTAINS(weir_last_error(), "fork");
}

static void a_child_cannot_close_its_parents_runtime(struct role *role)
{
    fork_under_load(role, close_the_parents_runtime);
}

/* Every second pair of children forms a job. The others inherit WEIR_JOB, and must not take their parents' ranks. */
static void open_a_runtime(const struct role *role, int serial)
{
    bool has_own_job = serial % 2;
    char settings[128];
    weir_lane_t *lane;
    weir_t *weir;

    snprintf(settings, sizeof settings, "WEIR_JOB=%s.%d", setting_value(role->weir, "WEIR_JOB"), serial);
    if (has_own_job) settings_export(settings);
    CHECK_OK(weir_open(NULL, &weir));
    CHECK_EQUAL(weir_size(weir), has_own_job ? 2 : 1);
    CHECK_EQUAL(weir_rank(weir), has_own_job ? role->index : 0);
    CHECK_OK(weir_lane_open(weir, 0, WEIR_PRIORITY_HIGH, &lane));
    exchange_all_sizes(lane, has_own_job ? role->peer : 0, serial);
    CHECK_OK(weir_close(weir, PATIENCE));
}

static void a_child_opens_a_runtime_of_its_own(struct role *role)
{
    if (SANITIZED) skip_because("a sanitizer cannot go on in the child of a process with threads");
    fork_under_load(role, open_a_runtime);
}

const struct scenario fork_scenarios[] = {
    {SCENARIO(the_parent_is_unharmed_by_children_that_exec_or_exit)},
    {SCENARIO(a_child_cannot_close_its_parents_runtime)},
    {SCENARIO(a_child_opens_a_runtime_of_its_own)},
    {0},
};
