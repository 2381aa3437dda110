/* Keeps alarms in order, and the timerfd set to the first. */
#include "channels/alarm.h"

#include "runtime/base/error.h"

#include <sys/timerfd.h>
#include <unistd.h>

static int64_t alarm_time(const struct link *link)
{
    return container_of(link, struct alarm, link)->time;
}

static int64_t alarms_first(const struct alarms *alarms)
{
    return list_is_empty(&alarms->pending) ? NEVER : alarm_time(alarms->pending.next);
}

/* This also takes back an expiry that has not been handled, so the timer is never read. */
static void alarms_arm(struct alarms *alarms)
{
    int64_t first = alarms_first(alarms);
    struct itimerspec setting = {.it_value = timespec_of(first == NEVER ? 0 : first > 0 ? first : 1)};
    timerfd_settime(alarms->timer.fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

/* Nearly every alarm is due at once, or after all the others, so the search begins at the nearer end. */
static struct link *alarms_place(struct alarms *alarms, int64_t time)
{
    struct link *head = &alarms->pending, *place = head;
    if (list_is_empty(head) || time >= alarm_time(head->prev)) return head;
    if (time - clock_now() < alarm_time(head->prev) - time)
        for (place = head->next; alarm_time(place) <= time;) place = place->next;
    else
        while (place->prev != head && alarm_time(place->prev) > time) place = place->prev;
    return place;
}

void alarm_set(struct alarms *alarms, struct alarm *alarm, int64_t time)
{
    int64_t first = alarms_first(alarms);
    if (alarm->link.next) list_remove(&alarm->link);
    alarm->link.next = NULL;
    alarm->time = time;
    if (time != NEVER) list_append(alarms_place(alarms, time), &alarm->link);
    if (alarms_first(alarms) != first) alarms_arm(alarms);
}

/* One at a time, so that sockets get their turns in between. */
static void alarms_on_timer(struct watch *watch)
{
    struct alarms *alarms = container_of(watch, struct alarms, timer);
    if (alarms_first(alarms) > clock_now()) return;
    struct alarm *alarm = container_of(alarms->pending.next, struct alarm, link);
    alarm_set(alarms, alarm, NEVER);
    alarm->on_time(alarm);
}

void alarms_init(struct alarms *alarms)
{
    alarms->timer = (struct watch){-1, alarms_on_timer};
    list_init(&alarms->pending);
}

weir_status_t alarms_start(struct alarms *alarms, struct channel_host *runtime)
{
    if (alarms->timer.fd >= 0) return WEIR_OK;
    alarms->timer.fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (alarms->timer.fd < 0) return error_set(WEIR_ERR_SYSTEM, "cannot create a timer: %m");
    weir_status_t status = runtime->watch(runtime, &alarms->timer);
    if (status != WEIR_OK) alarms_stop(alarms, runtime);
    return status;
}

void alarms_stop(struct alarms *alarms, struct channel_host *runtime)
{
    if (alarms->timer.fd < 0) return;
    runtime->unwatch(runtime, &alarms->timer);
    close(alarms->timer.fd);
    alarms->timer.fd = -1;
}
