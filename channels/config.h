/* The settings that channels read. runtime/settings fills them in and holds their limits. */
#pragma once

#include "runtime/base/endpoint.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

enum { SETTING_TEXT_SIZE = 256 };

/* In order of preference. */
enum channel_kind { CHANNEL_SELF, CHANNEL_SM, CHANNEL_IB, CHANNEL_TCP, CHANNEL_KINDS };

enum sm_copy { SM_COPY_AUTO, SM_COPY_ATTACH, SM_COPY_PIPELINE };

enum { SM_PIPELINE_MAX = 64 * 1024 * 1024 };

struct sm_config {
    uint64_t fifos; /* For each priority. */
    uint64_t cells;
    uint64_t rings;
    uint64_t ring_size;
    uint64_t pipeline_size;
    unsigned copy; /* enum sm_copy */
    bool ptracer;
};

enum { TCP_RULES_MAX = 16 };

/* Picks out addresses of this host, by their interface's name or by their network. */
struct tcp_rule {
    char name[17];           /* It may end in '*'. Empty for a network. */
    uint8_t prefix;          /* In bits of `network`. */
    struct in6_addr network; /* IPv4 is mapped into IPv6. */
    uint64_t figure;         /* In a list that states one. */
};

/* The first that matches counts. */
struct tcp_rules {
    unsigned count;
    struct tcp_rule rules[TCP_RULES_MAX];
};

/* Both are 0 when unset. */
struct port_range {
    unsigned first, last;
};

struct tcp_config {
    struct tcp_rules interfaces, exclude;
    struct tcp_rules bandwidth; /* Bits a second. */
    struct tcp_rules latency;
    struct port_range ports;
    struct endpoint advertise; /* Port 0 stands for the listener's own. */
};

enum {
    IB_RULES_MAX = 16,
    IB_QUEUES_MAX = 8,
    IB_BUFFER_MIN = 64,
    IB_BUFFER_MAX = 1024 * 1024,
    IB_MTU_MAX = 4096,
    IB_INLINE_MAX = 1024,
    IB_IDS_MAX = 128,
    IB_NAME_SIZE = 64,
    LANE_GROUPS_MAX = 8,
    IB_UNSET = -1
};

/* Picks out ports of this host: by LID, or by device and perhaps number. */
struct ib_rule {
    char device[IB_NAME_SIZE + 1]; /* It may end in '*'. */
    uint8_t port;                  /* 0 for all. */
    uint16_t lid;                  /* 0 for any. */
    uint64_t figure;               /* In a list that states one. */
};

/* The most specific that matches counts. */
struct ib_rules {
    unsigned count;
    struct ib_rule rules[IB_RULES_MAX];
};

/* One kind of receive buffer. */
struct ib_queue {
    bool is_shared;
    uint32_t size;         /* Of a buffer, with Weir's header; at least IB_BUFFER_MIN. */
    uint32_t count;        /* Buffers for each queue pair, or for all if it is shared. */
    uint32_t window;       /* How many one sender may fill: from 1 to `count`, and below 65536. */
    uint32_t credit_batch; /* So many freed ones are worth a message alone: a quarter of the window, up to all of it. */
};

static inline uint32_t ib_default_credit_batch(uint32_t window)
{
    return (window + 1) / 2;
}

/* By rising size. */
struct ib_queues {
    unsigned count; /* 0 when unset. */
    struct ib_queue queues[IB_QUEUES_MAX];
};

/* What a variable or a file of device parameters may say. The numbers may be IB_UNSET. */
struct ib_tuning {
    int64_t mtu;         /* In bytes; never more than the port's is used. */
    int64_t inline_size; /* The most that is tried. */
    int64_t eager_rdma;  /* 0 or 1. */
    struct ib_queues queues;
};

#define IB_TUNING_UNSET                                                  \
    {                                                                    \
        .mtu = IB_UNSET, .inline_size = IB_UNSET, .eager_rdma = IB_UNSET \
    }

struct ib_ids {
    unsigned count;
    uint32_t at[IB_IDS_MAX];
};

/* A section of the file of device parameters. That of vendor 0 and part 0 fills in what the others leave unset. */
struct ib_model {
    struct ib_ids vendors, parts;
    struct ib_tuning tuning;
    int64_t is_ignored; /* 0, 1 or IB_UNSET. */
};

enum ib_connect { IB_CONNECT_AUTO, IB_CONNECT_RDMACM, IB_CONNECT_OOB };

struct ib_config {
    struct ib_rules devices, exclude;
    struct ib_rules bandwidth; /* Bits a second. */
    struct ib_rules latency;
    unsigned connect; /* enum ib_connect */
    struct ib_tuning tuning;
    char device_file[SETTING_TEXT_SIZE];
    struct ib_model *models; /* From that file, in its order. */
    unsigned model_count;
    uint64_t max_send;        /* The largest buffer of the default queues. */
    uint64_t lane_groups;     /* From 1 to LANE_GROUPS_MAX. */
    uint64_t eager_threshold; /* Fragments in a row before a pipe gets a ring. */
    uint64_t eager_rings;     /* The most at once. */
    uint64_t rdma_min;        /* The shortest message that is not copied. */
};

/* Times are nanoseconds, negative for "forever". Texts are empty when unset. */
struct channel_config {
    char key[SETTING_TEXT_SIZE];
    int64_t connect_timeout, peer_timeout;
    uint64_t transfers; /* Large sends that a channel can hold open at once. */
    struct sm_config sm;
    struct ib_config ib;
    struct tcp_config tcp;
};
