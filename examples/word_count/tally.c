/* A hash table that sums the counts of equal words. */
#include "tally.h"

#include "support.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOT_COUNT = 64 };

struct tally_slot {
    uint64_t hash; /* 0 while the slot is free. */
    size_t offset;
};

uint64_t word_hash(const char *text, size_t length)
{
    /* FNV-1a, and one more round so that the last byte reaches every bit. */
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
    hash = (hash ^ (hash >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ? hash ^ (hash >> 32) : 1;
}

static void grow(struct tally *tally)
{
    size_t slot_count = tally->slot_count ? 2 * tally->slot_count : FIRST_SLOT_COUNT, mask = slot_count - 1;
    struct tally_slot *slots = allocate(slot_count, sizeof *slots);
    for (size_t i = 0; i < tally->slot_count; i++) {
        if (!tally->slots[i].hash) continue;
        size_t at = tally->slots[i].hash & mask;
        while (slots[at].hash) at = (at + 1) & mask;
        slots[at] = tally->slots[i];
    }
    free(tally->slots);
    tally->slots = slots;
    tally->slot_count = slot_count;
}

void tally_add(struct tally *tally, const char *text, size_t length, uint64_t count)
{
    if (4 * tally->slots_used >= 3 * tally->slot_count) grow(tally);

    uint64_t hash = word_hash(text, length);
    size_t mask = tally->slot_count - 1, at = hash & mask;
    for (; tally->slots[at].hash; at = (at + 1) & mask) {
        if (tally->slots[at].hash != hash) continue;
        struct word *word = words_at(&tally->words, tally->slots[at].offset);
        if (word->length == length && memcmp(word->text, text, length) == 0) {
            word->count += count;
            return;
        }
    }
    tally->slots[at] = (struct tally_slot){hash, words_append(&tally->words, text, length, count)};
    tally->slots_used++;
}

struct words tally_finish(struct tally *tally)
{
    struct words words = tally->words;
    free(tally->slots);
    *tally = (struct tally){0};
    return words;
}
