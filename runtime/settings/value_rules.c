/* The types of setting that are lists of rules: what to use or leave out, and bandwidths or latencies for it. */
#include "runtime/settings/value.h"

#define KILO UINT64_C(1000)
#define MEGA (1000 * KILO)
#define GIGA (1000 * MEGA)
#define TERA (1000 * GIGA)

/* clang-format off */
static const struct word value_rate_units[] = {
    {"Tbit/s", TERA}, {"Gbit/s", GIGA}, {"Mbit/s", MEGA}, {"kbit/s", KILO}, {"bit/s", 1},
    {"Tbps", TERA}, {"Gbps", GIGA}, {"Mbps", MEGA}, {"kbps", KILO}, {"bps", 1},
    {"Tb/s", TERA}, {"Gb/s", GIGA}, {"Mb/s", MEGA}, {"kb/s", KILO}, {"b/s", 1},
    {"Tbit", TERA}, {"Gbit", GIGA}, {"Mbit", MEGA}, {"kbit", KILO}, {"bit", 1},
    {"Tb", TERA}, {"Gb", GIGA}, {"Mb", MEGA}, {"kb", KILO},
    {"T", TERA}, {"G", GIGA}, {"M", MEGA}, {"k", KILO},
    {0},
};
/* clang-format on */

/* "eth0=10G", or "10G" for everything. */
static enum scan_result value_parse_figure(const struct value *value, unsigned index, char *text,
                                           const struct word *units)
{
    char everything[] = "*";
    char *pattern = strchr(text, '=') ? scan_trim(strsep(&text, "=")) : everything;
    /* Units are read in any case, but "GB/s" means bytes. */
    const char *capital = strchr(text, 'B');
    if (capital && !scan_past(capital, "bit")) return SCAN_UNKNOWN_UNIT;
    uint64_t figure = 0;
    enum scan_result result = value_parse_quantity(text, units, &value->limits, &figure);
    return result == SCAN_OK ? value->limits.syntax->add(value->field, index, pattern, figure) : result;
}

/* `units` is NULL for a list that has no figures. */
static void value_format_rules(const struct value *value, char *text, const struct word *units)
{
    for (unsigned index = 0;; index++) {
        char pattern[SETTING_TEXT_SIZE] = "";
        const uint64_t *figure = value->limits.syntax->show(value->field, index, pattern);
        if (!figure) return;
        value_append(text, "%s%s%s", index ? "," : "", pattern, units ? "=" : "");
        if (units) value_append_quantity(text, *figure, "", units);
    }
}

static enum scan_result value_parse_rules(const struct value *value, char *text, const struct word *units)
{
    const struct rule_syntax *syntax = value->limits.syntax;
    unsigned count = 0;
    for (char *item; (item = strsep(&text, units ? ",;" : ",;" SCAN_SPACES));) {
        if (scan_is_blank(item)) continue;
        if (count == syntax->most) return SCAN_TOO_LONG;
        enum scan_result result =
            units ? value_parse_figure(value, count, item, units) : syntax->add(value->field, count, item, 0);
        if (result != SCAN_OK) return result;
        count++;
    }
    if (!count) return SCAN_MALFORMED;
    /* An option is kept as it is shown, which may be longer than it was typed. */
    char shown[SETTING_TEXT_SIZE] = "";
    value_format_rules(value, shown, units);
    return strlen(shown) + 1 == sizeof shown ? SCAN_TOO_LONG : SCAN_OK;
}

static enum scan_result value_parse_patterns(const struct value *value, char *text)
{
    return value_parse_rules(value, text, NULL);
}

static void value_format_patterns(const struct value *value, char *text)
{
    value_format_rules(value, text, NULL);
}

static void value_describe_patterns(const struct value *value, char *text)
{
    value_append(text, "up to %u %s", value->limits.syntax->most, value->limits.syntax->patterns);
}

const struct value_type value_patterns = {value_parse_patterns, value_format_patterns, value_describe_patterns};

static void value_describe_figures(const struct value *value, char *text, const char *example, const struct word *units)
{
    value_append(text, "a list such as %s, each from ", example);
    value_append_quantity(text, value->limits.least, "", units);
    value_append(text, " to ");
    value_append_quantity(text, value->limits.most, "", units);
}

static enum scan_result value_parse_bandwidths(const struct value *value, char *text)
{
    return value_parse_rules(value, text, value_rate_units);
}

static void value_format_bandwidths(const struct value *value, char *text)
{
    value_format_rules(value, text, value_rate_units);
}

static void value_describe_bandwidths(const struct value *value, char *text)
{
    value_describe_figures(value, text, value->limits.syntax->bandwidths, value_rate_units);
}

const struct value_type value_bandwidths = {value_parse_bandwidths, value_format_bandwidths, value_describe_bandwidths};

static enum scan_result value_parse_latencies(const struct value *value, char *text)
{
    return value_parse_rules(value, text, value_time_units);
}

static void value_format_latencies(const struct value *value, char *text)
{
    value_format_rules(value, text, value_time_units);
}

static void value_describe_latencies(const struct value *value, char *text)
{
    value_describe_figures(value, text, value->limits.syntax->latencies, value_time_units);
}

const struct value_type value_latencies = {value_parse_latencies, value_format_latencies, value_describe_latencies};
