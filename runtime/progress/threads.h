/* Progress threads: they serve the lanes that nobody attends, and must not slow one that is attended. */
#pragma once

#include "runtime/locks/mutex.h"
#include "runtime/progress/placement.h"

enum { PROGRESS_THREADS_MAX = 64 };

LOCK_ROLE(THREADS_LOCK);

struct progress_threads {
    struct placement placement;
    struct mutex lock;
    unsigned count GUARDED_BY(THREADS_LOCK);
    pthread_t threads[PROGRESS_THREADS_MAX] GUARDED_BY(THREADS_LOCK);
};

/* Starts those that are not yet running. */
weir_status_t progress_threads_start(struct weir *weir);
/* Once the runtime is closing. Also sends lent threads home. */
void progress_threads_stop(struct weir *weir);
