/* Which of three links carries what, by the kernel's count as well as by Weir's. */
#include "hosts/groups.h"

enum { LINKS = 3, TRANSFER_SIZE = 28 * MIB };
enum weighting { EQUAL, WEIGHTED };

#define TOLERANCE 0.2

/* Equal links are also limited alike, and nothing is stated. Weighted ones differ only in what is stated. */
static const struct {
    double weights[LINKS];
    const char *settings;
} weightings[] = {
    [EQUAL] = {{1, 1, 1}, NULL},
    [WEIGHTED] = {{1, 2, 4}, "WEIR_TCP_BANDWIDTH=eth0=1G,eth1=2G,eth2=4G"},
};

static void limit_links(int megabits)
{
    for (int link = 0; link < LINKS; link++) link_limit(link, megabits);
}

static void check_share(const char *counter, int link, uint64_t bytes, double wanted)
{
    CHECK_THAT((double)bytes >= wanted * (1 - TOLERANCE) && (double)bytes <= wanted * (1 + TOLERANCE),
               "by %s count, link %d carried %.1f MiB, not %.1f", counter, link, (double)bytes / MIB, wanted / MIB);
}

static void bytes_follow_the_weights(struct role *role)
{
    const double *weights = weightings[role->variant].weights;
    weir_lane_t *lane = pair_connect(role, LINKS, weightings[role->variant].settings);

    if (role->index == RECEIVER) {
        receive_pattern(lane, SENDER, 1, TRANSFER_SIZE, 1);
        return;
    }
    if (role->variant == EQUAL) limit_links(100);
    send_pattern(lane, RECEIVER, 1, TRANSFER_SIZE, 1);
    for (int link = 0; link < LINKS; link++) {
        double wanted = TRANSFER_SIZE * weights[link] / (weights[0] + weights[1] + weights[2]);

        check_share("Weir's", link, path_by_link(role->weir, RECEIVER, link).large_bytes, wanted);
        check_share("the kernel's", link, link_bytes_sent(link), wanted);
    }
}

/* The link is the heaviest one, and goes down at the sender in round 0 and at the receiver in round 1. */
static void a_transfer_outlives_a_link(struct role *role)
{
    enum { VICTIM = 2 };
    weir_lane_t *lane = pair_connect(role, LINKS, weightings[role->variant].settings);

    if (role->index == role->round) {
        limit_links(CRAWL_MEGABITS);
        struct operation *send = start_send(lane, role->peer, 1, TRANSFER_SIZE, 1);
        AWAIT(link_bytes_sent(VICTIM) > 200 * KIB);
        link_cut(VICTIM);
        CHECK(operation_goes_on(send));
        limit_links(FULL_MEGABITS);
        finish_send(send);
    } else {
        receive_pattern(lane, role->peer, 1, TRANSFER_SIZE, 1);
    }
    exchange_all_sizes(lane, role->peer, 2);
    CHECK(!path_by_link(role->weir, role->peer, VICTIM).is_up);
    CHECK_EQUAL(paths_up(role->weir, role->peer), LINKS - 1);
}

/* Each link has its round as the quickest. */
static void small_messages_take_the_link_with_the_lowest_stated_latency(struct role *role)
{
    enum { MESSAGES = 200, LENGTH = 1000 };
    char settings[64];
    uint64_t before[LINKS];

    snprintf(settings, sizeof settings, "WEIR_TCP_LATENCY=eth%d=40us,eth*=50us", role->round);
    pair_connect(role, LINKS, settings);
    for (int link = 0; link < LINKS; link++) before[link] = link_bytes_sent(link);
    for (unsigned i = 0; i < MESSAGES; i++) exchange(high_or_low_lane(role, i), role->peer, i, LENGTH);

    for (int link = 0; link < LINKS; link++) {
        weir_path_t path = path_by_link(role->weir, role->peer, link);
        uint64_t sent = link_bytes_sent(link) - before[link];
        bool is_quickest = link == role->round;

        CHECK_EQUAL(path.carries_small, is_quickest);
        CHECK_EQUAL(path.latency_ns, (is_quickest ? 40 : 50) * MICROSECOND);
        CHECK_EQUAL(path.small_bytes >= (uint64_t)MESSAGES * LENGTH, is_quickest);
        CHECK(is_quickest ? sent >= (uint64_t)MESSAGES * LENGTH : sent < LENGTH);
    }
}

const struct scenario striping_scenarios[] = {
    {VARIANT(equal_links_carry_equal_shares, bytes_follow_the_weights, EQUAL)},
    {VARIANT(weighted_links_carry_shares_by_their_weights, bytes_follow_the_weights, WEIGHTED)},
    {VARIANT(a_transfer_outlives_one_of_three_equal_links, a_transfer_outlives_a_link, EQUAL), .rounds = 2},
    {VARIANT(a_transfer_outlives_one_of_three_weighted_links, a_transfer_outlives_a_link, WEIGHTED)},
    {ON_HOSTS(small_messages_take_the_link_with_the_lowest_stated_latency), .rounds = LINKS},
    {0},
};
