/* Forks a job's processes, watches them under a deadline, and reaps them. */
#include "support/job.h"

#include "support/check.h"
#include "support/settings.h"
#include "support/stage.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};
static struct sigaction crash_actions[COUNT_OF(crash_signals)];

/* cmocka catches these signals to go on with the next test. A rank must die of them, or let its sanitizer report. */
__attribute__((constructor)) static void save_crash_actions(void)
{
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++) sigaction(crash_signals[i], NULL, &crash_actions[i]);
}

static void restore_crash_actions(void)
{
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++) sigaction(crash_signals[i], &crash_actions[i], NULL);
}

static int process_count(const struct scenario *scenario)
{
    return scenario->layout == LAYOUT_PROCESSES ? scenario->roles : 1;
}

static void export_rank(const struct stage *stage, int rank)
{
    char settings[128];

    snprintf(settings, sizeof settings, "WEIR_JOB=%s WEIR_RANK=%d WEIR_SIZE=%d", stage->job, rank,
             stage->scenario.roles);
    settings_export(settings);
}

/* On a host that has a device, ib would otherwise take over from the channel that a test is about. */
static void keep_ib_out_unless_named(void)
{
    const char *channels = getenv("WEIR_CHANNELS");

    if (!channels || !strstr(channels, "ib")) settings_export("WEIR_IB_EXCLUDE=*");
}

struct casting {
    struct stage *stage;
    int index;
    pthread_t thread;
};

static void *play_casting(void *argument)
{
    const struct casting *casting = argument;

    role_play(casting->stage, casting->index);
    return NULL;
}

static void play_on_threads(struct stage *stage)
{
    struct casting cast[MAX_ROLES];
    int roles = stage->scenario.roles;

    for (int i = 0; i < roles; i++) {
        cast[i] = (struct casting){.stage = stage, .index = i};
        cast[i].thread = thread_start(play_casting, &cast[i]);
    }
    for (int i = 0; i < roles; i++) thread_join(cast[i].thread);
}

/* Each process leads a group, so that its children can be ended with it. */
static pid_t start_process(struct stage *stage, int index)
{
    const struct scenario *scenario = &stage->scenario;
    pid_t pid = fork();

    CHECK(pid >= 0);
    setpgid(pid, pid);
    if (pid > 0) return pid;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    restore_crash_actions();
    if (scenario->layout == LAYOUT_PROCESSES) export_rank(stage, index);
    settings_export(scenario->settings);
    keep_ib_out_unless_named();
    if (scenario->layout == LAYOUT_PROCESSES)
        role_play(stage, index);
    else
        play_on_threads(stage);
    exit(EXIT_SUCCESS); /* Not _exit: the sanitizers give their verdicts on the way out. */
}

static enum outcome judge_end(const struct stage *stage, int index, const siginfo_t *end)
{
    if (end->si_code == CLD_EXITED) {
        if (end->si_status == EXIT_SUCCESS) return OUTCOME_PASSED;
        if (end->si_status == EXIT_SKIPPED) return OUTCOME_SKIPPED;
        fprintf(stderr, "Process %d exited with status %d in round %d.\n", index, end->si_status, stage->round);
        return OUTCOME_FAILED;
    }
    if (end->si_status == SIGKILL && stage->seats[index].doomed) return OUTCOME_PASSED;
    fprintf(stderr, "Process %d died in round %d: %s.\n", index, stage->round, strsignal(end->si_status));
    return OUTCOME_FAILED;
}

static void report_timeout(const struct stage *stage)
{
    fprintf(stderr, "Timed out in round %d.\n", stage->round);
    for (int i = 0; i < stage->scenario.roles; i++)
        fprintf(stderr, "  Role %d has come to %u meetings.\n", i, stage->seats[i].meetings);
}

/* It leaves the dead unreaped, so that their ids stay ours until reap_process. */
static enum outcome watch(const struct stage *stage, const pid_t *pids, int count)
{
    int64_t deadline = now() + stage->scenario.timeout;

    while (now() < deadline) {
        int passed = 0;

        for (int i = 0; i < count; i++) {
            siginfo_t end = {0};

            CHECK(waitid(P_PID, (id_t)pids[i], &end, WEXITED | WNOHANG | WNOWAIT) == 0);
            if (end.si_pid == 0) continue;
            enum outcome outcome = judge_end(stage, i, &end);
            if (outcome != OUTCOME_PASSED) return outcome;
            passed++;
        }
        if (passed == count) return OUTCOME_PASSED;
        sleep_for((is_emulated ? 20 : 2) * MILLISECOND);
    }
    report_timeout(stage);
    return OUTCOME_FAILED;
}

static void reap_process(pid_t pid)
{
    while (waitpid(-pid, NULL, 0) > 0) continue;
}

static enum outcome run_round(const struct scenario *scenario, unsigned serial, int round)
{
    struct stage *stage = mmap(NULL, sizeof *stage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int count = process_count(scenario);
    pid_t pids[MAX_ROLES];

    CHECK(stage != MAP_FAILED);
    stage->scenario = *scenario;
    stage->round = round;
    snprintf(stage->job, sizeof stage->job, "test-%d-%u", getpid(), serial);

    fflush(NULL);
    for (int i = 0; i < count; i++) pids[i] = start_process(stage, i);
    enum outcome outcome = watch(stage, pids, count);
    for (int i = 0; i < count; i++) kill(-pids[i], SIGKILL);
    for (int i = 0; i < count; i++) reap_process(pids[i]);
    munmap(stage, sizeof *stage);
    return outcome;
}

enum outcome job_run(const struct scenario *scenario)
{
    static unsigned serial;
    struct scenario full = *scenario;
    enum outcome outcome = OUTCOME_PASSED;

    if (full.roles == 0) full.roles = 2;
    if (full.rounds == 0) full.rounds = 1;
    if (full.timeout == 0) full.timeout = 3 * PATIENCE;
    CHECK(full.roles <= MAX_ROLES);
    if (full.needs_ranks && full.layout == LAYOUT_THREADS) {
        fprintf(stderr, "Skipped: this channel does not lead to another rank.\n");
        return OUTCOME_SKIPPED;
    }
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    serial++;
    for (int round = 0; round < full.rounds && outcome == OUTCOME_PASSED; round++)
        outcome = run_round(&full, serial, round);
    return outcome;
}
