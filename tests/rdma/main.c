/* The ib channel on real verbs: what users meet, what hardware may do, and what a message costs. */
#include "rdma/groups.h"

static const struct group groups[] = {
    {"building", building_scenarios}, {"connecting", connecting_scenarios},
    {"cost", cost_scenarios},         {"devices", device_scenarios},
    {"events", event_scenarios},      {"faults", fault_scenarios},
    {"forks", fork_scenarios},        {"gids", gid_scenarios},
    {"memory", memory_scenarios},     {"peers", peer_scenarios},
    {"ports", port_scenarios},        {"rings", ring_scenarios},
    {"routes", route_scenarios},      {"setbacks", setback_scenarios},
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
