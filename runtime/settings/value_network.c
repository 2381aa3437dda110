/* The types of setting that speak of networks: lists of interfaces, figures for them, ranges of ports, and hosts. */
#include "runtime/settings/value.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <net/if.h>

#define VALUE_DIGITS "0123456789"
#define VALUE_NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" VALUE_DIGITS "._-:"

#define KILO UINT64_C(1000)
#define MEGA (1000 * KILO)
#define GIGA (1000 * MEGA)
#define TERA (1000 * GIGA)

enum { VALUE_IPV4_PREFIX = 96, VALUE_IPV6_BITS = 128 };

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

static char *value_trim(char *text)
{
    text += strspn(text, SCAN_SPACES);
    text[scan_trimmed_length(text)] = '\0';
    return text;
}

static char *value_without_brackets(char *text)
{
    size_t length = strlen(text);
    if (*text != '[' || text[length - 1] != ']') return text;
    text[length - 1] = '\0';
    return text + 1;
}

/* ---- Rules ---- */

static enum scan_result value_parse_interface(const char *text, struct tcp_rule *rule)
{
    size_t stem = strspn(text, VALUE_NAME_LETTERS);
    /* What looks like an address that was mistyped must not pass for a name that matches nothing. */
    bool is_address = (stem && strspn(text, VALUE_DIGITS ".") == stem) || strchr(text, ':') != strrchr(text, ':');
    if (!*text || is_address || (text[stem] && strcmp(text + stem, "*") != 0)) return SCAN_MALFORMED;
    if (stem >= IF_NAMESIZE) return SCAN_TOO_LONG;
    memcpy(rule->name, text, strlen(text) + 1);
    return SCAN_OK;
}

static enum scan_result value_parse_pattern(char *text, struct tcp_rule *rule)
{
    char *stem = value_without_brackets(strsep(&text, "/"));
    bool is_ipv4 = inet_pton(AF_INET, stem, &rule->network.s6_addr32[3]) == 1;
    if (is_ipv4)
        rule->network.s6_addr32[2] = htonl(0xffff);
    else if (inet_pton(AF_INET6, stem, &rule->network) != 1)
        return text ? SCAN_MALFORMED : value_parse_interface(stem, rule);

    unsigned implied = is_ipv4 ? VALUE_IPV4_PREFIX : 0;
    uint64_t bits = VALUE_IPV6_BITS - implied;
    enum scan_result result = text ? value_parse_integer(text, &(struct value_limits){.most = bits}, &bits) : SCAN_OK;
    rule->prefix = (uint8_t)(implied + bits);
    return result;
}

static void value_append_pattern(char *text, const struct tcp_rule *rule)
{
    if (*rule->name) {
        value_append(text, "%s", rule->name);
        return;
    }
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&rule->network) && rule->prefix >= VALUE_IPV4_PREFIX;
    char address[INET6_ADDRSTRLEN];
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, &rule->network.s6_addr32[is_ipv4 ? 3 : 0], address, sizeof address);
    value_append(text, "%s", address);
    if (rule->prefix < VALUE_IPV6_BITS) value_append(text, "/%d", rule->prefix - (is_ipv4 ? VALUE_IPV4_PREFIX : 0));
}

/* "eth0=10G", or "10G" for every interface. */
static enum scan_result value_parse_figure(char *text, const struct word *units, const struct value_limits *limits,
                                           struct tcp_rule *rule)
{
    char everything[] = "*";
    char *pattern = strchr(text, '=') ? value_trim(strsep(&text, "=")) : everything;
    enum scan_result result = value_parse_pattern(pattern, rule);
    if (result != SCAN_OK) return result;
    /* Units are read in any case, but "GB/s" means bytes. */
    const char *capital = strchr(text, 'B');
    if (capital && !scan_past(capital, "bit")) return SCAN_UNKNOWN_UNIT;
    return value_parse_quantity(text, units, limits, &rule->figure);
}

/* `units` is NULL for a list that has no figures. */
static void value_format_rules(const struct value *value, char *text, const struct word *units)
{
    const struct tcp_rules *list = value->field;
    for (const struct tcp_rule *rule = list->rules; rule < list->rules + list->count; rule++) {
        if (*text) value_append(text, ",");
        value_append_pattern(text, rule);
        if (!units) continue;
        value_append(text, "=");
        value_append_quantity(text, rule->figure, "", units);
    }
}

