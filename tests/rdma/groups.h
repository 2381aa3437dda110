/* The groups of the tests over RDMA, one to a file. */
#pragma once

#include "rdma/inject.h"
#include "rdma/rig.h"

/* For a body that prepares its process, and then opens the runtime itself. */
#define CLOSED(function) SCENARIO(function), .starts_closed = true
#define VARIANT(title, function, number) .name = #title, .body = (function), .variant = (number), .starts_closed = true

extern const struct scenario building_scenarios[], connecting_scenarios[], cost_scenarios[], device_scenarios[],
    event_scenarios[], fault_scenarios[], fork_scenarios[], gid_scenarios[], memory_scenarios[], peer_scenarios[],
    port_scenarios[], ring_scenarios[], route_scenarios[], setback_scenarios[];
