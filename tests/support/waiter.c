/* Starts, watches and joins a waiting thread. */
#include "support/waiter.h"

#include "support/check.h"
#include "support/process.h"

#include <unistd.h>

static void *make_call(void *argument)
{
    struct waiter *waiter = argument;

    waiter->id = gettid();
    waiter->status = waiter->call(waiter->argument);
    return NULL;
}

void waiter_start(struct waiter *waiter, weir_status_t (*call)(void *argument), void *argument)
{
    *waiter = (struct waiter){.call = call, .argument = argument};
    waiter->thread = thread_start(make_call, waiter);
}

static weir_status_t wait_for_ever(void *request)
{
    return weir_wait(request, WEIR_FOREVER, NULL);
}

void waiter_start_waiting(struct waiter *waiter, weir_request_t *request)
{
    waiter_start(waiter, wait_for_ever, request);
}

static bool is_asleep(pid_t id)
{
    struct thread_status status;

    CHECK_THAT(thread_read_status(getpid(), id, &status), "a call returned that should have blocked");
    return status.state == 'S';
}

void waiter_await_sleep(const struct waiter *waiter)
{
    AWAIT(waiter->id != 0 && is_asleep(waiter->id));
}

weir_status_t waiter_join(struct waiter *waiter)
{
    thread_join(waiter->thread);
    return waiter->status;
}
