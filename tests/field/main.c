/* What goes wrong on real hosts: sandboxes, dying and stopped peers, forks, floods and shortages. */
#include "field/groups.h"

static const struct group groups[] = {
    {"crowding", crowding_scenarios},
    {"death", death_scenarios},
    {"fork", fork_scenarios},
    {"huge", huge_scenarios},
    {"namespaces", namespace_scenarios},
    {"opening", opening_scenarios},
    {"seccomp", seccomp_scenarios},
    {"stop", stop_scenarios},
    {"threads", thread_scenarios},
    {"verdict", verdict_scenarios},
};

int main(int argc, char **argv)
{
    if (argc > 2) {
        fprintf(stderr, "usage: %s ['GROUP.TEST']\nThe tests are chosen by a shell pattern.\n", argv[0]);
        return 2;
    }
    return suite_run(&(struct suite){"field", groups, COUNT_OF(groups), LAYOUT_PROCESSES}, argv[1]);
}
