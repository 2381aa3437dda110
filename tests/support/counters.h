/* Weir's counters, by which a run proves that it took the paths that it is named for. */
#pragma once

#include <weir.h>

/* Fails the test if there is none of that name. */
uint64_t counter_value(const weir_t *weir, const char *name);

/* EXPECT_COUNTERS="ib.reads !ib.ring_writes" asks that, summed over the runtimes of all roles and scenarios, the first
 * has moved and the second has not. */
void counters_add_to_totals(const weir_t *weir);
void counters_check_totals(void);
