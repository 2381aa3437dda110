/* The event thread: connections, timers and the deaths of peers. It starts when a channel first needs it. */
#pragma once

#include "channels/channel.h"
#include "runtime/base/error.h"
#include "runtime/locks/lock_free.h"

#include <pthread.h>

/* Something for the event thread to do. Asking again before it has begun changes nothing. */
struct errand {
    node_t node;
    atomic_bool is_queued;
    void (*run)(struct weir *weir, struct errand *errand);
};

struct event_thread {
    int epoll; /* -1 until something is watched. */
    struct watch summons;
    struct pending_queue errands;
    struct mutex start_lock;
    pthread_t thread;
    atomic_bool is_running, must_stop;
};

void event_init(struct event_thread *event);
weir_status_t event_watch(struct event_thread *event, struct watch *watch);
void event_unwatch(struct event_thread *event, struct watch *watch);
/* Any thread: whether a watch is heard. */
void event_heed(struct event_thread *event, struct watch *watch, bool is_heard);

/* Unless nothing is watched. */
weir_status_t event_start_if_needed(struct weir *weir);
/* It first handles what has already happened. */
void event_stop(struct event_thread *event);
void event_destroy(struct event_thread *event);

/* Any thread, any lock. */
void event_post(struct weir *weir, struct errand *errand);
/* Where there is no event thread, any thread that holds no lock does this. */
void event_run_lone_errands(struct weir *weir);

/* Has the event thread make a call, starting it if need be, and passes on the outcome with its reason. */
weir_status_t event_call(struct weir *weir, weir_status_t (*function)(void *argument), void *argument);

/* How one thread waits for another's answer. It starts zeroed. */
struct answer {
    _Atomic uint32_t is_given;
    weir_status_t status;
    char reason[ERROR_TEXT_SIZE];
};

void answer_give(struct answer *answer, weir_status_t status, const char *reason);
/* An error becomes this thread's latest. */
weir_status_t answer_await(struct answer *answer);
