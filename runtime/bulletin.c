/* Posting and reading events about peers. */
#include "runtime/bulletin.h"

#include "runtime/progress/scheduler.h"

enum { NOTICES_MIN = 16, NOTICES_MAX = 2 * WEIR_MAX_CLIENTS };

static struct notice bulletin_shift(struct bulletin *bulletin) REQUIRES(BULLETIN_LOCK)
{
    struct notice notice = bulletin->notices[bulletin->oldest];
    bulletin->oldest = (bulletin->oldest + 1) % bulletin->capacity;
    bulletin->count--;
    return notice;
}

/* For one that is full. */
static void bulletin_make_room(struct bulletin *bulletin) REQUIRES(BULLETIN_LOCK)
{
    size_t capacity = larger(2 * bulletin->capacity, NOTICES_MIN);
    struct notice *notices = capacity <= NOTICES_MAX ? realloc(bulletin->notices, capacity * sizeof *notices) : NULL;
    if (!notices) {
        bulletin->has_dropped = true;
        if (bulletin->count) bulletin_shift(bulletin);
        return;
    }
    memcpy(notices + bulletin->capacity, notices, bulletin->oldest * sizeof *notices);
    bulletin->notices = notices;
    bulletin->capacity = capacity;
}

void bulletin_post(struct bulletin *bulletin, weir_event_kind_t kind, int peer)
{
    mutex_lock_as(&bulletin->lock, BULLETIN_LOCK);
    if (bulletin->count == bulletin->capacity) bulletin_make_room(bulletin);
    if (bulletin->capacity)
        bulletin->notices[(bulletin->oldest + bulletin->count++) % bulletin->capacity] = (struct notice){kind, peer};
    mutex_unlock_as(&bulletin->lock, BULLETIN_LOCK);
    bulletin_wake(bulletin);
}

void bulletin_wake(struct bulletin *bulletin)
{
    bulletin->changes++;
    futex_wake(&bulletin->changes, INT_MAX, FUTEX_IN_PROCESS);
}

void bulletin_destroy(struct bulletin *bulletin) UNSHARED
{
    free(bulletin->notices);
}

static bool bulletin_take(struct bulletin *bulletin, weir_event_t *event)
{
    mutex_lock_as(&bulletin->lock, BULLETIN_LOCK);
    struct notice notice = {.kind = WEIR_EVENT_MISSED, .peer = WEIR_ANY_PEER};
    bool has_news = bulletin->has_dropped || bulletin->count;
    if (has_news && !bulletin->has_dropped) notice = bulletin_shift(bulletin);
    bulletin->has_dropped = false;
    mutex_unlock_as(&bulletin->lock, BULLETIN_LOCK);
    if (has_news) *event = (weir_event_t){.kind = notice.kind, .peer = notice.peer};
    return has_news;
}

static weir_status_t bulletin_await(struct weir *weir, int64_t deadline, weir_event_t *event)
{
    struct bulletin *bulletin = &weir->bulletin;
    for (;;) {
        uint32_t changes = bulletin->changes;
        if (bulletin_take(bulletin, event)) return WEIR_OK;
        if (runtime_is_closing(weir)) return WEIR_ERR_CANCELED;
        if (clock_now() >= deadline) return WEIR_ERR_TIMEOUT;
        futex_wait(&bulletin->changes, changes, deadline, FUTEX_IN_PROCESS);
    }
}

weir_status_t weir_next_event(weir_t *weir, int64_t timeout_ns, weir_event_t *event)
{
    if (!weir || !event)
        return error_set(WEIR_ERR_INVALID, "weir_next_event needs a runtime and a place for the event");
    runtime_enter(weir);
    return runtime_leave(weir, bulletin_await(weir, deadline_after(clock_now(), timeout_ns), event));
}
