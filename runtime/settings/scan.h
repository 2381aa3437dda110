/* Reads words and numbers as people type them. Nothing here depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SCAN_SPACES " \t\r\n"

/* A keyword or a unit. In a list, which a NULL text ends, the first word for each value is the one that is shown. */
struct word {
    const char *text;
    uint64_t value;
};

enum scan_result { SCAN_OK, SCAN_MALFORMED, SCAN_OUT_OF_RANGE, SCAN_NO_UNIT, SCAN_UNKNOWN_UNIT, SCAN_TOO_LONG };

static inline int scan_upper(char letter)
{
    return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
}

bool scan_is_blank(const char *text);

/* The length of `text` without the spaces at its end. */
size_t scan_trimmed_length(const char *text);

/* Cuts the spaces off both ends. */
char *scan_trim(char *text);

/* These ignore case. scan_past returns what follows `prefix`, or NULL if `text` does not start with it. */
const char *scan_past(const char *text, const char *prefix);
bool scan_is(const char *text, const char *word);
enum scan_result scan_word(const char *text, const struct word *words, uint64_t *value);

/* A number times one of `units`, rounded down. A bare number needs the unit "" among them, unless it is 0. */
enum scan_result scan_quantity(const char *text, const struct word *units, uint64_t *value);
enum scan_result scan_integer(const char *text, uint64_t *value);
/* In decimal, or in hexadecimal after "0x". */
enum scan_result scan_code(const char *text, uint64_t *value);
