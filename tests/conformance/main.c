/* The one suite that every channel must pass. Settings in the environment configure it. */
#include "conformance/groups.h"

const char *channel_name;

/* How to seat the roles so that their messages take a channel. A new channel needs a row here. */
static const struct target {
    const char *name, *channel;
    enum layout layout;
    bool mixes_channels;
} targets[] = {
    {"self", "self", LAYOUT_THREADS, false},
    {"sm", "sm", LAYOUT_PROCESSES, false},
    {"sm-in-one-process", "sm", LAYOUT_RUNTIMES, false},
    {"tcp", "tcp", LAYOUT_PROCESSES, false},
    {"mixed", "tcp", LAYOUT_PROCESSES, true},
    {"tcp-in-one-process", "tcp", LAYOUT_RUNTIMES, false},
    {"ib", "ib", LAYOUT_PROCESSES, false},
    {"ib-in-one-process", "ib", LAYOUT_RUNTIMES, false},
};

static const struct group groups[] = {
    {"sizes", size_scenarios},        {"order", order_scenarios},
    {"matching", matching_scenarios}, {"truncation", truncation_scenarios},
    {"lanes", lane_scenarios},        {"waiting", waiting_scenarios},
    {"cancel", cancel_scenarios},     {"flow", flow_scenarios},
    {"progress", progress_scenarios}, {"arguments", argument_scenarios},
    {"close", close_scenarios},       {"runtimes", runtime_scenarios},
    {"ratio", ratio_scenarios},
};

static int run_on(const struct target *target, const char *pattern)
{
    char setting[64];

    channel_name = target->channel;
    roles_mix_channels = target->mixes_channels;
    snprintf(setting, sizeof setting, "WEIR_CHANNELS=%s", target->channel);
    settings_export(setting);
    return suite_run(&(struct suite){target->name, groups, COUNT_OF(groups), target->layout}, pattern);
}

int main(int argc, char **argv)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if ((argc == 2 || argc == 3) && strcmp(argv[1], targets[i].name) == 0) return run_on(&targets[i], argv[2]);

    fprintf(stderr, "usage: %s TARGET ['GROUP.TEST']\nThe tests are chosen by a shell pattern. Targets:", argv[0]);
    for (size_t i = 0; i < COUNT_OF(targets); i++) fprintf(stderr, " %s", targets[i].name);
    fprintf(stderr, "\n");
    return 2;
}
