/* Who gets a link that is slower than the hosts: pings beside a large message, and high lanes beside low ones. */
#include "hosts/groups.h"

enum { TAG_OF_TRANSFER, TAG_OF_PING, PINGS_MAX = 4096 };

static int compare_times(const void *one, const void *other)
{
    int64_t a = *(const int64_t *)one, b = *(const int64_t *)other;

    return (a > b) - (a < b);
}

/* Pings go on the transfer's own lane, and an empty one is the last. Returns the delay that nine in ten stay under. */
static int64_t ping_during_transfer(weir_lane_t *lane, size_t size)
{
    static int64_t delays[PINGS_MAX];
    struct operation *send = start_send(lane, RECEIVER, TAG_OF_TRANSFER, size, size);
    size_t count = 0;

    do {
        int64_t start = now();

        send_pattern(lane, RECEIVER, TAG_OF_PING, SMALL, count);
        receive_pattern(lane, RECEIVER, TAG_OF_PING, SMALL, count);
        delays[count++] = now() - start;
    } while (count < PINGS_MAX && weir_wait(&send->request, 2 * MILLISECOND, NULL) == WEIR_ERR_TIMEOUT);
    send_pattern(lane, RECEIVER, TAG_OF_PING, 0, 0);
    finish_send(send);
    qsort(delays, count, sizeof *delays, compare_times);
    int64_t delay = delays[count * 9 / 10];
    fprintf(stderr, "Beside %zu MiB, nine in ten of %zu pings took under %.1f ms.\n", size / MIB, count,
            (double)delay / MILLISECOND);
    /* A few quick ones could slip in before the transfer begins, and then one wait for all of it. */
    CHECK(size < 32 * MIB || count >= 20);
    return delay;
}

static void echo_during_transfer(const struct role *role, weir_lane_t *lane, size_t size)
{
    struct operation *receive = start_receive(lane, SENDER, TAG_OF_TRANSFER, size);
    char ping[SMALL];

    meet(role);
    for (weir_result_t result;;) {
        CHECK_OK(weir_recv(lane, SENDER, TAG_OF_PING, ping, sizeof ping, &result));
        if (result.length == 0) break;
        CHECK_OK(weir_send(lane, SENDER, TAG_OF_PING, ping, result.length));
    }
    finish_receive(receive, SENDER, TAG_OF_TRANSFER, size, size);
}

/* The longer transfer takes two seconds, and sixteen times the shorter. */
static void the_delay_of_pings_does_not_grow_with_the_transfer_beside_them(struct role *role)
{
    const size_t sizes[] = {SCALED(16 * MIB), SCALED(256 * MIB)};
    int64_t delays[COUNT_OF(sizes)] = {0};
    weir_lane_t *lane = pair_connect(role, 1, NULL);

    if (role->index == SENDER) link_limit(0, SCALED(1000));
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (role->index == RECEIVER) {
            echo_during_transfer(role, lane, sizes[i]);
        } else {
            meet(role);
            delays[i] = ping_during_transfer(lane, sizes[i]);
        }
    }
    CHECK(delays[1] <= 2 * delays[0] + 50 * MILLISECOND);
}

enum { HIGH, LOW, LANES };

#define SHARE_SIZE (4 * MIB)
#define TOLERANCE 0.2

/* One for each round. */
static const struct ratio {
    size_t shares[LANES];
    const char *settings;
} ratios[] = {{{4, 1}, NULL}, {{2, 4}, "WEIR_TCP_POLL_RATIO=8:1:2"}};

struct look {
    size_t filled[LANES];
};

/* Taken twice, since a look that was interrupted would pair an old figure with a new one. */
static struct look look_at(const struct window *windows)
{
    struct look look = {0}, last;

    do {
        last = look;
        for (int lane = 0; lane < LANES; lane++)
            look.filled[lane] = window_filled(&windows[lane], 0, windows[lane].size);
    } while (memcmp(&look, &last, sizeof look) != 0);
    return look;
}

/* Counts from when both lanes have begun until one is nearly done. */
static double watch_ratio(const struct window *windows)
{
    struct look first, last, look;

    AWAIT((first = look_at(windows), first.filled[HIGH] && first.filled[LOW]));
    look = first;
    AWAIT((last = look, look = look_at(windows),
           look.filled[HIGH] > windows[HIGH].size * 9 / 10 || look.filled[LOW] > windows[LOW].size * 9 / 10));
    return (double)(last.filled[HIGH] - first.filled[HIGH]) / (double)(last.filled[LOW] - first.filled[LOW]);
}

static void high_and_low_lanes_share_the_link_by_the_ratio(struct role *role)
{
    const struct ratio *ratio = &ratios[role->round];
    struct window windows[LANES];
    weir_request_t requests[LANES];

    pair_connect(role, 1, ratio->settings);
    if (role->index == SENDER) link_limit(0, 200);
    for (unsigned lane = 0; lane < LANES; lane++) {
        windows[lane] = window_open(ratio->shares[lane] * SHARE_SIZE);
        if (role->index == SENDER) pattern_fill(windows[lane].buffer, windows[lane].size, lane);
    }
    meet(role);
    for (unsigned id = 0; id < LANES; id++) {
        weir_lane_t *lane = high_or_low_lane(role, id);

        if (role->index == SENDER)
            CHECK_OK(weir_isend(lane, role->peer, 1, windows[id].buffer, windows[id].size, &requests[id]));
        else
            CHECK_OK(weir_irecv(lane, role->peer, 1, windows[id].buffer, windows[id].size, &requests[id]));
    }
    if (role->index == RECEIVER) {
        double wanted = (double)ratio->shares[HIGH] / (double)ratio->shares[LOW], found = watch_ratio(windows);

        fprintf(stderr, "High to low: %.2f for %.2f.\n", found, wanted);
        CHECK(found >= wanted * (1 - TOLERANCE) && found <= wanted * (1 + TOLERANCE));
    }
    CHECK_OK(weir_wait_all(requests, LANES, PATIENCE));
    for (unsigned lane = 0; lane < LANES; lane++) {
        pattern_check(windows[lane].buffer, windows[lane].size, lane);
        window_close(&windows[lane]);
    }
}

const struct scenario slow_link_scenarios[] = {
    {ON_HOSTS(the_delay_of_pings_does_not_grow_with_the_transfer_beside_them)},
    {ON_HOSTS(high_and_low_lanes_share_the_link_by_the_ratio), .rounds = COUNT_OF(ratios)},
    {0},
};
