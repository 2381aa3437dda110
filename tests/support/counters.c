/* Reads counters, and sums the expected ones in memory that every process of a suite inherits. */
#include "support/counters.h"

#include "support/check.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MAX_EXPECTATIONS = 32 };

static struct expectation {
    char word[64]; /* A counter's name, after a '!' if it must stay at 0. */
    _Atomic uint64_t total;
} * expectations;

static size_t expectation_count;

__attribute__((constructor)) static void read_expectations(void)
{
    const char *words = getenv("EXPECT_COUNTERS");

    if (!words) return;
    expectations =
        mmap(NULL, MAX_EXPECTATIONS * sizeof *expectations, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(expectations != MAP_FAILED);
    for (int used; sscanf(words, "%63s%n", expectations[expectation_count].word, &used) == 1; words += used)
        CHECK(++expectation_count < MAX_EXPECTATIONS);
}

static bool is_forbidden(const struct expectation *expectation)
{
    return expectation->word[0] == '!';
}

static const char *name_of(const struct expectation *expectation)
{
    return expectation->word + is_forbidden(expectation);
}

uint64_t counter_value(const weir_t *weir, const char *name)
{
    weir_counter_t counter;

    for (size_t i = 0; weir_counter_at(weir, i, &counter) == WEIR_OK; i++)
        if (strcmp(counter.name, name) == 0) return counter.value;
    FAIL("there is no counter %s", name);
}

/* A runtime that opened no network, such as a job of one, has no counters. Relaxed, to give TSan no ordering. */
void counters_add_to_totals(const weir_t *weir)
{
    if (expectation_count == 0 || weir_counter_at(weir, 0, &(weir_counter_t){0}) != WEIR_OK) return;
    for (struct expectation *each = expectations; each < expectations + expectation_count; each++)
        atomic_fetch_add_explicit(&each->total, counter_value(weir, name_of(each)), memory_order_relaxed);
}

void counters_check_totals(void)
{
    for (size_t i = 0; i < expectation_count; i++)
        printf("%s: %" PRIu64 "\n", name_of(&expectations[i]), expectations[i].total);
    fflush(stdout);
    for (size_t i = 0; i < expectation_count; i++)
        CHECK_THAT((expectations[i].total == 0) == is_forbidden(&expectations[i]), "this run should %shave counted %s",
                   is_forbidden(&expectations[i]) ? "not " : "", name_of(&expectations[i]));
}
