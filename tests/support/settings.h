/* Settings written on one line: "WEIR_A=1 WEIR_B=2". NULL stands for none. */
#pragma once

#include <weir.h>

/* Into the environment, while the process has one thread. */
void settings_export(const char *settings);
void settings_apply(weir_options_t *options, const char *settings);

/* The value in effect of a setting, such as "WEIR_EAGER_LIMIT". */
const char *setting_value(const weir_t *weir, const char *name);
