/* How carriers on two hosts find their links, and notice when one is gone. */
#include "tcp_bench.h"

static const struct carrier_ops *const ops = &tcp_carrier_ops;

static void three_cables(void)
{
    cable("eth0", "10.0.0.1/24 fd00::1/64 fe80::1/64", "10.0.0.2/24 fd00::2/64 fe80::2/64");
    cable("eth1", "10.0.1.1/24 fd01::1/64 fe80::11/64", "10.0.1.2/24 fd01::2/64 fe80::12/64");
    cable("ib0", "10.0.2.1/24 fe80::21/64", "10.0.2.2/24 fe80::22/64");
}

/* A container bridge with one container on it, so that it is up. */
static void add_bridge(int host, const char *name)
{
    run_on(host, "ip link add %s type bridge; ip link add in0 master %s up type veth peer name in1; ip link set in1 up",
           name, name);
    raise_interface(host, name, "172.17.0.1/16");
}

/* Host 1 hears calls from that address, and its answers go nowhere. */
static void silence_link(const char *address)
{
    run_on(1, "ip route add blackhole %s", address);
}

static struct pair connect_job(const char *settings, const char *other_settings)
{
    struct pair job = open_job(1, settings, other_settings);
    ops->connect(at(job.a), 1);
    run_until(job.a->peers[1].path_count || job.a->peers[1].losses);
    return job;
}

static void close_job(struct pair job)
{
    node_close(job.a);
    node_close(job.b);
}

static struct path *path_by(struct node *node, int peer, const char *interface)
{
    for (unsigned i = 0; i < node->peers[peer].path_count; i++)
        if (strcmp(node->peers[peer].paths[i]->interface, interface) == 0) return node->peers[peer].paths[i];
    fail_msg("no path by %s", interface);
    abort();
}

/* A guess that goes unanswered lasts until the timeout, so a short one makes for a short test. */
#define BRIEF "connect_timeout=1s|"

TEST(each_link_becomes_one_path_also_when_both_dial)
{
    three_cables();
    for (int round = 0; round < 24; round++) {
        struct pair job = open_job(1, "", "");
        ops->connect(at(job.a), 1);
        for (int i = 0; i < 2 * round; i++) step(0);
        ops->connect(at(job.b), 0);
        assert_joined(job.a, 1, job.b, 0, 3);
        assert_true(path_by(job.a, 1, "eth0")->id == path_by(job.b, 0, "eth0")->id);
        assert_true(path_by(job.a, 1, "ib0")->id == path_by(job.b, 0, "ib0")->id);
        close_job(job);
    }
}

TEST(no_more_paths_are_laid_than_a_peer_may_have)
{
    for (int i = 0; i < PATHS_MAX + 2; i++) {
        char name[16], near[32], far[32];
        snprintf(name, sizeof name, "eth%d", i);
        snprintf(near, sizeof near, "fd0%d::1/64", i);
        snprintf(far, sizeof far, "fd0%d::2/64", i);
        cable(name, near, far);
    }
    for (int round = 0; round < 8; round++) {
        struct pair job = connect_job("", "");
        assert_joined(job.a, 1, job.b, 0, PATHS_MAX);
        close_job(job);
    }
}

TEST(dual_stack_meets_ipv6_only)
{
    cable("eth0", "fd00::1/64", "10.0.0.2/24 fd00::2/64");
    struct pair job = connect_job("", "");
    assert_joined(job.a, 1, job.b, 0, 1);
    assert_contains(job.a->peers[1].paths[0]->text, "eth0 fd00::1 to [fd00::2]:");
}

TEST(link_local_addresses_are_enough)
{
    cable("eth0", "fe80::1/64", "fe80::2/64");
    cable("eth1", "fe80::11/64", "fe80::12/64");
    struct pair job = connect_job(BRIEF KEY, KEY);
    assert_joined(job.a, 1, job.b, 0, 2);
    listen_at(job.b, "[fe80::12%eth1]:4000");
    struct node *client = lone_node(0, KEY);
    assert_joined(client, join(client, "[fe80::12%eth1]:4000"), job.b, 2, 1);
}

TEST(a_bridge_with_the_same_address_on_both_hosts_misleads_nobody)
{
    add_bridge(0, "docker0");
    add_bridge(1, "renamed");
    cable("eth0", "10.0.0.1/24", "10.0.0.2/24");
    const char *settings = KEY "|tcp_ports=5000-5001"; /* So a wrong process listens at the same address and port. */
    struct pair job = connect_job(settings, settings);
    assert_joined(job.a, 1, job.b, 0, 1);
    path_by(job.a, 1, "eth0");
    assert_int_equal(job.a->carrier->strays, 0);

    struct node *client = lone_node(0, KEY);
    struct word_of_address word = address_of(job.b);
    address_of(job.a);
    assert_joined(client, join(client, word.text), job.b, 2, 1);
    run_on(0, "ip link delete eth0");
    assert_unreachable(lone_node(0, KEY), word.text, "another process answered");
    assert_int_equal(job.a->next_number, 2);
}

