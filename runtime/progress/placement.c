/* Placement, on hwloc. */
#include "runtime/progress/placement.h"

#include "runtime/base/error.h"

#include <hwloc.h>

static weir_status_t placement_check_cores(const struct placement *placement, const char *cores)
{
    hwloc_const_cpuset_t allowed = hwloc_topology_get_allowed_cpuset(placement->topology);
    if (hwloc_bitmap_isincluded(placement->cores, allowed)) return WEIR_OK;
    char list[SETTING_TEXT_SIZE];
    hwloc_bitmap_list_snprintf(list, sizeof list, allowed);
    return error_set(WEIR_ERR_INVALID, "WEIR_PROGRESS_CORES is %s, but this process may only use CPUs %s", cores, list);
}

weir_status_t placement_open(struct placement *placement, const struct settings *settings)
{
    placement->binding = hwloc_bitmap_alloc();
    placement->cores = hwloc_bitmap_alloc();
    if (!placement->binding || !placement->cores || hwloc_topology_init(&placement->topology) != 0)
        return error_set(WEIR_ERR_NO_MEMORY, "no memory for the machine's topology");
    /* Only CPU numbers are needed, and looking closer would move the calling thread from core to core. */
    hwloc_topology_set_all_types_filter(placement->topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_flags(placement->topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    if (hwloc_topology_load(placement->topology) != 0)
        return error_set(WEIR_ERR_SYSTEM, "hwloc cannot read the machine's topology: %m");
    hwloc_get_cpubind(placement->topology, placement->binding, HWLOC_CPUBIND_PROCESS);
    if (!settings->progress_cores[0]) return WEIR_OK;
    hwloc_bitmap_list_sscanf(placement->cores, settings->progress_cores);
    return placement_check_cores(placement, settings->progress_cores);
}

void placement_close(struct placement *placement)
{
    if (placement->topology) hwloc_topology_destroy(placement->topology);
    hwloc_bitmap_free(placement->binding);
    hwloc_bitmap_free(placement->cores);
}

void placement_place(const struct placement *placement, pthread_t thread, const struct log *log)
{
    if (hwloc_set_thread_cpubind(placement->topology, thread, placement->binding, 0) != 0)
        log_write(log, WEIR_LOG_INFO, "a thread keeps the binding of the one that started it: %m");
}

void placement_place_progress(const struct placement *placement, pthread_t thread, unsigned index,
                              const struct log *log)
{
    int count = hwloc_bitmap_weight(placement->cores), cpu = -1;
    if (!count) {
        placement_place(placement, thread, log);
        return;
    }
    for (unsigned step = 0; step <= index % (unsigned)count; step++) cpu = hwloc_bitmap_next(placement->cores, cpu);
    hwloc_obj_t unit = hwloc_get_pu_obj_by_os_index(placement->topology, (unsigned)cpu);
    if (hwloc_set_thread_cpubind(placement->topology, thread, unit->cpuset, 0) != 0)
        log_write(log, WEIR_LOG_WARN, "cannot bind a progress thread to CPU %d: %m", cpu);
}
