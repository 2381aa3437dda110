/* Learning what the devices have done: by polling, or on the event thread while every other thread may sleep. */
#pragma once

#include "channels/ib/pipe.h"

#define ib_lock(ib) mutex_lock_as(&(ib)->lock, IB_POLL_LOCK)
#define ib_unlock(ib) mutex_unlock_as(&(ib)->lock, IB_POLL_LOCK)

/* ---- poll.c ---- */

size_t ib_poll(struct bypass *bypass, struct pipe_event *events, size_t capacity);
/* Takes in all that has arrived by now, and keeps the news for the next poll. */
void ib_reap_all(struct ib *ib) REQUIRES(IB_POLL_LOCK);
/* Dropped unless the host has the path. */
void ib_pipe_add_news(struct ib_pipe *pipe, unsigned news) REQUIRES(IB_POLL_LOCK);

/* ---- attendant.c: the event thread's part ---- */

void ib_heed(struct bypass *bypass, bool is_heeded);
void ib_on_summons(struct watch *watch);
void ib_device_on_wakeup(struct watch *watch);
void ib_on_review(struct alarm *alarm);
void ib_on_ring_check(struct alarm *alarm);
/* Afterwards no pipe of a retired link is listed. */
void ib_review_pipes(struct ib *ib);

/* These are for any thread. The first has the event thread poll; the second has it look at each link's state. */
void ib_summon(struct ib *ib);
void ib_report(struct ib *ib);
void ib_ask_for_review(struct ib *ib);
void ib_pipe_needs_review(struct ib_pipe *pipe) REQUIRES(IB_PIPE_LOCK);

/* ---- link.c ---- */

void ib_link_take_report(struct ib_link *link);
/* At once, whatever its state. */
void ib_link_bury(struct ib_link *link);
void ib_hang_up(struct path *path);
void ib_close_path(struct path *path);

/* ---- queue_pair.c ---- */

/* On failure it is left for the next two, which are the steps of its end. */
weir_status_t ib_queue_pair_open(struct ib_queue_pair *pair);
void ib_queue_pair_close(struct ib_queue_pair *pair);
/* Once its completions are reaped. */
void ib_queue_pair_release(struct ib_queue_pair *pair) REQUIRES(IB_POLL_LOCK) REQUIRES(IB_PIPE_LOCK);
