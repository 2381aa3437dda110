/* A list of counted words in one block of memory, so that it can be sent as it is. */
#include "words.h"

#include "support.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

static size_t padded_size(size_t length)
{
    const size_t alignment = alignof(struct word);
    return sizeof(struct word) + (length + alignment - 1) / alignment * alignment;
}

size_t words_append(struct words *words, const char *text, size_t length, uint64_t count)
{
    size_t offset = words->size;
    words->size += padded_size(length);
    if (words->size > words->capacity) {
        words->capacity = words->size + offset;
        words->bytes = reallocate(words->bytes, words->capacity);
    }
    struct word *word = memset(words_at(words, offset), 0, padded_size(length));
    word->count = count;
    word->length = length;
    memcpy(word->text, text, length);
    return offset;
}

void words_free(struct words *words)
{
    free(words->bytes);
    *words = (struct words){0};
}

const struct word *words_next(const struct words *words, const struct word *word)
{
    size_t offset = word ? (size_t)((const char *)word - words->bytes) + padded_size(word->length) : 0;
    return offset < words->size ? words_at(words, offset) : NULL;
}

static int by_falling_count(const void *left, const void *right)
{
    const struct word *a = *(const struct word *const *)left, *b = *(const struct word *const *)right;
    if (a->count != b->count) return a->count > b->count ? -1 : 1;
    int order = memcmp(a->text, b->text, a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

const struct word **words_most_frequent(const struct words *lists, size_t list_count, size_t limit, size_t *found)
{
    size_t total = 0;
    for (size_t i = 0; i < list_count; i++)
        for (const struct word *word = NULL; (word = words_next(&lists[i], word));) total++;

    const struct word **ranking = allocate(total, sizeof(const struct word *)), **next = ranking;
    for (size_t i = 0; i < list_count; i++)
        for (const struct word *word = NULL; (word = words_next(&lists[i], word));) *next++ = word;

    qsort(ranking, total, sizeof(const struct word *), by_falling_count);
    *found = total < limit ? total : limit;
    return ranking;
}
