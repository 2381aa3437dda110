/* `weir perf`: runs workloads, in this job or in jobs of their own, and prints their figures. */
#include "commands.h"
#include "perf_job.h"
#include "perf_plan.h"
#include "perf_size.h"
#include "variables.h"

#include <cJSON.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define ROW_FORMAT "%-16s%8s%7s  %-16s%10s %s\n"

static cJSON *describe_trial(const struct workload *workload, const struct trial *trial)
{
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "workload", workload->name);
    cJSON_AddNumberToObject(result, "bytes", (double)trial->bytes);
    if (workload->counted != COUNTS_NOTHING) cJSON_AddNumberToObject(result, "count", trial->count);
    cJSON_AddNumberToObject(result, "ranks", trial->ranks);
    cJSON *figures = cJSON_AddArrayToObject(result, "figures");
    for (int i = 0; i < trial->figure_count; i++) {
        cJSON *figure = cJSON_CreateObject();
        cJSON_AddStringToObject(figure, "name", trial->figures[i].name);
        cJSON_AddNumberToObject(figure, "value", trial->figures[i].value);
        cJSON_AddStringToObject(figure, "unit", trial->figures[i].unit);
        cJSON_AddItemToArray(figures, figure);
    }
    return result;
}

/* Each step has a runtime of its own, so that none inherits another's state. NULL on every rank but 0. */
static cJSON *run_in_this_job(const struct perf_step *step)
{
    const struct workload *workload = step->workload;
    struct trial trial = {.link = link_open(), .ranks = 2, .bytes = step->bytes, .count = perf_step_count(step)};
    if (trial.link.ranks < 2) bench_fail("%s needs at least 2 ranks, and this job has 1", workload->name);
    if (workload->counted == COUNTS_RANKS) {
        if (step->count && step->count != trial.link.ranks)
            bench_fail("%s was asked for %d ranks, and this job has %d", workload->name, step->count, trial.link.ranks);
        trial.ranks = trial.count = trial.link.ranks;
    }
    if (trial.link.rank < trial.ranks) workload->measure(&trial);
    link_close(&trial.link);
    return trial.link.rank == 0 ? describe_trial(workload, &trial) : NULL;
}

static cJSON *run_in_own_job(const struct perf_step *step)
{
    char *output = perf_job_run(step);
    cJSON *report = cJSON_Parse(output);
    cJSON *result = cJSON_DetachItemFromArray(cJSON_GetObjectItem(report, "results"), 0);
    if (!result) bench_fail("the job for %s printed something other than its figures", step->workload->name);
    cJSON_Delete(report);
    free(output);
    return result;
}

static const char *text_in(const cJSON *object, const char *name)
{
    return cJSON_GetStringValue(cJSON_GetObjectItem(object, name));
}

static double number_in(const cJSON *object, const char *name)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItem(object, name));
}

static int decimals_for_three_digits(double value)
{
    int decimals = 0;
    for (int limit = 100; decimals < 3 && value < limit; limit /= 10) decimals++;
    return decimals;
}

static void print_rows(const cJSON *result)
{
    char count[16] = "";
    if (cJSON_HasObjectItem(result, "count")) snprintf(count, sizeof count, "%d", (int)number_in(result, "count"));
    struct size_text size = perf_size_format((size_t)number_in(result, "bytes"));

    for (const cJSON *figure = cJSON_GetObjectItem(result, "figures")->child; figure; figure = figure->next) {
        double value = number_in(figure, "value");
        char digits[32];
        snprintf(digits, sizeof digits, "%.*f", decimals_for_three_digits(value), value);
        printf(ROW_FORMAT, text_in(result, "workload"), size.text, count, text_in(figure, "name"), digits,
               text_in(figure, "unit"));
    }
}

static void flush_output(void)
{
    if (fflush(stdout) != 0) bench_fail("cannot write the figures: %s", strerror(errno));
}

static void print_json(const cJSON *report)
{
    char *text = cJSON_Print(report);
    if (!text) bench_fail("out of memory");
    puts(text);
    cJSON_free(text);
}

static void run_plan(const struct perf_plan *plan)
{
    bool launched = has_variable("WEIR_SIZE") || has_variable("PMIX_NAMESPACE");

    cJSON *report = cJSON_CreateObject();
    cJSON_AddStringToObject(report, "version", WEIR_VERSION);
    cJSON *results = cJSON_AddArrayToObject(report, "results");
    for (size_t i = 0; i < plan->step_count; i++) {
        cJSON *result = launched ? run_in_this_job(&plan->steps[i]) : run_in_own_job(&plan->steps[i]);
        if (!result) continue;
        cJSON_AddItemToArray(results, result);
        if (plan->json) continue;
        if (i == 0) printf(ROW_FORMAT, "WORKLOAD", "BYTES", "COUNT", "FIGURE", "VALUE", "UNIT");
        print_rows(result);
        flush_output();
    }
    if (plan->json && cJSON_GetArraySize(results) > 0) print_json(report);
    cJSON_Delete(report);
}

int perf_command(int argc, char **argv)
{
    struct perf_plan plan;
    bool understood = perf_plan_parse(argc, argv, &plan);
    if (understood && plan.help)
        perf_print_help(stdout);
    else if (understood)
        run_plan(&plan);
    free(plan.steps);
    return understood ? EXIT_SUCCESS : EXIT_USAGE;
}
