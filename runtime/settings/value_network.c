/* The types of setting that speak of networks: rules for interfaces, ranges of ports, and hosts. */
#include "runtime/settings/value.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <net/if.h>

#define VALUE_NAME_LETTERS VALUE_PLAIN_LETTERS ":"

enum { VALUE_IPV4_PREFIX = 96, VALUE_IPV6_BITS = 128 };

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

static enum scan_result value_add_tcp_rule(void *field, unsigned index, char *pattern, uint64_t figure)
{
    struct tcp_rules *list = field;
    list->count = index + 1;
    list->rules[index] = (struct tcp_rule){.figure = figure};
    return value_parse_pattern(pattern, &list->rules[index]);
}

static const uint64_t *value_show_tcp_rule(const void *field, unsigned index, char *text)
{
    const struct tcp_rules *list = field;
    if (index == list->count) return NULL;
    value_append_pattern(text, &list->rules[index]);
    return &list->rules[index].figure;
}

const struct rule_syntax value_tcp_rules = {
    .most = TCP_RULES_MAX,
    .add = value_add_tcp_rule,
    .show = value_show_tcp_rule,
    .patterns = "interfaces or networks, such as eth0, ib*, 10.1.0.0/16",
    .bandwidths = "eth0=10G, ib*=100 Gbit/s",
    .latencies = "eth0=50us, ib*=5us",
};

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
