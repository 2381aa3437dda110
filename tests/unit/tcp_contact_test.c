/* How carriers on one host make contact, keep peers apart, and move bytes. */
#include "channels/tcp/path.h"
#include "tcp_bench.h"

#include <malloc.h>
#include <sys/timerfd.h>

#define SERVER "127.0.0.1:4000"

static const struct carrier_ops *const ops = &tcp_carrier_ops;

static struct pair open_service(const char *settings)
{
    struct pair pair = {lone_node(0, settings), lone_node(0, settings)};
    listen_at(pair.a, SERVER);
    return pair;
}

TEST(near_ranks_get_one_loopback_path_without_a_key)
{
    struct pair job = open_job(0, "", "");
    assert_true(ops->reaches(job.a->carrier, 1, &job.b->carrier->card));
    assert_false(ops->reaches(job.a->carrier, 1, &(struct card){0}));
    ops->connect(at(job.a), 1);
    assert_joined(job.a, 1, job.b, 0, 1);
    assert_contains(job.a->peers[1].paths[0]->text, "lo 127.0.0.1 to 127.0.0.1:");
    assert_in_range(job.a->peers[1].paths[0]->latency, 1, SECOND);

    ops->connect(at(job.b), 0);
    assert_joined(job.a, 1, job.b, 0, 1);
    struct itimerspec timer;
    timerfd_gettime(tcp_of(job.a->carrier)->alarms.timer.fd, &timer);
    assert_int_equal(timer.it_value.tv_sec | timer.it_value.tv_nsec, 0);
}

/* Identities are random, so either side is the lower one in some rounds. */
TEST(ranks_that_dial_each_other_get_one_path_whatever_the_head_start)
{
    for (int round = 0; round < 120; round++) {
        struct pair job = open_job(0, "", "");
        ops->connect(at(job.a), 1);
        for (int i = 0; i < round % 20; i++) step(0);
        ops->connect(at(job.b), 0);
        assert_joined(job.a, 1, job.b, 0, 1);
        assert_int_equal(job.a->carrier->strays + job.b->carrier->strays, 0);
        node_close(job.a), node_close(job.b);
    }
}

TEST(a_rank_that_has_closed_is_lost)
{
    struct pair job = open_job(0, "", "");
    node_close(job.b);
    ops->connect(at(job.a), 1);
    run_until(job.a->peers[1].losses);
    assert_int_equal(job.a->peers[1].status, WEIR_ERR_PEER_LOST);
    assert_contains(job.a->peers[1].reason, "Connection refused");
}

TEST(a_rank_that_never_answers_is_unreachable)
{
    struct pair job = open_job(0, "connect_timeout=100ms", "");
    node_pause(job.b, true);
    ops->connect(at(job.a), 1);
    run_until(job.a->peers[1].losses);
    assert_int_equal(job.a->peers[1].status, WEIR_ERR_UNREACHABLE);
    assert_contains(job.a->peers[1].reason, "connected, but the handshake timed out");
}

TEST(a_rank_that_is_dropped_at_any_point_is_lost_once_and_stays_out)
{
    for (int round = 0; round < 40; round++) {
        struct pair job = open_job(0, "", "");
        ops->connect(at(job.a), 1);
        for (int i = 0; i < round / 2; i++) step(0);
        struct node *dropper = round % 2 ? job.a : job.b;
        int other = round % 2;
        evict(dropper, other, "unwanted");
        assert_string_equal(dropper->peers[other].reason, "unwanted");
        run_to_rest();
        close_paths(job.a, 1, "hung up");
        assert_int_equal(job.a->peers[1].status, WEIR_ERR_PEER_LOST);
        node_close(job.a), node_close(job.b);
    }
}

TEST(a_job_of_one_takes_no_descriptor)
{
    struct node *node = node_create(0, KEY);
    unsigned before = count_descriptors();
    assert_int_equal(node_open(node), WEIR_OK);
    assert_int_equal(count_descriptors(), before);
}

TEST(a_client_keeps_its_number_by_either_form_of_address)
{
    struct pair service = open_service("");
    assert_int_equal(join(service.b, SERVER), 1);
    assert_int_equal(join(service.b, " :4000\n"), 1);
    assert_int_equal(join(service.b, address_of(service.a).text), 1);
    assert_int_equal(join(service.a, address_of(service.b).text), 1);
    assert_joined(service.a, 1, service.b, 1, 1);
}

