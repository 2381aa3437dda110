/* Misuse of either kind of mutex is caught with one thread, and the report names the lock and the places. */
#include "runtime/lane.h"
#include "unit.h"

static struct lock_domain domain;
static struct mutex alpha, beta, other_beta;
static struct conditional_mutex gamma_lock;

static int set_up(__attribute__((unused)) void **state)
{
    static const struct log log = {.level = WEIR_LOG_ERROR, .rank = -1};
    domain.checker = lock_checker_create(&log);
    heavy_barrier_init(&domain.barrier, BARRIER_THREADS, true);
    mutex_init(&alpha, &domain, "alpha");
    mutex_init(&beta, &domain, "beta");
    mutex_init(&other_beta, &domain, "beta");
    conditional_mutex_init(&gamma_lock, &domain, "gamma");
    return 0;
}

static void expect_fault(void (*misuse)(void), const char *const *parts)
{
    struct ending ending = run_in_child(misuse);
    assert_true(WIFSIGNALED(ending.status) && WTERMSIG(ending.status) == SIGABRT);
    for (; *parts; parts++) assert_contains(ending.errors, *parts);
}

#define EXPECT_FAULT(misuse, ...) expect_fault(misuse, (const char *[]){__VA_ARGS__, NULL})

static void lock_plain_twice(void) UNSHARED
{
    mutex_lock_at(&alpha, "first.c:1");
    mutex_lock_at(&alpha, "second.c:2");
}

static void lock_conditional_twice(void) UNSHARED
{
    conditional_lock_at(&gamma_lock, "first.c:1");
    conditional_lock_at(&gamma_lock, "second.c:2");
}

TEST(double_locking_is_caught)
{
    EXPECT_FAULT(lock_plain_twice, "double lock", "alpha", "first.c:1", "second.c:2");
    EXPECT_FAULT(lock_conditional_twice, "double lock", "gamma", "first.c:1", "second.c:2");
}

static void unlock_a_free_mutex(void) UNSHARED
{
    mutex_unlock_at(&alpha, "second.c:2");
}

static void *unlock_conditional(void *unused) UNSHARED
{
    conditional_unlock_at(&gamma_lock, "second.c:2");
    return unused;
}

static void unlock_from_another_thread(void) UNSHARED
{
    conditional_lock_at(&gamma_lock, "first.c:1");
    run_threads(1, unlock_conditional, NULL);
}

TEST(unlocking_by_a_non_owner_is_caught)
{
    EXPECT_FAULT(unlock_a_free_mutex, "non-owner", "alpha", "not locked", "second.c:2");
    EXPECT_FAULT(unlock_from_another_thread, "non-owner", "gamma", "first.c:1", "second.c:2");
}

static void take_alpha_then_gamma(void)
{
    mutex_lock_at(&alpha, "early.c:1");
    conditional_lock_at(&gamma_lock, "early.c:2");
    conditional_unlock(&gamma_lock);
    mutex_unlock(&alpha);
}

static void invert_two(void) UNSHARED
{
    take_alpha_then_gamma();
    conditional_lock_at(&gamma_lock, "late.c:3");
    mutex_lock_at(&alpha, "late.c:4");
}

static void invert_three(void) UNSHARED
{
    take_alpha_then_gamma();
    conditional_lock(&gamma_lock);
    mutex_lock(&beta);
    conditional_unlock(&gamma_lock);
    mutex_lock_at(&alpha, "late.c:4");
}

static void nest_two_of_a_kind(void) UNSHARED
{
    mutex_lock_at(&beta, "first.c:1");
    mutex_lock_at(&other_beta, "second.c:2");
}

TEST(an_order_that_could_deadlock_is_caught)
{
    EXPECT_FAULT(invert_two, "inversion", "alpha", "gamma", "early.c:1", "early.c:2", "late.c:3", "late.c:4");
    EXPECT_FAULT(invert_three, "inversion", "alpha", "beta", "early.c:2", "late.c:4");
    EXPECT_FAULT(nest_two_of_a_kind, "inversion", "beta", "first.c:1", "second.c:2");
}

static void try_against_the_order(void)
{
    take_alpha_then_gamma();
    take_alpha_then_gamma();
    conditional_lock(&gamma_lock);
    if (!mutex_try_lock(&alpha)) abort();
    mutex_unlock(&alpha);
    conditional_unlock(&gamma_lock);
}

TEST(a_kept_order_and_a_try_against_it_pass)
{
    struct ending ending = run_in_child(try_against_the_order);
    assert_string_equal(ending.errors, "");
    assert_int_equal(ending.status, 0);
}

static void send_with_the_lane_locked(void) UNSHARED
{
    weir_t *weir;
    weir_lane_t *lane;
    setenv("WEIR_LOCK_CHECK", "1", true);
    if (weir_open(NULL, &weir) != WEIR_OK || weir_lane_open(weir, 0, WEIR_PRIORITY_HIGH, &lane) != WEIR_OK) return;
    lane_lock(lane);
    weir_send(lane, 0, 0, NULL, 0);
}

TEST(the_setting_checks_the_runtimes_own_locks_in_any_build)
{
    EXPECT_FAULT(send_with_the_lane_locked, "double lock", "\"lane\"", "runtime/post.c:", "lock_checker_test.c:");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(double_locking_is_caught),
        cmocka_unit_test(unlocking_by_a_non_owner_is_caught),
        cmocka_unit_test(an_order_that_could_deadlock_is_caught),
        cmocka_unit_test(a_kept_order_and_a_try_against_it_pass),
        cmocka_unit_test(the_setting_checks_the_runtimes_own_locks_in_any_build),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
