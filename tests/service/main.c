/* Clients and servers: listening, connecting, events, eviction, and what each does to the others. */
#include "service/groups.h"

static const struct group groups[] = {
    {"churn", churn_scenarios},  {"closing", closing_scenarios}, {"connecting", connecting_scenarios},
    {"events", event_scenarios}, {"evict", evict_scenarios},     {"guest", guest_scenarios},
    {"keys", key_scenarios},     {"load", load_scenarios},       {"refusals", refusal_scenarios},
};

int main(int argc, char **argv)
{
    if (argc > 2) {
        fprintf(stderr, "usage: %s ['GROUP.TEST']\nThe tests are chosen by a shell pattern.\n", argv[0]);
        return 2;
    }
    return suite_run(&(struct suite){"service", groups, COUNT_OF(groups), LAYOUT_PROCESSES}, argv[1]);
}
