/* The settings that channels read. runtime/settings fills them in and holds their limits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In order of preference. */
enum channel_kind { CHANNEL_SELF, CHANNEL_SM, CHANNEL_KINDS };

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

struct channel_config {
    uint64_t transfers; /* Large sends that a channel can hold open at once. */
    struct sm_config sm;
};
