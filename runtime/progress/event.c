/* The event thread's loop, on epoll. */
#include "runtime/progress/event.h"

#include "runtime/progress/spawn.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

static void errands_run(struct weir *weir, node_t *first)
{
    for (node_t *node = first, *next; node; node = next) {
        next = node->next;
        struct errand *errand = container_of(node, struct errand, node);
        errand->is_queued = false;
        errand->run(weir, errand);
    }
}

static void event_on_summons(struct watch *watch)
{
    eventfd_t count;
    eventfd_read(watch->fd, &count);
    struct weir *weir = container_of(watch, struct weir, event.summons);
    errands_run(weir, pending_take_all(&weir->event.errands));
}

void event_init(struct event_thread *event)
{
    event->epoll = -1;
    event->summons = (struct watch){-1, event_on_summons};
}

weir_status_t event_watch(struct event_thread *event, struct watch *watch)
{
    if (event->epoll < 0) event->epoll = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event wanted = {.events = EPOLLIN, .data.ptr = watch};
    if (event->epoll >= 0 && epoll_ctl(event->epoll, EPOLL_CTL_ADD, watch->fd, &wanted) == 0) return WEIR_OK;
    return error_set(WEIR_ERR_SYSTEM, "cannot watch a descriptor: %m");
}

void event_unwatch(struct event_thread *event, struct watch *watch)
{
    epoll_ctl(event->epoll, EPOLL_CTL_DEL, watch->fd, NULL);
}

void event_heed(struct event_thread *event, struct watch *watch, bool is_heard)
{
    struct epoll_event wanted = {.events = is_heard ? EPOLLIN : 0, .data.ptr = watch};
    epoll_ctl(event->epoll, EPOLL_CTL_MOD, watch->fd, &wanted);
}

/* One at a time, because a handler may free another watch. */
static bool event_handle_one(struct event_thread *event, int timeout)
{
    struct epoll_event ready;
    if (epoll_wait(event->epoll, &ready, 1, timeout) != 1) return false;
    struct watch *watch = ready.data.ptr;
    watch->on_ready(watch);
    return true;
}

static void *event_thread_run(void *argument)
{
    struct weir *weir = argument;
    struct event_thread *event = &weir->event;
    while (!event->must_stop) event_handle_one(event, -1);
    /* A few events for each peer, so that a stream of callers cannot hold up the close. */
    for (int left = 8 * weir->host.size; left && event_handle_one(event, 0); left--) {
    }
    return NULL;
}

static weir_status_t event_start(struct weir *weir)
{
    struct event_thread *event = &weir->event;
    event->summons.fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (event->summons.fd < 0) return error_set(WEIR_ERR_SYSTEM, "cannot create an eventfd: %m");
    weir_status_t status = event_watch(event, &event->summons);
    event->is_running = status == WEIR_OK;
    if (status == WEIR_OK) status = spawn_thread(&event->thread, "weir-event", event_thread_run, weir);
    if (status != WEIR_OK) {
        event->is_running = false;
        close(event->summons.fd);
        event->summons.fd = -1;
        return status;
    }
    placement_place(&weir->progress.placement, event->thread, &weir->settings.log);
    return WEIR_OK;
}

weir_status_t event_start_if_needed(struct weir *weir)
{
    return weir->event.epoll < 0 ? WEIR_OK : event_start(weir);
}

void event_stop(struct event_thread *event)
{
    if (!event->is_running) return;
    event->must_stop = true;
    eventfd_write(event->summons.fd, 1);
    pthread_join(event->thread, NULL);
}

void event_destroy(struct event_thread *event)
{
    if (event->summons.fd >= 0) close(event->summons.fd);
    if (event->epoll >= 0) close(event->epoll);
}

void event_post(struct weir *weir, struct errand *errand)
{
    if (atomic_exchange(&errand->is_queued, true)) return;
    pending_push(&weir->event.errands, &errand->node);
    if (weir->event.is_running)
        eventfd_write(weir->event.summons.fd, 1);
    else
        runtime_announce(weir);
}

void event_run_lone_errands(struct weir *weir)
{
    mutex_lock(&weir->event.start_lock);
    node_t *first = weir->event.is_running ? NULL : pending_take_all(&weir->event.errands);
    mutex_unlock(&weir->event.start_lock);
    errands_run(weir, first);
}

void answer_give(struct answer *answer, weir_status_t status, const char *reason)
{
    answer->status = status;
    if (status != WEIR_OK) snprintf(answer->reason, sizeof answer->reason, "%s", reason);
    answer->is_given = true;
    futex_wake(&answer->is_given, 1, FUTEX_IN_PROCESS);
}

weir_status_t answer_await(struct answer *answer)
{
    while (!answer->is_given) futex_wait(&answer->is_given, false, NEVER, FUTEX_IN_PROCESS);
    return answer->status == WEIR_OK ? WEIR_OK : error_set(answer->status, "%s", answer->reason);
}

struct event_call {
    struct errand errand;
    weir_status_t (*function)(void *argument);
    void *argument;
    struct answer answer;
};

static void event_make_call(struct weir *weir, struct errand *errand)
{
    (void)weir;
    struct event_call *call = container_of(errand, struct event_call, errand);
    weir_status_t status = call->function(call->argument);
    answer_give(&call->answer, status, weir_last_error());
}

weir_status_t event_call(struct weir *weir, weir_status_t (*function)(void *argument), void *argument)
{
    mutex_lock(&weir->event.start_lock);
    weir_status_t status = weir->event.is_running ? WEIR_OK : event_start(weir);
    mutex_unlock(&weir->event.start_lock);
    if (status != WEIR_OK) return status;
    struct event_call call = {.errand.run = event_make_call, .function = function, .argument = argument};
    event_post(weir, &call.errand);
    return answer_await(&call.answer);
}
