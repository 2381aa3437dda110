/* The one interface to the ways of starting a job: each is an allgather among the ranks that open one runtime. */
#pragma once

#include "runtime/base/clock.h"
#include "runtime/settings/options.h"

enum { MEETING_ENTRY_MAX = 1024, MEETING_TITLE_SIZE = 80 };

struct meeting {
    const struct settings *settings;
    struct given_job given;
    int rank, size;
    char title[MEETING_TITLE_SIZE]; /* Tells this runtime from the job's others; the same on every rank. */
    int64_t deadline;
    unsigned round;  /* How many allgathers have worked. */
    uint64_t strays; /* Callers that were turned away. */
    void *state;     /* The method's; NULL at first. */
};

struct meeting_ops {
    /* `table` has an entry for each rank, with this one's filled in. Waits for all ranks, and fills in the rest. It is
     * not called again after a failure. */
    weir_status_t (*allgather)(struct meeting *meeting, char *table, size_t entry_size);
    /* Gives back `state`, if that is set, without waiting for other ranks. */
    void (*adjourn)(struct meeting *meeting);
};

extern const struct meeting_ops assembly_ops;   /* WEIR_JOB */
extern const struct meeting_ops root_host_ops;  /* WEIR_ROOT, on rank 0 */
extern const struct meeting_ops root_guest_ops; /* WEIR_ROOT, on the others */
extern const struct meeting_ops given_ops;      /* weir_options_set_job */

/* ---- What the methods share ---- */

/* Waits for poll's `events`. False, with errno set, at the deadline. */
bool meeting_await(int socket, short events, int64_t deadline);

/* The pause before another try at something that was first tried at `since`. False if the deadline has passed. */
bool meeting_pause(const struct meeting *meeting, int64_t since, int64_t longest);

/* The ranks that did not come. Zero it, then add each. */
struct absentees {
    int count;
    char ranks[96]; /* "rank 1, 4 and more" */
};

void absentees_add(struct absentees *absentees, int rank);
weir_status_t absentees_report(const struct absentees *absentees, const struct meeting *meeting);
