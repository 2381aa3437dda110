/* Finding this process's place in a job, and meeting the other ranks. */
#pragma once

#include "runtime/settings/settings.h"

struct launch {
    int rank, size;
    uint8_t *nearness; /* enum nearness, for each rank. */
    bool spans_hosts;
    int claim; /* A socket whose name says that this process is the rank; or -1. */
    struct membership *membership;
};

/* A process that merely inherited a rank's variables becomes a job of one. Leave whatever this returns. */
weir_status_t launch_join(struct launch *launch, const struct settings *settings);
void launch_leave(struct launch *launch);

/* `table` has an entry for each rank, with this one's filled in. Waits for all ranks, and fills in the rest. */
weir_status_t launch_allgather(const struct launch *launch, const struct settings *settings, void *table,
                               size_t entry_size);
