/* What can be done with one row of the table: find it by name, read a value into it, and write that back. */
#pragma once

#include "runtime/settings/table.h"

enum { SETTING_QUOTE_SIZE = 100 }; /* As much of a bad name or value as an error repeats. */

/* These take a name in any case, with or without its prefix. setting_named returns NULL for an unknown one. */
const struct setting *setting_named(const char *name);
const struct setting *setting_nearest(const char *name);

/* A blank `text` changes nothing. A bad one is reported through error_set, and may leave the field half written. */
weir_status_t setting_parse(const struct setting *setting, const char *text, struct settings *settings);

void setting_format(const struct setting *setting, struct settings *settings, char text[SETTING_TEXT_SIZE]);
void setting_describe(const struct setting *setting, char text[SETTING_TEXT_SIZE]);

static inline size_t setting_index(const struct setting *setting)
{
    return (size_t)(setting - setting_table);
}
