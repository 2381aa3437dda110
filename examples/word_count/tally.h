/* A hash table that sums the counts of equal words. */
#pragma once

#include "words.h"

/* All zeroes is an empty tally. */
struct tally {
    struct words words; /* Each distinct word once. */
    struct tally_slot *slots;
    size_t slot_count, slots_used;
};

/* The same in every process, and never 0. */
uint64_t word_hash(const char *text, size_t length);

void tally_add(struct tally *tally, const char *text, size_t length, uint64_t count);

/* Frees the table and hands its words to the caller. */
struct words tally_finish(struct tally *tally);
