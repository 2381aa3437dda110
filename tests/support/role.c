/* Opens and closes a role's runtime, and lets roles meet, stop and kill each other. */
#include "support/role.h"

#include "support/counters.h"
#include "support/operation.h"
#include "support/process.h"
#include "support/settings.h"
#include "support/stage.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool roles_mix_channels;

static void keep_log_line(void *context, weir_log_level_t level, const char *line)
{
    struct stage *stage = context;
    unsigned index = atomic_fetch_add_explicit(&stage->log_count, 1, memory_order_relaxed);

    if (index >= LOG_LINES) return;
    fprintf(stderr, "Log level %d: %s\n", level, line);
    snprintf(stage->log[index].text, LOG_LINE_SIZE, "%s", line);
    atomic_store_explicit(&stage->log[index].level, level, memory_order_release);
}

unsigned role_count_warnings(const struct role *role, const char *part)
{
    unsigned count = 0;

    for (const struct log_line *line = role->stage->log; line < role->stage->log + LOG_LINES; line++)
        count += atomic_load_explicit(&line->level, memory_order_acquire) == WEIR_LOG_WARN && strstr(line->text, part);
    return count;
}

bool role_saw_warning(const struct role *role, const char *part)
{
    return role_count_warnings(role, part) > 0;
}

weir_status_t role_open_another(const struct role *role, const char *settings, weir_t **weir)
{
    weir_options_t *options;

    CHECK_OK(weir_options_create(&options));
    CHECK_OK(weir_options_set_log_sink(options, keep_log_line, role->stage));
    if (role->layout == LAYOUT_RUNTIMES) {
        char launch[128];

        /* Named, because ranks that share a process have no order of opening to pair by. */
        snprintf(launch, sizeof launch, "WEIR_JOB=%s WEIR_RANK=%d WEIR_SIZE=%d WEIR_NAME=test", role->stage->job,
                 role->index, role->count);
        settings_apply(options, launch);
    }
    if (roles_mix_channels) settings_apply(options, role->index % 2 ? "WEIR_CHANNELS=tcp" : "WEIR_CHANNELS=all");
    settings_apply(options, settings);
    weir_status_t status = weir_open(options, weir);
    weir_options_destroy(options);
    return status;
}

weir_status_t role_open(struct role *role, const char *settings)
{
    weir_t *weir;

    if (role->layout == LAYOUT_THREADS) {
        if (role->index == 0) CHECK_OK(role_open_another(role, settings, &role->stage->shared_runtime));
        meet_quietly(role);
        weir = role->stage->shared_runtime;
    } else {
        weir_status_t status = role_open_another(role, settings, &weir);

        if (status != WEIR_OK) return status;
    }
    CHECK_EQUAL(weir_rank(weir), role_rank_of(role, role->index));
    CHECK_EQUAL(weir_size(weir), role->layout == LAYOUT_THREADS ? 1 : role->count);
    role->weir = weir;
    role->has_progress_threads = strcmp(setting_value(weir, "WEIR_PROGRESS_THREADS"), "0") != 0;
    return WEIR_OK;
}

weir_status_t role_close(struct role *role, int64_t timeout)
{
    weir_t *weir = role->weir;

    role->weir = NULL;
    counters_add_to_totals(weir);
    if (role->layout != LAYOUT_THREADS) return weir_close(weir, timeout);

    meet_quietly(role);
    weir_status_t status = role->index == 0 ? weir_close(weir, timeout) : WEIR_OK;
    meet_quietly(role);
    return status;
}

int role_rank_of(const struct role *role, int index)
{
    return role->layout == LAYOUT_THREADS ? 0 : index;
}

weir_lane_t *role_lane(const struct role *role, unsigned id, weir_priority_t priority)
{
    weir_lane_t *lane;

    CHECK_OK(weir_lane_open(role->weir, id, priority, &lane));
    return lane;
}

weir_lane_t *high_or_low_lane(const struct role *role, size_t number)
{
    return role_lane(role, number % 2, number % 2 ? WEIR_PRIORITY_LOW : WEIR_PRIORITY_HIGH);
}

void pass_marker(const struct role *role, weir_lane_t *lane)
{
    if (role->index == SENDER) send_pattern(lane, role->peer, MARKER_TAG, 0, 0);
    if (role->index == RECEIVER) receive_pattern(lane, role->peer, MARKER_TAG, 0, 0);
}

void role_serve(const struct role *role)
{
    if (!role->weir || role->has_progress_threads) return;
    for (int turn = 0; turn < 1000; turn++)
        if (CHECK_EITHER(weir_progress(role->weir, 100 * MICROSECOND), WEIR_OK, WEIR_ERR_TIMEOUT) != WEIR_OK) return;
}

static bool all_have_come(const struct role *role, unsigned meeting)
{
    for (int i = 0; i < role->count; i++) {
        const struct seat *seat = &role->stage->seats[i];

        if (seat->meetings < meeting && !seat->doomed) return false;
    }
    return true;
}

/* The others may have any amount of work to do first, so only the job's own timeout ends this wait. */
static void attend_meeting(const struct role *role, bool serving)
{
    unsigned meeting = ++role->stage->seats[role->index].meetings;

    for (int64_t start = now(); !all_have_come(role, meeting); back_off(now() - start))
        if (serving) role_serve(role);
}

void meet(const struct role *role)
{
    attend_meeting(role, true);
}

void meet_quietly(const struct role *role)
{
    attend_meeting(role, false);
}

static pid_t signal_role(const struct role *role, int index, int signal)
{
    const struct seat *seat = &role->stage->seats[index];

    CHECK(role->layout == LAYOUT_PROCESSES);
    AWAIT(seat->pid != 0);
    CHECK(kill(seat->pid, signal) == 0);
    return seat->pid;
}

void role_stop(const struct role *role, int index)
{
    pid_t pid = signal_role(role, index, SIGSTOP);

    AWAIT(process_is_stopped(pid));
}

void role_resume(const struct role *role, int index)
{
    signal_role(role, index, SIGCONT);
}

void role_doom(const struct role *role, int index)
{
    role->stage->seats[index].doomed = true;
}

void role_kill(const struct role *role, int index)
{
    role_doom(role, index);
    signal_role(role, index, SIGKILL);
}

void await_death(void)
{
    for (;;) pause();
}

void role_play(struct stage *stage, int index)
{
    const struct scenario *scenario = &stage->scenario;
    struct role role = {.index = index,
                        .count = scenario->roles,
                        .round = stage->round,
                        .variant = scenario->variant,
                        .layout = scenario->layout,
                        .board = stage->board,
                        .stage = stage};
    char name[16];

    role.peer = role_rank_of(&role, index == 0 ? 1 : 0);
    snprintf(name, sizeof name, "role %d", index);
    pthread_setname_np(pthread_self(), name);
    stage->seats[index].pid = getpid();

    if (!scenario->starts_closed) CHECK_OK(role_open(&role, NULL));
    scenario->body(&role);
    meet(&role);
    if (role.weir) CHECK_OK(role_close(&role, PATIENCE));
}
