/* The files to count, taken as one run of bytes that is cut into equal shares. */
#pragma once

#include "words.h"

#include <stdbool.h>

struct input {
    char **paths;
    uint64_t *sizes;
    size_t file_count;
};

/* Fills in the sizes. False, after a complaint about each, if some file cannot be read. */
bool input_measure(struct input *input);

/* Counts the words that begin in one share, wherever they end. White space and the end of a file end a word. */
struct words input_count_share(const struct input *input, size_t share, size_t share_count);
