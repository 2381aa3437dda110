/* A list of counted words in one block of memory, so that it can be sent as it is. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct word {
    uint64_t count;
    size_t length;
    char text[]; /* Any bytes, with no terminator; padded so that the next word is aligned. */
};

/* All zeroes is an empty list. */
struct words {
    char *bytes;
    size_t size, capacity;
};

/* Returns the word's offset. Offsets stay valid as the list grows; pointers do not. */
size_t words_append(struct words *words, const char *text, size_t length, uint64_t count);
void words_free(struct words *words);

static inline struct word *words_at(const struct words *words, size_t offset)
{
    return (struct word *)(words->bytes + offset);
}

/* The word after `word`, or the first if that is NULL. NULL past the last. */
const struct word *words_next(const struct words *words, const struct word *word);

/* The `limit` most frequent words of all the lists, ties in byte order. The caller frees the array. */
const struct word **words_most_frequent(const struct words *lists, size_t list_count, size_t limit, size_t *found);
