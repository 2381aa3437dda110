/* Starts one rank: everything between the fork and the exec. */
#include "run.h"

#include "complain.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool export_rank(int rank)
{
    char text[16];
    snprintf(text, sizeof text, "%d", rank);
    return setenv("WEIR_RANK", text, 1) == 0;
}

static bool bind_to_core(hwloc_topology_t topology, int rank)
{
    int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    unsigned index = (unsigned)rank % hwloc_get_nbobjs_by_depth(topology, depth);
    hwloc_obj_t core = hwloc_get_obj_by_depth(topology, depth, index);
    return hwloc_set_cpubind(topology, core->cpuset, HWLOC_CPUBIND_PROCESS) == 0;
}

static int give_up(int rank, const char *step)
{
    complain("cannot %s rank %d: %m", step, rank);
    return EXIT_LAUNCH_FAILED;
}

/* Returns only if it fails, with the exit status. */
static int become_rank(const struct run_plan *plan, const struct run_launcher *launcher, pid_t supervisor, int rank)
{
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
    if (getppid() != supervisor) return EXIT_LAUNCH_FAILED;

    /* Yama then lets the launcher's descendants attach, which the other ranks are. Without Yama it fails harmlessly. */
    prctl(PR_SET_PTRACER, (unsigned long)launcher->pid);

    if (!export_rank(rank)) return give_up(rank, "set the environment of");
    if (plan->bind_to_cores && !bind_to_core(plan->host.topology, rank)) return give_up(rank, "bind");
    if (rank > 0 && !freopen("/dev/null", "r", stdin)) return give_up(rank, "open /dev/null for");
    sigprocmask(SIG_SETMASK, &launcher->original_mask, NULL);

    execvp(plan->program[0], plan->program);
    int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    complain("cannot run \"%s\": %m", plan->program[0]);
    return status;
}

int run_start_rank(const struct run_plan *plan, const struct run_launcher *launcher, int rank, pid_t *pid)
{
    int verdict[2]; /* A successful exec closes it unwritten. */
    if (pipe2(verdict, O_CLOEXEC) != 0) return give_up(rank, "start");

    pid_t supervisor = getpid();
    *pid = fork();
    int status = *pid < 0 ? give_up(rank, "start") : 0;
    if (*pid == 0) {
        status = become_rank(plan, launcher, supervisor, rank);
        _exit(write(verdict[1], &status, sizeof status) < 0 ? EXIT_LAUNCH_FAILED : status);
    }
    close(verdict[1]);
    if (read(verdict[0], &status, sizeof status) < 0) status = give_up(rank, "start");
    close(verdict[0]);
    return status;
}
