/* The types of setting that are made of numbers: counts, sizes, times, ratios and lists of CPUs. */
#include "runtime/settings/value.h"

#include "runtime/base/clock.h"

#include <inttypes.h>
#include <string.h>

static const struct word value_count_units[] = {{"", 1}, {"k", KIB}, {"M", MIB}, {"G", GIB}, {0}};
static const struct word value_size_units[] = {
    {"TiB", TIB}, {"GiB", GIB}, {"MiB", MIB}, {"KiB", KIB}, {"B", 1},    {"TB", TIB}, {"GB", GIB},
    {"MB", MIB},  {"KB", KIB},  {"Ti", TIB},  {"Gi", GIB},  {"Mi", MIB}, {"Ki", KIB}, {"T", TIB},
    {"G", GIB},   {"M", MIB},   {"k", KIB},   {"bytes", 1}, {"", 1},     {0},
};
const struct word value_time_units[] = {
    {"s", SECOND},
    {"ms", MILLISECOND},
    {"us", MICROSECOND},
    {"ns", 1},
    {"\u00b5s", MICROSECOND},
    {"\u03bcs", MICROSECOND},
    {"sec", SECOND},
    {"min", 60 * SECOND},
    {"h", 3600 * SECOND},
    {0},
};

static enum scan_result value_check_range(uint64_t number, const struct value_limits *limits)
{
    return number >= limits->least && number <= limits->most ? SCAN_OK : SCAN_OUT_OF_RANGE;
}

enum scan_result value_parse_quantity(const char *text, const struct word *units, const struct value_limits *limits,
                                      uint64_t *number)
{
    enum scan_result result = scan_quantity(text, units, number);
    return result == SCAN_OK ? value_check_range(*number, limits) : result;
}

enum scan_result value_parse_integer(const char *text, const struct value_limits *limits, uint64_t *number)
{
    enum scan_result result = scan_integer(text, number);
    return result == SCAN_OK ? value_check_range(*number, limits) : result;
}

void value_append_quantity(char *text, uint64_t number, const char *gap, const struct word *unit)
{
    while (number % unit->value != 0) unit++;
    value_append(text, "%" PRIu64, number / unit->value);
    if (number != 0) value_append(text, "%s%s", gap, unit->text);
}

/* ---- Counts ---- */

static enum scan_result value_parse_count(const struct value *value, char *text)
{
    return value_parse_quantity(text, value_count_units, &value->limits, value->field);
}

static void value_format_count(const struct value *value, char *text)
{
    value_append(text, "%" PRIu64, *(const uint64_t *)value->field);
}

static void value_describe_count(const struct value *value, char *text)
{
    value_append(text, "a whole number from %" PRIu64 " to %" PRIu64, value->limits.least, value->limits.most);
}

const struct value_type value_count = {value_parse_count, value_format_count, value_describe_count};

/* ---- Sizes ---- */

static enum scan_result value_parse_size(const struct value *value, char *text)
{
    return value_parse_quantity(text, value_size_units, &value->limits, value->field);
}

static void value_format_size(const struct value *value, char *text)
{
    value_append_quantity(text, *(const uint64_t *)value->field, " ", value_size_units);
}

static void value_describe_size(const struct value *value, char *text)
{
    value_append(text, "a size from ");
    value_append_quantity(text, value->limits.least, " ", value_size_units);
    value_append(text, " to ");
    value_append_quantity(text, value->limits.most, " ", value_size_units);
}

const struct value_type value_size = {value_parse_size, value_format_size, value_describe_size};

static enum scan_result value_parse_power_of_two_size(const struct value *value, char *text)
{
    const uint64_t *size = value->field;
    enum scan_result result = value_parse_size(value, text);
    return result == SCAN_OK && __builtin_popcountll(*size) != 1 ? SCAN_MALFORMED : result;
}

static void value_describe_power_of_two_size(const struct value *value, char *text)
{
    value_describe_size(value, text);
    value_append(text, " that is a power of two");
}

const struct value_type value_power_of_two_size = {value_parse_power_of_two_size, value_format_size,
                                                   value_describe_power_of_two_size};

/* ---- Times ---- */

static enum scan_result value_parse_time(const struct value *value, char *text)
{
    int64_t *time = value->field;
    if (scan_is(text, "forever")) {
        *time = WEIR_FOREVER;
        return SCAN_OK;
    }
    uint64_t nanoseconds = 0;
    enum scan_result result = value_parse_quantity(text, value_time_units, &value->limits, &nanoseconds);
    *time = (int64_t)nanoseconds;
    return result;
}

static void value_format_time(const struct value *value, char *text)
{
    int64_t time = *(const int64_t *)value->field;
    if (time < 0)
        value_append(text, "forever");
    else
        value_append_quantity(text, (uint64_t)time, "", value_time_units);
}

static void value_describe_time(const struct value *value, char *text)
{
    (void)value;
    value_append(text, "a time in ns, us, ms, s, min or h, or forever");
}

const struct value_type value_time = {value_parse_time, value_format_time, value_describe_time};

/* ---- Ratios ---- */

static enum scan_result value_parse_ratio(const struct value *value, char *text)
{
    struct ratio *ratio = value->field;
    for (size_t i = 0; i < count_of(ratio->weights); i++) {
        if (!text) return SCAN_MALFORMED;
        uint64_t weight;
        enum scan_result result = value_parse_integer(strsep(&text, ":"), &value->limits, &weight);
        if (result != SCAN_OK) return result;
        ratio->weights[i] = (unsigned)weight;
    }
    return text ? SCAN_MALFORMED : SCAN_OK;
}

static void value_format_ratio(const struct value *value, char *text)
{
    const struct ratio *ratio = value->field;
    value_append(text, "%u:%u:%u", ratio->weights[0], ratio->weights[1], ratio->weights[2]);
}

static void value_describe_ratio(const struct value *value, char *text)
{
    value_append(text, "eager:high:low, each from %" PRIu64 " to %" PRIu64, value->limits.least, value->limits.most);
}

const struct value_type value_ratio = {value_parse_ratio, value_format_ratio, value_describe_ratio};

/* ---- Lists of CPUs ---- */

/* Appends "4" or "4-6" to `list`, with no leading zeros, which hwloc would read as octal. */
static enum scan_result value_parse_cpu_range(char *text, const struct value_limits *limits, char *list)
{
    uint64_t first, last;
    enum scan_result result = value_parse_integer(strsep(&text, "-"), limits, &first);
    if (result != SCAN_OK) return result;
    value_append(list, "%s%" PRIu64, *list ? "," : "", first);
    if (!text) return SCAN_OK;

    result = value_parse_integer(text, limits, &last);
    if (result != SCAN_OK) return result;
    value_append(list, "-%" PRIu64, last);
    return first <= last ? SCAN_OK : SCAN_MALFORMED;
}

static enum scan_result value_parse_cpus(const struct value *value, char *text)
{
    char *list = value->field;
    *list = '\0';
    enum scan_result result = SCAN_OK;
    while (text && result == SCAN_OK) result = value_parse_cpu_range(strsep(&text, ","), &value->limits, list);
    return result;
}

static void value_describe_cpus(const struct value *value, char *text)
{
    value_append(text, "a list such as 2,4-6 of CPU numbers up to %" PRIu64, value->limits.most);
}

const struct value_type value_cpus = {value_parse_cpus, value_format_text, value_describe_cpus};
