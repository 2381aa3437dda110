/* The event thread's loop, on epoll. */
#include "runtime/progress/event.h"

#include "runtime/progress/spawn.h"
#include "runtime/runtime.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

static void event_on_summons(struct watch *watch)
{
    eventfd_t count;
    eventfd_read(watch->fd, &count);
    peers_run_errands(container_of(watch, struct weir, event.summons));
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

weir_status_t event_start(struct weir *weir)
{
    struct event_thread *event = &weir->event;
    if (event->epoll < 0) return WEIR_OK;
    event->summons.fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (event->summons.fd < 0) return error_set(WEIR_ERR_SYSTEM, "cannot create an eventfd: %m");
    weir_status_t status = event_watch(event, &event->summons);
    if (status != WEIR_OK) return status;
    event->is_running = true;
    status = spawn_thread(&event->thread, "weir-event", event_thread_run, weir);
    if (status == WEIR_OK)
        placement_place(&weir->progress.placement, event->thread, &weir->settings.log);
    else
        event->is_running = false;
    return status;
}

void event_summon(struct weir *weir)
{
    if (weir->event.is_running)
        eventfd_write(weir->event.summons.fd, 1);
    else
        runtime_announce(weir);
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
