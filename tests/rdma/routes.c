/* Which path carries what, and how a user finds out. */
#include "rdma/groups.h"

#include <errno.h>

static void the_paths_show_that_ib_carried_the_traffic(struct role *role)
{
    const size_t length = 2 * MIB;
    weir_lane_t *lane = connect_by_ib(role, 1);
    uint64_t by_ib = bytes_by(role, "ib"), by_tcp = bytes_by(role, "tcp");

    exchange(lane, role->peer, 2, length);
    play_ping_pong(role, lane, 50);
    CHECK(bytes_by(role, "ib") - by_ib > length);
    CHECK_THAT(bytes_by(role, "tcp") - by_tcp < 8 * KIB, "tcp carried more than the notes of the wire-up");
    CHECK(!small_messages_take(role, "tcp"));
    CHECK_EQUAL(ib_counter(role, "bytes_read"), length);
    check_peer_status(role, WEIR_OK, "ib");
    if (is_emulated) check_peer_status(role, WEIR_OK, "10.77.");
}

static void the_status_says_why_ib_lost(struct role *role)
{
    CHECK_OK(role_open(role, role->index == 0 ? IB_OR_TCP " WEIR_IB_EXCLUDE=*" : IB_OR_TCP));
    exchange_a_little(role, 1);
    CHECK_EQUAL(paths_by(role, "ib"), 0);
    check_peer_status(role, WEIR_OK, "tcp");
    if (role->index == 0) {
        check_peer_status(role, WEIR_OK, "WEIR_IB_EXCLUDE");
        CHECK_EQUAL(calls_made(CALL_open_device), 0);
    } else {
        AWAIT(peer_status_says(role, "ib"));
    }
}

static void await_ib(const struct role *role)
{
    AWAIT(small_messages_take(role, "ib"));
}

static void let_ib_come(const struct role *role)
{
    CHECK(small_messages_take(role, "tcp"));
    refuse_calls(CALL_create_qp, 0, 0, 0);
    await_ib(role);
}

static void streams_move_from_tcp_to_ib_when_it_comes(struct role *role)
{
    if (role->index == 0) refuse_calls(CALL_create_qp, 0, FOR_EVER, ENOMEM);
    CHECK_OK(role_open(role, IB_OR_TCP " WEIR_CONNECT_TIMEOUT=100s"));
    streams_run_through(role, let_ib_come);
    await_ib(role);
    CHECK(bytes_by(role, "tcp") > LARGE && bytes_by(role, "ib") > LARGE);
}

static void check_share(const char *counter, uint64_t light, uint64_t heavy, double ratio)
{
    CHECK_THAT((double)heavy >= 0.8 * ratio * (double)light && (double)heavy <= 1.2 * ratio * (double)light,
               "by %s count, the rails carried %zu and %zu, not 1 to %g", counter, (size_t)light, (size_t)heavy, ratio);
}

static void large_messages_are_striped_by_stated_bandwidth(struct role *role)
{
    const size_t length = 8 * MIB;

    rails_take(role);
    CHECK_OK(role_open(role, "WEIR_IB_BANDWIDTH=rxe*=10G,rxe1:1=30G WEIR_SLICE_SIZE=32k"));
    weir_lane_t *lane = connect_by_ib(role, RAILS);
    uint64_t packets[RAILS] = {rail_counter(0, "sent_pkts"), rail_counter(1, "sent_pkts")};
    meet(role);
    if (role->index == RECEIVER) {
        receive_pattern(lane, SENDER, 1, length, 1);
        return;
    }
    send_pattern(lane, RECEIVER, 1, length, 1);
    CHECK_EQUAL(path_on_rail(role, 1).bandwidth, 30000000000);
    check_share("Weir's", path_on_rail(role, 0).large_bytes, path_on_rail(role, 1).large_bytes, 3);
    sleep_for(20 * MILLISECOND); /* The kernel shows the same figures for 12 ms. */
    check_share("the kernel's", rail_counter(0, "sent_pkts") - packets[0], rail_counter(1, "sent_pkts") - packets[1],
                3);
}

/* Each rail has its round as the quickest. */
static void small_messages_take_the_rail_with_the_lowest_stated_latency(struct role *role)
{
    char settings[64];

    rails_take(role);
    snprintf(settings, sizeof settings, "WEIR_IB_LATENCY=rxe*=5us,rxe%d=4us", role->round);
    CHECK_OK(role_open(role, settings));
    weir_lane_t *lane = connect_by_ib(role, RAILS);
    AWAIT(path_on_rail(role, role->round).carries_small);
    uint64_t before = path_on_rail(role, role->round).small_bytes;
    for (uint64_t i = 0; i < 20; i++) exchange(lane, role->peer, i, 1000);
    CHECK(path_on_rail(role, role->round).small_bytes - before >= 20000);
    CHECK(path_on_rail(role, 1 - role->round).small_bytes < 1000);
}

static void hosts_with_different_numbers_of_ports_use_the_common_one(struct role *role)
{
    rails_take(role);
    CHECK_OK(role_open(role, role->index == role->round ? "WEIR_IB_DEVICES=rxe1" : NULL));
    connect_by_ib(role, 1);
    exchange_a_little(role, 1);
    CHECK_EQUAL(paths_by(role, "ib"), 1);
    CHECK(path_on_rail(role, 1).is_up);
}

const struct scenario route_scenarios[] = {
    {SCENARIO(the_paths_show_that_ib_carried_the_traffic), .settings = IB_OR_TCP},
    {CLOSED(the_status_says_why_ib_lost)},
    {CLOSED(streams_move_from_tcp_to_ib_when_it_comes)},
    {CLOSED(large_messages_are_striped_by_stated_bandwidth)},
    {CLOSED(small_messages_take_the_rail_with_the_lowest_stated_latency), .rounds = RAILS},
    {CLOSED(hosts_with_different_numbers_of_ports_use_the_common_one), .rounds = 2},
    {0},
};
