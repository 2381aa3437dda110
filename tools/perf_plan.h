/* What `weir perf` has been asked to run. */
#pragma once

#include "bench/workloads.h"

#include <stdio.h>

struct perf_step {
    const struct workload *workload;
    size_t bytes;
    int count; /* 0 where the user named none. */
};

struct perf_plan {
    bool json, help;
    struct perf_step *steps; /* The caller frees them, whatever perf_plan_parse returned. */
    size_t step_count;
};

/* False after saying what is wrong. With no workload named, the plan is the standard set. */
bool perf_plan_parse(int argc, char **argv, struct perf_plan *plan);
void perf_print_help(FILE *stream);

static inline int perf_step_count(const struct perf_step *step)
{
    return step->count ? step->count : step->workload->default_count;
}
