/* Chooses the way that the job starts, and runs its two allgathers: where the ranks are, then their cards. */
#include "runtime/launch/launch.h"

#include "runtime/base/error.h"
#include "runtime/base/escape.h"
#include "runtime/base/local_socket.h"
#include "runtime/launch/membership.h"
#include "runtime/launch/pmix_job.h"
#include "runtime/launch/whereabouts.h"
#include "runtime/settings/resolve.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An entry is a verdict, then either what the rank shares or the reason why its open failed. */
enum entry_verdict { ENTRY_SHARED = 'S', ENTRY_FAILED = 'F' };

enum { VERDICT_SIZE = 1, CARDS_SIZE = CHANNEL_KINDS * sizeof(struct card), ENTRY_SIZE = VERDICT_SIZE + CARDS_SIZE };

_Static_assert(sizeof(struct whereabouts) <= CARDS_SIZE, "the cards are the largest entry");
_Static_assert((int)ENTRY_SIZE <= (int)MEETING_ENTRY_MAX, "every method can carry the cards");

/* ---- Finding the job ---- */

/* Runtimes pair by name, or else by the order in which each rank opens them. PMIx needs the order within a name too. */
static weir_status_t launch_make_title(struct launch *launch, const char *job, int rank)
{
    struct meeting *meeting = &launch->meeting;
    const char *name = meeting->settings->name;
    bool is_counted = !*name || launch->method == &pmix_job_ops;
    struct membership *membership = membership_add(job, rank, is_counted ? name : "");
    if (!membership) return error_set(WEIR_ERR_NO_MEMORY, "no memory to join the job");
    size_t length = *name ? (size_t)snprintf(meeting->title, sizeof meeting->title, "\"%.48s\"", name) : 0;
    if (!is_counted) return WEIR_OK;
    launch->membership = membership;
    launch->number = membership_take_number(membership);
    snprintf(meeting->title + length, sizeof meeting->title - length, "#%u", launch->number + 1);
    return WEIR_OK;
}

/* Leaves the method unset if the rank is another process's. */
static weir_status_t launch_enrol(struct launch *launch, const struct meeting_ops *method, const char *job, int rank)
{
    /* People hand out the ranks of WEIR_ROOT, so there a second process with a rank is a mistake for rank 0 to name. */
    bool needs_claim = method == &assembly_ops || method == &pmix_job_ops;
    if (membership_is_inherited(job, rank) || (needs_claim && !membership_claim(job, rank, &launch->claim))) {
        log_write(&launch->meeting.settings->log, WEIR_LOG_WARN,
                  "another process is rank %d of job %s, so this one is a job of one", rank, job);
        return WEIR_OK;
    }
    launch->method = method;
    return launch_make_title(launch, job, rank);
}

static weir_status_t launch_find_by_settings(struct launch *launch, const struct settings *settings)
{
    if (settings->size == 1) return WEIR_OK;
    int rank = (int)settings->rank;
    weir_status_t status = *settings->root
                               ? launch_enrol(launch, rank ? &root_guest_ops : &root_host_ops, settings->root, rank)
                               : launch_enrol(launch, &assembly_ops, settings->job, rank);
    if (!launch->method) return status;
    launch->meeting.rank = rank;
    launch->meeting.size = (int)settings->size;
    return status;
}

/* srun without --mpi=pmix, MPICH's mpiexec and torchrun start several processes, and offer Weir no way to meet. */
static void launch_warn_of_other_launchers(const struct log *log)
{
    static const char *const sizes[] = {"SLURM_STEP_NUM_TASKS", "PMI_SIZE", "WORLD_SIZE"};
    for (size_t i = 0; i < count_of(sizes); i++) {
        const char *size = getenv(sizes[i]);
        if (!size || strtol(size, NULL, 10) < 2) continue;
        log_write(
            log, WEIR_LOG_WARN,
            "%s is %s, but without PMIx or WEIR_ROOT this process is a job of one; WEIR_SIZE=1 says that is meant",
            sizes[i], size);
        return;
    }
}

static weir_status_t launch_find_by_launcher(struct launch *launch)
{
    char job[SETTING_TEXT_SIZE];
    int rank;
    if (!pmix_job_detect(job, &rank)) {
        launch_warn_of_other_launchers(&launch->meeting.settings->log);
        return WEIR_OK;
    }
    weir_status_t status = launch_enrol(launch, &pmix_job_ops, job, rank);
    return status == WEIR_OK && launch->method ? pmix_job_connect(&launch->meeting) : status;
}

/* The nearest word wins: the program's, then WEIR_SIZE, as from a `weir run` under mpirun, then the launcher's. */
static weir_status_t launch_find(struct launch *launch, const weir_options_t *options)
{
    struct meeting *meeting = &launch->meeting;
    if (options && options->job.allgather) {
        launch->method = &given_ops;
        meeting->given = options->job;
        meeting->rank = options->job.rank;
        meeting->size = options->job.size;
        return WEIR_OK;
    }
    if (settings_is_given(meeting->settings, "WEIR_SIZE")) return launch_find_by_settings(launch, meeting->settings);
    return launch_find_by_launcher(launch);
}

/* ---- Meeting the other ranks ---- */

