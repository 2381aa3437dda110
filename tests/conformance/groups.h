/* The groups of the conformance suite, one to a file. */
#pragma once

#include "support/support.h"

/* The channel under test. */
extern const char *channel_name;

extern const struct scenario argument_scenarios[], cancel_scenarios[], close_scenarios[], flow_scenarios[],
    lane_scenarios[], matching_scenarios[], order_scenarios[], progress_scenarios[], ratio_scenarios[],
    runtime_scenarios[], size_scenarios[], truncation_scenarios[], waiting_scenarios[];
