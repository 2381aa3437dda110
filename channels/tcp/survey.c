/* Lists this host's addresses, asks each interface what it is, and applies the settings to them. */
#include "channels/tcp/survey.h"

#include "runtime/base/clock.h"
#include "runtime/base/error.h"

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/if.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define TCP_SURVEY_LIFE SECOND
#define TCP_MEGABIT UINT64_C(1000000)

static const struct tcp_rule *tcp_rules_match(const struct tcp_rules *rules, const struct tcp_berth *berth)
{
    for (const struct tcp_rule *rule = rules->rules; rule < rules->rules + rules->count; rule++) {
        size_t stem = strcspn(rule->name, "*");
        if (*rule->name ? strncmp(rule->name, berth->name, stem + !rule->name[stem]) == 0
                        : tcp_address_is_within(&berth->address, &rule->network, rule->prefix))
            return rule;
    }
    return NULL;
}

static void tcp_berth_apply_settings(struct tcp_berth *berth, const struct tcp_config *config)
{
    bool is_included = !config->interfaces.count || tcp_rules_match(&config->interfaces, berth);
    bool is_allowed = is_included && !tcp_rules_match(&config->exclude, berth);
    berth->is_usable = berth->is_up && (is_allowed || berth->medium == TCP_MEDIUM_LOOPBACK);

    static const uint64_t guesses[] = {[TCP_MEDIUM_PHYSICAL] = 10000,
                                       [TCP_MEDIUM_VIRTUAL] = 1000,
                                       [TCP_MEDIUM_BRIDGE] = 1000,
                                       [TCP_MEDIUM_LOOPBACK] = 40000};
    const struct tcp_rule *bandwidth = tcp_rules_match(&config->bandwidth, berth);
    if (bandwidth) berth->bandwidth = bandwidth->figure;
    if (!berth->bandwidth) berth->bandwidth = guesses[berth->medium] * TCP_MEGABIT;
    berth->is_bandwidth_stated = bandwidth;

    const struct tcp_rule *latency = tcp_rules_match(&config->latency, berth);
    if (latency) berth->latency = (int64_t)latency->figure;
    berth->is_latency_stated = latency;
}

/* By ioctl, because /sys may show another network namespace. What a driver does not answer stays zero. */
static void tcp_berth_ask_driver(struct tcp_berth *berth, int socket)
{
    struct ifreq request = {0};
    memcpy(request.ifr_name, berth->name, sizeof berth->name);
    if (ioctl(socket, SIOCGIFINDEX, &request) == 0) berth->interface = (uint32_t)request.ifr_ifindex;

    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
    request.ifr_data = (void *)&driver;
    ioctl(socket, SIOCETHTOOL, &request);
    if (strpbrk(driver.bus_info, "0123456789")) berth->medium = TCP_MEDIUM_PHYSICAL; /* Not "", "N/A" or "tun". */
    if (strcmp(driver.driver, "bridge") == 0) berth->medium = TCP_MEDIUM_BRIDGE;

    struct ethtool_cmd link = {.cmd = ETHTOOL_GSET};
    request.ifr_data = (void *)&link;
    ioctl(socket, SIOCETHTOOL, &request);
    uint32_t speed = (uint32_t)link.speed_hi << 16 | link.speed;
    if (speed != (uint32_t)SPEED_UNKNOWN) berth->bandwidth = speed * TCP_MEGABIT;
}

static struct tcp_berth tcp_berth_unknown(const struct tcp_address *address, const char *name)
{
    struct tcp_berth berth = {.address = {.ip = address->ip, .scope = address->scope},
                              .prefix = 128,
                              .interface = UINT32_MAX,
                              .medium = TCP_MEDIUM_VIRTUAL,
                              .is_up = true};
    snprintf(berth.name, sizeof berth.name, "%s", name);
    return berth;
}

static struct tcp_berth tcp_berth_of(const struct ifaddrs *entry, int socket)
{
    struct tcp_address address = tcp_address_of(entry->ifa_addr), mask = tcp_address_of(entry->ifa_netmask);
    struct tcp_berth berth = tcp_berth_unknown(&address, entry->ifa_name);
    for (unsigned word = tcp_address_is_ipv4(&address) ? 3 : 0; word < 4; word++)
        berth.prefix -= (unsigned)__builtin_popcount(~mask.ip.s6_addr32[word]);
    /* IFF_RUNNING may lag a second behind. */
    berth.is_up = entry->ifa_flags & IFF_UP && entry->ifa_flags & IFF_LOWER_UP;
    if (tcp_address_is_loopback(&address))
        berth.medium = TCP_MEDIUM_LOOPBACK;
    else
        tcp_berth_ask_driver(&berth, socket);
    return berth;
}

