/* Reads a line of settings, and looks up those in effect. */
#include "support/settings.h"

#include "support/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct assignment {
    char name[64], value[64];
};

static bool take_assignment(const char **settings, struct assignment *assignment)
{
    int used = 0;

    if (!*settings || !**settings) return false;
    CHECK_THAT(sscanf(*settings, " %63[^=]=%63s%n", assignment->name, assignment->value, &used) == 2,
               "cannot read the settings \"%s\"", *settings);
    *settings += used;
    return true;
}

void settings_export(const char *settings)
{
    for (struct assignment next; take_assignment(&settings, &next);)
        setenv(next.name, next.value, 1); /* NOLINT(concurrency-mt-unsafe): there is one thread */
}

void settings_apply(weir_options_t *options, const char *settings)
{
    for (struct assignment next; take_assignment(&settings, &next);)
        CHECK_OK(weir_options_set(options, next.name, next.value));
}

const char *setting_value(const weir_t *weir, const char *name)
{
    const weir_setting_info_t *setting;

    for (size_t i = 0; (setting = weir_setting_at(weir, i)); i++)
        if (strcmp(setting->name, name) == 0) return setting->value;
    FAIL("there is no setting %s", name);
}
