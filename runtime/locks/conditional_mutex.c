/* How the conditional mutex's bias is withdrawn and granted. */
#include "runtime/locks/conditional_mutex.h"

#include "runtime/base/memory.h"

/* A withdrawal costs about as much as this many real locks, so no pattern of use does much worse than a plain mutex. */
enum { TURNS_TO_BIAS = 512 };

void conditional_mutex_init(struct conditional_mutex *mutex, struct lock_domain *domain, const char *name)
{
    *mutex = (struct conditional_mutex){.barrier = &domain->barrier};
    lock_record_init(&mutex->record, domain->checker, name);
}

void conditional_mutex_destroy(struct conditional_mutex *mutex)
{
    for (struct seat *seat = mutex->seats, *next; seat; seat = next) {
        next = seat->next;
        free(seat);
    }
}

void seat_wake_taker(struct seat *seat)
{
    futex_wake(&seat->occupied, 1, FUTEX_IN_PROCESS);
}

static bool seat_is_occupied(struct seat *seat)
{
    /* acquire: the owner's work; see seat_leave */
    return atomic_load_explicit(&seat->occupied, memory_order_acquire);
}

/* It sleeps rather than spins, because the owner may be preempted. */
static void seat_await_empty(struct seat *seat)
{
    while (seat_is_occupied(seat)) futex_wait(&seat->occupied, 1, NEVER, FUTEX_IN_PROCESS);
}

/* Returns the seat that had the bias, if any. Its owner may still be inside, but cannot enter again. */
static struct seat *bias_withdraw(struct conditional_mutex *mutex)
{
    struct seat *seat = atomic_load_explicit(&mutex->bias, memory_order_relaxed);
    if (!seat) return NULL;
    atomic_store(&mutex->bias, NULL);
    if (seat->thread != __builtin_thread_pointer()) heavy_barrier(mutex->barrier);
    return seat;
}

static void take_real_lock(struct conditional_mutex *mutex)
{
    if (!lock_word_try(&mutex->real)) {
        mutex->contenders++;
        lock_word_await(&mutex->real);
        mutex->contenders--;
    }
    struct seat *seat = bias_withdraw(mutex);
    if (seat) seat_await_empty(seat);
    mutex->way_in = NULL;
}

static bool try_real_lock(struct conditional_mutex *mutex)
{
    struct seat *seat = atomic_load_explicit(&mutex->bias, memory_order_acquire);
    if ((seat && seat_is_occupied(seat)) || !lock_word_try(&mutex->real)) return false;
    seat = bias_withdraw(mutex);
    if (seat && seat_is_occupied(seat)) {
        atomic_store_explicit(&mutex->bias, seat, memory_order_release);
        lock_word_release(&mutex->real);
        return false;
    }
    mutex->way_in = NULL;
    return true;
}

static struct seat *seat_of(struct conditional_mutex *mutex, const void *thread)
{
    struct seat *seat = mutex->seats;
    while (seat && seat->thread != thread) seat = seat->next;
    if (seat) return seat;
    seat = allocate_lines(sizeof *seat);
    if (!seat) return NULL;
    seat->thread = thread;
    seat->next = mutex->seats;
    mutex->seats = seat;
    return seat;
}

/* The caller goes from holding the real lock to holding the mutex by its seat. */
static void bias_grant(struct conditional_mutex *mutex, const void *thread)
{
    struct seat *seat = seat_of(mutex, thread);
    if (!seat) return;
    atomic_store_explicit(&seat->occupied, 1, memory_order_relaxed);
    mutex->way_in = seat;
    atomic_store_explicit(&mutex->bias, seat, memory_order_release);
    lock_word_release(&mutex->real);
}

static void lock_as_user(struct conditional_mutex *mutex)
{
    const void *thread = __builtin_thread_pointer();
    take_real_lock(mutex);
    if (mutex->last_user && mutex->last_user != thread) mutex->turns_to_bias = TURNS_TO_BIAS;
    mutex->last_user = thread;
    if (mutex->turns_to_bias)
        mutex->turns_to_bias--;
    else if (heavy_barrier_works(mutex->barrier))
        bias_grant(mutex, thread);
}

void conditional_lock_slowly(struct conditional_mutex *mutex, const char *place)
{
    if (!mutex->record.observed) {
        lock_as_user(mutex);
        return;
    }
    lock_record_attempt(&mutex->record, true, place);
    if (!seat_try_enter(mutex)) lock_as_user(mutex);
    lock_record_taken(&mutex->record, place);
}

void conditional_visit_at(struct conditional_mutex *mutex, const char *place)
{
    if (mutex->record.observed) lock_record_attempt(&mutex->record, true, place);
    if (!seat_try_enter(mutex)) take_real_lock(mutex);
    if (mutex->record.observed) lock_record_taken(&mutex->record, place);
}

bool conditional_try_visit_at(struct conditional_mutex *mutex, const char *place)
{
    if (mutex->record.observed) lock_record_attempt(&mutex->record, false, place);
    if (!seat_try_enter(mutex) && !try_real_lock(mutex)) return false;
    if (mutex->record.observed) lock_record_taken(&mutex->record, place);
    return true;
}

void conditional_unlock_slowly(struct conditional_mutex *mutex, const char *place)
{
    if (mutex->record.observed) lock_record_release(&mutex->record, place);
    if (mutex->way_in)
        seat_leave(mutex, mutex->way_in);
    else
        lock_word_release(&mutex->real);
}
