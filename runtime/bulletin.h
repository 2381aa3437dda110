/* The peers that have joined, left or failed, until the program reads of them. */
#pragma once

#include "runtime/locks/mutex.h"

#include <weir.h>

LOCK_ROLE(BULLETIN_LOCK);

struct notice {
    weir_event_kind_t kind;
    int peer;
};

struct bulletin {
    struct mutex lock;
    struct notice *notices GUARDED_BY(BULLETIN_LOCK); /* A ring that grows. */
    size_t oldest GUARDED_BY(BULLETIN_LOCK), count GUARDED_BY(BULLETIN_LOCK), capacity GUARDED_BY(BULLETIN_LOCK);
    bool has_dropped GUARDED_BY(BULLETIN_LOCK);
    _Atomic uint32_t changes; /* A futex word. */
};

void bulletin_post(struct bulletin *bulletin, weir_event_kind_t kind, int peer);
/* Once the runtime is closing. */
void bulletin_wake(struct bulletin *bulletin);
void bulletin_destroy(struct bulletin *bulletin);
