/* What a test body is given: its runtime, and ways to reach the other roles that do not go through Weir. */
#pragma once

#include "support/check.h"
#include "support/job.h"

#include <stdatomic.h>

enum { MAX_ROLES = 64, BOARD_SIZE = 8192 };

/* The first two roles, in a test whose messages go one way. */
enum { SENDER, RECEIVER };

#define MARKER_TAG (WEIR_ANY_TAG - 2)

struct role {
    int index, count;
    int round, variant;
    enum layout layout;
    weir_t *weir; /* NULL while closed. If the body leaves it open, it must close with WEIR_OK. */
    int peer;     /* For roles 0 and 1, the other one's rank. */
    bool has_progress_threads;
    _Atomic uint64_t *board; /* BOARD_SIZE numbers, zero at first, that every role sees. */
    struct stage *stage;
};

/* A runtime in the role's job that the caller must close. The settings may be NULL, here and below. */
weir_status_t role_open_another(const struct role *role, const char *settings, weir_t **weir);

/* Where the roles share a runtime, all of them make these calls together. */
weir_status_t role_open(struct role *role, const char *settings);
weir_status_t role_close(struct role *role, int64_t timeout);

int role_rank_of(const struct role *role, int index);
weir_lane_t *role_lane(const struct role *role, unsigned id, weir_priority_t priority);

/* Lane 0, which is high, for an even number; lane 1, which is low, for an odd one. */
weir_lane_t *high_or_low_lane(const struct role *role, size_t number);

/* Of the warnings that the runtimes of all roles have logged, those that contain `part`. */
unsigned role_count_warnings(const struct role *role, const char *part);
bool role_saw_warning(const struct role *role, const char *part);

/* SENDER and RECEIVER both call it. When the receiver returns, all that was sent earlier on the lane has arrived. */
void pass_marker(const struct role *role, weir_lane_t *lane);

/* Stands in for the progress threads, for a moment, if there are none. */
void role_serve(const struct role *role);
#define AWAIT_SERVING(role, condition) AWAIT((role_serve(role), (condition)))

/* Barriers among the roles that are not doomed. The quiet one makes no call to Weir. */
void meet(const struct role *role);
void meet_quietly(const struct role *role);

/* For roles with a process each. Stopping returns once every thread has stopped. A doomed role may die by SIGKILL. */
void role_stop(const struct role *role, int index);
void role_resume(const struct role *role, int index);
void role_doom(const struct role *role, int index);
void role_kill(const struct role *role, int index);
_Noreturn void await_death(void);

/* Odd ranks then have only tcp, so the even ones use both it and sm. */
extern bool roles_mix_channels;
