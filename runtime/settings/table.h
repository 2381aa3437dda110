/* The one table of settings, behind the environment, the options, `weir info` and the reference page. */
#pragma once

#include "runtime/settings/value.h"

#define SETTING_PREFIX "WEIR_"

struct setting {
    const char *name;
    const struct value_type *type;
    size_t offset; /* Of its field in struct settings. */
    struct value_limits limits;
    const char *initial; /* As it could be typed; "" for unset; or the name of an earlier setting to follow. */
    const char *help;
    bool is_secret;            /* Its value is never shown. */
    const char *initial_shown; /* Only for a default that differs between builds. */
};

extern const struct setting setting_table[];
extern const size_t setting_count;
