/* Looking at the environment. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* As the library reads it: a blank value means unset. */
static inline bool has_variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[strspn(value, " \t\r\n")];
}
