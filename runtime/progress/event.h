/* The event thread: connections, timers and the deaths of peers. It exists only if a channel watches something. */
#pragma once

#include "channels/channel.h"

#include <pthread.h>

struct event_thread {
    int epoll; /* -1 until something is watched. */
    struct watch summons;
    pthread_t thread;
    atomic_bool is_running, must_stop;
};

void event_init(struct event_thread *event);
weir_status_t event_watch(struct event_thread *event, struct watch *watch);
void event_unwatch(struct event_thread *event, struct watch *watch);

weir_status_t event_start(struct weir *weir);
/* Has the runtime's errands run. */
void event_summon(struct weir *weir);
/* It first handles what has already happened. */
void event_stop(struct event_thread *event);
void event_destroy(struct event_thread *event);
