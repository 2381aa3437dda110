/* Gives each setting its value from an option, a variable or its default, and remembers which it was. */
#include "runtime/settings/settings.h"

#include "runtime/base/error.h"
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
    weir_status_t status = setting_parse(setting, source.text, settings);
    if (status != WEIR_OK) return status;

    struct setting_report *report = &settings->report[setting_index(setting)];
    report->given = source.given;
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

static weir_status_t setting_check_job(const struct settings *settings)
{
    if (settings->rank >= settings->size)
        return error_set(WEIR_ERR_INVALID, "WEIR_RANK is %" PRIu64 ", but must be below WEIR_SIZE, which is %" PRIu64,
                         settings->rank, settings->size);

    bool has_rank = settings->report[setting_index(setting_named("WEIR_RANK"))].given;
    if (settings->size == 1 || (*settings->job && has_rank)) return WEIR_OK;
    return error_set(WEIR_ERR_INVALID,
                     "WEIR_SIZE is %" PRIu64 ", but %s is not set; start the job with `weir run`, or set WEIR_JOB, "
                     "WEIR_RANK and WEIR_SIZE together",
                     settings->size, has_rank ? "WEIR_JOB" : "WEIR_RANK");
}

static weir_status_t setting_resolve_all(const weir_options_t *options, struct settings *settings)
{
    for (size_t i = 0; i < setting_count; i++) {
        weir_status_t status = setting_resolve(&setting_table[i], options, settings);
        if (status != WEIR_OK) return status;
    }
    settings->log.rank = settings->size > 1 ? (int)settings->rank : -1;
    if (options) {
        settings->log.sink = options->sink;
        settings->log.context = options->sink_context;
    }
    setting_warn_of_unknown_variables(&settings->log); /* First, because a misspelling may be why the job is unsound. */
    return setting_check_job(settings);
}

weir_status_t settings_resolve(const weir_options_t *options, struct settings *settings)
{
    *settings = (struct settings){.report = calloc(setting_count, sizeof *settings->report)};
    if (!settings->report) return error_set(WEIR_ERR_NO_MEMORY, "no memory for the settings");

    weir_status_t status = setting_resolve_all(options, settings);
    if (status != WEIR_OK) settings_release(settings);
    return status;
}

void settings_release(struct settings *settings)
{
    free(settings->report);
    settings->report = NULL;
}

const weir_setting_info_t *settings_info_at(const struct settings *settings, size_t index)
{
    return index < setting_count ? &settings->report[index].info : NULL;
}
