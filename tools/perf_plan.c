/* Reads the arguments of `weir perf`. */
#include "perf_plan.h"

#include "complain.h"
#include "perf_size.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { KIB = 1 << 10, MIB = 1 << 20 };

static const struct count_range {
    const char *noun;
    int least, most;
} count_ranges[] = {
    [COUNTS_THREADS] = {"threads", 1, TRIAL_MAX_THREADS},
    [COUNTS_RECEIVES] = {"receives", 1, 1 << 20},
    [COUNTS_RANKS] = {"ranks", 2, 4096},
    [COUNTS_CLIENTS] = {"clients", 1, 10000},
};

/* A 0 stands for the workload's default. */
static const struct {
    const char *name;
    int bytes, count;
} standard_set[] = {
    {"latency", 0, 0},          {"rate", 0, 0},           {"bandwidth", 4 * KIB, 0},
    {"bandwidth", 64 * KIB, 0}, {"bandwidth", MIB, 0},    {"bandwidth", 64 * MIB, 0},
    {"mt-rate", 0, 4},          {"mt-rate", 0, 16},       {"mt-round-trips", 0, 0},
    {"deep-match", 0, 0},       {"deep-match-any", 0, 0}, {"urgent", 0, 0},
    {"overlap", 0, 0},          {"idle", 0, 0},           {"ring", 0, 0},
};
enum { STANDARD_STEPS = sizeof standard_set / sizeof *standard_set };

void perf_print_help(FILE *stream)
{
    fputs("Usage: weir perf [--json] [WORKLOAD [BYTES [COUNT]]]...\n\n"
          "Measures Weir on this host. With no workload it runs a standard set: all but the last three.\n"
          "Alone, it starts a job for each workload: two ranks bound to cores, or COUNT ranks unbound.\n"
          "Under a launcher it uses that job. BYTES is the size of a message: 8, 64k, 1MiB.\n\n",
          stream);
    fprintf(stream, "%-16s%-8s%-15s%s\n", "WORKLOAD", "BYTES", "COUNT", "MEASURES");
    for (const struct workload *workload = workloads; workload->name; workload++) {
        char count[32] = "";
        if (workload->counted != COUNTS_NOTHING)
            snprintf(count, sizeof count, "%d %s", workload->default_count, count_ranges[workload->counted].noun);
        fprintf(stream, "%-16s%-8s%-15s%s\n", workload->name, perf_size_format(workload->default_bytes).text, count,
                workload->summary);
    }
}

static bool refuse(const char *argument, const char *reason)
{
    complain("\"%s\" %s; see `weir perf --help`", argument, reason);
    return false;
}

static struct perf_step *add_step(struct perf_plan *plan, const struct workload *workload)
{
    struct perf_step *step = &plan->steps[plan->step_count++];
    *step = (struct perf_step){.workload = workload, .bytes = workload->default_bytes};
    return step;
}

static void add_standard_set(struct perf_plan *plan)
{
    for (size_t i = 0; i < STANDARD_STEPS; i++) {
        struct perf_step *step = add_step(plan, workload_named(standard_set[i].name));
        if (standard_set[i].bytes) step->bytes = (size_t)standard_set[i].bytes;
        step->count = standard_set[i].count;
    }
}

static bool parse_bytes(const char *argument, struct perf_step *step)
{
    if (perf_size_parse(argument, WEIR_MAX_LENGTH, &step->bytes)) return true;
    return refuse(argument, "is not a message size: a whole number of bytes below 8 TiB, such as 8, 64k or 1MiB");
}

static bool parse_count(const char *argument, struct perf_step *step)
{
    char reason[128];
    const struct count_range *range = &count_ranges[step->workload->counted];
    size_t count;
    if (step->workload->counted == COUNTS_NOTHING) {
        snprintf(reason, sizeof reason, "is one number too many: %s takes no COUNT", step->workload->name);
    } else if (!perf_size_parse(argument, (size_t)range->most, &count) || count < (size_t)range->least) {
        snprintf(reason, sizeof reason, "is not a number of %s from %d to %d", range->noun, range->least, range->most);
    } else {
        step->count = (int)count;
        return true;
    }
    return refuse(argument, reason);
}

/* `position` counts the numbers since the latest workload's name. */
static bool parse_number(const char *argument, int position, struct perf_plan *plan)
{
    if (plan->step_count == 0) return refuse(argument, "is not a workload");
    struct perf_step *step = &plan->steps[plan->step_count - 1];
    if (position == 0) return parse_bytes(argument, step);
    if (position == 1) return parse_count(argument, step);
    return refuse(argument, "is one number too many: a workload takes BYTES and COUNT at most");
}

bool perf_plan_parse(int argc, char **argv, struct perf_plan *plan)
{
    *plan = (struct perf_plan){.steps = calloc((size_t)argc + STANDARD_STEPS, sizeof *plan->steps)};
    if (!plan->steps) bench_fail("out of memory");

    int position = 0;
    for (int i = 1; i < argc; i++) {
        const char *argument = argv[i];
        const struct workload *workload = workload_named(argument);
        if (workload) {
            add_step(plan, workload);
            position = 0;
        } else if (strcmp(argument, "--json") == 0) {
            plan->json = true;
        } else if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
            plan->help = true;
        } else if (argument[0] == '-' && !isdigit((unsigned char)argument[1])) {
            return refuse(argument, "is not an option");
        } else if (isalpha((unsigned char)argument[0])) {
            return refuse(argument, "is not a workload");
        } else if (!parse_number(argument, position++, plan)) {
            return false;
        }
    }
    if (plan->step_count == 0) add_standard_set(plan);
    return true;
}
