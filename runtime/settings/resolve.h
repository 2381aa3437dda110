/* What resolving has learnt besides the values. */
#pragma once

#include "runtime/settings/settings.h"

/* Whether an option or a variable gave the setting of this name. */
bool settings_is_given(const struct settings *settings, const char *name);