TEST(runtimes_that_visit_each_other_at_once_get_one_number_each)
{
    for (int round = 0; round < 60; round++) {
        struct node *a = lone_node(0, KEY), *b = lone_node(0, KEY);
        static struct outing there, back;
        struct word_of_address word = address_of(a);
        set_out(&there, a, address_of(b).text);
        for (int i = 0; i < round % 20; i++) step(0);
        set_out(&back, b, word.text);
        run_until(there.ends && back.ends);
        assert_true(there.peer == 1 && back.peer == 1);
        assert_joined(a, 1, b, 1, 1);
        node_close(a), node_close(b);
    }
}

TEST(a_visit_to_a_rank_gives_the_rank_and_lays_no_path)
{
    struct pair job = open_job(0, "", "");
    listen_at(job.b, SERVER);
    assert_int_equal(join(job.a, SERVER), 1);
    assert_int_equal(join(job.b, SERVER), 1);
    assert_int_equal(join(job.b, address_of(job.a).text), 0);
    assert_joined(job.a, 1, job.b, 0, 0);
}

TEST(a_client_that_begins_afresh_is_a_new_peer)
{
    struct pair service = open_service(KEY);
    join(service.b, SERVER);
    evict(service.b, 1, "done");
    assert_int_equal(join(service.b, SERVER), 2);
    assert_int_equal(service.a->peers[1].restarts, 1);
    assert_joined(service.a, 2, service.b, 2, 1);
}

TEST(a_client_that_has_not_noticed_its_eviction_gets_no_stale_number)
{
    struct pair service = open_service(KEY);
    join(service.b, SERVER);
    evict(service.a, 1, "evicted");
    assert_int_equal(join(service.b, SERVER), 2);
    assert_int_equal(service.b->peers[1].restarts, 1);
    assert_joined(service.a, 2, service.b, 2, 1);
}

TEST(a_server_with_no_number_left_says_so)
{
    struct pair service = open_service(KEY);
    service.a->last_number = 0;
    assert_unreachable(service.b, SERVER, "no room");
    assert_int_equal(service.b->next_number, 1);
}

TEST(a_path_that_the_host_cannot_take_loses_the_peer)
{
    struct pair service = open_service(KEY "|connect_timeout=200ms");
    service.b->refuses_paths = true;
    assert_unreachable(service.b, SERVER, "out of memory");
    assert_contains(service.b->peers[1].reason, "no memory");
}

TEST(withdrawing_at_any_point_ends_a_visit_once)
{
    struct node *server = lone_node(0, KEY);
    listen_at(server, SERVER);
    for (int steps = 0; steps < 24; steps++) {
        struct node *client = lone_node(0, KEY);
        static struct outing outing;
        set_out(&outing, client, SERVER);
        for (int i = 0; i < steps; i++) step(0);
        weir_status_t expected = outing.ends ? WEIR_OK : WEIR_ERR_CANCELED;
        ops->withdraw(at(client));
        assert_true(outing.ends && outing.status == expected);
        unsigned paths = client->peers[1].path_count;
        run_to_rest();
        assert_int_equal(client->peers[1].path_count, paths);
        assert_int_equal(visit(client, SERVER).status, WEIR_ERR_CANCELED);
    }
}

TEST(one_range_of_ports_serves_every_listener_and_a_restart)
{
    const char *settings = KEY "|tcp_ports=5000-5002";
    for (int run = 0; run < 2; run++) {
        struct pair job = open_job(0, settings, settings);
        int port;
        assert_int_equal(ops->listen(at(job.a), ":0", &port), WEIR_OK);
        assert_int_equal(port, 5002);
        assert_int_equal(ops->listen(at(job.a), "127.0.0.1:0", &port), WEIR_ERR_SYSTEM);
        assert_contains(weir_last_error(), "WEIR_TCP_PORTS (5000-5002)");
        ops->connect(at(job.a), 1);
        assert_joined(job.a, 1, job.b, 0, 1);
        node_close(job.b), node_close(job.a); /* The acceptor first, so that its port is in TIME_WAIT. */
    }
}

TEST(a_bad_address_is_refused_with_what_is_expected)
{
    struct node *node = lone_node(0, KEY);
    struct word_of_address word = address_of(node);
    struct card card;
    for (size_t length = strlen(word.text); length--;) {
        word.text[length] = '\0';
        assert_int_equal(ops->resolve(at(node), word.text, &card), WEIR_ERR_INVALID);
    }
    assert_int_equal(ops->resolve(at(node), "127.0.0.1:0", &card), WEIR_ERR_INVALID);
    assert_contains(weir_last_error(), "expected host:port");
    assert_int_equal(ops->listen(at(node), "4000", NULL), WEIR_ERR_INVALID);
    listen_at(node, SERVER);
    assert_int_equal(ops->listen(at(node), SERVER, NULL), WEIR_ERR_SYSTEM);
    assert_contains(weir_last_error(), SERVER ": Address already in use");
    assert_unreachable(node, "127.0.0.1:4001", "127.0.0.1:4001 by lo (Connection refused)");
}

