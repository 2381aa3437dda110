/* What goes wrong between hosts: misleading addresses, firewalls, strangers, and links that are slow or fail. */
#include "hosts/groups.h"

static const struct group groups[] = {
    {"failover", failover_scenarios}, {"finding", finding_scenarios},   {"firewalls", firewall_scenarios},
    {"loss", loss_scenarios},         {"mixing", mixing_scenarios},     {"slow_link", slow_link_scenarios},
    {"strays", stray_scenarios},      {"striping", striping_scenarios},
};

int main(int argc, char **argv)
{
    /* Anywhere else, the hosts would outlive the test. */
    if (argc > 2 || !getenv("IS_ISOLATED")) {
        fprintf(stderr, "usage: tests/launch/isolate.sh %s ['GROUP.TEST']\nThe tests are chosen by a shell pattern.\n",
                argv[0]);
        return 2;
    }
    settings_export("WEIR_KEY=the-key-of-this-test");
    return suite_run(&(struct suite){"hosts", groups, COUNT_OF(groups), LAYOUT_PROCESSES}, argv[1]);
}
