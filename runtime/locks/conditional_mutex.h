/* The conditional mutex: no atomic read-modify-write while one thread uses it, a real lock while several do.
 *
 * It is biased to one thread, which enters by marking its own seat. Any other thread takes the real lock, withdraws
 * the bias, pays for a heavy barrier and waits until that seat is empty. The bias goes to the first user, and later to
 * a thread that takes the lock many times in a row. Where the barrier is refused, it is always a real lock. */
#pragma once

#include "runtime/locks/mutex.h"

/* One for each thread that has had the bias. A former owner may still mark its seat late, so seats are never shared. */
struct seat {
    const void *thread;
    _Atomic uint32_t occupied;
    struct seat *next;
};

struct CAPABILITY conditional_mutex {
    _Atomic(struct seat *) bias;
    struct seat *way_in; /* The holder's seat, or NULL if it holds the real lock. */
    struct lock_record record;

    atomic_uint contenders;
    struct lock_word real; /* Guards what follows. */
    uint32_t turns_to_bias;
    const void *last_user;
    struct seat *seats;
    struct heavy_barrier *barrier;
};

void conditional_mutex_init(struct conditional_mutex *mutex, struct lock_domain *domain, const char *name);
void conditional_mutex_destroy(struct conditional_mutex *mutex);

#define conditional_lock(mutex) conditional_lock_at(mutex, HERE)
#define conditional_visit(mutex) conditional_visit_at(mutex, HERE)
#define conditional_try_visit(mutex) conditional_try_visit_at(mutex, HERE)
#define conditional_unlock(mutex) conditional_unlock_at(mutex, HERE)

/* A visitor does not count as a user: afterwards the bias returns to its owner at that thread's next lock. */
void conditional_visit_at(struct conditional_mutex *mutex, const char *place) ACQUIRES(mutex);
bool conditional_try_visit_at(struct conditional_mutex *mutex, const char *place) TRIES(mutex);

NOINLINE void conditional_lock_slowly(struct conditional_mutex *mutex, const char *place);
NOINLINE void conditional_unlock_slowly(struct conditional_mutex *mutex, const char *place);

NOINLINE void seat_wake_taker(struct seat *seat);

static inline bool conditional_is_biased_to_me(const struct conditional_mutex *mutex)
{
    const struct seat *seat = mutex->bias;
    return seat && seat->thread == __builtin_thread_pointer();
}

/* For its holder: whether another thread has found it taken, and has yet to get it. */
static inline bool conditional_is_awaited(const struct conditional_mutex *mutex)
{
    return mutex->contenders;
}

/* Marks the calling thread's seat, if the bias looks like its own; otherwise NULL. */
static ALWAYS_INLINE struct seat *seat_mark(struct conditional_mutex *mutex)
{
    /* acquire: the seat's fields; see bias_grant */
    struct seat *seat = atomic_load_explicit(&mutex->bias, memory_order_acquire);
    if (unlikely(!seat || seat->thread != __builtin_thread_pointer())) return NULL;
    atomic_store_explicit(&seat->occupied, 1, memory_order_relaxed);
    return seat;
}

static ALWAYS_INLINE void seat_unmark(struct seat *seat)
{
    /* release: the work done inside; see seat_await_empty */
    atomic_store_explicit(&seat->occupied, 0, memory_order_release);
}

/* After a mark: whether the mutex is held. After an unmark: whether nobody needs waking. */
static ALWAYS_INLINE bool seat_has_bias(const struct conditional_mutex *mutex, const struct seat *seat)
{
    light_barrier(); /* pairs with the heavy one in bias_withdraw */
    return likely(atomic_load_explicit(&mutex->bias, memory_order_acquire) == seat);
}

static ALWAYS_INLINE void seat_leave(struct conditional_mutex *mutex, struct seat *seat)
{
    seat_unmark(seat);
    if (unlikely(!seat_has_bias(mutex, seat))) seat_wake_taker(seat);
}

static ALWAYS_INLINE bool seat_try_enter(struct conditional_mutex *mutex)
{
    struct seat *seat = seat_mark(mutex);
    if (unlikely(!seat)) return false;
    if (seat_has_bias(mutex, seat)) return true;
    seat_leave(mutex, seat);
    return false;
}

static ALWAYS_INLINE void conditional_lock_at(struct conditional_mutex *mutex, const char *place) ACQUIRES(mutex)
{
    if (unlikely(mutex->record.observed || !seat_try_enter(mutex))) conditional_lock_slowly(mutex, place);
}

static ALWAYS_INLINE void conditional_unlock_at(struct conditional_mutex *mutex, const char *place) RELEASES(mutex)
{
    if (unlikely(mutex->record.observed || !mutex->way_in))
        conditional_unlock_slowly(mutex, place);
    else
        seat_leave(mutex, mutex->way_in);
}