static unsigned news_of(struct node *node, const struct pipe *pipe)
{
    struct pipe_event events[8];
    unsigned news = 0;
    for (size_t count = ops->poll(node->carrier, events, count_of(events)); count--;)
        if (events[count].pipe == pipe) news |= events[count].news;
    return news;
}

TEST(a_pipe_tells_of_data_room_and_its_end)
{
    struct pair service = open_service(KEY);
    join(service.b, SERVER);
    struct path *path = service.b->peers[1].paths[0];
    struct pipe *from = path->pipes[PIPE_BULK], *to = service.a->peers[1].paths[0]->pipes[PIPE_BULK];
    assert_int_equal(news_of(service.a, to), PIPE_WRITABLE);
    struct pollfd ready = {service.a->carrier->ready_fd, POLLIN, 0};
    assert_int_equal(poll(&ready, 1, 0), 0);

    static char bytes[32768];
    struct iovec parts[] = {{bytes, 100}, {bytes + 100, sizeof bytes - 100}};
    ssize_t waiting = 0, size;
    while ((size = tcp_path_ops.send(from, parts, 2)) > 0) waiting += size;
    assert_int_equal(errno, EAGAIN);
    assert_in_range(waiting, 1, 1024 * 1024); /* The kernel would take megabytes if it were let. */
    assert_true(tcp_path_ops.is_sending(path));
    assert_int_equal(poll(&ready, 1, 0), 1);
    assert_true(news_of(service.a, to) & PIPE_READABLE);

    news_of(service.b, from);
    run_until((size = tcp_path_ops.receive(to, parts, 2)) > 0 && !(waiting -= size));
    run_until(news_of(service.b, from) & PIPE_WRITABLE);
    run_until(!tcp_path_ops.is_sending(path));
    for (unsigned role = 0; role < PIPE_ROLES; role++) shutdown(tcp_pipe_of(path->pipes[role])->watch.fd, SHUT_WR);
    run_until(news_of(service.a, to) & PIPE_ENDING);
    assert_int_equal(tcp_path_ops.receive(to, parts, 1), 0);
    assert_int_equal(tcp_path_ops.send(from, parts, 1), -1); /* And no SIGPIPE. */
    assert_int_equal(tcp_path_ops.send(from, parts, 2), -1);
}

TEST(a_burst_of_clients_all_get_in_and_cost_little)
{
    enum { CLIENTS = 1000 };
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur < 10 * CLIENTS) skip();
    struct node *server = lone_node(0, KEY);
    listen_at(server, SERVER);
    static struct outing outings[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) lone_node(0, KEY "|connect_timeout=60s");
    for (int i = 0; i < CLIENTS; i++) set_out(&outings[i], bench.nodes[1 + i], SERVER);
    for (int i = 0; i < CLIENTS; i++) {
        run_until(outings[i].ends);
        if (outings[i].status != WEIR_OK) fail_msg("%s", outings[i].reason);
    }
    run_to_rest();
    assert_int_equal(server->next_number, 1 + CLIENTS);

    size_t held = mallinfo2().uordblks;
    node_close(server);
    if (held) assert_in_range(held - mallinfo2().uordblks, 1, 2048 * CLIENTS); /* A sanitizer's heap is not counted. */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        bench_test(near_ranks_get_one_loopback_path_without_a_key),
        bench_test(ranks_that_dial_each_other_get_one_path_whatever_the_head_start),
        bench_test(a_rank_that_has_closed_is_lost),
        bench_test(a_rank_that_never_answers_is_unreachable),
        bench_test(a_rank_that_is_dropped_at_any_point_is_lost_once_and_stays_out),
        bench_test(a_job_of_one_takes_no_descriptor),
        bench_test(a_client_keeps_its_number_by_either_form_of_address),
        bench_test(runtimes_that_visit_each_other_at_once_get_one_number_each),
        bench_test(a_visit_to_a_rank_gives_the_rank_and_lays_no_path),
        bench_test(a_client_that_begins_afresh_is_a_new_peer),
        bench_test(a_client_that_has_not_noticed_its_eviction_gets_no_stale_number),
        bench_test(a_server_with_no_number_left_says_so),
        bench_test(a_path_that_the_host_cannot_take_loses_the_peer),
        bench_test(withdrawing_at_any_point_ends_a_visit_once),
        bench_test(one_range_of_ports_serves_every_listener_and_a_restart),
        bench_test(a_bad_address_is_refused_with_what_is_expected),
        bench_test(a_pipe_tells_of_data_room_and_its_end),
        bench_test(a_burst_of_clients_all_get_in_and_cost_little),
    };
    return run_bench(tests);
}
