/* Reports failed checks, and keeps the time for deadlines. */
#include "support/check.h"

#include <inttypes.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

bool is_emulated;

__attribute__((constructor)) static void notice_emulation(void)
{
    is_emulated = getenv("IS_EMULATED") != NULL;
}

void check_fail(const char *file, int line, const char *format, ...)
{
    char reason[1024];
    char thread[16] = "";
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    pthread_getname_np(pthread_self(), thread, sizeof thread);
    fprintf(stderr, "%s:%d: %s: %s\n", file, line, thread, reason);
    _exit(EXIT_FAILURE);
}

void check_equal(const char *file, int line, const char *what, int64_t actual, int64_t expected)
{
    if (actual != expected) check_fail(file, line, "%s is %" PRId64 ", not %" PRId64, what, actual, expected);
}

weir_status_t check_status(const char *file, int line, const char *what, weir_status_t actual, weir_status_t one,
                           weir_status_t other)
{
    if (actual != one && actual != other)
        check_fail(file, line, "%s gave \"%s\", not \"%s\" (last error: \"%s\")", what, weir_strerror(actual),
                   weir_strerror(one), weir_last_error());
    return actual;
}

void check_contains(const char *file, int line, const char *text, const char *part)
{
    if (!strstr(text, part)) check_fail(file, line, "\"%s\" does not contain \"%s\"", text, part);
}

void check_pause(const char *file, int line, const char *what, int64_t start)
{
    int64_t waited = now() - start;

    if (waited > PATIENCE) check_fail(file, line, "timed out waiting for %s", what);
    back_off(waited);
}

void back_off(int64_t waited)
{
    const int64_t longest = (is_emulated ? 10 : 1) * MILLISECOND;

    if (waited < 50 * MICROSECOND)
        sched_yield();
    else
        sleep_for(waited / 8 < longest ? waited / 8 : longest);
}

void skip_because(const char *reason)
{
    fprintf(stderr, "Skipped: %s.\n", reason);
    _exit(EXIT_SKIPPED);
}

int64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

void sleep_for(int64_t duration)
{
    struct timespec left = {.tv_sec = duration / SECOND, .tv_nsec = duration % SECOND};

    while (nanosleep(&left, &left) != 0) continue;
}

void spin_for(int64_t duration)
{
    int64_t end = now() + duration;

    while (now() < end) continue;
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    CHECK(memory != NULL);
    return memory;
}

pthread_t thread_start(void *(*run)(void *), void *argument)
{
    pthread_t thread;

    CHECK_EQUAL(pthread_create(&thread, NULL, run, argument), 0);
    return thread;
}

void thread_join(pthread_t thread)
{
    CHECK_EQUAL(pthread_join(thread, NULL), 0);
}
