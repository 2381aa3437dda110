/* Attributes for clang's -Wthread-safety. */
#pragma once

#ifdef __clang__
#define THREAD_SAFETY(attribute) __attribute__((attribute))
#else
#define THREAD_SAFETY(attribute)
#endif

#define CAPABILITY THREAD_SAFETY(capability("mutex"))
#define GUARDED_BY(lock) THREAD_SAFETY(guarded_by(lock))
#define REQUIRES(lock) THREAD_SAFETY(requires_capability(lock))

/* For the locks' own functions, whose insides the analysis cannot follow. */
#define ACQUIRES(lock) THREAD_SAFETY(acquire_capability(lock)) UNSHARED
#define TRIES(lock) THREAD_SAFETY(try_acquire_capability(true, lock)) UNSHARED
#define RELEASES(lock) THREAD_SAFETY(release_capability(lock)) UNSHARED

/* In C an attribute cannot name a field's sibling. So guarded fields name a role, which stands for whichever lock of
 * one kind is held; no thread holds two. */
struct CAPABILITY lock_role {
    char unused;
};
#define LOCK_ROLE(name) static const struct lock_role name __attribute__((unused)) = {0}

/* For code that builds or frees an object which no other thread can reach. */
#define UNSHARED THREAD_SAFETY(no_thread_safety_analysis)
