/* The ring, with both ends in one mapping, so that ThreadSanitizer can judge its atomics. */
#include "channels/ring.h"
#include "unit.h"

#include <sched.h>

enum { CAPACITY = 64 * 1024, FRAMES = 30000 };

static struct ring_writer writer;
static struct ring_reader reader;

static int set_up(__attribute__((unused)) void **state)
{
    /* Whatever an earlier user left in it must not read as frames. */
    struct ring *ring = memset(allocate_lines(ring_footprint(CAPACITY)), 0xff, ring_footprint(CAPACITY));
    writer = (struct ring_writer){.ring = ring, .capacity = CAPACITY};
    reader = (struct ring_reader){.ring = ring, .capacity = CAPACITY};
    ring_reset(&reader);
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    free(reader.ring);
    return 0;
}

static size_t size_of_frame(uint64_t *seed)
{
    return random_below(seed, random_below(seed, 16) ? 100 : FRAME_SIZE_MAX + 1);
}

static uint8_t label_of_frame(unsigned number)
{
    return (uint8_t)(1 + number % 255);
}

static bool put(unsigned number, size_t size)
{
    void *body = ring_reserve(&writer, size);
    if (!body) return false;
    memset(body, label_of_frame(number), size);
    ring_commit(&writer, label_of_frame(number), size);
    return true;
}

static void expect_frame(const struct frame *frame, unsigned number, size_t size)
{
    static char expected[FRAME_SIZE_MAX];
    assert_int_equal(frame->label, label_of_frame(number));
    assert_int_equal(frame->size, size);
    assert_int_equal(memcmp(frame->body, memset(expected, frame->label, size), size), 0);
}

static void *write_all(void *unused)
{
    uint64_t seed = 1;
    for (unsigned number = 0; number < FRAMES; number++)
        for (size_t size = size_of_frame(&seed); !put(number, size);) sched_yield();
    return unused;
}

TEST(frames_of_any_size_arrive_whole_and_in_order)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, write_all, NULL), 0);
    uint64_t seed = 1, position = 0;
    for (unsigned number = 0; number < FRAMES; number++) {
        struct frame frame;
        while (!ring_peek(&reader, &position, &frame)) sched_yield();
        expect_frame(&frame, number, size_of_frame(&seed));
        ring_release(&reader, position);
    }
    pthread_join(thread, NULL);
    assert_false(ring_is_ready(&reader));
}

TEST(a_writer_that_found_it_full_is_woken_before_it_is_empty)
{
    uint64_t seed = 2, position = 0;
    for (int round = 0; round < 2000; round++) {
        while (put(0, size_of_frame(&seed))) {
        }
        struct frame frame;
        do assert_true(ring_peek(&reader, &position, &frame));
        while (!ring_release(&reader, position));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(frames_of_any_size_arrive_whole_and_in_order, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_writer_that_found_it_full_is_woken_before_it_is_empty, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
