/* The settings of one runtime, resolved from defaults, the environment and options. */
#pragma once

#include "channels/config.h"
#include "runtime/base/log.h"

#include <weir.h>

/* eager, high, low */
struct ratio {
    unsigned weights[3];
};

/* Times are nanoseconds, negative for "forever". Texts are empty when unset. */
struct settings {
    char name[SETTING_TEXT_SIZE];
    char job[SETTING_TEXT_SIZE];
    char root[SETTING_TEXT_SIZE];
    uint64_t rank, size;
    int64_t open_timeout;

    unsigned channels; /* A bit for each enum channel_kind. */
    struct ratio poll_ratio;
    struct ratio channel_poll_ratio[CHANNEL_KINDS]; /* poll_ratio, where not overridden. */
    uint64_t poll_budget;
    uint64_t slice_size;

    uint64_t progress_threads;
    char progress_cores[SETTING_TEXT_SIZE]; /* As hwloc_bitmap_list_sscanf reads it: "2,4-6". */
    int64_t progress_spin;
    int64_t wait_spin;

    uint64_t eager_limit;
    uint64_t unexpected_limit;
    uint64_t envelope_limit;
    uint64_t ring_threshold;

    bool membarrier;
    bool lock_check;
    struct log log;
    struct channel_config channel;

    struct setting_report *report; /* Behind settings_info_at. */
};

/* `options` may be NULL. Warns of unknown WEIR_* variables through the resolved log. On failure nothing is held. */
weir_status_t settings_resolve(const weir_options_t *options, struct settings *settings);
void settings_release(struct settings *settings);

/* NULL past the last one. */
const weir_setting_info_t *settings_info_at(const struct settings *settings, size_t index);

const char *settings_channel_name(enum channel_kind kind);
