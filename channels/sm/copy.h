/* Copying into memory that another core will read, and out of it. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Where two cores share no cache, winning a line back from its reader can cost ten times as much as writing past the
 * caches. Threads move, so the writer keeps measuring both. Updates may be lost when threads race. */
struct copier {
    _Atomic uint32_t cached, streamed; /* See cost_since. */
    _Atomic uint32_t copies;
};

void copy_for_reader(struct copier *copier, char *to, const char *from, size_t size);
void copy_ahead(char *to, const char *from, size_t size);

/* In nanoseconds a MiB. */
uint32_t cost_since(int64_t start, size_t bytes);
/* `cost` is 0 until it has been measured. */
void cost_learn(_Atomic uint32_t *cost, uint32_t sample);
