/* Sizes as people type and read them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct size_text {
    char text[32];
};

/* "4096", "64k", "1.5 MiB", "2GB": as in Weir's settings, every unit is a power of 1024. */
bool perf_size_parse(const char *text, size_t most, size_t *size);

/* In the largest unit that divides it. */
struct size_text perf_size_format(size_t size);
