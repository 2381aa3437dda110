/* The settings that channels read. runtime/settings fills them in and holds their limits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SETTING_TEXT_SIZE = 256 };

/* In order of preference. */
enum channel_kind { CHANNEL_SELF, CHANNEL_SM, CHANNEL_TCP, CHANNEL_KINDS };

enum sm_copy { SM_COPY_AUTO, SM_COPY_ATTACH, SM_COPY_PIPELINE };

struct sm_config {
    uint64_t fifos; /* For each priority. */
    uint64_t cells;
    uint64_t rings;
    uint64_t ring_size;
    uint64_t pipeline_size;
    unsigned copy; /* enum sm_copy */
    bool ptracer;
};

struct tcp_config {
    uint64_t reserved;
};

/* Times are nanoseconds, negative for "forever". Texts are empty when unset. */
struct channel_config {
    char key[SETTING_TEXT_SIZE];
    int64_t connect_timeout, peer_timeout;
    uint64_t transfers; /* Large sends that a channel can hold open at once. */
    struct sm_config sm;
    struct tcp_config tcp;
};
