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
    weir_status_t status = setting_parse(setting, value, &trial);
    if (status == WEIR_OK) setting_format(setting, &trial, kept);
    return status;
}

weir_status_t weir_options_set_log_sink(weir_options_t *options, weir_log_sink_t *sink, void *context)
{
    if (!options) return error_set(WEIR_ERR_INVALID, "weir_options_set_log_sink: options is NULL");
    options->sink = sink;
    options->sink_context = context;
    return WEIR_OK;
}