/* Whoever excludes an interface's networks, or rates one, means its link-local address too. */
static void tcp_berth_follow_siblings(struct tcp_berth *berth, const struct tcp_survey *survey)
{
    bool has_sibling = false, has_usable_sibling = false;
    for (const struct tcp_berth *other = survey->berths; other < survey->berths + survey->count; other++) {
        if (other->interface != berth->interface || tcp_address_is_link_local(&other->address)) continue;
        has_sibling = true;
        has_usable_sibling |= other->is_usable;
        if (other->is_bandwidth_stated && !berth->is_bandwidth_stated)
            berth->bandwidth = other->bandwidth, berth->is_bandwidth_stated = true;
        if (other->is_latency_stated && !berth->is_latency_stated)
            berth->latency = other->latency, berth->is_latency_stated = true;
    }
    if (has_sibling && !has_usable_sibling && !tcp_rules_match(&survey->config->interfaces, berth))
        berth->is_usable = false;
}

static int tcp_berth_compare(const void *left, const void *right)
{
    const struct tcp_berth *a = left, *b = right;
    int order = tcp_address_is_link_local(&a->address) - tcp_address_is_link_local(&b->address);
    if (!order) order = (int)a->medium - (int)b->medium;
    if (!order) order = (a->bandwidth < b->bandwidth) - (a->bandwidth > b->bandwidth);
    if (!order) order = tcp_address_is_ipv4(&b->address) - tcp_address_is_ipv4(&a->address);
    if (!order) order = (a->interface > b->interface) - (a->interface < b->interface);
    return order;
}

static weir_status_t tcp_survey_fill(struct tcp_survey *survey, const struct ifaddrs *entries, int socket)
{
    size_t capacity = 1;
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) capacity++;
    struct tcp_berth *berths = calloc(capacity, sizeof *berths);
    if (!berths) return error_set(WEIR_ERR_NO_MEMORY, "no memory for this host's addresses");

    size_t count = 0;
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
        int family = entry->ifa_addr && entry->ifa_netmask ? entry->ifa_addr->sa_family : AF_UNSPEC;
        if (family != AF_INET && family != AF_INET6) continue;
        berths[count] = tcp_berth_of(entry, socket);
        tcp_berth_apply_settings(&berths[count++], survey->config);
    }
    free(survey->berths);
    survey->berths = berths;
    survey->count = count;
    survey->time = clock_now();
    for (size_t i = 0; i < count; i++)
        if (tcp_address_is_link_local(&berths[i].address)) tcp_berth_follow_siblings(&berths[i], survey);
    qsort(berths, count, sizeof *berths, tcp_berth_compare);
    return WEIR_OK;
}

static weir_status_t tcp_survey_take(struct tcp_survey *survey)
{
    struct ifaddrs *entries;
    if (getifaddrs(&entries) != 0) return error_set(WEIR_ERR_SYSTEM, "cannot list this host's addresses: %m");
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    weir_status_t status =
        fd < 0 ? error_set(WEIR_ERR_SYSTEM, "cannot create a socket: %m") : tcp_survey_fill(survey, entries, fd);
    if (fd >= 0) close(fd);
    freeifaddrs(entries);
    return status;
}

weir_status_t tcp_survey_refresh(struct tcp_survey *survey)
{
    return survey->berths && clock_now() - survey->time < TCP_SURVEY_LIFE ? WEIR_OK : tcp_survey_take(survey);
}

void tcp_survey_release(struct tcp_survey *survey)
{
    free(survey->berths);
}

const struct tcp_berth *tcp_survey_find(const struct tcp_survey *survey, const struct tcp_address *address)
{
    for (size_t i = 0; i < survey->count; i++)
        if (tcp_address_is_same(&survey->berths[i].address, address)) return &survey->berths[i];
    return NULL;
}

struct tcp_berth tcp_survey_berth(struct tcp_survey *survey, const struct tcp_address *near,
                                  const struct tcp_address *far)
{
    bool is_within_host = tcp_address_is_loopback(near) || tcp_address_is_same(near, far);
    if (!is_within_host) {
        const struct tcp_berth *known = tcp_survey_find(survey, near);
        if (!known || !known->is_up) tcp_survey_take(survey); /* It may have come up since. */
        known = tcp_survey_find(survey, near);
        if (known) return *known;
    }
    struct tcp_berth berth = tcp_berth_unknown(near, is_within_host ? "lo" : "?");
    if (is_within_host) berth.interface = TCP_WITHIN_HOST, berth.medium = TCP_MEDIUM_LOOPBACK;
    tcp_berth_apply_settings(&berth, survey->config);
    return berth;
}
