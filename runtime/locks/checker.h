/* Catches misuse of locks, even in a program with one thread: double locking, unlocking by a thread that is not the
 * owner, and an order that could deadlock. Locks of one name count as one in the order. A fault is Weir's own bug, so
 * it is logged, with the lock and both places, and ends the process. */
#pragma once

#include "runtime/base/log.h"

#include <stdatomic.h>
#include <stdbool.h>

#define STRING_OF_(text) #text
#define STRING_OF(text) STRING_OF_(text)
#define HERE __FILE__ ":" STRING_OF(__LINE__)

struct lock_checker;

/* What is known of one lock. */
struct lock_record {
    bool observed; /* By a checker or by ThreadSanitizer; otherwise the calls below are not needed. */
    unsigned kind;
    struct lock_checker *checker;
    _Atomic(const char *) taken_at; /* NULL while free. */
    struct lock_record *taken_before;
};

struct lock_checker *lock_checker_create(const struct log *log);
void lock_checker_destroy(struct lock_checker *checker);

/* `checker` may be NULL. `name` outlives it. */
void lock_record_init(struct lock_record *record, struct lock_checker *checker, const char *name);

/* An attempt that cannot block cannot deadlock, so it has no place in the order. */
void lock_record_attempt(struct lock_record *record, bool may_block, const char *place);
void lock_record_taken(struct lock_record *record, const char *place);
void lock_record_release(struct lock_record *record, const char *place);
