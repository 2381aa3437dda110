/* One run of one workload, as one rank sees it: what was asked for, and what was found. */
#pragma once

#include "bench/link.h"

#include <assert.h>

enum { TRIAL_MAX_FIGURES = 3, TRIAL_MAX_THREADS = 256 };

struct figure {
    const char *name;
    double value;
    const char *unit;
};

struct trial {
    struct link link;
    int ranks;    /* Those that take part: the first so many of the job. */
    size_t bytes; /* Of each message. */
    int count;    /* What it counts depends on the workload. */

    struct figure figures[TRIAL_MAX_FIGURES]; /* Only rank 0's mean anything. */
    int figure_count;
};

static inline void trial_report(struct trial *trial, const char *name, double value, const char *unit)
{
    assert(trial->figure_count < TRIAL_MAX_FIGURES);
    trial->figures[trial->figure_count++] = (struct figure){name, value, unit};
}
