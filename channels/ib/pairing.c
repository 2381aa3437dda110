/* Chooses which ports of two hosts to join, and by which addresses. Tables differ between hosts, so an index means
 * nothing: only types and addresses count. */
#include "channels/ib/survey.h"
#include "runtime/base/memory.h"

#include <stdio.h>

enum { IB_SUBNET_PREFIX_SIZE = 8 };

/* How likely two addresses are to reach each other. Only the pairs with the best prospect that there is are tried. */
enum ib_prospect {
    IB_NO_PROSPECT,
    IB_PERHAPS_ON_LINK, /* Link-local addresses look alike on every network. */
    IB_PERHAPS_ROUTED,
    IB_SAME_SUBNET
};

/* What makes one pair better than another, the weightiest first. */
enum ib_merit {
    IB_MERIT_PROSPECT,
    IB_MERIT_ITSELF,
    IB_MERIT_IP_SUBNET, /* Separate InfiniBand fabrics often keep the default prefix; IPoIB tells them apart. */
    IB_MERIT_MANAGER,   /* So may the LID of their subnet manager. */
    IB_MERIT_BANDWIDTH,
    IB_MERIT_IP,
    IB_MERIT_TYPE,
    IB_MERIT_FAMILY,
    IB_MERIT_NAME, /* Hosts of one cluster tend to be cabled alike. */
    IB_MERITS
};

struct ib_match {
    struct ib_pair pair;
    uint64_t merits[IB_MERITS];
};

struct ib_end {
    const struct ib_port *port;
    const struct ib_gid *gid;
};

static bool ib_ends_are_one_port(struct ib_end a, struct ib_end b)
{
    return a.port->guid == b.port->guid && a.port->number == b.port->number &&
           memcmp(a.gid->raw, b.gid->raw, sizeof a.gid->raw) == 0;
}

static bool ib_ends_have_ips(struct ib_end a, struct ib_end b)
{
    return ib_gid_has_ip(a.gid) && ib_gid_has_ip(b.gid) && ib_family_of(a.gid->ip) == ib_family_of(b.gid->ip);
}

static enum ib_prospect ib_prospect_of(struct ib_end a, struct ib_end b)
{
    enum ib_transport transport = a.port->transport;
    if (transport != b.port->transport) return IB_NO_PROSPECT;
    if (transport == IB_INFINIBAND)
        return memcmp(a.gid->raw, b.gid->raw, IB_SUBNET_PREFIX_SIZE) == 0 ? IB_SAME_SUBNET : IB_NO_PROSPECT;

    enum ib_family family = ib_family_of(a.gid->raw);
    if (family != ib_family_of(b.gid->raw)) return IB_NO_PROSPECT;
    if (transport == IB_IWARP ? a.port->host == b.port->host : a.gid->type != b.gid->type) return IB_NO_PROSPECT;
    if (memcmp(a.gid->raw, b.gid->raw, sizeof a.gid->raw) == 0) /* It leads to this host, whoever else has it. */
        return transport == IB_ROCE && ib_ends_are_one_port(a, b) ? IB_SAME_SUBNET : IB_NO_PROSPECT;
    if (family == IB_LINK_LOCAL) return IB_PERHAPS_ON_LINK;
    if (ib_gids_share_ip_subnet(a.gid, b.gid)) return IB_SAME_SUBNET;
    return transport == IB_IWARP || a.gid->type == IBV_GID_TYPE_ROCE_V2 ? IB_PERHAPS_ROUTED : IB_PERHAPS_ON_LINK;
}

