/* Asks this host's devices about their ports, and applies the settings to them. */
#include "channels/ib/survey.h"

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define IB_MEGABIT UINT64_C(1000000)
#define IB_DEVICE_NODES "/dev/infiniband"

_Static_assert(sizeof(struct ib_port) == IB_NAME_SIZE + 56 + IB_GIDS_MAX * 40, "a port has no padding");

void ib_remark(char *remarks, size_t capacity, const char *format, ...)
{
    if (!capacity) return;
    size_t used = strlen(remarks);
    if (used) snprintf(remarks + used, capacity - used, "; ");
    used = strlen(remarks);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(remarks + used, capacity - used, format, arguments);
    va_end(arguments);
}

/* ---- Rules ---- */

static bool ib_rule_names(const struct ib_rule *rule, const char *device)
{
    size_t stem = strcspn(rule->device, "*");
    return strncasecmp(rule->device, device, stem + !rule->device[stem]) == 0;
}

/* A LID beats a port, that a whole name, and that a longer stem before a star. */
static size_t ib_rule_precision(const struct ib_rule *rule)
{
    size_t name = strchr(rule->device, '*') ? strlen(rule->device) : IB_NAME_SIZE + 1;
    return (rule->lid ? 2 : rule->port ? 1 : 0) * (size_t)(IB_NAME_SIZE + 2) + name;
}

/* A port answers to 2^lmc LIDs. */
static const struct ib_rule *ib_rules_match(const struct ib_rules *rules, const struct ib_port *port, unsigned lmc)
{
    const struct ib_rule *best = NULL;
    for (const struct ib_rule *rule = rules->rules; rule < rules->rules + rules->count; rule++) {
        bool matches = ib_rule_names(rule, port->device) && (!rule->port || rule->port == port->number) &&
                       (!rule->lid || (port->lid && rule->lid >> lmc == port->lid >> lmc));
        if (matches && (!best || ib_rule_precision(rule) > ib_rule_precision(best))) best = rule;
    }
    return best;
}

static const char ib_is_excluded[] = "is in WEIR_IB_EXCLUDE", ib_is_not_listed[] = "is not in WEIR_IB_DEVICES";

/* These two give NULL if the settings have no objection. */
static const char *ib_device_objection(const struct ib_config *config, const char *name)
{
    for (const struct ib_rule *rule = config->exclude.rules; rule < config->exclude.rules + config->exclude.count;
         rule++)
        if (ib_rule_names(rule, name) && !rule->port && !rule->lid) return ib_is_excluded;
    for (unsigned i = 0; i < config->devices.count; i++)
        if (ib_rule_names(&config->devices.rules[i], name)) return NULL;
    return config->devices.count ? ib_is_not_listed : NULL;
}

static const char *ib_port_objection(const struct ib_config *config, const struct ib_port *port, unsigned lmc)
{
    if (ib_rules_match(&config->exclude, port, lmc)) return ib_is_excluded;
    return config->devices.count && !ib_rules_match(&config->devices, port, lmc) ? ib_is_not_listed : NULL;
}

bool ib_device_is_allowed(const struct ib_config *config, const char *name)
{
    return !ib_device_objection(config, name);
}

/* ---- Ports ---- */

/* The rate that ibstat shows. Each code is one bit; one that is unknown counts as the least. */
static uint64_t ib_port_rate(const struct ibv_port_attr *state)
{
    static const uint64_t lanes[] = {1, 4, 8, 12, 2};
    static const uint64_t megabits[] = {2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000};
    size_t width = (size_t)ffs(state->active_width) - 1, speed = (size_t)ffs(state->active_speed) - 1;
    return lanes[width < count_of(lanes) ? width : 0] * megabits[speed < count_of(megabits) ? speed : 0] * IB_MEGABIT;
}

static void ib_port_apply_figures(struct ib_port *port, const struct ib_config *config,
                                  const struct ibv_port_attr *state)
{
    static const int64_t guesses[] = {
        [IB_INFINIBAND] = MICROSECOND, [IB_ROCE] = 2 * MICROSECOND, [IB_IWARP] = 4 * MICROSECOND};
    const struct ib_rule *bandwidth = ib_rules_match(&config->bandwidth, port, state->lmc);
    const struct ib_rule *latency = ib_rules_match(&config->latency, port, state->lmc);
    port->bandwidth = bandwidth ? bandwidth->figure : ib_port_rate(state);
    port->latency = latency ? (int64_t)latency->figure : guesses[port->transport];
    port->is_bandwidth_stated = bandwidth != NULL;
    port->is_latency_stated = latency != NULL;
}

/* The kernel's boot, and the network namespace within it. */
static uint64_t ib_host_identity(void)
{
    char boot[40] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!file || !fgets(boot, sizeof boot, file)) gethostname(boot, sizeof boot - 1);
    if (file) fclose(file);
    struct stat network;
    uint64_t identity = stat("/proc/thread-self/ns/net", &network) == 0 ? network.st_ino : 0;
    for (const char *letter = boot; *letter; letter++) identity = identity * 1000003 + (unsigned char)*letter;
    return identity;
}

