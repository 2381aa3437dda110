/* The policy, step by step: its proportions and its starvation bound. */
#include "runtime/progress/policy.h"
#include "unit.h"

enum { ALL_READY = 7, SMALL_WEIGHT_MAX = 7 };

static unsigned ceiling(unsigned dividend, unsigned divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static uint64_t period_of(const struct ratio *ratio)
{
    return (uint64_t)ratio->weights[0] * ratio->weights[1] * ratio->weights[2];
}

static void for_each_ratio(void (*check)(const struct ratio *))
{
    static const struct ratio wide[] = {{{8, 4, 1}},    {{1000, 1, 1}},    {{1, 1000, 1}},
                                        {{1, 1, 1000}}, {{1000, 1, 1000}}, {{64, 33, 5}}};
    for (size_t index = 0; index < count_of(wide); index++) check(&wide[index]);
    for (unsigned eager = 1; eager <= SMALL_WEIGHT_MAX; eager++)
        for (unsigned high = 1; high <= SMALL_WEIGHT_MAX; high++)
            for (unsigned low = 1; low <= SMALL_WEIGHT_MAX; low++) check(&(struct ratio){{eager, high, low}});
}

static void check_proportions(const struct ratio *ratio)
{
    for (unsigned ready = 1; ready <= ALL_READY; ready++) {
        unsigned turns[CLASSES] = {0}, total = 0;
        for (enum poll_class each = 0; each < CLASSES; each++) total += (ready >> each & 1) * ratio->weights[each];
        tick_t tick = 0;
        for (unsigned turn = 0; turn < 3 * total; turn++)
            turns[class_of_tick(tick = policy_next_tick(ratio, tick, ready))]++;
        for (enum poll_class each = 0; each < CLASSES; each++)
            assert_int_equal(turns[each], (ready >> each & 1) * 3 * ratio->weights[each]);
    }
}

TEST(ready_classes_share_every_period_exactly_by_weight)
{
    for_each_ratio(check_proportions);
    check_proportions(&(struct ratio){{1000, 999, 997}});
}

/* From `tick`, with all others always ready, until `victim` has a turn. Readiness that comes and goes only takes
 * ticks away from the others, which the random test below confirms. */
static void check_wait_from(const struct ratio *ratio, tick_t tick, enum poll_class victim)
{
    unsigned turns[CLASSES] = {0};
    for (enum poll_class due; (due = class_of_tick(tick = policy_next_tick(ratio, tick, ALL_READY))) != victim;)
        assert_in_range(++turns[due], 1, ceiling(ratio->weights[due], ratio->weights[victim]));
}

static void check_bound_from_every_tick(const struct ratio *ratio)
{
    for (enum poll_class last = 0; last < CLASSES; last++)
        for (uint64_t time = 0; time <= period_of(ratio); time += period_of(ratio) / ratio->weights[last])
            for (enum poll_class victim = 0; victim < CLASSES; victim++)
                check_wait_from(ratio, time << TICK_CLASS_BITS | last, victim);
}

TEST(from_every_state_a_ready_class_waits_no_longer_than_the_bound)
{
    for_each_ratio(check_bound_from_every_tick);
}

static void check_bound_under_random_load(const struct ratio *ratio)
{
    uint64_t seed = period_of(ratio);
    unsigned waited[CLASSES][CLASSES] = {0};
    tick_t tick = 0;
    for (int turn = 0; turn < 3000; turn++) {
        unsigned ready = 1 + (unsigned)random_below(&seed, ALL_READY);
        enum poll_class due = class_of_tick(tick = policy_next_tick(ratio, tick, ready));
        assert_true(ready >> due & 1);
        for (enum poll_class victim = 0; victim < CLASSES; victim++) {
            if (victim == due || !(ready >> victim & 1))
                memset(waited[victim], 0, sizeof waited[victim]);
            else
                assert_in_range(++waited[victim][due], 1, ceiling(ratio->weights[due], ratio->weights[victim]));
        }
    }
}

TEST(the_bound_holds_while_classes_come_and_go)
{
    for_each_ratio(check_bound_under_random_load);
}

enum { SLICE = 128 * 1024, SAVINGS = 8 * SLICE };

static void check_bytes(const struct ratio *ratio)
{
    uint64_t seed = period_of(ratio), moved[2] = {0};
    int64_t balance = 0, high = ratio->weights[CLASS_HIGH], low = ratio->weights[CLASS_LOW];
    for (int slice = 0; slice < 2000; slice++) {
        weir_priority_t owed = policy_owed(balance);
        uint64_t bytes = 1 + random_below(&seed, owed == WEIR_PRIORITY_HIGH ? SLICE / 4 : SLICE);
        balance = policy_charge(ratio, balance, owed, bytes, SAVINGS);
        moved[owed] += bytes;
        int64_t error = (int64_t)moved[WEIR_PRIORITY_HIGH] * low - (int64_t)moved[WEIR_PRIORITY_LOW] * high;
        assert_true(error <= SLICE * low && -error <= SLICE * high);
    }
}

TEST(bytes_follow_the_ratio_to_within_a_slice_whatever_the_slices_sizes)
{
    for_each_ratio(check_bytes);
}

static unsigned slices_until_high_is_owed(const struct ratio *ratio, int64_t balance)
{
    unsigned slices = 0;
    for (; policy_owed(balance) == WEIR_PRIORITY_LOW; slices++)
        balance = policy_charge(ratio, balance, WEIR_PRIORITY_LOW, SLICE, SAVINGS);
    return slices;
}

TEST(a_priority_that_stood_still_has_saved_up_little_and_an_absent_one_nothing)
{
    const struct ratio ratio = {{8, 4, 1}};
    int64_t beside_stuck = 0, alone = 0;
    for (int slice = 0; slice < 10000; slice++) {
        beside_stuck = policy_charge(&ratio, beside_stuck, WEIR_PRIORITY_HIGH, SLICE, SAVINGS);
        alone = policy_charge(&ratio, alone, WEIR_PRIORITY_HIGH, SLICE, 0);
    }
    assert_int_equal(slices_until_high_is_owed(&ratio, beside_stuck), SAVINGS / SLICE);
    assert_int_equal(slices_until_high_is_owed(&ratio, alone), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ready_classes_share_every_period_exactly_by_weight),
        cmocka_unit_test(from_every_state_a_ready_class_waits_no_longer_than_the_bound),
        cmocka_unit_test(the_bound_holds_while_classes_come_and_go),
        cmocka_unit_test(bytes_follow_the_ratio_to_within_a_slice_whatever_the_slices_sizes),
        cmocka_unit_test(a_priority_that_stood_still_has_saved_up_little_and_an_absent_one_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
