/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* The same sequence everywhere; `seed` is not 0. */
static inline uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    *seed ^= *seed << 13;
    *seed ^= *seed >> 7;
    *seed ^= *seed << 17;
    return *seed % bound;
}

static inline void run_threads(size_t count, void *(*run)(void *), void *argument)
{
    pthread_t threads[16];
    assert_in_range(count, 1, 16);
    for (size_t index = 0; index < count; index++)
        assert_int_equal(pthread_create(&threads[index], NULL, run, argument), 0);
    for (size_t index = 0; index < count; index++) pthread_join(threads[index], NULL);
}

struct ending {
    int status; /* As from waitpid. */
    char errors[16 * 1024];
};

/* For code that is meant to end its process, or to draw a sanitizer's report. */
static inline struct ending run_in_child(void (*run)(void))
{
    int pipe_ends[2];
    assert_int_equal(pipe(pipe_ends), 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        dup2(pipe_ends[1], STDERR_FILENO);
        run();
        _exit(0);
    }
    close(pipe_ends[1]);
    struct ending ending = {0};
    size_t length = 0;
    for (ssize_t size; (size = read(pipe_ends[0], ending.errors + length, sizeof ending.errors - 1 - length)) > 0;)
        length += (size_t)size;
    close(pipe_ends[0]);
    assert_int_equal(waitpid(child, &ending.status, 0), child);
    return ending;
}

#define assert_contains(text, part)                                        \
    do {                                                                   \
        if (!strstr(text, part)) fail_msg("no \"%s\" in: %s", part, text); \
    } while (0)
