/* Runs tables of scenarios as cmocka tests. */
#pragma once

#include "support/job.h"

#include <stddef.h>

/* A table's row for a body that is named for the behaviour it shows; other fields may follow. */
#define SCENARIO(function) .name = #function, .body = function

struct group {
    const char *name;
    const struct scenario *scenarios; /* Ends with a row of zeros. */
};

struct suite {
    const char *name;
    const struct group *groups;
    size_t group_count;
    enum layout layout; /* For scenarios that give none. */
};

/* Runs the scenarios whose "group.name" fits the shell pattern, such as "cancel.*" or "!(ratio.*)", or all for NULL.
 * Returns an exit status: EXIT_SKIPPED if every one was skipped, and a failure if none fits. */
int suite_run(const struct suite *suite, const char *pattern);
