/* Any number of deadlines behind one timerfd, which is armed only while one is set. For the event thread. */
#pragma once

#include "channels/channel.h"
#include "runtime/base/clock.h"
#include "runtime/base/list.h"

/* All zero but for `on_time` when it is not set. */
struct alarm {
    struct link link;
    int64_t time;
    void (*on_time)(struct alarm *alarm);
};

struct alarms {
    struct watch timer;
    struct link pending; /* The earliest first. */
};

void alarms_init(struct alarms *alarms);
weir_status_t alarms_start(struct alarms *alarms, struct channel_host *runtime);
void alarms_stop(struct alarms *alarms, struct channel_host *runtime);

/* It never rings from within this call. NEVER clears it. */
void alarm_set(struct alarms *alarms, struct alarm *alarm, int64_t time);
