/* The suite's tables of scenarios, and the root that they use. isolate.sh gives them a network of their own. */
#pragma once

#include "launch/cards.h"

enum { ROOT_PORT = 4000, OTHER_PORT = 4001 };

#define AT_ROOT .settings = "WEIR_ROOT=127.0.0.1:4000 WEIR_KEY=open-sesame", .starts_closed = true

extern const struct scenario given_scenarios[], root_scenarios[], stray_scenarios[];