static enum scan_result value_parse_rules(const struct value *value, char *text, const struct word *units)
{
    struct tcp_rules *list = value->field;
    *list = (struct tcp_rules){0};
    for (char *item; (item = strsep(&text, units ? ",;" : ",;" SCAN_SPACES));) {
        if (scan_is_blank(item)) continue;
        if (list->count == TCP_RULES_MAX) return SCAN_TOO_LONG;
        struct tcp_rule *rule = &list->rules[list->count++];
        enum scan_result result =
            units ? value_parse_figure(item, units, &value->limits, rule) : value_parse_pattern(item, rule);
        if (result != SCAN_OK) return result;
    }
    /* An option is kept as it is shown, which may be longer than it was typed. */
    char shown[SETTING_TEXT_SIZE] = "";
    value_format_rules(value, shown, units);
    return !list->count ? SCAN_MALFORMED : strlen(shown) + 1 == sizeof shown ? SCAN_TOO_LONG : SCAN_OK;
}

static enum scan_result value_parse_interfaces(const struct value *value, char *text)
{
    return value_parse_rules(value, text, NULL);
}

static void value_format_interfaces(const struct value *value, char *text)
{
    value_format_rules(value, text, NULL);
}

static void value_describe_interfaces(const struct value *value, char *text)
{
    (void)value;
    value_append(text, "up to %d interfaces or networks, such as eth0, ib*, 10.1.0.0/16", TCP_RULES_MAX);
}

const struct value_type value_interfaces = {value_parse_interfaces, value_format_interfaces, value_describe_interfaces};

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
    value_describe_figures(value, text, "eth0=10G, ib*=100 Gbit/s", value_rate_units);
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
    value_describe_figures(value, text, "eth0=50us, ib*=5us", value_time_units);
}

const struct value_type value_latencies = {value_parse_latencies, value_format_latencies, value_describe_latencies};

/* ---- Ranges of ports ---- */

/* Firewalls write a range with a colon. */
static enum scan_result value_parse_ports(const struct value *value, char *text)
{
    uint64_t first = 0;
    enum scan_result result = value_parse_integer(strsep(&text, "-:"), &value->limits, &first);
    uint64_t last = first;
    if (result == SCAN_OK && text) result = value_parse_integer(text, &value->limits, &last);
    *(struct port_range *)value->field = (struct port_range){(unsigned)first, (unsigned)last};
    return result == SCAN_OK && first > last ? SCAN_MALFORMED : result;
}

static void value_format_ports(const struct value *value, char *text)
{
    const struct port_range *range = value->field;
    if (range->first) value_append(text, "%u", range->first);
    if (range->last != range->first) value_append(text, "-%u", range->last);
}

static void value_describe_ports(const struct value *value, char *text)
{
    value_append(text, "a port, or a range such as 5000-5009, from %" PRIu64 " to %" PRIu64, value->limits.least,
                 value->limits.most);
}

const struct value_type value_ports = {value_parse_ports, value_format_ports, value_describe_ports};

/* ---- Hosts ---- */

static enum scan_result value_parse_host(const struct value *value, char *text)
{
    struct endpoint *endpoint = value->field;
    if (!endpoint_parse(text, endpoint)) {
        char with_port[SETTING_TEXT_SIZE + sizeof "[]:0"];
        snprintf(with_port, sizeof with_port, "[%s]:0", value_without_brackets(text));
        if (!endpoint_parse(with_port, endpoint)) return SCAN_MALFORMED;
    }
    const char *host = endpoint->host;
    if (strchr(host, ':')) return inet_pton(AF_INET6, host, &(struct in6_addr){0}) == 1 ? SCAN_OK : SCAN_MALFORMED;
    return *host && !host[strspn(host, VALUE_NAME_LETTERS)] ? SCAN_OK : SCAN_MALFORMED;
}

static void value_format_host(const struct value *value, char *text)
{
    const struct endpoint *endpoint = value->field;
    value_append(text, strchr(endpoint->host, ':') ? "[%s]" : "%s", endpoint->host);
    if (endpoint->port) value_append(text, ":%u", endpoint->port);
}

static void value_describe_host(const struct value *value, char *text)
{
    (void)value;
    value_append(text, "host or host:port, with an IPv6 address in brackets before a port");
}

const struct value_type value_host = {value_parse_host, value_format_host, value_describe_host};
