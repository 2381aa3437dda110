/* What a program has chosen before it opens a runtime. */
#pragma once

#include "runtime/settings/settings.h"

enum { JOB_SIZE_MAX = 65536 };

/* From weir_options_set_job. */
struct given_job {
    int rank, size;
    weir_allgather_t *allgather; /* NULL if none was given. */
    void *context;
};

struct weir_options {
    struct given_job job;
    weir_log_sink_t *sink;
    void *sink_context;
    char values[][SETTING_TEXT_SIZE]; /* One for each row of the table: valid, or empty if unset. */
};

struct setting;

/* setting_parse for text from a user: the error does not quote a secret. */
weir_status_t setting_take(const struct setting *setting, const char *text, struct settings *settings);
