/* The weir_options calls. A value is checked as it is set, so that the error comes from the call that caused it. */
#include "runtime/settings/options.h"

#include "runtime/base/error.h"
#include "runtime/base/escape.h"
#include "runtime/settings/row.h"

#include <stdlib.h>

weir_status_t weir_options_create(weir_options_t **options)
{
    if (!options) return error_set(WEIR_ERR_INVALID, "weir_options_create: options is NULL");
    *options = calloc(1, sizeof **options + setting_count * SETTING_TEXT_SIZE);
    return *options ? WEIR_OK : error_set(WEIR_ERR_NO_MEMORY, "no memory for the options");
}

void weir_options_destroy(weir_options_t *options)
{
    free(options);
}

static weir_status_t setting_refuse_name(const char *name)
{
    char quoted[SETTING_QUOTE_SIZE];
    escape_text(name, quoted, sizeof quoted);
    return error_set(WEIR_ERR_INVALID, "\"%s\" is not a setting; did you mean %s?", quoted,
                     setting_nearest(name)->name);
}

weir_status_t setting_take(const struct setting *setting, const char *text, struct settings *settings)
{
    weir_status_t status = setting_parse(setting, text, settings);
    if (status == WEIR_OK || !setting->is_secret) return status;
    char allowed[SETTING_TEXT_SIZE];
    setting_describe(setting, allowed);
    return error_set(status, "%s is not valid; expected %s", setting->name, allowed);
}

weir_status_t weir_options_set(weir_options_t *options, const char *name, const char *value)
{
    if (!options || !name || !value)
        return error_set(WEIR_ERR_INVALID, "weir_options_set: %s is NULL",
                         !options ? "options"
                         : !name  ? "name"
                                  : "value");
    const struct setting *setting = setting_named(name);
    if (!setting) return setting_refuse_name(name);

    char *kept = options->values[setting_index(setting)];
    if (scan_is_blank(value)) {
        *kept = '\0';
        return WEIR_OK;
    }
    struct settings trial;
    weir_status_t status = setting_take(setting, value, &trial);
    if (status == WEIR_OK) setting_format(setting, &trial, kept);
    return status;
}

weir_status_t weir_options_set_job(weir_options_t *options, int rank, int size, weir_allgather_t *allgather,
                                   void *context)
{
    if (!options || !allgather)
        return error_set(WEIR_ERR_INVALID, "weir_options_set_job: %s is NULL", options ? "allgather" : "options");
    if (rank < 0 || rank >= size || size > JOB_SIZE_MAX)
        return error_set(
            WEIR_ERR_INVALID,
            "weir_options_set_job: there is no rank %d of %d; the size is from 1 to %d, and ranks start at 0", rank,
            size, JOB_SIZE_MAX);
    options->job = (struct given_job){rank, size, allgather, context};
    return WEIR_OK;
}

weir_status_t weir_options_set_log_sink(weir_options_t *options, weir_log_sink_t *sink, void *context)
{
    if (!options) return error_set(WEIR_ERR_INVALID, "weir_options_set_log_sink: options is NULL");
    options->sink = sink;
    options->sink_context = context;
    return WEIR_OK;
}
