/* Made-up RDMA hosts: a port's GID table and the interfaces that getifaddrs would give. */
#pragma once

#include "channels/ib/survey.h"
#include "unit.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/if_packet.h>
#include <net/if_arp.h>
#include <stdio.h>

enum { V1 = IBV_GID_TYPE_ROCE_V1, V2 = IBV_GID_TYPE_ROCE_V2, TABLE_MAX = 512, ETH0 = 2 };

/* IPv4 comes mapped into IPv6. */
static inline union ibv_gid gid_from(const char *text)
{
    union ibv_gid gid = {.raw = {[10] = 0xff, [11] = 0xff}};
    assert_int_equal(strchr(text, ':') ? inet_pton(AF_INET6, text, &gid) : inet_pton(AF_INET, text, gid.raw + 12), 1);
    return gid;
}

union any_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_ll hardware;
    uint8_t bytes[40];
};

/* The port that is being described. */
static struct {
    struct ibv_gid_entry table[TABLE_MAX];
    struct ifaddrs interfaces[TABLE_MAX];
    union any_address addresses[TABLE_MAX], masks[TABLE_MAX];
    unsigned gid_count, interface_count;
} draft;

static inline unsigned draft_entry(const char *name)
{
    unsigned at = draft.interface_count++;
    draft.interfaces[at] = (struct ifaddrs){
        .ifa_name = (char *)name, .ifa_addr = &draft.addresses[at].any, .ifa_netmask = &draft.masks[at].any};
    if (at) draft.interfaces[at - 1].ifa_next = &draft.interfaces[at];
    return at;
}

static inline void draft_interface(const char *name, int index, const uint8_t *address, uint8_t size)
{
    union any_address *entry = &draft.addresses[draft_entry(name)];
    entry->hardware = (struct sockaddr_ll){.sll_family = AF_PACKET,
                                           .sll_ifindex = index,
                                           .sll_hatype = size == 20 ? ARPHRD_INFINIBAND : ARPHRD_ETHER,
                                           .sll_halen = size};
    memcpy(entry->bytes + offsetof(struct sockaddr_ll, sll_addr), address, size);
}

static inline void draft_ip(const char *interface, const char *text, unsigned prefix)
{
    unsigned at = draft_entry(interface);
    bool is_ipv6 = strchr(text, ':');
    union any_address *address = &draft.addresses[at], *mask = &draft.masks[at];
    address->any.sa_family = mask->any.sa_family = is_ipv6 ? AF_INET6 : AF_INET;
    assert_int_equal(
        inet_pton(address->any.sa_family, text, is_ipv6 ? (void *)&address->v6.sin6_addr : &address->v4.sin_addr), 1);
    uint8_t *bits = is_ipv6 ? mask->v6.sin6_addr.s6_addr : (uint8_t *)&mask->v4.sin_addr;
    for (unsigned bit = 0; bit < prefix; bit++) bits[bit / 8] |= 0x80 >> bit % 8;
}

static inline void draft_gid(const char *text, unsigned type, unsigned interface)
{
    draft.table[draft.gid_count] = (struct ibv_gid_entry){.gid = gid_from(text),
                                                          .gid_index = draft.gid_count,
                                                          .port_num = 1,
                                                          .gid_type = type,
                                                          .ndev_ifindex = interface};
    draft.gid_count++;
}

/* A RoCE entry together with its address on eth0, in a /24 or a /64. */
static inline void draft_roce(const char *text, unsigned type)
{
    if (!draft.interface_count) draft_interface("eth0", ETH0, (uint8_t[6]){2}, 6);
    draft_gid(text, type, ETH0);
    draft_ip("eth0", text, strchr(text, ':') ? 64 : 24);
}

/* Makes a port of the draft, and starts a new one. */
static inline struct ib_port *add_port(struct ib_ports *host, const char *device, enum ib_transport transport)
{
    static uint16_t serial;
    struct ib_port *port = &host->at[host->count++];
    serial++;
    *port = (struct ib_port){.guid = serial,
                             .host = (uintptr_t)host,
                             .bandwidth = 100000000000,
                             .lid = transport == IB_INFINIBAND ? serial : 0,
                             .number = 1,
                             .transport = transport,
                             .mtu = IBV_MTU_4096};
    snprintf(port->device, sizeof port->device, "%s", device);
    ib_port_find_gids(port, draft.table, draft.gid_count, draft.interface_count ? draft.interfaces : NULL);
    memset(&draft, 0, sizeof draft);
    return port;
}
