/* The real scheduler, stepped by hand over a channel whose sources never run dry. */
#include "runtime/base/memory.h"
#include "runtime/progress/scheduler.h"
#include "runtime/protocol/stream.h"
#include "unit.h"

enum { BUDGET = 5, EAGER_WEIGHT = 6, HIGH_WEIGHT = 3, LOW_WEIGHT = 1, PERIOD = 10, FLOODED_LANE = 1 };
enum { RING_CAPACITY = 64 * 1024 };

struct flood {
    struct inlet inlet;
    bool is_on;
    size_t taken;
};

static struct flood floods[CLASSES]; /* The eager one is the ring below. */
static struct ring_inlet ring;
static weir_t *weir;
static weir_lane_t *flooded_lane, *quiet_lane;

static bool flood_is_ready(const struct inlet *inlet)
{
    return container_of(inlet, struct flood, inlet)->is_on;
}

/* No credit at all: a frame that changes nothing. */
static bool flood_peek(struct inlet *inlet, struct frame *frame)
{
    static const struct note nothing;
    *frame = (struct frame){.body = &nothing,
                            .size = sizeof nothing,
                            .label = LABEL_CREDIT,
                            .route = {.lane = FLOODED_LANE, .priority = (uint8_t)inlet->priority}};
    return flood_is_ready(inlet);
}

static void flood_release(struct inlet *inlet)
{
    container_of(inlet, struct flood, inlet)->taken++;
}

static bool ring_set_watched(__attribute__((unused)) struct ring_inlet *inlet, bool watched)
{
    return watched;
}

/* With the same frame all the way round, and no writer to clear it. */
static void fill_ring(void)
{
    ring = (struct ring_inlet){.reader = {allocate_lines(ring_footprint(RING_CAPACITY)), RING_CAPACITY, 0},
                               .set_watched = ring_set_watched};
    for (uint64_t position = 0; position < RING_CAPACITY; position += RING_UNIT)
        *ring_header_at(ring.reader.ring, RING_CAPACITY, position) =
            sizeof(struct note) << RING_LABEL_BITS | LABEL_CREDIT;
}

static size_t taken_of(enum poll_class each)
{
    return each == CLASS_EAGER ? ring_position(&ring.reader) / RING_UNIT : floods[each].taken;
}

/* It stands in for the sm channel, which a job of one does not open. */
static void add_flooded_rail(void) UNSHARED
{
    static const struct channel_ops no_ops;
    static struct channel channel = {.ops = &no_ops};
    struct rail *rail = allocate_lines(sizeof *rail);
    rail->kind = CHANNEL_SM;
    rail->channel = &channel;
    rail->ratio = &weir->settings.channel_poll_ratio[CHANNEL_SM];
    for (enum poll_class each = CLASS_HIGH; each < CLASSES; each++) {
        floods[each] = (struct flood){.is_on = true};
        floods[each].inlet = (struct inlet){.is_ready = flood_is_ready,
                                            .peek = flood_peek,
                                            .release = flood_release,
                                            .priority = each == CLASS_LOW ? WEIR_PRIORITY_LOW : WEIR_PRIORITY_HIGH};
        struct source *source = &rail->sources[rail->source_count++];
        source->inlet = &floods[each].inlet;
        mutex_init(&source->lock, &weir->locks, "source");
    }
    fill_ring();
    rail->rings[0].inlet = &ring;
    rail->rings[0].lane = flooded_lane;
    rail->rings[0].stream = stream_to(flooded_lane, 0);
    rail->ring_mask = flooded_lane->ring_masks[CHANNEL_SM] = 1;
    weir->rails[weir->rail_count++] = rail;
}

static int set_up(__attribute__((unused)) void **state)
{
    setenv("WEIR_PROGRESS_THREADS", "0", true);
    setenv("WEIR_POLL_RATIO", "1:1:1", true);
    setenv("WEIR_SM_POLL_RATIO", "6:3:1", true);
    setenv("WEIR_POLL_BUDGET", "5", true);
    assert_int_equal(weir_open(NULL, &weir), WEIR_OK);
    assert_int_equal(weir_lane_open(weir, 0, WEIR_PRIORITY_HIGH, &quiet_lane), WEIR_OK);
    assert_int_equal(weir_lane_open(weir, FLOODED_LANE, WEIR_PRIORITY_HIGH, &flooded_lane), WEIR_OK);
    add_flooded_rail();
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    free(ring.reader.ring);
    free(weir->rails[--weir->rail_count]);
    return weir_close(weir, 0);
}

static void expect_turns(size_t eager, size_t high, size_t low)
{
    assert_int_equal(taken_of(CLASS_EAGER), eager * BUDGET);
    assert_int_equal(taken_of(CLASS_HIGH), high * BUDGET);
    assert_int_equal(taken_of(CLASS_LOW), low * BUDGET);
}

TEST(a_waiter_on_the_flooded_lane_follows_the_channels_ratio_and_budget)
{
    for (size_t periods = 1; periods <= 20; periods++) {
        for (int turn = 0; turn < PERIOD; turn++) scheduler_serve_lane(flooded_lane, NULL);
        expect_turns(periods * EAGER_WEIGHT, periods * HIGH_WEIGHT, periods * LOW_WEIGHT);
    }
}

TEST(a_thread_that_lends_a_hand_follows_them_too)
{
    for (size_t periods = 1; periods <= 20; periods++) {
        for (int turn = 0; turn < PERIOD; turn++) assert_int_equal(weir_progress(weir, 0), WEIR_OK);
        expect_turns(periods * EAGER_WEIGHT, periods * HIGH_WEIGHT, periods * LOW_WEIGHT);
    }
}

TEST(a_class_with_nothing_to_do_gives_up_its_turn_at_once)
{
    *ring_header_at(ring.reader.ring, RING_CAPACITY, 0) = 0;
    floods[CLASS_HIGH].is_on = false;
    for (size_t turns = 1; turns <= PERIOD; turns++) {
        scheduler_serve_lane(flooded_lane, NULL);
        expect_turns(0, 0, turns);
    }
}

TEST(waiting_on_one_lane_starves_no_class_of_another)
{
    weir_request_t never;
    assert_int_equal(weir_irecv(quiet_lane, 0, 0, NULL, 0, &never), WEIR_OK);
    for (int turn = 0; turn < PERIOD; turn++) assert_int_equal(weir_wait(&never, 0, NULL), WEIR_ERR_TIMEOUT);
    for (enum poll_class each = 0; each < CLASSES; each++) assert_true(taken_of(each) >= BUDGET);
    weir_cancel(&never);
    assert_int_equal(weir_wait(&never, 0, NULL), WEIR_ERR_CANCELED);
}

TEST(a_flood_keeps_no_message_from_another_channel_waiting)
{
    assert_int_equal(weir_send(flooded_lane, 0, 7, NULL, 0), WEIR_OK);
    weir_request_t receive;
    assert_int_equal(weir_irecv(flooded_lane, 0, 7, NULL, 0, &receive), WEIR_OK);
    assert_int_equal(weir_wait(&receive, 0, NULL), WEIR_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_waiter_on_the_flooded_lane_follows_the_channels_ratio_and_budget, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_thread_that_lends_a_hand_follows_them_too, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_class_with_nothing_to_do_gives_up_its_turn_at_once, set_up, tear_down),
        cmocka_unit_test_setup_teardown(waiting_on_one_lane_starves_no_class_of_another, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_flood_keeps_no_message_from_another_channel_waiting, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
