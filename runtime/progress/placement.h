/* Where Weir's threads run. */
#pragma once

#include "runtime/settings/settings.h"

#include <pthread.h>

struct placement {
    struct hwloc_topology *topology;
    struct hwloc_bitmap_s *binding; /* The process's, at the open. */
    struct hwloc_bitmap_s *cores;   /* WEIR_PROGRESS_CORES; empty if unset. */
};

/* Close it whatever this returns. */
weir_status_t placement_open(struct placement *placement, const struct settings *settings);
void placement_close(struct placement *placement);

/* A new thread would otherwise share the core of a pinned thread that happened to start it. */
void placement_place(const struct placement *placement, pthread_t thread, const struct log *log);
void placement_place_progress(const struct placement *placement, pthread_t thread, unsigned index,
                              const struct log *log);
