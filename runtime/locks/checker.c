/* The lock checker: each thread's chain of held locks, and a graph of which kind was taken under which. */
#include "runtime/locks/checker.h"

#include "runtime/locks/sanitizer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { LOCK_KINDS = 32 };

struct lock_edge {
    const char *outer_place, *inner_place;
};

struct lock_checker {
    const struct log *log;
    pthread_mutex_t guard; /* For adding to what follows. */
    unsigned kind_count;
    const char *names[LOCK_KINDS];
    _Atomic uint32_t taken_under[LOCK_KINDS]; /* [outer], a bit for each inner kind */
    struct lock_edge edges[LOCK_KINDS][LOCK_KINDS];
};

static _Thread_local struct lock_record *latest_held;

#define lock_fault(checker, ...) (log_write((checker)->log, WEIR_LOG_ERROR, __VA_ARGS__), abort())

struct lock_checker *lock_checker_create(const struct log *log)
{
    struct lock_checker *checker = calloc(1, sizeof *checker);
    if (!checker) return NULL;
    checker->log = log;
    pthread_mutex_init(&checker->guard, NULL);
    return checker;
}

void lock_checker_destroy(struct lock_checker *checker)
{
    if (checker) pthread_mutex_destroy(&checker->guard);
    free(checker);
}

void lock_record_init(struct lock_record *record, struct lock_checker *checker, const char *name)
{
    *record = (struct lock_record){.observed = checker || tsan_is_present(), .checker = checker};
    if (!checker) return;
    pthread_mutex_lock(&checker->guard);
    while (record->kind < checker->kind_count && strcmp(checker->names[record->kind], name) != 0) record->kind++;
    if (record->kind == LOCK_KINDS) lock_fault(checker, "lock \"%s\" is one kind too many", name);
    if (record->kind == checker->kind_count) checker->names[checker->kind_count++] = name;
    pthread_mutex_unlock(&checker->guard);
}

/* The kinds that have been taken under `kind`, directly or not, and `kind` itself. */
static uint32_t kinds_under(const struct lock_checker *checker, unsigned kind)
{
    uint32_t found = 1U << kind;
    for (uint32_t known = 0; known != found;) {
        known = found;
        for (unsigned each = 0; each < LOCK_KINDS; each++)
            if (known >> each & 1) found |= checker->taken_under[each];
    }
    return found;
}

static void learn_order(struct lock_checker *checker, const struct lock_record *outer, unsigned inner,
                        const char *place)
{
    if (checker->taken_under[outer->kind] >> inner & 1) return;
    const char *const *names = checker->names;
    const char *outer_place = outer->taken_at;
    if (inner == outer->kind)
        lock_fault(checker, "lock-order inversion: \"%s\" at %s under another of its name from %s", names[inner], place,
                   outer_place);

    pthread_mutex_lock(&checker->guard);
    for (unsigned next = 0; next < LOCK_KINDS; next++) {
        if (!(checker->taken_under[inner] >> next & 1) || !(kinds_under(checker, next) >> outer->kind & 1)) continue;
        struct lock_edge earlier = checker->edges[inner][next];
        lock_fault(checker,
                   "lock-order inversion: \"%s\" at %s under \"%s\" from %s, but earlier \"%s\" at %s under \"%s\" "
                   "from %s",
                   names[inner], place, names[outer->kind], outer_place, names[next], earlier.inner_place, names[inner],
                   earlier.outer_place);
    }
    checker->edges[outer->kind][inner] = (struct lock_edge){outer_place, place};
    checker->taken_under[outer->kind] |= 1U << inner;
    pthread_mutex_unlock(&checker->guard);
}

void lock_record_attempt(struct lock_record *record, bool may_block, const char *place)
{
    struct lock_checker *checker = record->checker;
    if (!checker) return;
    for (const struct lock_record *held = latest_held; held; held = held->taken_before) {
        if (held == record)
            lock_fault(checker, "double lock: \"%s\" at %s is already held by this thread from %s",
                       checker->names[record->kind], place, (const char *)record->taken_at);
        if (may_block && held->checker == checker) learn_order(checker, held, record->kind, place);
    }
}

void lock_record_taken(struct lock_record *record, const char *place)
{
    tsan_mirror_acquire(record);
    if (!record->checker) return;
    atomic_store_explicit(&record->taken_at, place, memory_order_relaxed);
    record->taken_before = latest_held;
    latest_held = record;
}

void lock_record_release(struct lock_record *record, const char *place)
{
    tsan_mirror_release(record);
    if (!record->checker) return;
    struct lock_record **held = &latest_held;
    while (*held && *held != record) held = &(*held)->taken_before;
    if (!*held) {
        const char *taken_at = record->taken_at;
        lock_fault(record->checker, "unlock by a non-owner: \"%s\" at %s is %s%s", record->checker->names[record->kind],
                   place, taken_at ? "held by another thread from " : "not locked", taken_at ? taken_at : "");
    }
    *held = record->taken_before;
    atomic_store_explicit(&record->taken_at, NULL, memory_order_relaxed);
}
