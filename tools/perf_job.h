/* Starts a job for one step of `weir perf`. */
#pragma once

#include "perf_plan.h"

/* Runs `weir run ... weir perf --json STEP` and returns what it printed, for the caller to free. If the job fails, so
 * does this process. */
char *perf_job_run(const struct perf_step *step);
