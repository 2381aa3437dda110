/* The ib channel on real verbs: what users meet, what hardware may do, and what a message costs. */
#include "rdma/groups.h"

static const struct group groups[] = {
    {"memory", memory_scenarios},
};

int main(int argc, char **argv)
{
    if (argc > 2) {
        fprintf(stderr, "usage: [tests/rdma/vm.sh] %s ['GROUP.TEST']\nThe tests are chosen by a shell pattern.\n",
                argv[0]);
        return 2;
    }
    inject_install();
    settings_export(ONLY_IB);
    int status = suite_run(&(struct suite){"rdma", groups, COUNT_OF(groups), LAYOUT_PROCESSES}, argv[1]);
    rails_restore();
    return status;
}
