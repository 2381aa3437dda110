/* Hashed matching gives what a plain search from the oldest would. */
#include "runtime/match/match.h"
#include "unit.h"

enum { SLOTS = 300, STEPS = 50000, PEERS = 3 };
enum presence { UNUSED, LISTED, TAKEN };

struct key {
    int peer;
    uint64_t tag;
};

static struct key random_key(uint64_t *seed, uint64_t tags, bool may_be_wild)
{
    struct key key = {(int)random_below(seed, PEERS), random_below(seed, tags) << 40};
    if (may_be_wild && random_below(seed, 4) == 0) key.peer = WEIR_ANY_PEER;
    if (may_be_wild && random_below(seed, tags) == 0) key.tag = WEIR_ANY_TAG;
    return key;
}

/* The oldest listed candidate that fits, or -1. */
static int plain_search(const struct candidate *const *candidates, const enum presence *presence, struct key key,
                        bool key_is_pattern)
{
    int oldest = -1;
    for (int slot = 0; slot < SLOTS; slot++) {
        const struct candidate *each = candidates[slot];
        if (presence[slot] != LISTED || (oldest >= 0 && candidates[oldest]->age < each->age)) continue;
        if (key_is_pattern ? pattern_fits(key.peer, key.tag, each->peer, each->tag)
                           : pattern_fits(each->peer, each->tag, key.peer, key.tag))
            oldest = slot;
    }
    return oldest;
}

static void check_postings(uint64_t seed, uint64_t tags)
{
    static struct posting slots[SLOTS];
    const struct candidate *candidates[SLOTS];
    enum presence presence[SLOTS] = {0};
    struct postings postings;
    postings_init(&postings);
    for (int slot = 0; slot < SLOTS; slot++) candidates[slot] = &slots[slot].candidate;
    for (int step = 0; step < STEPS; step++) {
        int slot = (int)random_below(&seed, SLOTS);
        struct key key = random_key(&seed, tags, presence[slot] == UNUSED);
        if (presence[slot] == UNUSED) {
            slots[slot].candidate = (struct candidate){.peer = key.peer, .tag = key.tag};
            postings_prepare(&postings, &slots[slot]);
            postings_add(&postings, &slots[slot]);
            presence[slot] = LISTED;
        } else if (presence[slot] == TAKEN) {
            presence[slot] = random_below(&seed, 50) ? UNUSED : LISTED;
            if (presence[slot] == LISTED) postings_restore(&postings, &slots[slot]);
        } else {
            int expected = plain_search(candidates, presence, key, false);
            assert_ptr_equal(postings_find(&postings, key.peer, key.tag), expected < 0 ? NULL : &slots[expected]);
            if (expected >= 0) slot = expected; /* Otherwise a cancel. */
            postings_remove(&postings, &slots[slot]);
            presence[slot] = TAKEN;
        }
    }
    postings_destroy(&postings);
}

static void check_arrivals(uint64_t seed, uint64_t tags)
{
    static struct arrival slots[SLOTS];
    const struct candidate *candidates[SLOTS];
    enum presence presence[SLOTS] = {0};
    struct arrivals arrivals;
    arrivals_init(&arrivals);
    for (int slot = 0; slot < SLOTS; slot++) candidates[slot] = &slots[slot].candidate;
    for (int step = 0; step < STEPS; step++) {
        int slot = (int)random_below(&seed, SLOTS);
        struct key key = random_key(&seed, tags, presence[slot] == LISTED);
        if (presence[slot] == UNUSED) {
            arrivals_prepare(&arrivals, &slots[slot], key.peer, key.tag);
            arrivals_add(&arrivals, &slots[slot]);
            presence[slot] = LISTED;
        } else if (presence[slot] == TAKEN) {
            presence[slot] = random_below(&seed, 50) ? UNUSED : LISTED;
            if (presence[slot] == LISTED) arrivals_restore(&arrivals, &slots[slot]);
        } else {
            int expected = plain_search(candidates, presence, key, true);
            assert_ptr_equal(arrivals_find(&arrivals, key.peer, key.tag), expected < 0 ? NULL : &slots[expected]);
            if (expected >= 0) slot = expected;
            arrivals_remove(&arrivals, &slots[slot]);
            presence[slot] = TAKEN;
        }
    }
    arrivals_destroy(&arrivals);
}

TEST(a_message_finds_the_oldest_receive_that_takes_it)
{
    check_postings(1, 4);
    check_postings(2, 200);
}

TEST(a_receive_finds_the_oldest_message_that_it_takes)
{
    check_arrivals(3, 4);
    check_arrivals(4, 200);
}

static size_t entries_passed_to_find_each(const struct table *table)
{
    size_t passed = 0;
    for (size_t bucket = 0; bucket < table->capacity; bucket++) {
        size_t depth = 0;
        for (const struct table_entry *entry = table->buckets[bucket]; entry; entry = entry->next) passed += ++depth;
    }
    return passed;
}

TEST(chains_stay_short_wherever_the_tags_keep_their_bits)
{
    enum { KEYS = 4096, KEYS_BITS = 12 };
    static struct table_entry entries[KEYS];
    for (unsigned shift = 0; shift <= 64 - KEYS_BITS + 1; shift++) {
        bool by_peer = shift > 64 - KEYS_BITS;
        struct table table;
        table_init(&table);
        for (uint64_t key = 0; key < KEYS; key++)
            table_add(&table, &entries[key], by_peer ? (int)key : 1, by_peer ? 0 : key << shift);
        assert_in_range(entries_passed_to_find_each(&table), KEYS, 3 * KEYS);
        table_destroy(&table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_finds_the_oldest_receive_that_takes_it),
        cmocka_unit_test(a_receive_finds_the_oldest_message_that_it_takes),
        cmocka_unit_test(chains_stay_short_wherever_the_tags_keep_their_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
