/* A thread that makes one blocking call, so that a test can act while it is in there. */
#pragma once

#include <weir.h>

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

struct waiter {
    weir_status_t (*call)(void *argument);
    void *argument;
    pthread_t thread;
    _Atomic pid_t id;
    weir_status_t status;
};

void waiter_start(struct waiter *waiter, weir_status_t (*call)(void *argument), void *argument);

/* The call is weir_wait, for ever. */
void waiter_start_waiting(struct waiter *waiter, weir_request_t *request);

/* Returns once the thread has gone to sleep in its call. */
void waiter_await_sleep(const struct waiter *waiter);

/* Returns what the call did. */
weir_status_t waiter_join(struct waiter *waiter);
