/* The parts of `weir run`.
 *
 * The launcher, which the user started, forks a supervisor, which forks the ranks. Each of the two adopts orphans and
 * clears up if the other is killed, so even SIGKILL leaves nothing behind. All stay in the launcher's process group,
 * where the terminal treats them as one command. */
#pragma once

#include "host.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>

/* As env(1) and the shell use them. */
enum { EXIT_LAUNCH_FAILED = 125, EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

/* What the command line asks for. */
struct run_plan {
    int size;
    bool keep_going;
    bool bind_to_cores;
    char **program;
    struct host host; /* Only for binding: cut down to the launcher's own CPUs. */
};

/* What the launcher hands down. */
struct run_launcher {
    pid_t pid;
    sigset_t watched;       /* Blocked, and taken with sigwaitinfo. */
    sigset_t original_mask; /* For the ranks. */
};

/* These two return the exit status of `weir run`, once no process of the job is left. */
int run_launch(const struct run_plan *plan);
int run_supervise(const struct run_plan *plan, const struct run_launcher *launcher);

/* 0 once the program runs. Otherwise it has complained, and returns the exit status; a child may be left to reap. */
int run_start_rank(const struct run_plan *plan, const struct run_launcher *launcher, int rank, pid_t *pid);

/* Returns how many children of this process got the signal. Stopped ones are continued, so that they act on it. */
int run_signal_children(int signal_number);

/* Kills and reaps every descendant. The caller must be a subreaper. */
void run_kill_descendants(void);

/* The terminal sends these to the whole process group, so passing them on would double them. */
static inline bool run_signal_was_typed(const siginfo_t *info)
{
    return info->si_code == SI_KERNEL && (info->si_signo == SIGINT || info->si_signo == SIGQUIT);
}

static inline int run_exit_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? EXIT_BY_SIGNAL + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