/* False with errno. The table is the whole device's, and the call fails unless all of it fits. */
static bool ib_port_read_gids(struct ib_port *port, struct ibv_context *context, size_t table_size)
{
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0) interfaces = NULL; /* InfiniBand does without. */
    struct ibv_gid_entry *table = calloc(table_size, sizeof *table);
    ssize_t count = table ? verbs.query_gid_table(context, table, table_size, 0, sizeof *table) : -ENOMEM;
    if (count > 0) ib_port_find_gids(port, table, (size_t)count, interfaces);
    free(table);
    if (interfaces) freeifaddrs(interfaces);
    if (count < 0) errno = (int)-count;
    return count >= 0;
}

/* Gives the error. The library's entry fills in the fields up to `flags`. */
static int ib_query_port(struct ibv_context *context, unsigned number, struct ibv_port_attr *state)
{
    *state = (struct ibv_port_attr){0};
    return verbs.query_port(context, (uint8_t)number, (struct _compat_ibv_port_attr *)state);
}

static size_t ib_gid_table_size(struct ibv_context *context, unsigned port_count)
{
    size_t size = 0;
    struct ibv_port_attr state;
    for (unsigned number = 1; number <= port_count; number++)
        if (ib_query_port(context, number, &state) == 0) size += (size_t)state.gid_tbl_len;
    return larger(size, 1);
}

static struct ib_port ib_port_of(const struct ibv_device *device, uint64_t guid, unsigned number,
                                 const struct ibv_port_attr *state)
{
    struct ib_port port = {.guid = guid,
                           .message_max = state->max_msg_sz,
                           .number = (uint8_t)number,
                           .transport = device->transport_type == IBV_TRANSPORT_IWARP  ? IB_IWARP
                                        : state->link_layer == IBV_LINK_LAYER_ETHERNET ? IB_ROCE
                                                                                       : IB_INFINIBAND,
                           .mtu = (uint8_t)smaller(larger(state->active_mtu, IBV_MTU_256), IBV_MTU_4096)};
    snprintf(port.device, sizeof port.device, "%s", device->name);
    port.needs_grh = port.transport == IB_ROCE || state->flags & IBV_QPF_GRH_REQUIRED;
    if (port.transport == IB_INFINIBAND) {
        port.lid = state->lid;
        port.manager_lid = state->sm_lid;
    }
    if (port.transport == IB_IWARP) port.host = ib_host_identity();
    return port;
}

/* Two limited members of a partition cannot talk to each other. */
static uint16_t ib_full_partition(struct ibv_context *context, uint8_t number, uint16_t table_size)
{
    enum { IB_FULL_MEMBER = 0x8000 };
    __be16 key;
    for (uint16_t index = 0; index < table_size; index++)
        if (verbs.query_pkey(context, number, index, &key) == 0 && be16toh(key) > IB_FULL_MEMBER) return index;
    return 0;
}

/* NULL for a port that carries traffic. */
static const char *ib_port_ailment(const struct ibv_port_attr *state)
{
    if (state->state == IBV_PORT_ACTIVE || state->state == IBV_PORT_ACTIVE_DEFER) return NULL;
    bool is_unmanaged = state->state == IBV_PORT_INIT && state->link_layer != IBV_LINK_LAYER_ETHERNET;
    return is_unmanaged ? "waits for a subnet manager" : "is down";
}

/* False if it is ruled out, or does not answer. */
static bool ib_survey_port(const struct ib_config *config, struct ibv_context *context,
                           const struct ibv_device_attr *limits, unsigned number, struct ib_ports *ports, char *remarks,
                           size_t capacity)
{
    const char *name = context->device->name;
    struct ibv_port_attr state;
    if ((errno = ib_query_port(context, number, &state))) {
        ib_remark(remarks, capacity, "%s:%u cannot be queried: %m", name, number);
        return false;
    }
    struct ib_port port = ib_port_of(context->device, limits->node_guid, number, &state);
    if (port.transport == IB_INFINIBAND) port.pkey_index = ib_full_partition(context, port.number, state.pkey_tbl_len);
    ib_port_apply_figures(&port, config, &state);
    const char *objection = ib_port_objection(config, &port, state.lmc), *ailment = ib_port_ailment(&state);
    if (objection || ailment)
        ib_remark(remarks, capacity, "%s:%u %s", name, number, objection ? objection : ailment);
    else if (!ib_port_read_gids(&port, context, ib_gid_table_size(context, limits->phys_port_cnt)))
        ib_remark(remarks, capacity, "%s:%u does not give its GIDs: %m", name, number);
    else if (!port.gid_count)
        ib_remark(remarks, capacity, "%s:%u has no address", name, number);
    else if (ports->count == IB_PORTS_MAX)
        ib_remark(remarks, capacity, "%s:%u is beyond the limit of %d ports", name, number, IB_PORTS_MAX);
    else
        ports->at[ports->count++] = port;
    return !objection;
}

