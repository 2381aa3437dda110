/* The allgather of a PMIx launcher: each rank publishes its entry, and fetches the others'.
 *
 * It uses no fence. PMIx tells fences apart only by who takes part, so one of Weir's could pair with one of MPI's, or
 * with another runtime's. And as no call to PMIx can be given a deadline that every launcher keeps, the calls are made
 * by a thread that the open can walk away from. */
#include "runtime/launch/pmix_job.h"

#include "runtime/launch/pmix_client.h"
#include "runtime/locks/futex.h"
#include "runtime/locks/sanitizer.h"
#include "runtime/progress/spawn.h"

#include <dlfcn.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum job_task_state { ERRAND_RUNNING, ERRAND_DONE, ERRAND_ABANDONED };

/* Work for that thread. Whichever of the two leaves it last frees it. */
struct job_task {
    weir_status_t (*run)(struct job_task *task);
    _Atomic uint32_t state;
    atomic_int awaited; /* The rank that is being fetched; or -1. */
    weir_status_t status;
    char reason[ERROR_TEXT_SIZE];
    struct meeting meeting; /* A copy, whose pointers are not followed. */
    size_t entry_size;
    char table[];
};

bool pmix_job_detect(char job[SETTING_TEXT_SIZE], int *rank)
{
    const char *namespace = getenv("PMIX_NAMESPACE"), *rank_text = getenv("PMIX_RANK");
    if (!namespace || !*namespace) return false;
    *rank = rank_text ? (int)strtol(rank_text, NULL, 10) : 0;

    /* Two of mpirun may choose the same namespace, but their servers differ. */
    uint8_t digest[crypto_shorthash_KEYBYTES] = {0};
    const char *parts[] = {namespace, getenv("PMIX_SERVER_URI2")};
    for (size_t i = 0; i < count_of(parts) && parts[i]; i++)
        crypto_shorthash(digest + i * crypto_shorthash_BYTES, (const uint8_t *)parts[i], strlen(parts[i]),
                         (const uint8_t[crypto_shorthash_KEYBYTES]){0});
    char text[2 * sizeof digest + 1];
    snprintf(job, SETTING_TEXT_SIZE, "pmix:%s", sodium_bin2hex(text, sizeof text, digest, sizeof digest));
    return true;
}

static void *job_task_work(void *argument)
{
    struct job_task *task = argument;
    task->status = task->run(task);
    snprintf(task->reason, sizeof task->reason, "%s", weir_last_error());
    /* acquire: the opener's last look at the task; see job_task_await */
    if (atomic_exchange(&task->state, ERRAND_DONE) == ERRAND_ABANDONED) {
        tsan_mirror_acquire(task);
        free(task);
    } else {
        futex_wake(&task->state, 1, FUTEX_IN_PROCESS);
    }
    return NULL;
}

static weir_status_t job_task_explain_delay(const struct meeting *meeting, int awaited)
{
    if (awaited < 0)
        return error_set(WEIR_ERR_UNREACHABLE, "the launcher's PMIx server did not answer within WEIR_OPEN_TIMEOUT");
    return error_set(WEIR_ERR_UNREACHABLE,
                     "rank %d of %d, and perhaps later ones, did not open the runtime %s within WEIR_OPEN_TIMEOUT",
                     awaited, meeting->size, meeting->title);
}

/* Runs the task. If it has to be left to the thread, the caller's pointer becomes NULL. */
static weir_status_t job_task_await(struct job_task **owned, const struct meeting *meeting)
{
    struct job_task *task = *owned;
    pthread_t thread;
    weir_status_t status = spawn_thread(&thread, "weir-pmix", job_task_work, task);
    if (status != WEIR_OK) return status;
    while (task->state == ERRAND_RUNNING && clock_now() < meeting->deadline)
        futex_wait(&task->state, ERRAND_RUNNING, meeting->deadline, FUTEX_IN_PROCESS);

    int awaited = task->awaited;
    tsan_mirror_release(task);
    /* release: every look at the task; see job_task_work */
    if (atomic_exchange(&task->state, ERRAND_ABANDONED) == ERRAND_RUNNING) {
        pthread_detach(thread);
        *owned = NULL;
        return job_task_explain_delay(meeting, awaited);
    }
    pthread_join(thread, NULL);
    return task->status == WEIR_OK ? WEIR_OK : error_set(task->status, "%s", task->reason);
}

