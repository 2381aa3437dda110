/* `weir run`: turns the command line into a plan and the job's environment. */
#include "run.h"

#include "commands.h"
#include "complain.h"
#include "variables.h"

#include <weir.h>

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>

enum { MOST_RANKS = 65536, JOB_WORDS = 2, KEY_WORDS = 4 };

static const char usage[] =
    "Usage: weir run -n N [--bind-to core|none] [--keep-going] [--set NAME=VALUE]... PROGRAM [ARGUMENT]...\n"
    "\n"
    "Starts N copies of PROGRAM as one job on this host, and returns the status of the first that fails.\n"
    "\n"
    "  -n N                 the number of ranks\n"
    "  --bind-to core|none  give each rank a core, in turn, or leave them unbound (the default)\n"
    "  --keep-going         let the other ranks go on when one fails\n"
    "  --set NAME=VALUE     a setting for every rank; `weir info` lists them\n";

static bool read_size(const char *text, struct run_plan *plan)
{
    char *end;
    long size = strtol(text, &end, 10);
    if (*end || size < 1 || size > MOST_RANKS) {
        complain("-n: \"%s\" is not a number of ranks from 1 to %d", text, MOST_RANKS);
        return false;
    }
    plan->size = (int)size;
    return true;
}

static bool read_binding(const char *text, struct run_plan *plan)
{
    plan->bind_to_cores = strcasecmp(text, "core") == 0;
    if (plan->bind_to_cores || strcasecmp(text, "none") == 0) return true;
    complain("--bind-to: \"%s\" is neither core nor none", text);
    return false;
}

static bool export_variable(const char *name, const char *value)
{
    if (setenv(name, value, 1) == 0) return true;
    complain("cannot set %s: %m", name);
    return false;
}

static bool check_setting(const char *name, const char *value)
{
    weir_options_t *options;
    bool valid = weir_options_create(&options) == WEIR_OK && weir_options_set(options, name, value) == WEIR_OK;
    if (!valid) complain("--set: %s", weir_last_error());
    weir_options_destroy(options);
    return valid;
}

/* An option's name may be in any case and lack the prefix; a variable's may not. */
static bool export_setting(const char *name, const char *value)
{
    static const char prefix[] = "WEIR_";
    char variable[128];
    snprintf(variable, sizeof variable, "%s%s", strncasecmp(name, prefix, strlen(prefix)) == 0 ? "" : prefix, name);
    for (char *letter = variable; *letter; letter++) *letter = (char)toupper((unsigned char)*letter);

    if (strcmp(variable, "WEIR_JOB") != 0 && strcmp(variable, "WEIR_RANK") != 0 && strcmp(variable, "WEIR_SIZE") != 0)
        return export_variable(variable, value);
    complain("--set: %s is set by `weir run` itself", variable);
    return false;
}

static bool read_setting(const char *assignment)
{
    const char *equals = strchr(assignment, '=');
    if (!equals) {
        complain("--set: \"%s\" is not NAME=VALUE", assignment);
        return false;
    }
    char name[100];
    snprintf(name, sizeof name, "%.*s", (int)(equals - assignment), assignment);
    return check_setting(name, equals + 1) && export_setting(name, equals + 1);
}

enum reading { READ_PLAN, READ_HELP, READ_MISTAKE };

static enum reading read_arguments(int argc, char **argv, struct run_plan *plan)
{
    static const struct option options[] = {
        {"bind-to", required_argument, NULL, 'b'},
        {"keep-going", no_argument, NULL, 'k'},
        {"set", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (bool valid = true; valid;) {
        const char *argument = argv[optind];
        int option = getopt_long(argc, argv, "+:n:h", options, NULL);
        switch (option) {
        case 'n': valid = read_size(optarg, plan); break;
        case 'b': valid = read_binding(optarg, plan); break;
        case 'k': plan->keep_going = true; break;
        case 's': valid = read_setting(optarg); break;
        case 'h': return READ_HELP;
        case -1:
            plan->program = argv + optind;
            if (plan->size && *plan->program) return READ_PLAN;
            complain("%s is missing; see `weir run --help`", plan->size ? "the program" : "-n");
            return READ_MISTAKE;
        default: complain_of_option("run", argument, option); return READ_MISTAKE;
        }
    }
    return READ_MISTAKE;
}

/* Each word is 16 hexadecimal digits. */
static bool export_random(const char *name, size_t words)
{
    uint64_t bits[KEY_WORDS];
    char text[2 * sizeof bits + 1];
    if (getrandom(bits, sizeof bits, 0) != sizeof bits) {
        complain("cannot draw %s: %m", name);
        return false;
    }
    for (size_t i = 0; i < words; i++) snprintf(text + 16 * i, 17, "%016" PRIx64, bits[i]);
    return export_variable(name, text);
}

static bool export_job(int size)
{
    char size_text[16];
    snprintf(size_text, sizeof size_text, "%d", size);
    return export_random("WEIR_JOB", JOB_WORDS) && export_variable("WEIR_SIZE", size_text) &&
           (has_variable("WEIR_KEY") || export_random("WEIR_KEY", KEY_WORDS));
}

static bool find_own_cores(struct host *host)
{
    if (!host_load(host)) return false;
    if (hwloc_topology_restrict(host->topology, host->binding, 0) == 0) return true;
    complain("cannot find the cores of this process's binding: %m");
    return false;
}

int run_command(int argc, char **argv)
{
    struct run_plan plan = {0};
    /* Started by a rank, this is a job of its own, and must not call at the root of that rank's job. */
    if (has_variable("WEIR_RANK")) unsetenv("WEIR_ROOT");
    switch (read_arguments(argc, argv, &plan)) {
    case READ_PLAN: break;
    case READ_HELP: fputs(usage, stdout); return EXIT_SUCCESS;
    case READ_MISTAKE: return EXIT_USAGE;
    }
    bool ready = export_job(plan.size) && (!plan.bind_to_cores || find_own_cores(&plan.host));
    int status = ready ? run_launch(&plan) : EXIT_LAUNCH_FAILED;
    host_release(&plan.host);
    return status;
}
