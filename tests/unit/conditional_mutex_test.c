/* The conditional mutex excludes, and is biased exactly when one thread has it to itself. */
#include "runtime/locks/conditional_mutex.h"
#include "unit.h"

enum { ROUNDS = 20000 };

static struct lock_domain domain;
static struct conditional_mutex mutex;
static uint64_t guarded_count;

static int with_barrier(bool wanted)
{
    heavy_barrier_init(&domain.barrier, BARRIER_THREADS, wanted);
    conditional_mutex_init(&mutex, &domain, "tested");
    guarded_count = 0;
    return 0;
}

static int set_up(__attribute__((unused)) void **state)
{
    return with_barrier(true);
}

static int set_up_without_barrier(__attribute__((unused)) void **state)
{
    return with_barrier(false);
}

static int tear_down(__attribute__((unused)) void **state)
{
    conditional_mutex_destroy(&mutex);
    return 0;
}

/* The lock word is the only thing that a read-modify-write could touch. */
static bool lock_takes_the_real_lock(void)
{
    conditional_lock(&mutex);
    bool is_real = mutex.real.state != LOCK_FREE;
    conditional_unlock(&mutex);
    return is_real;
}

static void *use_once(void *is_real)
{
    *(bool *)is_real = lock_takes_the_real_lock();
    return NULL;
}

static void *visit_once(void *unused)
{
    conditional_visit(&mutex);
    conditional_unlock(&mutex);
    return unused;
}

static void *try_to_visit(void *has_entered)
{
    *(bool *)has_entered = false;
    if (conditional_try_visit(&mutex)) {
        *(bool *)has_entered = true;
        conditional_unlock(&mutex);
    }
    return NULL;
}

TEST(a_lone_thread_leaves_the_real_lock_alone)
{
    if (!heavy_barrier_works(&domain.barrier)) skip();
    lock_takes_the_real_lock();
    /* If it tried for the real lock now, it would wait for ever. */
    lock_word_take(&mutex.real);
    for (int round = 0; round < ROUNDS; round++) lock_takes_the_real_lock();
    assert_int_equal(mutex.real.state, LOCK_HELD);
}

TEST(the_bias_returns_at_once_after_a_visit)
{
    if (!heavy_barrier_works(&domain.barrier)) skip();
    assert_false(lock_takes_the_real_lock());
    run_threads(1, visit_once, NULL);
    assert_null(mutex.bias);
    assert_false(lock_takes_the_real_lock());
}

TEST(it_stays_shared_while_users_change_and_is_biased_again_afterwards)
{
    if (!heavy_barrier_works(&domain.barrier)) skip();
    lock_takes_the_real_lock();
    for (int migration = 0; migration < 20; migration++) {
        bool is_real;
        run_threads(1, use_once, &is_real);
        assert_true(is_real);
        for (int round = 0; round < 100; round++) assert_true(lock_takes_the_real_lock());
    }
    for (int round = 0; round < ROUNDS; round++) lock_takes_the_real_lock();
    assert_false(lock_takes_the_real_lock());
}

TEST(a_try_fails_while_the_owner_is_inside)
{
    bool has_entered;
    conditional_lock(&mutex);
    run_threads(1, try_to_visit, &has_entered);
    conditional_unlock(&mutex);
    assert_false(has_entered);
    run_threads(1, try_to_visit, &has_entered);
    assert_true(has_entered);
}

TEST(without_the_barrier_it_is_always_a_real_lock)
{
    for (int round = 0; round < ROUNDS; round++) assert_true(lock_takes_the_real_lock());
}

static atomic_uint next_role;
static atomic_bool is_owner_done;
static _Atomic uint64_t expected_count;

/* One owner, whose bias a visitor and an occasional user keep taking away. */
static void *contend(void *unused)
{
    unsigned role = next_role++;
    uint64_t mine = 0;
    for (int round = 0; role == 0 ? round < 50 * ROUNDS : !is_owner_done; round++) {
        if (role == 0 || (role == 1 && round % 64 == 0))
            conditional_lock(&mutex);
        else if (role == 1)
            conditional_visit(&mutex);
        else if (!conditional_try_visit(&mutex))
            continue;
        guarded_count++;
        conditional_unlock(&mutex);
        mine++;
    }
    if (role == 0) is_owner_done = true;
    expected_count += mine;
    return unused;
}

TEST(it_excludes_while_the_bias_comes_and_goes)
{
    run_threads(3, contend, NULL);
    assert_int_equal(guarded_count, expected_count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_lone_thread_leaves_the_real_lock_alone, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_bias_returns_at_once_after_a_visit, set_up, tear_down),
        cmocka_unit_test_setup_teardown(it_stays_shared_while_users_change_and_is_biased_again_afterwards, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_try_fails_while_the_owner_is_inside, set_up, tear_down),
        cmocka_unit_test_setup_teardown(without_the_barrier_it_is_always_a_real_lock, set_up_without_barrier,
                                        tear_down),
        cmocka_unit_test_setup_teardown(it_excludes_while_the_bias_comes_and_goes, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
