/* What this host's ports are like, and which of them to join to which of a peer's. */
#pragma once

#include "channels/ib/verbs.h"
#include "channels/path.h"

enum { IB_PORTS_MAX = 16, IB_GIDS_MAX = 16 };

enum ib_transport { IB_INFINIBAND, IB_ROCE, IB_IWARP };

/* One address of a port. */
struct ib_gid {
    uint8_t raw[16]; /* A GID. For RoCE and iWARP it is an IP address, IPv4 mapped into IPv6. */
    uint8_t ip[16];  /* By which rdmacm finds the port: on InfiniBand, that of IPoIB. Zeros if there is none. */
    uint32_t scope;  /* The index of the interface that has `ip`. */
    uint16_t index;  /* In the port's table. */
    uint8_t type;    /* enum ibv_gid_type */
    uint8_t prefix;  /* How many bits of `ip` name its subnet; for RoCE without one, of `raw`. */
};

/* A port that is active and not ruled out. It goes to peers as it is, so it has no pointers and no padding. */
struct ib_port {
    char device[IB_NAME_SIZE];
    uint64_t guid;      /* Of the device. */
    uint64_t host;      /* Tells network stacks apart, for iWARP; otherwise 0. */
    uint64_t bandwidth; /* Bits a second; never 0. */
    int64_t latency;
    uint32_t message_max;
    uint16_t lid, manager_lid;
    uint16_t pkey_index; /* Of the first partition that it is a full member of, or 0. */
    uint16_t unused[2];
    uint8_t number;
    uint8_t transport; /* enum ib_transport */
    uint8_t mtu;       /* enum ibv_mtu: the active one. */
    uint8_t is_bandwidth_stated, is_latency_stated;
    uint8_t needs_grh; /* Even within its subnet. */
    uint32_t gid_count;
    struct ib_gid gids[IB_GIDS_MAX];
};

struct ib_ports {
    uint32_t count;
    struct ib_port at[IB_PORTS_MAX];
};

/* Indices into two sides' ports, and into the GIDs of those. */
struct ib_pair {
    uint8_t port[2], gid[2];
};

/* ---- survey.c ---- */

/* Adds a clause to a list of them. */
PRINTF_LIKE(3) void ib_remark(char *remarks, size_t capacity, const char *format, ...);
/* Whether WEIR_IB_DEVICES and WEIR_IB_EXCLUDE could leave it a port. One that is ruled out is never opened. */
bool ib_device_is_allowed(const struct ib_config *config, const char *name);
/* Adds a device's usable ports as they are now. Says of each other one why not, after what is in `remarks`. False if
 * the device will never have one. */
bool ib_survey(const struct ib_config *config, struct ibv_context *context, struct ib_ports *ports, char *remarks,
               size_t capacity);
/* See struct bypass_ops. */
bool ib_probe(const struct channel_config *config, char *detail, size_t capacity);
/* Its second half, once the library is loaded. */
bool ib_probe_devices(const struct ib_config *config, char *detail, size_t capacity);

struct ib_text {
    char text[IB_NAME_SIZE + 56];
};

/* "mlx5_0:1 10.0.0.1", or "mlx5_0:1 LID 7" */
struct ib_text ib_port_show(const struct ib_port *port, unsigned gid);
/* Of ports that came from a peer: whether counts, names and enums are within bounds. */
bool ib_ports_are_sound(const struct ib_ports *ports);

/* ---- gids.c ---- */

struct ifaddrs;

/* Gives a port its useful addresses, from its device's GID table and this host's interfaces. */
void ib_port_find_gids(struct ib_port *port, const struct ibv_gid_entry *table, size_t count,
                       const struct ifaddrs *interfaces);

enum ib_family { IB_LINK_LOCAL, IB_IPV6, IB_IPV4, IB_FAMILIES };

enum ib_family ib_family_of(const uint8_t address[16]);
bool ib_gid_has_ip(const struct ib_gid *gid);
/* Whether they have one type, and each one's IP address is in the other's subnet. */
bool ib_gids_share_ip_subnet(const struct ib_gid *one, const struct ib_gid *other);

/* ---- pairing.c ---- */

/* The pairs that are worth a path, the best first; no port is in two. Gives their count, or 0 with the reason. A pure
 * function, so both sides get the same from the same order of arguments. */
unsigned ib_pair_ports(const struct ib_ports *first, const struct ib_ports *second, struct ib_pair pairs[PATHS_MAX],
                       char *reason, size_t capacity);

/* ---- tuning.c ---- */

/* Variables beat the file, and the file beats the defaults. Nothing is left unset. */
struct ib_tuning ib_tuning_for(const struct ib_config *config, const struct ibv_device_attr *device, size_t frame_size);
/* Whether the file says to leave it alone. */
bool ib_model_is_ignored(const struct ib_config *config, const struct ibv_device_attr *device);