bool ib_survey(const struct ib_config *config, struct ibv_context *context, struct ib_ports *ports, char *remarks,
               size_t capacity)
{
    const struct ibv_device *device = context->device;
    struct ibv_device_attr limits;
    bool has_hope = false;
    if (device->transport_type != IBV_TRANSPORT_IB && device->transport_type != IBV_TRANSPORT_IWARP)
        ib_remark(remarks, capacity, "%s is not InfiniBand, RoCE or iWARP", device->name);
    else if ((errno = verbs.query_device(context, &limits)))
        ib_remark(remarks, capacity, "%s cannot be queried: %m", device->name);
    else if (!config->devices.count && ib_model_is_ignored(config, &limits))
        ib_remark(remarks, capacity, "%s has ignore_device in WEIR_IB_DEVICE_FILE", device->name);
    else
        for (unsigned number = 1; number <= limits.phys_port_cnt; number++)
            has_hope |= ib_survey_port(config, context, &limits, number, ports, remarks, capacity);
    return has_hope;
}

struct ib_text ib_port_show(const struct ib_port *port, unsigned gid)
{
    char address[INET6_ADDRSTRLEN];
    const uint8_t *raw = port->gids[gid].raw;
    if (port->transport == IB_INFINIBAND)
        snprintf(address, sizeof address, "LID %u", port->lid);
    else if (ib_family_of(raw) == IB_IPV4)
        inet_ntop(AF_INET, raw + 12, address, sizeof address);
    else
        inet_ntop(AF_INET6, raw, address, sizeof address);
    struct ib_text shown;
    snprintf(shown.text, sizeof shown.text, "%s:%u %s", port->device, port->number, address);
    return shown;
}

static bool ib_port_is_sound(const struct ib_port *port)
{
    if (!memchr(port->device, '\0', sizeof port->device) || !port->number || port->transport > IB_IWARP ||
        port->mtu < IBV_MTU_256 || port->mtu > IBV_MTU_4096 || !port->bandwidth || port->latency < 0 ||
        !port->gid_count || port->gid_count > IB_GIDS_MAX)
        return false;
    for (unsigned i = 0; i < port->gid_count; i++)
        if (port->gids[i].type > IBV_GID_TYPE_ROCE_V2 || port->gids[i].prefix > 128) return false;
    return true;
}

bool ib_ports_are_sound(const struct ib_ports *ports)
{
    if (ports->count > IB_PORTS_MAX) return false;
    for (unsigned i = 0; i < ports->count; i++)
        if (!ib_port_is_sound(&ports->at[i])) return false;
    return true;
}

/* ---- The probe ---- */

static bool ib_probe_device(const struct ib_config *config, struct ibv_device *device, struct ib_ports *ports,
                            char *remarks, size_t capacity)
{
    const char *objection = ib_device_objection(config, device->name);
    if (objection) {
        ib_remark(remarks, capacity, "%s %s", device->name, objection);
        return false;
    }
    struct ibv_context *context = verbs.open_device(device);
    if (!context) {
        ib_remark(remarks, capacity, "%s cannot be opened: %m", device->name);
        return false;
    }
    bool has_hope = ib_survey(config, context, ports, remarks, capacity);
    verbs.close_device(context);
    return has_hope;
}

/* By the address that a peer is likeliest to use. */
static void ib_probe_list(const struct ib_port *port, char *detail, size_t capacity)
{
    static const char *const networks[] = {[IB_INFINIBAND] = "InfiniBand", [IB_ROCE] = "RoCE", [IB_IWARP] = "iWARP"};
    unsigned best = 0;
    for (unsigned i = 1; i < port->gid_count; i++)
        if (ib_family_of(port->gids[i].raw) > ib_family_of(port->gids[best].raw)) best = i;
    ib_remark(detail, capacity, "%s (%s, %g Gbit/s)", ib_port_show(port, best).text, networks[port->transport],
              (double)port->bandwidth / 1e9);
}

bool ib_probe_devices(const struct ib_config *config, char *detail, size_t capacity)
{
    int count = 0;
    struct ibv_device **devices = verbs.get_device_list(&count);
    if (!devices) {
        snprintf(detail, capacity, "cannot list RDMA devices: %m");
        return false;
    }
    struct ib_ports ports = {0};
    char remarks[512] = "";
    bool has_hope = false;
    for (int i = 0; i < count; i++) has_hope |= ib_probe_device(config, devices[i], &ports, remarks, sizeof remarks);
    verbs.free_device_list(devices);

    snprintf(detail, capacity, "%s", count ? "" : "libibverbs finds no device; is its provider installed?");
    for (unsigned i = 0; i < ports.count; i++) ib_probe_list(&ports.at[i], detail, capacity);
    if (*remarks) ib_remark(detail, capacity, "%s", remarks);
    return has_hope;
}

bool ib_probe(const struct channel_config *config, char *detail, size_t capacity)
{
    const char *fault =
        access(IB_DEVICE_NODES, F_OK) != 0 ? "no RDMA device: " IB_DEVICE_NODES " is missing" : verbs_load();
    if (fault) snprintf(detail, capacity, "%s", fault);
    return !fault && ib_probe_devices(&config->ib, detail, capacity);
}
