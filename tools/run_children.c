/* Finds and ends what a job leaves behind.
 *
 * Only children are ever signaled, because a child's process id cannot pass to a stranger before its parent reaps it.
 * That is enough for a subreaper: as each generation dies, the next becomes its children. */
#include "run.h"

#include "complain.h"

#include <dirent.h>
#include <stdlib.h>

static bool has_child(idtype_t kind, pid_t pid)
{
    siginfo_t info;
    return waitid(kind, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

int run_signal_children(int signal_number)
{
    if (!has_child(P_ALL, 0)) return 0;
    DIR *processes = opendir("/proc");
    if (!processes) {
        complain("cannot look for the job's remaining processes in /proc: %m");
        return 0;
    }
    int signaled = 0;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0 || !has_child(P_PID, pid) || kill(pid, signal_number) != 0) continue;
        kill(pid, SIGCONT);
        signaled++;
    }
    closedir(processes);
    return signaled;
}

void run_kill_descendants(void)
{
    for (int dying; (dying = run_signal_children(SIGKILL)) > 0;)
        while (dying-- > 0) wait(NULL);
}
