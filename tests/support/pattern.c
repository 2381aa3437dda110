/* Generates and checks seeded patterns, a word at a time. */
#include "support/pattern.h"

#include "support/check.h"

#include <inttypes.h>
#include <string.h>

enum { GUARD_BYTE = 0xA5, WORD = sizeof(uint64_t) };

#define GOLDEN_RATIO UINT64_C(0x9E3779B97F4A7C15)

static uint64_t scramble(uint64_t value)
{
    for (int pass = 0; pass < 3; pass++) value = (value ^ (value >> 29)) * GOLDEN_RATIO + 1;
    return value ^ (value >> 32);
}

uint64_t mix(uint64_t first, uint64_t second)
{
    return scramble(scramble(first) + second);
}

uint64_t random_below(uint64_t *state, uint64_t bound)
{
    *state += GOLDEN_RATIO;
    return scramble(*state) % bound;
}

uint64_t random_magnitude(uint64_t *state, unsigned bits)
{
    return random_below(state, UINT64_C(1) << random_below(state, bits + 1));
}

void pattern_fill(void *data, size_t length, uint64_t seed)
{
    unsigned char *bytes = data;
    uint64_t word = scramble(seed);
    size_t offset = 0;

    for (; length - offset >= WORD; offset += WORD, word += GOLDEN_RATIO) memcpy(bytes + offset, &word, WORD);
    if (offset < length) memcpy(bytes + offset, &word, length - offset);
}

size_t pattern_mismatch(const void *data, size_t length, uint64_t seed)
{
    const unsigned char *bytes = data;
    uint64_t word = scramble(seed);
    size_t offset = 0;
    unsigned char expected[WORD];

    for (; length - offset >= WORD; offset += WORD, word += GOLDEN_RATIO) {
        uint64_t actual;

        memcpy(&actual, bytes + offset, WORD);
        if (actual != word) break;
    }
    memcpy(expected, &word, WORD);
    while (offset < length && bytes[offset] == expected[offset % WORD]) offset++;
    return offset;
}

void pattern_check(const void *data, size_t length, uint64_t seed)
{
    size_t offset = pattern_mismatch(data, length, seed);

    CHECK_THAT(offset == length, "byte %zu of %zu is not that of pattern %" PRIu64, offset, length, seed);
}

void guard_fill(void *data, size_t length)
{
    memset(data, GUARD_BYTE, length);
}

bool guard_is_intact(const void *data, size_t length)
{
    const unsigned char *bytes = data;

    return length == 0 || (bytes[0] == GUARD_BYTE && memcmp(bytes, bytes + 1, length - 1) == 0);
}
