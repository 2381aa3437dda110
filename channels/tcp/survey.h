/* This host's addresses and interfaces, as the settings allow and rate them. */
#pragma once

#include "channels/config.h"
#include "channels/tcp/address.h"

#include <net/if.h>

/* Stands for the interface of a path that does not leave this host. */
enum { TCP_WITHIN_HOST = 0 };

/* The best first. Container bridges tend to have the same address on every host. */
enum tcp_medium { TCP_MEDIUM_PHYSICAL, TCP_MEDIUM_VIRTUAL, TCP_MEDIUM_BRIDGE, TCP_MEDIUM_LOOPBACK };

/* One address of this host, with the interface that has it. */
struct tcp_berth {
    struct tcp_address address;
    unsigned prefix;
    uint32_t interface;
    char name[IF_NAMESIZE];
    enum tcp_medium medium;
    bool is_up;
    bool is_usable; /* It is up, and the settings allow it. */
    bool is_bandwidth_stated, is_latency_stated;
    uint64_t bandwidth;
    int64_t latency; /* Only if stated. */
};

struct tcp_survey {
    const struct tcp_config *config;
    struct tcp_berth *berths; /* The best first. */
    size_t count;
    int64_t time;
};

/* Looks again unless it has just done so. On failure the last findings stay. */
weir_status_t tcp_survey_refresh(struct tcp_survey *survey);
void tcp_survey_release(struct tcp_survey *survey);

/* NULL unless the address is this host's. */
const struct tcp_berth *tcp_survey_find(const struct tcp_survey *survey, const struct tcp_address *address);

/* This end of a connection between two addresses. */
struct tcp_berth tcp_survey_berth(struct tcp_survey *survey, const struct tcp_address *near,
                                  const struct tcp_address *far);

/* Whether other hosts may be told of it. */
static inline bool tcp_berth_leads_out(const struct tcp_berth *berth)
{
    return berth->is_usable && berth->medium != TCP_MEDIUM_LOOPBACK;
}
