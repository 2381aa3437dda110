/* What a program has chosen before it opens a runtime. */
#pragma once

#include "runtime/settings/settings.h"

struct weir_options {
    weir_log_sink_t *sink;
    void *sink_context;
    char values[][SETTING_TEXT_SIZE]; /* One for each row of the table: valid, or empty if unset. */
};
