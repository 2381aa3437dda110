/* How much memory this process uses. */
#include "bench/memory.h"

#include "bench/fail.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double memory_kib(const char *label)
{
    static const char path[] = "/proc/self/smaps_rollup";
    FILE *file = fopen(path, "r");
    if (!file) bench_fail("cannot read %s: %s", path, strerror(errno));
    char line[256];
    bool found = false;
    while (!found && fgets(line, sizeof line, file)) found = strncmp(line, label, strlen(label)) == 0;
    fclose(file);
    if (!found) bench_fail("%s has no line for %s", path, label);
    return strtod(line + strlen(label), NULL);
}