static struct job_task *job_task_create(const struct meeting *meeting, weir_status_t (*run)(struct job_task *),
                                        size_t entry_size)
{
    struct job_task *task = calloc(1, sizeof *task + (size_t)meeting->size * entry_size);
    if (!task) return NULL;
    task->run = run;
    task->awaited = -1;
    task->meeting = *meeting;
    task->entry_size = entry_size;
    return task;
}

static weir_status_t job_task_connect(struct job_task *task)
{
    return pmix_client_connect(&task->meeting.rank, &task->meeting.size);
}

/* An task may outlive its open, and the count of opens must last as long as what was published. Where Weir is part of
 * the program itself, dlopen finds nothing, and nothing is needed. */
static void pmix_job_stay_loaded(void)
{
    Dl_info library;
    if (dladdr(&pmix_job_ops, &library)) dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
}

weir_status_t pmix_job_connect(struct meeting *meeting)
{
    pmix_job_stay_loaded();
    struct job_task *task = job_task_create(meeting, job_task_connect, 0);
    if (!task) return error_set(WEIR_ERR_NO_MEMORY, "no memory to call PMIx");
    weir_status_t status = job_task_await(&task, meeting);
    if (task && status == WEIR_OK) {
        meeting->rank = task->meeting.rank;
        meeting->size = task->meeting.size;
    }
    free(task);
    return status;
}

static weir_status_t job_task_fetch(struct job_task *task, const char *key, int rank)
{
    task->awaited = rank;
    /* No call begins after the deadline: the program may be on its way out by then, and finalizing PMIx. */
    for (int64_t since = clock_now(); clock_now() < task->meeting.deadline;) {
        weir_status_t status =
            pmix_client_fetch(rank, key, task->table + (size_t)rank * task->entry_size, task->entry_size);
        if (status != WEIR_ERR_TIMEOUT) return status;
        meeting_pause(&task->meeting, since, 50 * MILLISECOND);
    }
    return job_task_explain_delay(&task->meeting, rank);
}

static weir_status_t job_task_allgather(struct job_task *task)
{
    const struct meeting *meeting = &task->meeting;
    char key[MEETING_TITLE_SIZE + 32];
    snprintf(key, sizeof key, "weir.%u.%s", meeting->round, meeting->title);
    weir_status_t status =
        pmix_client_publish(key, task->table + (size_t)meeting->rank * task->entry_size, task->entry_size);
    for (int rank = 0; rank < meeting->size && status == WEIR_OK; rank++)
        if (rank != meeting->rank) status = job_task_fetch(task, key, rank);
    return status;
}

static weir_status_t pmix_job_exchange(const struct meeting *meeting, char *table, size_t entry_size)
{
    struct job_task *task = job_task_create(meeting, job_task_allgather, entry_size);
    if (!task) return error_set(WEIR_ERR_NO_MEMORY, "no memory for %d ranks", meeting->size);
    memcpy(task->table, table, (size_t)meeting->size * entry_size);
    weir_status_t status = job_task_await(&task, meeting);
    if (task && status == WEIR_OK) memcpy(table, task->table, (size_t)meeting->size * entry_size);
    free(task);
    return status;
}

/* When the last rank of a host exits, the launcher forgets what was published there. So a rank stays until the others
 * say that they have read its cards. What they say can be forgotten in the same way, so this wait is short, and its
 * running out is no failure. */
static void pmix_job_await_receipts(const struct meeting *meeting)
{
    struct meeting farewell = *meeting;
    farewell.round++;
    int64_t deadline = clock_now() + 2 * SECOND + meeting->size * MILLISECOND;
    if (deadline < farewell.deadline) farewell.deadline = deadline;
    char *receipts = calloc((size_t)meeting->size, 1);
    if (receipts) pmix_job_exchange(&farewell, receipts, 1);
    free(receipts);
}

static weir_status_t pmix_job_allgather(struct meeting *meeting, char *table, size_t entry_size)
{
    weir_status_t status = pmix_job_exchange(meeting, table, entry_size);
    if (status == WEIR_OK && meeting->round > 0) pmix_job_await_receipts(meeting);
    return status;
}

const struct meeting_ops pmix_job_ops = {.allgather = pmix_job_allgather};
