/* Finds a row by its name or a likeness of it, and joins the row to its value type. */
#include "runtime/settings/row.h"

#include "runtime/base/error.h"
#include "runtime/base/escape.h"

static const char *setting_without_prefix(const char *name)
{
    const char *rest = scan_past(name, SETTING_PREFIX);
    return rest ? rest : name;
}

const struct setting *setting_named(const char *name)
{
    for (size_t i = 0; i < setting_count; i++) {
        const char *rest = scan_past(setting_without_prefix(name), setting_without_prefix(setting_table[i].name));
        if (rest && !*rest) return &setting_table[i];
    }
    return NULL;
}

/* The share of the two names that is in their longest common subsequence. Unlike an edit distance, it forgives a
 * whole word left out or added: THREADS finds PROGRESS_THREADS, and LOG_LEVEL finds LOG. */
static double setting_likeness(const char *typed, const char *real)
{
    size_t real_length = strlen(real);
    size_t common[SETTING_TEXT_SIZE] = {0}; /* With each prefix of `real`. */
    for (const char *letter = typed; *letter; letter++) {
        size_t diagonal = 0;
        for (size_t i = 1; i <= real_length; i++) {
            size_t above = common[i];
            if (scan_upper(*letter) == real[i - 1])
                common[i] = diagonal + 1;
            else if (common[i - 1] > above)
                common[i] = common[i - 1];
            diagonal = above;
        }
    }
    return 2 * (double)common[real_length] / (double)(strlen(typed) + real_length);
}

const struct setting *setting_nearest(const char *name)
{
    const struct setting *nearest = setting_table;
    double best = 0;
    for (size_t i = 0; i < setting_count; i++) {
        double likeness = setting_likeness(setting_without_prefix(name), setting_without_prefix(setting_table[i].name));
        if (likeness <= best) continue;
        best = likeness;
        nearest = &setting_table[i];
    }
    return nearest;
}

static struct value setting_value(const struct setting *setting, struct settings *settings)
{
    return (struct value){.field = (char *)settings + setting->offset, .limits = setting->limits};
}

static weir_status_t setting_refuse(const struct setting *setting, const char *text, enum scan_result result,
                                    const char *fault)
{
    static const char *const faults[] = {
        [SCAN_MALFORMED] = "is not valid", [SCAN_OUT_OF_RANGE] = "is out of range",
        [SCAN_NO_UNIT] = "needs a unit",   [SCAN_UNKNOWN_UNIT] = "has an unknown unit",
        [SCAN_TOO_LONG] = "is too long",
    };
    char quoted[SETTING_QUOTE_SIZE], allowed[SETTING_TEXT_SIZE];
    escape_text(text, quoted, sizeof quoted);
    setting_describe(setting, allowed);
    return error_set(WEIR_ERR_INVALID, "%s: \"%s\" %s; expected %s", setting->name, quoted,
                     *fault ? fault : faults[result], allowed);
}

weir_status_t setting_parse(const struct setting *setting, const char *text, struct settings *settings)
{
    const char *start = text + strspn(text, SCAN_SPACES);
    size_t length = scan_trimmed_length(start);
    if (length == 0) return WEIR_OK;
    if (length >= SETTING_TEXT_SIZE) return setting_refuse(setting, text, SCAN_TOO_LONG, "");

    char trimmed[SETTING_TEXT_SIZE] = "", fault[SETTING_TEXT_SIZE] = "";
    memcpy(trimmed, start, length);
    struct value value = setting_value(setting, settings);
    value.fault = fault;
    enum scan_result result = setting->type->parse(&value, trimmed);
    return result == SCAN_OK ? WEIR_OK : setting_refuse(setting, text, result, fault);
}

void setting_format(const struct setting *setting, struct settings *settings, char text[SETTING_TEXT_SIZE])
{
    struct value value = setting_value(setting, settings);
    *text = '\0';
    setting->type->format(&value, text);
}

void setting_describe(const struct setting *setting, char text[SETTING_TEXT_SIZE])
{
    *text = '\0';
    setting->type->describe(&(struct value){.limits = setting->limits}, text);
}
