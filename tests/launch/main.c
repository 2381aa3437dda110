/* How a job assembles at WEIR_ROOT, and through the program's own allgather. */
#include "launch/groups.h"

static const struct group groups[] = {
    {"given", given_scenarios},
    {"root", root_scenarios},
    {"strays", stray_scenarios},
};

int main(int argc, char **argv)
{
    if (argc > 2 || !getenv("IS_ISOLATED")) {
        fprintf(stderr, "usage: tests/launch/isolate.sh %s ['GROUP.TEST']\n", argv[0]);
        return 2;
    }
    return suite_run(&(struct suite){"launch", groups, COUNT_OF(groups), LAYOUT_PROCESSES}, argv[1]);
}
