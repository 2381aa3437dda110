/* How much memory this process uses. */
#pragma once

/* `label` opens a line of /proc/self/smaps_rollup, such as "Pss:". */
double memory_kib(const char *label);
