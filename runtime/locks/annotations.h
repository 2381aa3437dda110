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
#define ASSERTS(lock) THREAD_SAFETY(assert_capability(lock))

/* For the locks' own functions, whose insides the analysis cannot follow. */
#define ACQUIRES(lock) THREAD_SAFETY(acquire_capability(lock)) UNSHARED
#define TRIES(lock) THREAD_SAFETY(try_acquire_capability(true, lock)) UNSHARED
#define RELEASES(lock) THREAD_SAFETY(release_capability(lock)) UNSHARED

/* For code that builds or frees an object which no other thread can reach. */
#define UNSHARED THREAD_SAFETY(no_thread_safety_analysis)