TEST(a_server_on_this_host_is_reached_by_loopback_alone)
{
    three_cables();
    struct node *server = lone_node(0, KEY), *client = lone_node(0, KEY);
    struct word_of_address word = address_of(server);
    assert_joined(client, join(client, word.text), server, 1, 1);
    path_by(client, 1, "lo");
    node_close(server);
    assert_int_equal(visit(client, word.text).status, WEIR_ERR_PEER_LOST);
}

TEST(a_silent_link_costs_little_and_two_are_both_named)
{
    cable("eth0", "10.0.0.1/24", "10.0.0.2/24");
    cable("eth1", "10.0.1.1/24", "10.0.1.2/24");
    silence_link("10.0.0.1");
    int64_t start = clock_now();
    struct pair job = connect_job("", "");
    assert_in_range(clock_now() - start, 0, 2 * SECOND);
    path_by(job.a, 1, "eth1");

    silence_link("10.0.1.1");
    job = connect_job(BRIEF, "");
    assert_int_equal(job.a->peers[1].status, WEIR_ERR_UNREACHABLE);
    assert_contains(job.a->peers[1].reason, "by eth0 (no answer), 10.0.1.2:");
    assert_contains(job.a->peers[1].reason, "by eth1 (no answer)");
}

TEST(a_far_rank_that_has_gone_is_lost_without_waiting_for_guesses)
{
    three_cables();
    struct pair job = open_job(1, "connect_timeout=forever", "");
    node_close(job.b);
    int64_t start = clock_now();
    ops->connect(at(job.a), 1);
    run_until(job.a->peers[1].losses);
    assert_in_range(clock_now() - start, 0, 2 * SECOND); /* A neighbour is given up on after three. */
    assert_int_equal(job.a->peers[1].status, WEIR_ERR_PEER_LOST);
}

TEST(either_end_can_rule_links_out_by_name_or_network)
{
    static const struct {
        const char *settings, *kept;
    } cases[] = {
        {BRIEF "tcp_interfaces=ib*", "ib0"},
        {BRIEF "tcp_interfaces=10.0.1.0/25", "eth1"},
        {BRIEF "tcp_interfaces=eth*,ib|tcp_exclude=eth0", "eth1"},
        {BRIEF "tcp_exclude=10.0.0.0/23,fd00::/15", "ib0"},
    };
    three_cables();
    for (size_t i = 0; i < 2 * count_of(cases); i++) {
        const char *settings = cases[i / 2].settings;
        struct pair job = i % 2 ? connect_job(settings, "") : connect_job(BRIEF, settings);
        assert_joined(job.a, 1, job.b, 0, 1);
        path_by(job.a, 1, cases[i / 2].kept);
        close_job(job);
    }
    struct node *server = lone_node(1, KEY "|tcp_exclude=eth0");
    listen_at(server, ":4000");
    assert_unreachable(lone_node(0, KEY), "10.0.0.2:4000", "its WEIR_TCP_INTERFACES or WEIR_TCP_EXCLUDE");

    struct node *rank = node_create(0, "tcp_interfaces=wlan0");
    rank->runtime.size = 2;
    rank->runtime.spans_hosts = true;
    assert_int_equal(node_open(rank), WEIR_ERR_INVALID);
    assert_contains(weir_last_error(), "WEIR_TCP_INTERFACES");
}

TEST(stated_figures_beat_the_links_own)
{
    three_cables();
    struct pair job = connect_job("tcp_bandwidth=eth0=25G, 10.0.1.0/24=2G|tcp_latency=ib*=3us", "");
    assert_joined(job.a, 1, job.b, 0, 3);
    struct path *first = path_by(job.a, 1, "eth0"), *third = path_by(job.a, 1, "ib0");
    assert_true(first->is_bandwidth_stated && !first->is_latency_stated);
    assert_true(!third->is_bandwidth_stated && third->is_latency_stated);
    assert_int_equal(first->bandwidth, 25000000000);
    assert_int_equal(third->bandwidth, 10000000000); /* What a veth says. */
    assert_int_equal(third->latency, 3000);
    assert_int_equal(path_by(job.b, 0, "eth1")->bandwidth, 2000000000); /* The slower end counts. */
}

