/* Seeded numbers and byte patterns, which both ends of a message can work out for themselves. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One well-mixed number from two. */
uint64_t mix(uint64_t first, uint64_t second);

/* Steps the generator `state`, which may start as any seed. */
uint64_t random_below(uint64_t *state, uint64_t bound);

/* Below 2^bits, with every order of magnitude about as likely as any other. */
uint64_t random_magnitude(uint64_t *state, unsigned bits);

/* A shorter pattern is the start of a longer one with the same seed. */
void pattern_fill(void *data, size_t length, uint64_t seed);

/* The offset of the first byte that is not the pattern's, or `length`. */
size_t pattern_mismatch(const void *data, size_t length, uint64_t seed);

/* Fails the test at the first such byte. */
void pattern_check(const void *data, size_t length, uint64_t seed);

/* Guard bytes mark memory that nobody may write. */
void guard_fill(void *data, size_t length);
bool guard_is_intact(const void *data, size_t length);