static void ib_match_rate(struct ib_match *match, struct ib_end a, struct ib_end b)
{
    uint64_t *merits = match->merits;
    bool has_ips = ib_ends_have_ips(a, b);
    enum ib_family family = has_ips ? ib_family_of(a.gid->ip) : IB_LINK_LOCAL;
    merits[IB_MERIT_PROSPECT] = ib_prospect_of(a, b);
    merits[IB_MERIT_ITSELF] = ib_ends_are_one_port(a, b);
    merits[IB_MERIT_IP_SUBNET] = family != IB_LINK_LOCAL && ib_gids_share_ip_subnet(a.gid, b.gid);
    merits[IB_MERIT_MANAGER] = a.port->manager_lid == b.port->manager_lid;
    merits[IB_MERIT_BANDWIDTH] = smaller(a.port->bandwidth, b.port->bandwidth);
    merits[IB_MERIT_IP] = has_ips;
    /* RoCE v2 needs neighbour discovery, which an interface without an address does not answer. */
    merits[IB_MERIT_TYPE] = (a.gid->type == IBV_GID_TYPE_ROCE_V2) == has_ips;
    merits[IB_MERIT_FAMILY] = family;
    merits[IB_MERIT_NAME] = a.port->number == b.port->number && strcmp(a.port->device, b.port->device) == 0;
}

static bool ib_match_beats(const struct ib_match *one, const struct ib_match *other)
{
    for (unsigned i = 0; i < IB_MERITS; i++)
        if (one->merits[i] != other->merits[i]) return one->merits[i] > other->merits[i];
    return false;
}

static void ib_match_ports(const struct ib_port *a, const struct ib_port *b, struct ib_pair pair, struct ib_match *best)
{
    for (pair.gid[0] = 0; pair.gid[0] < a->gid_count; pair.gid[0]++) {
        for (pair.gid[1] = 0; pair.gid[1] < b->gid_count; pair.gid[1]++) {
            struct ib_match match = {.pair = pair};
            ib_match_rate(&match, (struct ib_end){a, &a->gids[pair.gid[0]]}, (struct ib_end){b, &b->gids[pair.gid[1]]});
            if (ib_match_beats(&match, best)) *best = match;
        }
    }
}

/* `taken` has a bit for each port of each side. */
static struct ib_match ib_best_match(const struct ib_ports *first, const struct ib_ports *second,
                                     const unsigned taken[2])
{
    struct ib_match best = {0};
    for (uint8_t a = 0; a < first->count; a++)
        for (uint8_t b = 0; b < second->count; b++)
            if (!(taken[0] >> a & 1) && !(taken[1] >> b & 1))
                ib_match_ports(&first->at[a], &second->at[b], (struct ib_pair){.port = {a, b}}, &best);
    return best;
}

static const char *ib_mismatch(const struct ib_port *a, const struct ib_port *b)
{
    if (a->transport != b->transport) return "are on different kinds of network";
    if (a->transport == IB_INFINIBAND) return "are on InfiniBand subnets with different prefixes";
    if (a->transport == IB_IWARP && a->host == b->host) return "are on one host, which iWARP does not join";
    return a->transport == IB_IWARP ? "have no two addresses of one IP family"
                                    : "have no two addresses of one RoCE version and IP family";
}

/* By the two ports that come nearest to a pair. */
static void ib_explain_mismatch(const struct ib_ports *first, const struct ib_ports *second, char *reason,
                                size_t capacity)
{
    if (!first->count || !second->count) {
        snprintf(reason, capacity, "%s usable port",
                 first->count || second->count ? "one side has no" : "neither side has a");
        return;
    }
    const struct ib_port *a = first->at, *b = second->at;
    for (unsigned i = 0; i < first->count * second->count && a->transport != b->transport; i++) {
        a = &first->at[i / second->count];
        b = &second->at[i % second->count];
    }
    snprintf(reason, capacity, "no two ports reach each other: %s and %s %s", ib_port_show(a, 0).text,
             ib_port_show(b, 0).text, ib_mismatch(a, b));
}

unsigned ib_pair_ports(const struct ib_ports *first, const struct ib_ports *second, struct ib_pair pairs[PATHS_MAX],
                       char *reason, size_t capacity)
{
    unsigned count = 0, taken[2] = {0};
    for (uint64_t needed = IB_PERHAPS_ON_LINK; count < PATHS_MAX;) {
        struct ib_match match = ib_best_match(first, second, taken);
        if (match.merits[IB_MERIT_PROSPECT] < needed) break;
        needed = match.merits[IB_MERIT_PROSPECT];
        pairs[count++] = match.pair;
        for (unsigned side = 0; side < 2; side++) taken[side] |= 1U << match.pair.port[side];
    }
    if (!count) ib_explain_mismatch(first, second, reason, capacity);
    return count;
}
