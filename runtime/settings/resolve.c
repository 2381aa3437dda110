/* Gives each setting its value from an option, a variable or its default, and remembers which it was. */
#include "runtime/settings/resolve.h"

#include "runtime/base/endpoint.h"
#include "runtime/base/error.h"
#include "runtime/settings/device_file.h"
#include "runtime/settings/options.h"
#include "runtime/settings/row.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* One for each row of the table. */
struct setting_report {
    weir_setting_info_t info;
    bool given; /* By an option or a variable. */
    char value[SETTING_TEXT_SIZE];
    char allowed[SETTING_TEXT_SIZE];
};

struct setting_source {
    const char *text;
    const char *origin;
    bool given;
};

static struct setting_source setting_choose_source(const struct setting *setting, const weir_options_t *options,
                                                   const struct settings *settings)
{
    const char *option = options ? options->values[setting_index(setting)] : "";
    if (*option) return (struct setting_source){option, "option", true};

    const char *variable = getenv(setting->name);
    if (variable && !scan_is_blank(variable)) return (struct setting_source){variable, "environment", true};

    const struct setting *followed =
        scan_past(setting->initial, SETTING_PREFIX) ? setting_named(setting->initial) : NULL;
    const char *initial = followed ? settings->report[setting_index(followed)].value : setting->initial;
    return (struct setting_source){initial, "default", false};
}

static const char *setting_initial_shown(const struct setting *setting)
{
    if (setting->initial_shown) return setting->initial_shown;
    return *setting->initial ? setting->initial : "unset";
}

static weir_status_t setting_resolve(const struct setting *setting, const weir_options_t *options,
                                     struct settings *settings)
{
    struct setting_source source = setting_choose_source(setting, options, settings);
    weir_status_t status = setting_take(setting, source.text, settings);
    if (status != WEIR_OK) return status;

    struct setting_report *report = &settings->report[setting_index(setting)];
    report->given = source.given;
    if (setting->is_secret && source.given)
        strcpy(report->value, "(hidden)");
    else
        setting_format(setting, settings, report->value);
    setting_describe(setting, report->allowed);
    report->info = (weir_setting_info_t){
        .name = setting->name,
        .value = report->value,
        .origin = source.origin,
        .initial = setting_initial_shown(setting),
        .allowed = report->allowed,
        .help = setting->help,
    };
    return WEIR_OK;
}

static void setting_warn_of_unknown_variables(const struct log *log)
{
    for (char **variable = environ; variable && *variable; variable++) {
        if (!scan_past(*variable, SETTING_PREFIX)) continue;
        char name[SETTING_QUOTE_SIZE];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*variable, "="), *variable);
        const char *nearest = setting_nearest(name)->name;
        if (strcmp(name, nearest) != 0)
            log_write(log, WEIR_LOG_WARN, "%s is not a setting and is ignored; did you mean %s?", name, nearest);
    }
}

bool settings_is_given(const struct settings *settings, const char *name)
{
    return settings->report[setting_index(setting_named(name))].given;
}

static weir_status_t setting_check_root(const struct settings *settings)
{
    struct endpoint endpoint;
    if (!endpoint_parse(settings->root, &endpoint) || !endpoint.port)
        return error_set(
            WEIR_ERR_INVALID,
            "WEIR_ROOT: \"%s\" is not valid; expected host:port or [IPv6 address]:port, with a port from 1 "
            "to 65535",
            settings->root);
    if (!*settings->channel.key)
        return error_set(WEIR_ERR_INVALID, "WEIR_ROOT needs WEIR_KEY: give every rank the same long, random text");
    if (!settings_is_given(settings, "WEIR_SIZE"))
        return error_set(WEIR_ERR_INVALID, "WEIR_ROOT is set, but WEIR_SIZE is not");
    return WEIR_OK;
}

static weir_status_t setting_check_job(const struct settings *settings)
{
    weir_status_t status = *settings->root ? setting_check_root(settings) : WEIR_OK;
    if (status != WEIR_OK) return status;
    if (settings->rank >= settings->size)
        return error_set(WEIR_ERR_INVALID, "WEIR_RANK is %" PRIu64 ", but must be below WEIR_SIZE, which is %" PRIu64,
                         settings->rank, settings->size);

    bool has_rank = settings_is_given(settings, "WEIR_RANK");
    if (settings->size == 1 || ((*settings->job || *settings->root) && has_rank)) return WEIR_OK;
    return error_set(WEIR_ERR_INVALID,
                     "WEIR_SIZE is %" PRIu64 ", but %s is not set; start the job with `weir run`, or set WEIR_RANK and "
                     "WEIR_SIZE with WEIR_JOB on one host, or with WEIR_ROOT and WEIR_KEY on several",
                     settings->size, has_rank ? "WEIR_JOB" : "WEIR_RANK");
}

static weir_status_t setting_resolve_all(const weir_options_t *options, struct settings *settings)
{
    for (size_t i = 0; i < setting_count; i++) {
        weir_status_t status = setting_resolve(&setting_table[i], options, settings);
        if (status != WEIR_OK) return status;
    }
    bool has_own_job = options && options->job.allgather; /* Then the launcher's variables play no part. */
    settings->log.rank = settings->size > 1 && !has_own_job ? (int)settings->rank : -1;
    if (options) {
        settings->log.sink = options->sink;
        settings->log.context = options->sink_context;
    }
    setting_warn_of_unknown_variables(&settings->log); /* First, because a misspelling may be why the job is unsound. */
    return has_own_job ? WEIR_OK : setting_check_job(settings);
}

weir_status_t settings_resolve(const weir_options_t *options, struct settings *settings)
{
    *settings = (struct settings){.report = calloc(setting_count, sizeof *settings->report)};
    if (!settings->report) return error_set(WEIR_ERR_NO_MEMORY, "no memory for the settings");

    weir_status_t status = setting_resolve_all(options, settings);
    if (status == WEIR_OK && *settings->channel.ib.device_file) status = device_file_read(&settings->channel.ib);
    if (status != WEIR_OK) settings_release(settings);
    return status;
}

void settings_release(struct settings *settings)
{
    free(settings->report);
    settings->report = NULL;
    free(settings->channel.ib.models);
    settings->channel.ib.models = NULL;
    settings->channel.ib.model_count = 0;
}

const weir_setting_info_t *settings_info_at(const struct settings *settings, size_t index)
{
    return index < setting_count ? &settings->report[index].info : NULL;
}
