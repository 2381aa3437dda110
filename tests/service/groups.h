/* The groups of the service tests, one to a file. */
#pragma once

#include "service/parties.h"

extern const struct scenario churn_scenarios[], closing_scenarios[], connecting_scenarios[], event_scenarios[],
    evict_scenarios[], guest_scenarios[], key_scenarios[], load_scenarios[], refusal_scenarios[];