TEST(a_client_learns_of_further_links_and_listens_on_none)
{
    three_cables();
    struct node *server = lone_node(1, KEY), *client = lone_node(0, KEY);
    listen_at(server, ":4000");
    assert_joined(client, join(client, "10.0.1.2:4000"), server, 1, 3);
    assert_true(list_is_empty(&tcp_of(client->carrier)->listeners));
}

TEST(an_advertised_address_leads_where_no_other_does)
{
    cable("eth0", "10.1.0.1/24", "10.2.0.2/24");
    run_on(0, "ip route add 192.0.2.7 dev eth0");
    run_on(1, "ip route add 10.1.0.1 dev eth0; ip route add local 192.0.2.7 dev lo");
    struct pair job = connect_job("", "");
    assert_int_equal(job.a->peers[1].status, WEIR_ERR_UNREACHABLE);
    assert_contains(job.a->peers[1].reason, "Network is unreachable");
    job = connect_job("", "tcp_advertise=192.0.2.7");
    assert_joined(job.a, 1, job.b, 0, 1);
    job = connect_job("", "tcp_advertise=192.0.2.7:4321");
    assert_contains(job.a->peers[1].reason, "192.0.2.7:4321 by eth0 (Connection refused)");
}

static int fate_of(struct pipe *pipe)
{
    char byte;
    return tcp_path_ops.receive(pipe, &(struct iovec){&byte, 1}, 1) < 0 ? errno : 0;
}

static void fill(struct pipe *pipe)
{
    static char bytes[65536];
    while (tcp_path_ops.send(pipe, &(struct iovec){bytes, sizeof bytes}, 1) > 0) continue;
}

TEST(a_host_that_vanishes_is_noticed_idle_or_sending)
{
    cable("eth0", "10.0.0.1/24", "10.0.0.2/24");
    struct pair job = connect_job("peer_timeout=2s", "");
    struct path *path = path_by(job.a, 1, "eth0");
    silence_link("10.0.0.1");
    int64_t start = clock_now();
    fill(path->pipes[PIPE_BULK]);
    run_until(tcp_path_ops.silence(path) > 500 * MILLISECOND);
    for (unsigned role = 0; role < PIPE_ROLES; role++) {
        int fate;
        run_until((fate = fate_of(path->pipes[role])) != EAGAIN);
        assert_int_equal(fate, ETIMEDOUT);
    }
    assert_in_range(clock_now() - start, SECOND, 4 * SECOND);
    assert_false(tcp_path_ops.is_sending(path));
}

TEST(a_link_that_goes_down_at_this_end_is_silent)
{
    cable("eth0", "10.0.0.1/24", "10.0.0.2/24");
    struct path *path = path_by(connect_job("", "").a, 1, "eth0");
    run_on(0, "ip link set eth0 down");
    fill(path->pipes[PIPE_LOW]);
    run_until(tcp_path_ops.silence(path) > 0);
}

TEST(a_peer_that_stops_reading_is_not_silent_and_lasts_until_the_timeout)
{
    cable("eth0", "10.0.0.1/24", "10.0.0.2/24");
    struct pair job = connect_job("peer_timeout=3s", "");
    struct path *path = path_by(job.a, 1, "eth0");
    for (int i = 0; i < 40; i++) {
        fill(path->pipes[PIPE_BULK]);
        assert_int_equal(errno, EAGAIN);
        assert_int_equal(tcp_path_ops.silence(path), 0);
        run_for(50 * MILLISECOND);
    }
    assert_true(tcp_path_ops.is_sending(path));
    run_until(fate_of(path->pipes[PIPE_BULK]) == ETIMEDOUT);
    assert_int_equal(fate_of(path->pipes[PIPE_HIGH]), EAGAIN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        bench_test(each_link_becomes_one_path_also_when_both_dial),
        bench_test(no_more_paths_are_laid_than_a_peer_may_have),
        bench_test(dual_stack_meets_ipv6_only),
        bench_test(link_local_addresses_are_enough),
        bench_test(a_bridge_with_the_same_address_on_both_hosts_misleads_nobody),
        bench_test(a_server_on_this_host_is_reached_by_loopback_alone),
        bench_test(a_silent_link_costs_little_and_two_are_both_named),
        bench_test(a_far_rank_that_has_gone_is_lost_without_waiting_for_guesses),
        bench_test(either_end_can_rule_links_out_by_name_or_network),
        bench_test(stated_figures_beat_the_links_own),
        bench_test(a_client_learns_of_further_links_and_listens_on_none),
        bench_test(an_advertised_address_leads_where_no_other_does),
        bench_test(a_host_that_vanishes_is_noticed_idle_or_sending),
        bench_test(a_link_that_goes_down_at_this_end_is_silent),
        bench_test(a_peer_that_stops_reading_is_not_silent_and_lasts_until_the_timeout),
    };
    return run_bench(tests);
}
