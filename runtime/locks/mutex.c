/* The plain mutex's slow path. */
#include "runtime/locks/mutex.h"

/* About a microsecond: longer than most holds, shorter than a sleep. */
enum { LOCK_SPINS = 40 };

void mutex_init(struct mutex *mutex, const struct lock_domain *domain, const char *name)
{
    atomic_init(&mutex->word.state, LOCK_FREE);
    lock_record_init(&mutex->record, domain->checker, name);
}

void lock_word_await(struct lock_word *word)
{
    for (int spin = 0; spin < LOCK_SPINS; spin++) {
        cpu_relax();
        if (atomic_load_explicit(&word->state, memory_order_relaxed) == LOCK_FREE && lock_word_try(word)) return;
    }
    while (atomic_exchange_explicit(&word->state, LOCK_AWAITED, memory_order_acquire) != LOCK_FREE)
        futex_wait(&word->state, LOCK_AWAITED, NEVER, FUTEX_IN_PROCESS);
}
