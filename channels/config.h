/* The settings that channels read. runtime/settings fills them in and holds their limits. */
#pragma once

#include "runtime/base/endpoint.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

enum { SETTING_TEXT_SIZE = 256 };

/* In order of preference. */
enum channel_kind { CHANNEL_SELF, CHANNEL_SM, CHANNEL_TCP, CHANNEL_KINDS };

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

/* Times are nanoseconds, negative for "forever". Texts are empty when unset. */
struct channel_config {
    char key[SETTING_TEXT_SIZE];
    int64_t connect_timeout, peer_timeout;
    uint64_t transfers; /* Large sends that a channel can hold open at once. */
    struct sm_config sm;
    struct tcp_config tcp;
};
