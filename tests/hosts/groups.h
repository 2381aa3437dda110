/* The groups of the tests between hosts, one to a file. */
#pragma once

#include "hosts/network.h"
#include "hosts/peers.h"
#include "support/support.h"

/* A runtime can open only once its process is on its host. */
#define ON_HOSTS(function) SCENARIO(function), .starts_closed = true
#define VARIANT(title, function, number) .name = #title, .body = (function), .variant = (number), .starts_closed = true

extern const struct scenario failover_scenarios[], finding_scenarios[], firewall_scenarios[], loss_scenarios[],
    mixing_scenarios[], slow_link_scenarios[], stray_scenarios[], striping_scenarios[];
