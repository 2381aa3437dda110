/* Sizes as people type and read them. */
#include "perf_size.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char prefixes[] = "KMGT";

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

bool perf_size_parse(const char *text, size_t most, size_t *size)
{
    text = skip_spaces(text);
    char *end;
    double value = strtod(text, &end);
    bool is_plain_decimal = end != text && end == text + strspn(text, "0123456789.");

    const char *unit = skip_spaces(end);
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        value = ldexp(value, 10 * (int)(prefix - prefixes + 1));
        unit += toupper((unsigned char)unit[1]) == 'I' ? 2 : 1;
    }
    if (toupper((unsigned char)*unit) == 'B') unit++;

    if (!is_plain_decimal || *skip_spaces(unit) != '\0' || value != floor(value) || value > (double)most) return false;
    *size = (size_t)value;
    return true;
}

struct size_text perf_size_format(size_t size)
{
    struct size_text result;
    size_t power = 0;
    for (; size && size % 1024 == 0 && prefixes[power]; power++) size /= 1024;
    if (power)
        snprintf(result.text, sizeof result.text, "%zu %ciB", size, prefixes[power - 1]);
    else
        snprintf(result.text, sizeof result.text, "%zu B", size);
    return result;
}
