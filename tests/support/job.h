/* Runs one test body in several roles at once, in processes of their own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct role;

enum layout {
    LAYOUT_OF_SUITE,
    LAYOUT_PROCESSES, /* Each role is a rank in its own process. */
    LAYOUT_RUNTIMES,  /* Each role is a rank with its own runtime, all in one process, where TSan sees both ends. */
    LAYOUT_THREADS,   /* The roles are threads that share the one rank of a job of one. */
};

struct scenario {
    const char *name;
    void (*body)(struct role *role);
    enum layout layout;
    int roles;            /* Two, unless given. */
    int rounds;           /* How often the job is started, always under the same name. Once, unless given. */
    int variant;          /* For a body that serves several scenarios. */
    const char *settings; /* "WEIR_A=1 WEIR_B=2". They beat the environment's. */
    bool starts_closed;   /* The body opens the runtime itself. */
    bool needs_ranks;     /* It has no meaning where the roles share a rank. */
    int64_t timeout;      /* For each round. Three times PATIENCE, unless given. */
};

enum outcome { OUTCOME_PASSED, OUTCOME_SKIPPED, OUTCOME_FAILED };

/* It fails if any process fails a check, crashes, draws a sanitizer's report or outlasts the timeout. Whatever the
 * outcome, every process that it started, and every child of theirs, has been reaped when it returns. */
enum outcome job_run(const struct scenario *scenario);
