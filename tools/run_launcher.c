/* The process that the user started: it passes signals to the supervisor, and returns the supervisor's status. */
#include "run.h"

#include "complain.h"

#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static void watch_signals(struct run_launcher *launcher)
{
    static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, 0};
    sigemptyset(&launcher->watched);
    for (const int *number = forwarded; *number; number++) {
        struct sigaction action;
        sigaction(*number, NULL, &action);
        if (action.sa_handler != SIG_IGN) sigaddset(&launcher->watched, *number); /* Respects nohup. */
    }

    /* If SIGCHLD were inherited as ignored, the kernel would discard the children's statuses. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    sigaddset(&launcher->watched, SIGCHLD);
    sigaddset(&launcher->watched, SIGCONT);

    sigset_t blocked = launcher->watched;
    sigaddset(&blocked, SIGPIPE); /* A complaint that nobody reads must not cut the clearing up short. */
    sigprocmask(SIG_BLOCK, &blocked, &launcher->original_mask);
}

/* A shell abandons its script or loop on Ctrl-C only if the command dies of it. */
static void die_of_interrupt(void)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    raise(SIGINT);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}

static int follow_supervisor(const struct run_launcher *launcher, pid_t supervisor)
{
    bool interrupt_typed = false;
    int wait_status = 0;
    while (waitpid(supervisor, &wait_status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(&launcher->watched, &info);
        if (number < 0 || number == SIGCHLD) continue;
        if (run_signal_was_typed(&info))
            interrupt_typed |= number == SIGINT;
        else
            kill(supervisor, number);
    }

    if (WIFSIGNALED(wait_status)) {
        run_kill_descendants();
        complain("the job's supervisor was killed by signal %d (%s)", WTERMSIG(wait_status),
                 strsignal(WTERMSIG(wait_status)));
    }
    int status = run_exit_status(wait_status);
    if (interrupt_typed && status == EXIT_BY_SIGNAL + SIGINT) die_of_interrupt();
    return status;
}

int run_launch(const struct run_plan *plan)
{
    struct run_launcher launcher = {.pid = getpid()};
    watch_signals(&launcher);
    prctl(PR_SET_CHILD_SUBREAPER, 1UL);

    pid_t supervisor = fork();
    if (supervisor == 0) _exit(run_supervise(plan, &launcher));
    if (supervisor > 0) return follow_supervisor(&launcher, supervisor);
    complain("cannot start the job: %m");
    return EXIT_LAUNCH_FAILED;
}
