/* The loop of a progress thread, and of an application thread that lends a hand. */
#include "runtime/progress/threads.h"

#include "runtime/progress/pace.h"
#include "runtime/progress/ring_watch.h"
#include "runtime/progress/scheduler.h"
#include "runtime/progress/spawn.h"

/* Long enough for a displaced thread to show its pulse. A yield is not: the kernel may pick the same thread again. */
#define STEP_ASIDE (4 * PULSE_GRACE)

/* Sleeps until the progress bell rings, unless a last look finds work. */
static enum outlook helper_sleep(struct weir *weir, int64_t deadline)
{
    struct doorbell *bell = &weir->host.doorbells->progress;
    uint32_t armed = doorbell_arm(bell);
    ring_watches_end(weir, NULL);
    scheduler_count_sleepers(weir, 1);
    enum outlook outlook = scheduler_look(weir);
    scheduler_count_sleepers(weir, -1);
    if (outlook != OUTLOOK_WORKED && !runtime_is_closing(weir))
        doorbell_sleep(bell, armed, outlook == OUTLOOK_LATER ? nap_deadline(deadline) : deadline);
    return outlook;
}

/* While application threads do the work, it naps deaf to its bell, so that nobody pays to wake it. */
static void *progress_thread_run(void *argument)
{
    struct weir *weir = argument;
    struct pace pace = pace_spinning(weir->settings.progress_spin);
    bool is_needed = false, was_woken = false, was_working = false;
    uint32_t last_activity = 0;
    while (!runtime_is_closing(weir)) {
        enum outlook outlook = scheduler_look(weir);
        if (outlook == OUTLOOK_WORKED && !was_working && scheduler_may_have_displaced(weir))
            futex_wait(&weir->is_closing, false, clock_now() + STEP_ASIDE, FUTEX_IN_PROCESS);
        was_working = outlook == OUTLOOK_WORKED;
        if (was_working) {
            is_needed = true;
            pace_note_work(&pace);
            continue;
        }
        if ((is_needed || pace.patience < 0) && pace_linger(&pace, clock_now())) continue;

        uint32_t activity = scheduler_activity(weir);
        if (!is_needed && (was_woken || outlook == OUTLOOK_LATER || activity != last_activity)) {
            futex_wait(&weir->is_closing, false, nap_deadline(NEVER), FUTEX_IN_PROCESS);
            was_woken = false;
        } else {
            is_needed = helper_sleep(weir, NEVER) == OUTLOOK_WORKED;
            was_woken = true;
        }
        last_activity = activity;
    }
    return NULL;
}

weir_status_t progress_threads_start(struct weir *weir)
{
    struct progress_threads *progress = &weir->progress;
    weir_status_t status = WEIR_OK;
    mutex_lock_as(&progress->lock, THREADS_LOCK);
    while (progress->count < weir->settings.progress_threads && !runtime_is_closing(weir)) {
        pthread_t *thread = &progress->threads[progress->count];
        status = spawn_thread(thread, "weir-progress", progress_thread_run, weir);
        if (status != WEIR_OK) break;
        placement_place_progress(&progress->placement, *thread, progress->count++, &weir->settings.log);
    }
    mutex_unlock_as(&progress->lock, THREADS_LOCK);
    return status;
}

void progress_threads_stop(struct weir *weir)
{
    struct progress_threads *progress = &weir->progress;
    futex_wake(&weir->is_closing, INT_MAX, FUTEX_IN_PROCESS);
    runtime_announce(weir);
    mutex_lock_as(&progress->lock, THREADS_LOCK);
    while (progress->count) pthread_join(progress->threads[--progress->count], NULL);
    mutex_unlock_as(&progress->lock, THREADS_LOCK);
}

static weir_status_t lend_a_hand(struct weir *weir, int64_t timeout)
{
    if (timeout == 0) return scheduler_look(weir) == OUTLOOK_WORKED ? WEIR_OK : WEIR_ERR_TIMEOUT;
    struct pace pace = pace_spinning(weir->settings.wait_spin);
    int64_t deadline = deadline_after(clock_now(), timeout);
    while (scheduler_look(weir) != OUTLOOK_WORKED) {
        int64_t now = clock_now();
        if (runtime_is_closing(weir)) return WEIR_ERR_CANCELED;
        if (now >= deadline) return WEIR_ERR_TIMEOUT;
        if (pace_linger(&pace, now)) continue;
        scheduler_count_sleepers(weir, 1);
        enum outlook outlook = helper_sleep(weir, deadline);
        scheduler_count_sleepers(weir, -1);
        if (outlook == OUTLOOK_WORKED) break;
    }
    return WEIR_OK;
}

weir_status_t weir_progress(weir_t *weir, int64_t timeout_ns)
{
    if (!weir) return error_set(WEIR_ERR_INVALID, "the runtime is NULL");
    runtime_enter(weir);
    return runtime_leave(weir, lend_a_hand(weir, timeout_ns));
}
