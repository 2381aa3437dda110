/* The log. A line is formatted on the stack and handed to the sink: it takes no lock and never re-enters Weir. */
#pragma once

#include "runtime/base/hints.h"

#include <weir.h>

struct log {
    unsigned level;        /* The most talkative weir_log_level_t that is written; 0 for none. */
    int rank;              /* Named in each line, unless negative. */
    weir_log_sink_t *sink; /* NULL for standard error. */
    void *context;
};

/* Cold, so that no fast path calls it. Control characters in the line are escaped. "%m" stands for errno's text. */
COLD PRINTF_LIKE(3) void log_write(const struct log *log, weir_log_level_t level, const char *format, ...);
