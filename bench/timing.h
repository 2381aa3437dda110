/* Clocks and statistics. Times are seconds. */
#pragma once

#include <stddef.h>

double seconds_now(void);
double processor_seconds_used(void);
void sleep_for(double seconds);

/* Sorts the samples, of which there must be some. `percent` is below 100. */
double percentile(double *samples, size_t count, size_t percent);
