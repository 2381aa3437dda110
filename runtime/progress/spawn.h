/* Starting one of Weir's own threads. */
#pragma once

#include "runtime/base/error.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

/* It has a name, and every signal blocked, so that the application's handlers run on the application's threads. */
static inline weir_status_t spawn_thread(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    errno = error;
    if (error) return error_set(WEIR_ERR_SYSTEM, "cannot start the thread %s: %m", name);
    pthread_setname_np(*thread, name);
    return WEIR_OK;
}