static char *launch_entry(const struct launch *launch, int rank, size_t size)
{
    return launch->table + (size_t)rank * (VERDICT_SIZE + size);
}

static weir_status_t launch_allgather(struct launch *launch, enum entry_verdict verdict, const void *mine, size_t size)
{
    char *entry = launch_entry(launch, launch->rank, size);
    *entry = (char)verdict;
    memcpy(entry + VERDICT_SIZE, mine, size);
    launch->is_owing = false;
    weir_status_t status = launch->method->allgather(&launch->meeting, launch->table, VERDICT_SIZE + size);
    launch->meeting.round += status == WEIR_OK;
    launch->strays = launch->meeting.strays;
    return status;
}

/* Takes this rank's turn in an allgather with its latest error, which stays the latest. */
static void launch_share_failure(struct launch *launch, size_t size)
{
    char reason[ENTRY_SIZE + ERROR_TEXT_SIZE] = "";
    snprintf(reason, sizeof reason, "%s", weir_last_error());
    launch_allgather(launch, ENTRY_FAILED, reason, size);
    error_set(WEIR_OK, "%s", reason);
}

static weir_status_t launch_share(struct launch *launch, const void *mine, size_t size)
{
    weir_status_t status = launch_allgather(launch, ENTRY_SHARED, mine, size);
    for (int rank = 0; rank < launch->size && status == WEIR_OK; rank++) {
        char *entry = launch_entry(launch, rank, size), reason[ERROR_TEXT_SIZE];
        if (*entry == ENTRY_SHARED) continue;
        if (*entry != ENTRY_FAILED) return error_set(WEIR_ERR_INVALID, "the allgather left out rank %d", rank);
        entry[size] = '\0';
        escape_text(entry + VERDICT_SIZE, reason, sizeof reason);
        return error_set(WEIR_ERR_UNREACHABLE, "rank %d could not open: %s", rank, reason);
    }
    return status;
}

/* Every rank judges the same table, so either all go on to the cards or none does. */
static weir_status_t launch_survey(struct launch *launch)
{
    struct whereabouts own, other;
    weir_status_t status = whereabouts_find(launch->rank, launch->size, &own);
    if (status == WEIR_OK)
        status = launch_share(launch, &own, sizeof own);
    else
        launch_share_failure(launch, sizeof own);
    for (int rank = 0; rank < launch->size && status == WEIR_OK; rank++) {
        memcpy(&other, launch_entry(launch, rank, sizeof other) + VERDICT_SIZE, sizeof other);
        status = whereabouts_check(&own, &other, rank);
        launch->nearness[rank] = (uint8_t)whereabouts_compare(&own, &other);
        launch->spans_hosts |= launch->nearness[rank] == FAR_AWAY;
    }
    launch->is_owing = status == WEIR_OK;
    return status;
}

static void launch_adjourn(struct launch *launch)
{
    if (launch->meeting.state) launch->method->adjourn(&launch->meeting);
    launch->meeting.state = NULL;
    free(launch->table);
    launch->table = NULL;
}

weir_status_t launch_join(struct launch *launch, const weir_options_t *options, struct settings *settings)
{
    *launch = (struct launch){
        .size = 1,
        .claim = -1,
        .meeting = {.settings = settings, .size = 1, .deadline = deadline_after(clock_now(), settings->open_timeout)}};
    memberships_hold();
    weir_status_t status = launch_find(launch, options);
    if (status != WEIR_OK) return status;
    if (launch->meeting.size > 1) {
        launch->rank = launch->meeting.rank;
        launch->size = launch->meeting.size;
        settings->log.rank = launch->rank;
    }

    launch->nearness = calloc((size_t)launch->size, sizeof *launch->nearness);
    launch->table = calloc((size_t)launch->size, ENTRY_SIZE);
    if (!launch->nearness || !launch->table)
        return error_set(WEIR_ERR_NO_MEMORY, "no memory for %d ranks", launch->size);
    /* Only NEAR_KIN can reach the socket of WEIR_JOB. */
    return launch->size == 1 || launch->method == &assembly_ops ? WEIR_OK : launch_survey(launch);
}

weir_status_t launch_share_cards(struct launch *launch, struct card *cards)
{
    weir_status_t status = WEIR_OK;
    if (launch->size > 1) status = launch_share(launch, &cards[(size_t)launch->rank * CHANNEL_KINDS], CARDS_SIZE);
    for (int rank = 0; rank < launch->size && status == WEIR_OK; rank++)
        if (rank != launch->rank)
            memcpy(&cards[(size_t)rank * CHANNEL_KINDS], launch_entry(launch, rank, CARDS_SIZE) + VERDICT_SIZE,
                   CARDS_SIZE);
    launch_adjourn(launch);
    return status;
}

void launch_leave(struct launch *launch)
{
    if (launch->is_owing) launch_share_failure(launch, CARDS_SIZE);
    launch_adjourn(launch);
    /* An open that met nobody does not count, so that another try can meet a rank that was late. */
    if (launch->membership && !launch->meeting.round) membership_return_number(launch->membership, launch->number);
    free(launch->nearness);
    local_close(launch->claim);
    memberships_release();
}
