/* Words in any case, and decimal numbers with units, in exact arithmetic. */
#include "runtime/settings/scan.h"

#include <stdlib.h>
#include <string.h>

static const char scan_digits[] = "0123456789";

bool scan_is_blank(const char *text)
{
    return scan_trimmed_length(text) == 0;
}

size_t scan_trimmed_length(const char *text)
{
    size_t length = strlen(text);
    while (length > 0 && strchr(SCAN_SPACES, text[length - 1])) length--;
    return length;
}

char *scan_trim(char *text)
{
    text += strspn(text, SCAN_SPACES);
    text[scan_trimmed_length(text)] = '\0';
    return text;
}

const char *scan_past(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (scan_upper(*text) != scan_upper(*prefix)) return NULL;
    return text;
}

bool scan_is(const char *text, const char *word)
{
    const char *rest = scan_past(text + strspn(text, SCAN_SPACES), word);
    return rest && scan_is_blank(rest);
}

enum scan_result scan_word(const char *text, const struct word *words, uint64_t *value)
{
    for (const struct word *word = words; word->text; word++) {
        if (!scan_is(text, word->text)) continue;
        *value = word->value;
        return SCAN_OK;
    }
    return SCAN_MALFORMED;
}

/* False on overflow. */
static bool scan_whole_part(const char *digits, size_t count, uint64_t unit, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < count; i++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, (uint64_t)(digits[i] - '0') * unit, value))
            return false;
    return true;
}

/* From the last digit to the first, so that no number of digits overflows. */
static uint64_t scan_fractional_part(const char *digits, size_t count, uint64_t unit)
{
    uint64_t value = 0;
    while (count-- > 0) value = (value + (uint64_t)(digits[count] - '0') * unit) / 10;
    return value;
}

enum scan_result scan_quantity(const char *text, const struct word *units, uint64_t *value)
{
    const char *whole = text + strspn(text, SCAN_SPACES);
    bool negative = *whole == '-';
    if (negative) whole++;
    size_t whole_digits = strspn(whole, scan_digits);
    const char *fraction = whole + whole_digits + (whole[whole_digits] == '.');
    size_t fraction_digits = strspn(fraction, scan_digits);
    const char *suffix = fraction + fraction_digits;

    if (whole_digits + fraction_digits == 0 || strpbrk(suffix, scan_digits)) return SCAN_MALFORMED;
    if (negative) return SCAN_OUT_OF_RANGE;

    uint64_t unit = 1;
    if (scan_word(suffix, units, &unit) != SCAN_OK) {
        if (!scan_is_blank(suffix)) return SCAN_UNKNOWN_UNIT;
        if (whole + strspn(whole, "0.") != suffix) return SCAN_NO_UNIT;
    }
    if (unit == 1 && strspn(fraction, "0") < fraction_digits) return SCAN_MALFORMED; /* There is no half a byte. */

    bool fits = scan_whole_part(whole, whole_digits, unit, value) &&
                !__builtin_add_overflow(*value, scan_fractional_part(fraction, fraction_digits, unit), value);
    return fits ? SCAN_OK : SCAN_OUT_OF_RANGE;
}

enum scan_result scan_integer(const char *text, uint64_t *value)
{
    static const struct word no_units[] = {{"", 1}, {0}};
    enum scan_result result = scan_quantity(text, no_units, value);
    return result == SCAN_UNKNOWN_UNIT ? SCAN_MALFORMED : result;
}

enum scan_result scan_code(const char *text, uint64_t *value)
{
    const char *digits = scan_past(text + strspn(text, SCAN_SPACES), "0x");
    if (!digits) return scan_integer(text, value);
    size_t count = strspn(digits, "0123456789abcdefABCDEF");
    if (!count || !scan_is_blank(digits + count)) return SCAN_MALFORMED;
    *value = strtoull(digits, NULL, 16);
    return *value == UINT64_MAX ? SCAN_OUT_OF_RANGE : SCAN_OK;
}
