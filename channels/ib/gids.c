/* Picks a port's useful addresses from its GID table, which may have hundreds, and from this host's interfaces. */
#include "channels/ib/survey.h"
#include "channels/tcp/address.h"
#include "runtime/base/memory.h"

#include <ifaddrs.h>
#include <linux/if_packet.h>
#include <net/if_arp.h>

enum { IB_GUID_SIZE = 8, IB_MAC_SIZE = 6, IB_IPOIB_ADDRESS_SIZE = 20, IB_IP_BITS = 128, IB_LINK_LOCAL_BITS = 64 };

static struct tcp_address ib_as_address(const uint8_t bytes[16])
{
    struct tcp_address address = {0};
    memcpy(&address.ip, bytes, sizeof address.ip);
    return address;
}

enum ib_family ib_family_of(const uint8_t address[16])
{
    struct tcp_address ip = ib_as_address(address);
    return tcp_address_is_ipv4(&ip) ? IB_IPV4 : tcp_address_is_link_local(&ip) ? IB_LINK_LOCAL : IB_IPV6;
}

bool ib_gid_has_ip(const struct ib_gid *gid)
{
    return memcmp(gid->ip, &in6addr_any, sizeof gid->ip) != 0;
}

bool ib_gids_share_ip_subnet(const struct ib_gid *one, const struct ib_gid *other)
{
    struct tcp_address a = ib_as_address(one->ip), b = ib_as_address(other->ip);
    return one->type == other->type && ib_gid_has_ip(one) && ib_gid_has_ip(other) &&
           tcp_address_is_within(&a, &b.ip, (unsigned)larger(one->prefix, other->prefix));
}

/* ---- What to keep ---- */

static unsigned ib_count_alike(const struct ib_port *port, const struct ib_gid *gid)
{
    const uint8_t *address = ib_gid_has_ip(gid) ? gid->ip : gid->raw;
    unsigned count = 0;
    for (const struct ib_gid *kept = port->gids; kept < port->gids + port->gid_count; kept++)
        count += kept->type == gid->type &&
                 ib_family_of(ib_gid_has_ip(kept) ? kept->ip : kept->raw) == ib_family_of(address);
    return count;
}

/* One for each type and subnet. When room runs out, the commonest type and family gives way, since a peer may have only
 * a rare one. */
static void ib_port_keep(struct ib_port *port, const struct ib_gid *gid)
{
    for (unsigned i = 0; i < port->gid_count; i++)
        if (ib_gids_share_ip_subnet(&port->gids[i], gid)) return;
    if (port->gid_count < IB_GIDS_MAX) {
        port->gids[port->gid_count++] = *gid;
        return;
    }
    struct ib_gid *commonest = port->gids;
    for (struct ib_gid *kept = port->gids; kept < port->gids + IB_GIDS_MAX; kept++)
        if (ib_count_alike(port, kept) >= ib_count_alike(port, commonest)) commonest = kept;
    if (ib_count_alike(port, commonest) > ib_count_alike(port, gid) + 1) *commonest = *gid;
}

/* ---- Interfaces ---- */

/* NULL unless the entry stands for an interface itself. */
static const struct sockaddr_ll *ib_hardware_of(const struct ifaddrs *entry)
{
    return entry->ifa_addr && entry->ifa_addr->sa_family == AF_PACKET ? (const void *)entry->ifa_addr : NULL;
}

/* Whether the interface lies on the port that has this entry. */
static bool ib_hardware_serves(const struct sockaddr_ll *hardware, const struct ib_port *port,
                               const struct ibv_gid_entry *entry)
{
    /* getifaddrs makes room for an address that is longer than the field. */
    const uint8_t *address = (const uint8_t *)hardware + offsetof(struct sockaddr_ll, sll_addr);
    if (port->transport == IB_INFINIBAND)
        return hardware->sll_hatype == ARPHRD_INFINIBAND && hardware->sll_halen == IB_IPOIB_ADDRESS_SIZE &&
               memcmp(address + IB_IPOIB_ADDRESS_SIZE - IB_GUID_SIZE, &entry->gid.global.interface_id, IB_GUID_SIZE) ==
                   0;
    if (hardware->sll_ifindex == (int)entry->ndev_ifindex) return true;
    /* The GID of iWARP starts with the MAC address, and older kernels name no interface for it. */
    return port->transport == IB_IWARP && hardware->sll_halen == IB_MAC_SIZE &&
           memcmp(address, entry->gid.raw, IB_MAC_SIZE) == 0;
}

