/* The plain mutex: always a real lock. It spins briefly and then sleeps. runtime/runtime.h gives the lock order. */
#pragma once

#include "runtime/locks/annotations.h"
#include "runtime/locks/barrier.h"
#include "runtime/locks/checker.h"
#include "runtime/locks/futex.h"

/* What the locks of one runtime have in common. */
struct lock_domain {
    struct lock_checker *checker; /* NULL for no checks. */
    struct heavy_barrier barrier;
};

enum lock_word_state { LOCK_FREE, LOCK_HELD, LOCK_AWAITED };

/* The bare lock inside both kinds of mutex. */
struct lock_word {
    _Atomic uint32_t state;
};

struct CAPABILITY mutex {
    struct lock_word word;
    struct lock_record record;
};

COLD void lock_word_await(struct lock_word *word);

static inline bool lock_word_try(struct lock_word *word)
{
    uint32_t expected = LOCK_FREE;
    /* acquire: the previous holder's work; see lock_word_release */
    return atomic_compare_exchange_strong_explicit(&word->state, &expected, LOCK_HELD, memory_order_acquire,
                                                   memory_order_relaxed);
}

static inline void lock_word_take(struct lock_word *word)
{
    if (!lock_word_try(word)) lock_word_await(word);
}

static inline void lock_word_release(struct lock_word *word)
{
    if (atomic_exchange_explicit(&word->state, LOCK_FREE, memory_order_release) == LOCK_AWAITED)
        futex_wake(&word->state, 1, FUTEX_IN_PROCESS);
}

void mutex_init(struct mutex *mutex, const struct lock_domain *domain, const char *name);

#define mutex_lock(mutex) mutex_lock_at(mutex, HERE)
#define mutex_try_lock(mutex) mutex_try_lock_at(mutex, HERE)
#define mutex_unlock(mutex) mutex_unlock_at(mutex, HERE)

static inline void mutex_lock_at(struct mutex *mutex, const char *place) ACQUIRES(mutex)
{
    if (unlikely(mutex->record.observed)) lock_record_attempt(&mutex->record, true, place);
    lock_word_take(&mutex->word);
    if (unlikely(mutex->record.observed)) lock_record_taken(&mutex->record, place);
}

static inline bool mutex_try_lock_at(struct mutex *mutex, const char *place) TRIES(mutex)
{
    if (unlikely(mutex->record.observed)) lock_record_attempt(&mutex->record, false, place);
    if (!lock_word_try(&mutex->word)) return false;
    if (unlikely(mutex->record.observed)) lock_record_taken(&mutex->record, place);
    return true;
}

static inline void mutex_unlock_at(struct mutex *mutex, const char *place) RELEASES(mutex)
{
    if (unlikely(mutex->record.observed)) lock_record_release(&mutex->record, place);
    lock_word_release(&mutex->word);
}

/* For a mutex that guards fields; see LOCK_ROLE. */
#define mutex_lock_as(mutex, role) mutex_lock_as_at(mutex, &(role), HERE)
#define mutex_unlock_as(mutex, role) mutex_unlock_as_at(mutex, &(role), HERE)

static inline void mutex_lock_as_at(struct mutex *mutex, const struct lock_role *role, const char *place) ACQUIRES(role)
{
    (void)role;
    mutex_lock_at(mutex, place);
}

static inline void mutex_unlock_as_at(struct mutex *mutex, const struct lock_role *role, const char *place)
    RELEASES(role)
{
    (void)role;
    mutex_unlock_at(mutex, place);
}
