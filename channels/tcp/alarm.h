/* Any number of deadlines behind one timerfd, which is armed only while one is set. For the event thread. */
#pragma once

#include "channels/channel.h"
#include "runtime/base/clock.h"
#include "runtime/base/list.h"

/* All zero but for `on_time` when it is not set. */
struct tcp_alarm {
    struct link link;
    int64_t time;
    void (*on_time)(struct tcp_alarm *alarm);
};

struct tcp_alarms {
    struct watch timer;
    struct link pending; /* The earliest first. */
};

void tcp_alarms_init(struct tcp_alarms *alarms);
weir_status_t tcp_alarms_start(struct tcp_alarms *alarms, struct channel_host *runtime);
void tcp_alarms_stop(struct tcp_alarms *alarms, struct channel_host *runtime);

/* It never rings from within this call. NEVER clears it. */
void tcp_alarm_set(struct tcp_alarms *alarms, struct tcp_alarm *alarm, int64_t time);
