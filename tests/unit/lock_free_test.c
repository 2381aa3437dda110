/* Free lists, pending queues and the pools made of them; and that ThreadSanitizer still bites across them. */
#include "channels/pool.h"
#include "unit.h"

#include <sched.h>

enum { THREADS = 4, ROUNDS = 50000 };

struct item {
    node_t node;
    uint64_t uses;
    unsigned producer, number;
};

static struct free_list list;

static void *borrow_often(void *unused)
{
    for (int round = 0; round < ROUNDS;) {
        node_t *node = free_list_get(&list);
        if (!node) continue;
        container_of(node, struct item, node)->uses++;
        free_list_put(&list, node);
        round++;
    }
    return unused;
}

TEST(a_free_list_gives_each_node_to_one_thread_at_a_time)
{
    struct item items[THREADS] = {0};
    for (int index = 0; index < THREADS; index++) free_list_put(&list, &items[index].node);
    run_threads(THREADS, borrow_often, NULL);
    uint64_t uses = 0;
    for (int index = 0; index < THREADS; index++) uses += container_of(free_list_get(&list), struct item, node)->uses;
    assert_null(free_list_get(&list));
    assert_int_equal(uses, THREADS * ROUNDS);
}

static struct pending_queue queue;
static struct item queued[THREADS][ROUNDS];
static atomic_uint next_producer;
static unsigned in_order[THREADS];

static void *produce_or_consume(void *unused)
{
    unsigned producer = next_producer++;
    for (unsigned number = 0; producer < THREADS && number < ROUNDS; number++) {
        queued[producer][number] = (struct item){.producer = producer, .number = number};
        pending_push(&queue, &queued[producer][number].node);
    }
    for (unsigned taken = 0; producer == THREADS && taken < THREADS * ROUNDS;) {
        for (node_t *node = pending_take_all(&queue); node; node = node->next, taken++) {
            const struct item *item = container_of(node, struct item, node);
            if (item->number == in_order[item->producer]) in_order[item->producer]++;
        }
    }
    return unused;
}

TEST(a_pending_queue_keeps_each_producers_order)
{
    run_threads(THREADS + 1, produce_or_consume, NULL);
    for (int producer = 0; producer < THREADS; producer++) assert_int_equal(in_order[producer], ROUNDS);
    assert_true(pending_is_empty(&queue));
}

static struct item shared_item;
static atomic_bool is_step_done; /* Relaxed, so that it orders nothing. */

static void *take_and_write(void *unused)
{
    while (!atomic_load_explicit(&is_step_done, memory_order_relaxed)) sched_yield();
    container_of(free_list_get(&list), struct item, node)->uses = 2;
    return unused;
}

static void hand_over(bool writes_too_late)
{
    pthread_t taker;
    pthread_create(&taker, NULL, take_and_write, NULL);
    shared_item.uses = 1;
    free_list_put(&list, &shared_item.node);
    if (writes_too_late) *(volatile uint64_t *)&shared_item.uses = 3;
    atomic_store_explicit(&is_step_done, true, memory_order_relaxed);
    pthread_join(taker, NULL);
}

static void hand_over_properly(void)
{
    hand_over(false);
}

static void write_after_putting(void)
{
    hand_over(true);
}

TEST(thread_sanitizer_reports_a_write_after_a_put_and_nothing_else)
{
    if (!TSAN_SEES_WEIR) skip();
    assert_string_equal(run_in_child(hand_over_properly).errors, "");
    struct ending ending = run_in_child(write_after_putting);
    assert_contains(ending.errors, "ThreadSanitizer: data race");
    assert_contains(ending.errors, "Write of size 8");
}

static int take_all_allowed(struct pool *pool, struct share *share, int reserve)
{
    int taken = 0;
    while (pool_take(pool, share, reserve) != POOL_NONE) taken++;
    return taken;
}

TEST(a_borrower_that_never_returns_leaves_much_of_a_pool_to_the_others)
{
    struct pool pool = {0};
    struct share shares[4] = {0};
    assert_true(pool_init(&pool, 64, POOL_PLAIN));
    assert_int_equal(take_all_allowed(&pool, &shares[0], 0), 32);
    assert_int_equal(take_all_allowed(&pool, &shares[1], 0), 16);
    assert_int_equal(take_all_allowed(&pool, &shares[2], 16), 0);
    assert_int_equal(take_all_allowed(&pool, &shares[3], 0), 1);
    for (int index = 0; index < pool.count; index++)
        if (pool_holder(&pool, index) == &shares[0]) pool_give(&pool, index);
    assert_int_equal(take_all_allowed(&pool, &shares[2], 16), 16);
    pool_destroy(&pool);
}

TEST(a_holder_of_a_long_loan_gets_another_beside_stopped_borrowers)
{
    struct pool pool = {0};
    struct share healthy = {0}, stopped[3] = {0};
    assert_true(pool_init(&pool, 64, POOL_LONG_LOANS));
    assert_int_not_equal(pool_take(&pool, &healthy, 0), POOL_NONE);
    for (size_t i = 0; i < count_of(stopped); i++) take_all_allowed(&pool, &stopped[i], 0);
    assert_int_not_equal(pool_take(&pool, &healthy, 0), POOL_NONE);
    pool_destroy(&pool);
}

TEST(buffers_taken_in_turn_rest_and_pass_over_one_that_is_held)
{
    struct pool pool = {0};
    struct share keeper = {0}, share = {0};
    assert_true(pool_init(&pool, 8, POOL_IN_TURN));
    assert_int_equal(pool_take(&pool, &keeper, 0), 0);
    for (int turn = 0; turn < 20; turn++) {
        assert_int_equal(pool_take(&pool, &share, 0), 1 + turn % 7);
        pool_give(&pool, 1 + turn % 7);
    }
    pool_destroy(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thread_sanitizer_reports_a_write_after_a_put_and_nothing_else),
        cmocka_unit_test(a_free_list_gives_each_node_to_one_thread_at_a_time),
        cmocka_unit_test(a_pending_queue_keeps_each_producers_order),
        cmocka_unit_test(a_borrower_that_never_returns_leaves_much_of_a_pool_to_the_others),
        cmocka_unit_test(a_holder_of_a_long_loan_gets_another_beside_stopped_borrowers),
        cmocka_unit_test(buffers_taken_in_turn_rest_and_pass_over_one_that_is_held),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
