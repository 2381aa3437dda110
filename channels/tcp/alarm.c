/* Keeps alarms in order, and the timerfd set to the first. */
#include "channels/tcp/alarm.h"

#include "runtime/base/error.h"

#include <sys/timerfd.h>
#include <unistd.h>

static int64_t tcp_alarm_time(const struct link *link)
{
    return container_of(link, struct tcp_alarm, link)->time;
}

static int64_t tcp_alarms_first(const struct tcp_alarms *alarms)
{
    return list_is_empty(&alarms->pending) ? NEVER : tcp_alarm_time(alarms->pending.next);
}

/* This also takes back an expiry that has not been handled, so the timer is never read. */
static void tcp_alarms_arm(struct tcp_alarms *alarms)
{
    int64_t first = tcp_alarms_first(alarms);
    struct itimerspec setting = {.it_value = timespec_of(first == NEVER ? 0 : first > 0 ? first : 1)};
    timerfd_settime(alarms->timer.fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

/* Nearly every alarm is due at once, or after all the others, so the search begins at the nearer end. */
static struct link *tcp_alarms_place(struct tcp_alarms *alarms, int64_t time)
{
    struct link *head = &alarms->pending, *place = head;
    if (list_is_empty(head) || time >= tcp_alarm_time(head->prev)) return head;
    if (time - clock_now() < tcp_alarm_time(head->prev) - time)
        for (place = head->next; tcp_alarm_time(place) <= time;) place = place->next;
    else
        while (place->prev != head && tcp_alarm_time(place->prev) > time) place = place->prev;
    return place;
}

void tcp_alarm_set(struct tcp_alarms *alarms, struct tcp_alarm *alarm, int64_t time)
{
    int64_t first = tcp_alarms_first(alarms);
    if (alarm->link.next) list_remove(&alarm->link);
    alarm->link.next = NULL;
    alarm->time = time;
    if (time != NEVER) list_append(tcp_alarms_place(alarms, time), &alarm->link);
    if (tcp_alarms_first(alarms) != first) tcp_alarms_arm(alarms);
}

/* One at a time, so that sockets get their turns in between. */
static void tcp_alarms_on_timer(struct watch *watch)
{
    struct tcp_alarms *alarms = container_of(watch, struct tcp_alarms, timer);
    if (tcp_alarms_first(alarms) > clock_now()) return;
    struct tcp_alarm *alarm = container_of(alarms->pending.next, struct tcp_alarm, link);
    tcp_alarm_set(alarms, alarm, NEVER);
    alarm->on_time(alarm);
}

void tcp_alarms_init(struct tcp_alarms *alarms)
{
    alarms->timer = (struct watch){-1, tcp_alarms_on_timer};
    list_init(&alarms->pending);
}

weir_status_t tcp_alarms_start(struct tcp_alarms *alarms, struct channel_host *runtime)
{
    if (alarms->timer.fd >= 0) return WEIR_OK;
    alarms->timer.fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (alarms->timer.fd < 0) return error_set(WEIR_ERR_SYSTEM, "cannot create a timer: %m");
    weir_status_t status = runtime->watch(runtime, &alarms->timer);
    if (status != WEIR_OK) tcp_alarms_stop(alarms, runtime);
    return status;
}

void tcp_alarms_stop(struct tcp_alarms *alarms, struct channel_host *runtime)
{
    if (alarms->timer.fd < 0) return;
    runtime->unwatch(runtime, &alarms->timer);
    close(alarms->timer.fd);
    alarms->timer.fd = -1;
}
