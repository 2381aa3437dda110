/* A peer is found unaided, among addresses that mislead, stay silent or are of another family. */
#include "hosts/groups.h"

static void add_container_bridge(int host, const char *name)
{
    host_run(host,
             "b=%s; ip link add $b up type bridge; ip address add 172.17.0.1/16 dev $b\n"
             "ip link add outer up master $b type veth peer name inner; ip link set inner up\n"
             "until ip link show $b | grep -q 'state UP'; do sleep 0.01; done",
             name);
}

/* The decoy has the key, and listens on the client's host at the server's port and bridge address. */
static void a_bridge_with_the_same_address_on_both_hosts_leads_to_no_wrong_process(struct role *role)
{
    enum { DECOY = 2 };
    char address[WEIR_ADDRESS_SIZE];

    if (role->index == CLIENT) {
        host_pair_create(1);
        for (int host = 0; host < 2; host++) add_container_bridge(host, role->round ? "backbone" : "docker0");
    }
    host_enter(role, role->index == SERVER);
    role->weir = open_alone(role, "WEIR_TCP_PORTS=5000");
    if (role->index == DECOY) CHECK_OK(weir_listen(role->weir, ":5000", NULL));
    share_address(role, address);
    if (role->index == DECOY) {
        meet(role);
        CHECK_STATUS(weir_next_event(role->weir, 0, &(weir_event_t){0}), WEIR_ERR_TIMEOUT);
        return;
    }
    int peer = join_at(role, address);
    exchange_all_sizes(role_lane(role, 0, WEIR_PRIORITY_HIGH), peer, 1);
    CHECK_EQUAL(paths_up(role->weir, peer), 1);
    CHECK(path_by_link(role->weir, peer, 0).is_up);
    meet(role);
}

/* Each link has its round, so one of them is the first to be tried. */
static void a_silent_link_delays_contact_by_under_two_seconds(struct role *role)
{
    pair_open(role, 2, NULL);
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    if (role->index == 0) link_silence(role->round);
    meet(role);

    int64_t start = now();
    exchange(lane, role->peer, 0, SMALL);
    check_within(start, 2 * SECOND);
    exchange_all_sizes(lane, role->peer, 1);
    CHECK_EQUAL(paths_up(role->weir, role->peer), 1);
    CHECK(path_by_link(role->weir, role->peer, 1 - role->round).is_up);
}

static void two_silent_links_give_a_timely_error_that_lists_both(struct role *role)
{
    pair_open(role, 2, "WEIR_CONNECT_TIMEOUT=1s");
    if (role->index != 0) return;
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    for (int link = 0; link < 2; link++) link_silence(link);

    int64_t start = now();
    struct operation *receive = start_receive(lane, 1, 1, SMALL);
    finish_with(start_send(lane, 1, 1, SMALL, 1), WEIR_ERR_UNREACHABLE);
    finish_with(receive, WEIR_ERR_UNREACHABLE);
    check_within(start, 3 * SECOND);
    const char *parts[] = {"10.0.0.2:", "by eth0 (no answer)", "10.0.1.2:", "by eth1 (no answer)"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) check_peer(role->weir, 1, WEIR_ERR_UNREACHABLE, parts[i]);
}

/* Only the rank whose number is the round dials, since a receive from any peer makes no contact. */
static void ranks_meet_over_ipv6(struct role *role)
{
    if (role->index == 0) {
        hosts_create(2);
        link_create(0, 0, role->variant ? "10.0.0.1/24 fd00::1/64" : "fd00::1/64", 1, "fd00::2/64");
    }
    host_enter(role, role->index);
    CHECK_OK(role_open(role, "WEIR_ROOT=[fd00::1]:4000"));
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    if (role->index == role->round)
        send_pattern(lane, role->peer, 1, SMALL, 1);
    else
        finish_receive(start_receive(lane, WEIR_ANY_PEER, 1, SMALL), role->peer, 1, SMALL, 1);
    exchange_all_sizes(lane, role->peer, 1);
    check_peer(role->weir, role->peer, WEIR_OK, "[fd00::");
}

static void a_host_with_loopback_only_serves_ranks_and_clients(struct role *role)
{
    char address[WEIR_ADDRESS_SIZE];

    if (role->index == 0) hosts_create(1);
    host_enter(role, 0);
    CHECK_OK(role_open(role, "WEIR_ROOT=127.0.0.1:4000"));
    exchange_all_sizes(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 1);
    CHECK_OK(role_close(role, PATIENCE));

    role->weir = open_alone(role, NULL);
    share_address(role, address);
    int peer = join_at(role, address);
    exchange_all_sizes(role_lane(role, 0, WEIR_PRIORITY_HIGH), peer, 2);
    check_peer(role->weir, peer, WEIR_OK, "uses tcp");
}

/* The offset between the two varies, so that the calls cross at every stage of the handshake. */
static void both_sides_may_dial_at_once(struct role *role)
{
    enum { LINKS = 2, MEETINGS = SCALED(60) };
    uint64_t random = (uint64_t)role->index;

    if (role->index == 0) host_pair_create(LINKS);
    host_enter(role, role->index);
    for (uint64_t meeting = 0; meeting < MEETINGS; meeting++) {
        CHECK_OK(role_open(role, PAIR_ROOT));
        struct series out = {role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 40, mixed_length, meeting, true, NULL};
        if (role->index == 0) role->board[0] = (uint64_t)(now() + 3 * MILLISECOND);
        meet(role);
        spin_for((int64_t)role->board[0] - now() + (int64_t)random_magnitude(&random, 20));

        series_start_sends(&out);
        series_receive(&out);
        series_finish_sends(&out);
        AWAIT(paths_up(role->weir, role->peer) == LINKS);
        exchange(out.lane, role->peer, meeting, LARGE);
        CHECK_STATUS(weir_peer_path(role->weir, role->peer, LINKS, &(weir_path_t){0}), WEIR_ERR_INVALID);
        CHECK_EQUAL(weir_stray_count(role->weir), 0);
        meet(role);
        CHECK_OK(role_close(role, PATIENCE));
    }
}

const struct scenario finding_scenarios[] = {
    {ON_HOSTS(a_bridge_with_the_same_address_on_both_hosts_leads_to_no_wrong_process), .roles = 3, .rounds = 2},
    {ON_HOSTS(a_silent_link_delays_contact_by_under_two_seconds), .rounds = 2},
    {ON_HOSTS(two_silent_links_give_a_timely_error_that_lists_both)},
    {VARIANT(ipv6_alone_is_enough, ranks_meet_over_ipv6, false)},
    {VARIANT(dual_stack_meets_ipv6_only, ranks_meet_over_ipv6, true), .rounds = 2},
    {ON_HOSTS(a_host_with_loopback_only_serves_ranks_and_clients)},
    {ON_HOSTS(both_sides_may_dial_at_once)},
    {0},
};
