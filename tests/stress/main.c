/* Seeded, checked traffic from many threads and processes. The seed fixes the messages, though not their timing. */
#include "stress/stress.h"

#include <inttypes.h>

struct plan plan = {.processes = 3, .threads = 4, .messages = 10000, .size_bits = 20};

static const char usage[] = "usage: stress bursts|pool [OPTION...]\n"
                            "  --seed=N          by default, a new one each run\n"
                            "  --processes=N     ranks, up to 64 (3)\n"
                            "  --threads=N       sending threads in each rank, up to 64 (4)\n"
                            "  --messages=N      that each thread sends (10000)\n"
                            "  --size-bits=N     messages are shorter than 2^N bytes, up to 30 (20)\n"
                            "  --timeout=N       seconds until the run counts as hung (100)\n"
                            "  --shared-lanes    the threads share two lanes instead of having one each\n"
                            "  --cancels         bursts only: cancel sends and receives at random\n"
                            "  --in-one-process  the ranks are runtimes in one process, where TSan sees both ends\n"
                            "  --mixed           odd ranks have only tcp, so the even ones use both it and sm\n"
                            "Weir's settings come from the environment.\n";

static bool read_number(const char *argument, const char *prefix, uint64_t most, uint64_t *number)
{
    char *end;

    if (strncmp(argument, prefix, strlen(prefix)) != 0) return false;
    argument += strlen(prefix);
    *number = strtoull(argument, &end, 10);
    return end != argument && *end == '\0' && *number <= most;
}

static bool read_count(const char *argument, const char *prefix, unsigned most, unsigned *count)
{
    uint64_t number;

    if (!read_number(argument, prefix, most, &number) || number == 0) return false;
    *count = (unsigned)number;
    return true;
}

static bool read_flag(const char *argument, const char *name, bool *flag)
{
    return strcmp(argument, name) == 0 && (*flag = true);
}

static bool read_option(const char *argument, unsigned *timeout)
{
    return read_number(argument, "--seed=", UINT64_MAX, &plan.seed) ||
           read_count(argument, "--processes=", MAX_ROLES, &plan.processes) ||
           read_count(argument, "--threads=", MAX_WORKERS, &plan.threads) ||
           read_count(argument, "--messages=", INT32_MAX, &plan.messages) ||
           read_count(argument, "--size-bits=", 30, &plan.size_bits) ||
           read_count(argument, "--timeout=", INT32_MAX, timeout) ||
           read_flag(argument, "--shared-lanes", &plan.shares_lanes) ||
           read_flag(argument, "--mixed", &roles_mix_channels) || read_flag(argument, "--cancels", &plan.cancels) ||
           read_flag(argument, "--in-one-process", &plan.in_one_process);
}

int main(int argc, char **argv)
{
    struct scenario scenario = {0};
    unsigned timeout = 100;

    plan.seed = mix(now(), getpid()) % 1000000000;
    if (argc > 1 && strcmp(argv[1], "bursts") == 0) scenario.body = run_bursts;
    if (argc > 1 && strcmp(argv[1], "pool") == 0) scenario.body = run_pool;
    for (int i = 2; i < argc; i++)
        if (!read_option(argv[i], &timeout)) scenario.body = NULL;
    if (!scenario.body || (plan.cancels && scenario.body != run_bursts)) {
        fputs(usage, stderr);
        return 2;
    }

    printf("To send the same messages again, add --seed=%" PRIu64 "\n", plan.seed);
    scenario.layout = plan.in_one_process ? LAYOUT_RUNTIMES : LAYOUT_PROCESSES;
    scenario.roles = (int)plan.processes;
    scenario.timeout = timeout * SECOND;
    if (job_run(&scenario) != OUTCOME_PASSED) return EXIT_FAILURE;
    counters_check_totals();
    printf("%" PRIu64 " messages arrived, each once.\n", (uint64_t)plan.processes * plan.threads * plan.messages);
    return EXIT_SUCCESS;
}
