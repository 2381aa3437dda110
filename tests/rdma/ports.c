/* Ports go down under streams, and come back. */
#include "rdma/groups.h"

#define QUICK_RAIL_0 "WEIR_IB_LATENCY=rxe0=1us,rxe1=2us"

static void cut_rail_0(const struct role *role)
{
    rail_set(0, false);
    AWAIT(!path_on_rail(role, 0).is_up);
}

static void cut_rail_1(const struct role *role)
{
    rail_set(1, false);
    AWAIT(!path_on_rail(role, 1).is_up);
}

static void mend_rail_0(const struct role *role)
{
    rail_set(0, true);
    AWAIT(path_on_rail(role, 0).is_up);
}

/* Lanes of every group, so that each pipe shows that it has moved. */
static void check_that_traffic_takes(const struct role *role, const char *channel, int ib_paths)
{
    AWAIT(paths_by(role, "ib") == ib_paths && small_messages_take(role, channel));
    meet(role);
    uint64_t before = bytes_by(role, channel);
    for (unsigned id = 2; id < 10; id++)
        exchange(role_lane(role, id, id < 6 ? WEIR_PRIORITY_HIGH : WEIR_PRIORITY_LOW), role->peer, id, 4000);
    exchange(high_or_low_lane(role, 0), role->peer, 1, LARGE);
    CHECK(bytes_by(role, channel) - before >= LARGE + 8 * 4000);
    meet(role);
}

static void streams_move_to_the_other_rail_then_to_tcp_and_back(struct role *role)
{
    rails_take(role);
    CHECK_OK(role_open(role, IB_OR_TCP " WEIR_CONNECT_TIMEOUT=10s " QUICK_RAIL_0));
    connect_by_ib(role, RAILS);
    check_that_traffic_takes(role, "ib", RAILS);
    CHECK(path_on_rail(role, 0).carries_small);

    streams_run_through(role, cut_rail_0);
    check_that_traffic_takes(role, "ib", 1);
    CHECK(path_on_rail(role, 1).carries_small);

    streams_run_through(role, cut_rail_1);
    check_that_traffic_takes(role, "tcp", 0);
    check_peer_status(role, WEIR_OK, "down");

    streams_run_through(role, mend_rail_0);
    check_that_traffic_takes(role, "ib", 1);
    CHECK_STATUS(weir_next_event(role->weir, 0, &(weir_event_t){0}), WEIR_ERR_TIMEOUT);
}

static void cut_and_mend_rail_0(const struct role *role)
{
    cut_rail_0(role);
    mend_rail_0(role);
}

/* After an outage, Soft-RoCE may lose the packets of rdmacm, and an attempt would last a good part of the timeout. */
static void without_tcp_streams_wait_for_the_only_port_to_come_back(struct role *role)
{
    rails_take(role);
    CHECK_OK(role_open(role, "WEIR_IB_DEVICES=rxe0 WEIR_IB_CONNECT=oob WEIR_CONNECT_TIMEOUT=100s"));
    connect_by_ib(role, 1);
    streams_run_through(role, cut_and_mend_rail_0);
    CHECK_THAT(bytes_by(role, "tcp") < 32 * KIB, "tcp carried more than the notes of the wire-up");
}

static void without_tcp_a_peer_is_given_up_if_the_only_port_stays_down(struct role *role)
{
    rails_take(role);
    CHECK_OK(role_open(role, "WEIR_IB_DEVICES=rxe0 WEIR_CONNECT_TIMEOUT=8s"));
    struct operation *receive = start_receive(connect_by_ib(role, 1), role->peer, 1, SMALL);
    meet(role);
    if (role->index == 0) rail_set(0, false);
    CHECK_EITHER(operation_wait(receive), WEIR_ERR_UNREACHABLE, WEIR_ERR_PEER_LOST);
    operation_free(receive);
    meet(role);
    CHECK_EITHER(role_close(role, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
    check_nothing_is_left();
}

static void a_port_that_was_down_at_the_start_is_used_when_it_comes_up(struct role *role)
{
    rails_take(role);
    if (role->index == 0) rail_set(0, false);
    meet_quietly(role);
    CHECK_OK(role_open(role, IB_OR_TCP " WEIR_IB_DEVICES=rxe0"));
    exchange_a_little(role, 1);
    check_that_traffic_takes(role, "tcp", 0);
    streams_run_through(role, mend_rail_0);
    check_that_traffic_takes(role, "ib", 1);
}

const struct scenario port_scenarios[] = {
    {CLOSED(streams_move_to_the_other_rail_then_to_tcp_and_back)},
    {VARIANT(streams_move_likewise_with_queue_pairs_for_each_lane, streams_move_to_the_other_rail_then_to_tcp_and_back,
             0),
     .settings = "WEIR_IB_LANE_QPS=4 WEIR_IB_CONNECT=oob " OWN_QUEUES},
    {CLOSED(without_tcp_streams_wait_for_the_only_port_to_come_back)},
    {CLOSED(without_tcp_a_peer_is_given_up_if_the_only_port_stays_down)},
    {CLOSED(a_port_that_was_down_at_the_start_is_used_when_it_comes_up)},
    {0},
};