/* False unless `entry` is an IP address of the interface of that name. A label, as in "eth0:1", makes no difference. */
static bool ib_gid_take_ip(struct ib_gid *gid, const struct ifaddrs *entry, const char *interface)
{
    int family = entry->ifa_addr && entry->ifa_netmask ? entry->ifa_addr->sa_family : AF_UNSPEC;
    size_t stem = strcspn(entry->ifa_name, ":");
    if ((family != AF_INET && family != AF_INET6) || strncmp(entry->ifa_name, interface, stem) != 0 || interface[stem])
        return false;
    struct tcp_address address = tcp_address_of(entry->ifa_addr), mask = tcp_address_of(entry->ifa_netmask);
    memcpy(gid->ip, &address.ip, sizeof gid->ip);
    int prefix = IB_IP_BITS;
    for (unsigned word = family == AF_INET ? 3 : 0; word < 4; word++)
        prefix -= __builtin_popcount(~mask.ip.s6_addr32[word]);
    gid->prefix = (uint8_t)prefix;
    return true;
}

static struct ib_gid ib_gid_of(const struct ibv_gid_entry *entry)
{
    struct ib_gid gid = {.index = (uint16_t)entry->gid_index, .type = (uint8_t)entry->gid_type};
    memcpy(gid.raw, entry->gid.raw, sizeof gid.raw);
    gid.prefix = ib_family_of(gid.raw) == IB_LINK_LOCAL ? IB_LINK_LOCAL_BITS : IB_IP_BITS;
    return gid;
}

/* A RoCE entry is one IP address. Any other goes with every address of its interfaces. */
static void ib_port_keep_with_ips(struct ib_port *port, const struct ibv_gid_entry *entry,
                                  const struct ifaddrs *interfaces)
{
    for (const struct ifaddrs *interface = interfaces; interface; interface = interface->ifa_next) {
        const struct sockaddr_ll *hardware = ib_hardware_of(interface);
        if (!hardware || !ib_hardware_serves(hardware, port, entry)) continue;
        struct ib_gid gid = ib_gid_of(entry);
        gid.scope = (uint32_t)hardware->sll_ifindex;
        for (const struct ifaddrs *address = interfaces; address; address = address->ifa_next) {
            if (!ib_gid_take_ip(&gid, address, interface->ifa_name)) continue;
            if (port->transport == IB_IWARP) memcpy(gid.raw, gid.ip, sizeof gid.raw);
            if (port->transport != IB_ROCE || memcmp(gid.raw, gid.ip, sizeof gid.raw) == 0) ib_port_keep(port, &gid);
        }
    }
}

void ib_port_find_gids(struct ib_port *port, const struct ibv_gid_entry *table, size_t count,
                       const struct ifaddrs *interfaces)
{
    for (const struct ibv_gid_entry *entry = table; entry < table + count; entry++)
        if (entry->port_num == port->number) ib_port_keep_with_ips(port, entry, interfaces);
    if (port->transport == IB_IWARP) return;

    /* A GID that is no address of this network namespace may still serve the oob method: one of each kind that lacks.
     */
    for (const struct ibv_gid_entry *entry = table; entry < table + count; entry++) {
        struct ib_gid gid = ib_gid_of(entry);
        bool is_lacking = port->transport == IB_ROCE ? !ib_count_alike(port, &gid) : !port->gid_count;
        if (entry->port_num == port->number && is_lacking) ib_port_keep(port, &gid);
    }
}
