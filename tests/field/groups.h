/* The groups of the field tests, one to a file. */
#pragma once

#include "support/support.h"

extern const struct scenario crowding_scenarios[], death_scenarios[], fork_scenarios[], huge_scenarios[],
    namespace_scenarios[], opening_scenarios[], seccomp_scenarios[], stop_scenarios[], thread_scenarios[],
    verdict_scenarios[];
