/* The parent of the ranks: it starts them, passes signals on, decides which failed first, and ends the job. */
#include "run.h"

#include "complain.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* Milliseconds. A killed rank's peers can notice, fail and exit while the kernel is still taking it apart, so failures
 * within SETTLE_TIME of the first count as one event. GRACE_TIME runs from asking the job to end until SIGKILL. */
enum { SETTLE_TIME = 50, GRACE_TIME = 2000 };

#define NO_DEADLINE INT64_MAX

struct failure {
    int rank;
    int wait_status; /* 0 for no failure. */
};

struct job {
    const struct run_plan *plan;
    const struct run_launcher *launcher;
    pid_t *pids; /* By rank; 0 unless started and not yet reaped, so never a stranger's. */
    int running;
    bool has_children; /* Ranks, or what they left behind. */
    struct failure first_failure;
    bool settled; /* No later failure can replace it. */
    bool ending;
    int64_t kill_at;
};

static int64_t milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* ---- Failures ---- */

static void report_failure(struct failure failure)
{
    int status = failure.wait_status;
    if (WIFSIGNALED(status))
        complain("rank %d was killed by signal %d (%s)", failure.rank, WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        complain("rank %d exited with status %d", failure.rank, WEXITSTATUS(status));
}

/* A program that loses a peer may exit, abort or write to a broken pipe; no other signal comes of that. */
static bool may_be_a_reaction(int wait_status)
{
    return WIFEXITED(wait_status) || WTERMSIG(wait_status) == SIGABRT || WTERMSIG(wait_status) == SIGPIPE;
}

static void record_failure(struct job *job, struct failure failure)
{
    if (job->plan->keep_going) report_failure(failure);
    int first = job->first_failure.wait_status;
    bool caused_it = !job->settled && may_be_a_reaction(first) && !may_be_a_reaction(failure.wait_status);
    if (!first || caused_it) job->first_failure = failure;
}

/* ---- Events ---- */

/* `which` is as for waitpid. False if no such child has ended. */
static bool reap_child(struct job *job, pid_t which)
{
    int wait_status;
    pid_t pid = waitpid(which, &wait_status, WNOHANG);
    job->has_children = pid >= 0;
    if (pid <= 0) return false;

    for (int rank = 0; rank < job->plan->size; rank++) {
        if (job->pids[rank] != pid) continue;
        job->pids[rank] = 0;
        job->running--;
        if (wait_status) record_failure(job, (struct failure){rank, wait_status});
    }
    return true;
}

static void reap_children(struct job *job, pid_t first_to_end)
{
    reap_child(job, first_to_end); /* SIGCHLD names the earliest, while waitpid goes by age. */
    while (reap_child(job, -1)) continue;
}

static void signal_ranks(const struct job *job, int number)
{
    for (int rank = 0; rank < job->plan->size; rank++)
        if (job->pids[rank]) kill(job->pids[rank], number);
}

/* A rank that made its own process group, as timeout(1) does, is out of the terminal's reach. */
static void signal_ranks_in_other_groups(const struct job *job, int number)
{
    for (int rank = 0; rank < job->plan->size; rank++)
        if (job->pids[rank] && getpgid(job->pids[rank]) != getpgrp()) kill(job->pids[rank], number);
}

/* The ranks have just been asked to end. */
static void begin_grace(struct job *job)
{
    signal_ranks(job, SIGCONT);
    if (!job->ending) job->kill_at = milliseconds_now() + GRACE_TIME;
    job->ending = true;
}

static void forward_signal(struct job *job, const siginfo_t *info)
{
    int number = info->si_signo;
    if (run_signal_was_typed(info))
        signal_ranks_in_other_groups(job, number);
    else
        signal_ranks(job, number);
    if (number != SIGUSR1 && number != SIGUSR2) begin_grace(job);
}

/* Waits for one signal and acts on it. False after a last look past the deadline, or once the launcher is dead. */
static bool handle_event(struct job *job, int64_t deadline)
{
    if (getppid() != job->launcher->pid) return false;

    int64_t now = milliseconds_now();
    int64_t left = deadline > now ? deadline - now : 0;
    struct timespec timeout = {.tv_sec = left / 1000, .tv_nsec = left % 1000 * 1000000};
    siginfo_t info;
    int number = sigtimedwait(&job->launcher->watched, &info, deadline == NO_DEADLINE ? NULL : &timeout);
    if (number == SIGCHLD)
        reap_children(job, info.si_pid);
    else if (number > 0 && number != SIGCONT)
        forward_signal(job, &info);
    return left > 0;
}

/* ---- The job's life ---- */

static int start_ranks(struct job *job)
{
    for (int rank = 0; rank < job->plan->size; rank++) {
        int status = run_start_rank(job->plan, job->launcher, rank, &job->pids[rank]);
        if (status) return status;
        job->running++;
        job->has_children = true;
    }
    return 0;
}

static bool goes_on(const struct job *job)
{
    return job->running && !job->ending;
}

static void watch_ranks(struct job *job)
{
    while (goes_on(job) && !job->first_failure.wait_status && handle_event(job, NO_DEADLINE)) continue;

    int64_t settled_at = milliseconds_now() + SETTLE_TIME;
    while (goes_on(job) && handle_event(job, settled_at)) continue;
    job->settled = true;

    while (goes_on(job) && job->plan->keep_going && handle_event(job, NO_DEADLINE)) continue;
}

static void end_job(struct job *job)
{
    if (!job->ending) {
        signal_ranks(job, SIGTERM);
        begin_grace(job);
    }
    while (job->has_children) {
        if (!job->running) run_signal_children(SIGTERM);
        if (!handle_event(job, job->kill_at)) break;
    }

    signal_ranks(job, SIGKILL);
    for (int rank = 0; rank < job->plan->size; rank++)
        if (job->pids[rank]) record_failure(job, (struct failure){rank, W_EXITCODE(0, SIGKILL)});
    run_kill_descendants();
}

int run_supervise(const struct run_plan *plan, const struct run_launcher *launcher)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1UL);
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGCONT); /* The one signal that also wakes a stopped supervisor. */

    struct job job = {.plan = plan, .launcher = launcher, .pids = calloc((size_t)plan->size, sizeof(pid_t))};
    if (!job.pids) {
        complain("cannot start the job: %m");
        return EXIT_LAUNCH_FAILED;
    }

    int status = start_ranks(&job);
    if (status) {
        run_kill_descendants();
    } else {
        watch_ranks(&job);
        end_job(&job);
        if (job.first_failure.wait_status && !plan->keep_going) report_failure(job.first_failure);
        status = run_exit_status(job.first_failure.wait_status);
    }
    free(job.pids);
    return status;
}
