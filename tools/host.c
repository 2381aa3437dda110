/* Asks hwloc for the topology and the binding. */
#include "host.h"

#include "complain.h"

bool host_load(struct host *host)
{
    *host = (struct host){.binding = hwloc_bitmap_alloc()};
    if (host->binding && hwloc_topology_init(&host->topology) == 0 && hwloc_topology_load(host->topology) == 0 &&
        hwloc_get_cpubind(host->topology, host->binding, HWLOC_CPUBIND_PROCESS) == 0)
        return true;
    complain("cannot read this host's topology: %m");
    host_release(host);
    return false;
}

void host_release(struct host *host)
{
    if (host->topology) hwloc_topology_destroy(host->topology);
    hwloc_bitmap_free(host->binding);
    *host = (struct host){0};
}
