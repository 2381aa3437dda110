/* Everything that the word count sends and receives. */
#pragma once

#include "input.h"
#include "words.h"

#include <weir.h>

/* Each rank runs `threads` workers. They are numbered across the job, and each receives on a lane of its own. */
struct team {
    weir_t *weir;
    size_t threads;
    size_t workers;
};

/* Rank 0 measures the files and tells the others, so that all cut the same shares. False on every rank if it cannot. */
bool agree_on_input(const struct team *team, struct input *input);

/* Every worker calls this. It consumes `counted`, and returns the job's totals for the words that hash to `worker`. */
struct words shuffle(const struct team *team, size_t worker, struct words counted);

/* Every worker submits one list, which rank 0 collects. */
void submit_result(const struct team *team, size_t worker, const struct words *result);
struct words collect_result(const struct team *team, size_t worker);
