/* Hands scenarios to cmocka, which reports on them. */
#include "support/suite.h"

#include "support/check.h"
#include "support/counters.h"

#include <fnmatch.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum { MAX_TESTS = 256 };

static struct entry {
    char name[160];
    struct scenario scenario;
} entries[MAX_TESTS];

static size_t skipped;

static void run_entry(void **state)
{
    const struct entry *entry = *state;
    enum outcome outcome = job_run(&entry->scenario);

    if (outcome == OUTCOME_FAILED) fail();
    if (outcome == OUTCOME_SKIPPED) {
        skipped++;
        skip();
    }
}

int suite_run(const struct suite *suite, const char *pattern)
{
    static struct CMUnitTest tests[MAX_TESTS];
    size_t count = 0;

    for (const struct group *group = suite->groups; group < suite->groups + suite->group_count; group++) {
        for (const struct scenario *scenario = group->scenarios; scenario->name; scenario++) {
            CHECK(count < MAX_TESTS);
            struct entry *entry = &entries[count];

            snprintf(entry->name, sizeof entry->name, "%s.%s", group->name, scenario->name);
            if (pattern && fnmatch(pattern, entry->name, FNM_EXTMATCH) != 0) continue;
            entry->scenario = *scenario;
            if (scenario->layout == LAYOUT_OF_SUITE) entry->scenario.layout = suite->layout;
            tests[count++] = (struct CMUnitTest){.name = entry->name, .test_func = run_entry, .initial_state = entry};
        }
    }
    CHECK_THAT(count > 0, "no test fits the pattern");
    if (_cmocka_run_group_tests(suite->name, tests, count, NULL, NULL) != 0) return EXIT_FAILURE;
    if (skipped == count) return EXIT_SKIPPED;
    counters_check_totals();
    return EXIT_SUCCESS;
}
