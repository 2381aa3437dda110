/* This host as hwloc sees it, and the part of it that this process is bound to. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

struct host {
    hwloc_topology_t topology;
    hwloc_cpuset_t binding;
};

/* On failure it has complained, and holds nothing. */
bool host_load(struct host *host);

/* Also takes a host that is all zeros. */
void host_release(struct host *host);
