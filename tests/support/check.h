/* Checks and deadlines that work on any thread of any rank: the first to fail ends its process, and so the test. */
#pragma once

#include <weir.h>

#include <pthread.h>
#include <stdbool.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* Whether this is the virtual machine of tests/rdma, where everything takes tens of times as long. */
extern bool is_emulated;

/* The deadline for anything that should happen soon. Only a hang reaches it. */
#define PATIENCE ((SANITIZED ? 40 : 15) * SECOND * (is_emulated ? 3 : 1))

/* A count of repetitions, cut down for the sanitizers' slower builds. */
#define SCALED(count) (SANITIZED ? (count) / 4 : (count))

/* The same for a test that also runs under emulation, where it is no constant. */
#define FITTED(count) (is_emulated ? (count) / 10 : SCALED(count))

enum { EXIT_SKIPPED = 77 };

#define FAIL(...) check_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK_THAT(condition, ...) ((condition) ? (void)0 : FAIL(__VA_ARGS__))
#define CHECK(condition) CHECK_THAT(condition, "%s is false", #condition)
#define CHECK_EQUAL(actual, expected) check_equal(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))
#define CHECK_STATUS(call, expected) check_status(__FILE__, __LINE__, #call, call, expected, expected)
#define CHECK_EITHER(call, one, other) check_status(__FILE__, __LINE__, #call, call, one, other)
#define CHECK_OK(call) CHECK_STATUS(call, WEIR_OK)
#define CHECK_CONTAINS(text, part) check_contains(__FILE__, __LINE__, text, part)

/* Evaluates the condition until it holds, and fails if that takes longer than PATIENCE. */
#define AWAIT(condition) \
    for (int64_t await_start = now(); !(condition);) check_pause(__FILE__, __LINE__, #condition, await_start)

_Noreturn void check_fail(const char *file, int line, const char *format, ...) __attribute__((format(printf, 3, 4)));
void check_equal(const char *file, int line, const char *what, int64_t actual, int64_t expected);
weir_status_t check_status(const char *file, int line, const char *what, weir_status_t actual, weir_status_t one,
                           weir_status_t other);
void check_contains(const char *file, int line, const char *text, const char *part);
void check_pause(const char *file, int line, const char *what, int64_t start);

/* Ends the test as skipped, and says why. */
_Noreturn void skip_because(const char *reason);

/* Nanoseconds on the monotonic clock. */
int64_t now(void);

/* The pause between two looks at a condition: longer, the longer it has been false. */
void back_off(int64_t waited);

/* For time that is part of the workload: a pause in the traffic, the gap between two samples. To wait, use AWAIT. */
void sleep_for(int64_t duration);
void spin_for(int64_t duration);

/* These fail the test instead of returning an error. The memory is zeroed. */
void *allocate(size_t count, size_t size);
pthread_t thread_start(void *(*run)(void *), void *argument);
void thread_join(pthread_t thread);
