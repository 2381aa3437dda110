/* Starts a job for one step of `weir perf`. */
#include "perf_job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void become_launcher(const struct perf_step *step, int output)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self) bench_fail("cannot find this program: %s", strerror(errno));

    bool sets_ranks = step->workload->counted == COUNTS_RANKS;
    char ranks[16], bytes[32], count[16];
    snprintf(ranks, sizeof ranks, "%d", sets_ranks ? perf_step_count(step) : 2);
    snprintf(bytes, sizeof bytes, "%zu", step->bytes);
    snprintf(count, sizeof count, "%d", step->count);

    prctl(PR_SET_PDEATHSIG, SIGTERM); /* A benchmark that is killed takes its job along. */
    dup2(output, STDOUT_FILENO);
    execl(self, self, "run", "-n", ranks, "--bind-to", sets_ranks ? "none" : "core", self, "perf", "--json",
          step->workload->name, bytes, step->count ? count : NULL, NULL);
    bench_fail("cannot start `weir run`: %s", strerror(errno));
}

/* NULL if nothing came. */
static char *read_until_closed(int descriptor)
{
    FILE *stream = fdopen(descriptor, "r");
    if (!stream) bench_fail("cannot read the job's output: %s", strerror(errno));
    char *text = NULL;
    size_t capacity = 0;
    if (getdelim(&text, &capacity, '\0', stream) < 0) {
        free(text);
        text = NULL;
    }
    fclose(stream);
    return text;
}

char *perf_job_run(const struct perf_step *step)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) bench_fail("cannot make a pipe: %s", strerror(errno));
    signal(SIGCHLD, SIG_DFL); /* Left ignored by this process's parent, it would hide the job's status. */
    pid_t launcher = fork();
    if (launcher < 0) bench_fail("cannot start a job: %s", strerror(errno));
    if (launcher == 0) become_launcher(step, ends[1]);

    close(ends[1]);
    char *output = read_until_closed(ends[0]);
    int status;
    if (waitpid(launcher, &status, 0) < 0 || status != 0 || !output) bench_fail("%s failed", step->workload->name);
    return output;
}
