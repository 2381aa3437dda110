/* Who gets in, and what becomes of those who do not. */
#include "tcp_bench.h"

#include "channels/tcp/wire.h"

#define SERVER "127.0.0.1:4000"

static const struct carrier_ops *const ops = &tcp_carrier_ops;

static struct node *open_server(const char *settings)
{
    struct node *server = lone_node(0, settings);
    listen_at(server, SERVER);
    return server;
}

/* A plain socket at a port of host 0's loopback. */
static int plain_socket(uint16_t port, bool listens)
{
    enter(0);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0) abort();
    if (listens)
        assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof address) || listen(fd, 8), 0);
    else
        assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) == 1;
}

static bool is_hung_up(int fd)
{
    return poll(&(struct pollfd){fd, POLLRDHUP, 0}, 1, 0) == 1;
}

static void say(int fd, const void *bytes, size_t size)
{
    assert_int_equal(send(fd, bytes, size, MSG_NOSIGNAL), size);
}

static struct tcp_preamble preamble_of(uint16_t version, bool is_our_order)
{
    bool is_little = (htons(1) != 1) == is_our_order;
    return (struct tcp_preamble){{'W', 'E', 'I', 'R'}, htons(version), is_little ? 'L' : 'B', 1};
}

TEST(strays_are_dropped_and_counted)
{
    struct node *server = open_server(KEY "|connect_timeout=1s"), *client = lone_node(0, KEY);
    join(client, SERVER);
    close(plain_socket(4000, false));
    int strays[] = {plain_socket(4000, false), plain_socket(4000, false), plain_socket(4000, false),
                    plain_socket(4000, false)};
    say(strays[0], "GET / HTTP/1.1\r\n\r\n", 18);
    struct tcp_claim claim = {.greeting.preamble = preamble_of(TCP_PROTOCOL, true)};
    say(strays[1], &claim, sizeof claim);
    say(strays[2], &claim, sizeof claim - 1);
    for (size_t i = 0; i < count_of(strays); i++) {
        run_until(is_hung_up(strays[i]));
        close(strays[i]);
    }
    assert_int_equal(server->carrier->strays, 5);
    assert_int_equal(server->warnings, 0);
    assert_joined(client, 1, server, 1, 1);
}

TEST(silent_callers_are_bounded_and_keep_nobody_out)
{
    enum { CROWD = 400 };
    struct node *server = open_server(KEY "|connect_timeout=60s");
    int crowd[CROWD];
    for (int i = 0; i < CROWD; i++) crowd[i] = plain_socket(4000, false);
    join(lone_node(0, KEY), SERVER);
    assert_in_range(tcp_of(server->carrier)->caller_count, 1, 256);
    assert_true(is_hung_up(crowd[0]) && !is_hung_up(crowd[CROWD - 1]));
    for (int i = 0; i < CROWD; i++) close(crowd[i]);
}

TEST(another_key_or_none_is_refused_by_name)
{
    struct node *server = open_server(KEY);
    assert_unreachable(lone_node(0, "key=another"), SERVER, "WEIR_KEY differs");
    assert_unreachable(lone_node(0, ""), SERVER, "it has a WEIR_KEY, and this process has none");
    assert_int_equal(server->carrier->strays, 2);
    assert_int_equal(server->next_number, 1);
    assert_true(list_is_empty(&tcp_of(server->carrier)->peers));
}

TEST(a_rank_of_another_job_is_refused_even_with_the_key)
{
    struct pair job = open_job(0, KEY, KEY), other = open_job(0, KEY, KEY);
    other.a->cards[1] = job.b->carrier->card;
    ops->connect(at(other.a), 1);
    run_until(other.a->peers[1].losses);
    assert_contains(other.a->peers[1].reason, "not of one job");
    assert_int_equal(job.b->carrier->strays, 1);
}

TEST(a_job_admits_clients_only_once_it_gives_its_address)
{
    cable("eth0", "10.0.0.1/24", "10.0.0.2/24");
    struct pair job = open_job(0, KEY "|tcp_ports=4000", KEY);
    struct node *client = lone_node(0, KEY);
    assert_unreachable(client, SERVER, "admits no clients");
    assert_unreachable(lone_node(1, KEY), "10.0.0.1:4000", "Connection refused");
    assert_int_equal(join(client, address_of(job.b).text), 1);
}

TEST(without_a_key_nothing_leaves_loopback)
{
    cable("eth0", "10.0.0.1/24", "10.0.0.2/24");
    struct node *node = lone_node(0, "tcp_ports=4000");
    static const char *const addresses[] = {":4000", "0.0.0.0:4000", "[::]:4000", "10.0.0.1:4000"};
    for (size_t i = 0; i < count_of(addresses); i++) {
        assert_int_equal(ops->listen(at(node), addresses[i], NULL), WEIR_ERR_INVALID);
        assert_contains(weir_last_error(), "needs WEIR_KEY");
    }
    address_of(node);
    assert_unreachable(lone_node(1, KEY), "10.0.0.1:4000", "Connection refused");
    assert_unreachable(node, "10.0.0.2:4000", "needs WEIR_KEY");
    listen_at(node, "[::1]:4001");
    join(lone_node(0, ""), "[::1]:4001");
}

/* Such a job has to listen on every interface, for its ranks. */
TEST(a_job_without_a_key_admits_no_client_from_another_host)
{
    cable("eth0", "10.0.0.1/24", "10.0.0.2/24");
    struct pair job = open_job(1, "", "tcp_ports=4000");
    struct word_of_address word = address_of(job.b);
    join(lone_node(1, ""), word.text);
    assert_unreachable(lone_node(0, KEY), "10.0.0.2:4000", "this process has a WEIR_KEY, and it has none");

    /* An honest client would not try, so a rank is made to forget that it is one. */
    struct node *rank = open_job(1, "", "").a;
    rank->cards[1] = job.b->carrier->card;
    rank->runtime.rank = (int)TCP_NO_RANK;
    ops->connect(at(rank), 1);
    run_until(rank->peers[1].losses);
    assert_contains(rank->peers[1].reason, "the same user on one host");
}

TEST(without_a_key_each_end_refuses_another_user)
{
    setfsuid(1);
    if (setfsuid(geteuid()) != 1) skip(); /* A user namespace with one user. */
    struct node *server = open_server(""), *client = lone_node(0, "");
    client->user = 1;
    assert_unreachable(client, SERVER, "the same user");
    client->user = 0, server->user = 1;
    assert_unreachable(client, SERVER, "the same user");
    server->user = 0;
    assert_int_equal(join(client, SERVER), 1);

    struct pair job = open_job(0, "", "");
    job.b->user = 1;
    ops->connect(at(job.a), 1);
    assert_joined(job.a, 1, job.b, 0, 1); /* Cards vouch for ranks. */
}

TEST(a_caller_of_another_version_is_named_in_one_warning)
{
    struct node *server = open_server(KEY);
    for (int i = 0; i < 2; i++) {
        int fd = plain_socket(4000, false);
        struct tcp_preamble preamble = preamble_of(7, true);
        say(fd, &preamble, sizeof preamble);
        run_until(is_hung_up(fd));
        close(fd);
    }
    assert_int_equal(server->warnings, 1);
    assert_contains(server->warning, "it speaks protocol 7");
    assert_contains(server->warning, "this process protocol 1");
}

/* What a client makes of a server that says these bytes, whatever it hears. */
static struct outing visit_mock(const void *bytes, size_t size)
{
    static uint16_t port = 4000;
    static struct outing outing;
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%d", ++port);
    int listener = plain_socket(port, true);
    struct node *client = lone_node(0, KEY);
    set_out(&outing, client, address);
    run_until(is_readable(listener));
    int fd = accept(listener, NULL, NULL);
    say(fd, bytes, size);
    run_until(outing.ends);
    close(fd);
    close(listener);
    assert_int_equal(outing.status, WEIR_ERR_UNREACHABLE);
    assert_true(list_is_empty(&tcp_of(client->carrier)->peers));
    return outing;
}

TEST(a_server_that_is_not_what_it_should_be_is_refused)
{
    struct outing outing = visit_mock("SSH-2.0-OpenSSH\r\n", 17);
    assert_contains(outing.reason, "does not speak Weir's protocol");
    struct __attribute__((packed)) {
        struct tcp_greeting greeting;
        struct tcp_verdict verdict;
    } speech = {.greeting.preamble = preamble_of(TCP_PROTOCOL, false)};
    outing = visit_mock(&speech, sizeof speech.greeting.preamble);
    assert_contains(outing.reason, "little-endian");
    assert_contains(outing.reason, "big-endian");

    speech.greeting.preamble = preamble_of(TCP_PROTOCOL, true);
    outing = visit_mock(&speech, sizeof speech);
    assert_contains(outing.reason, "made no sense"); /* Its identity is no key. */
    speech.greeting.identity[0] = 9;
    outing = visit_mock(&speech, sizeof speech);
    assert_contains(outing.reason, "WEIR_KEY differs"); /* It says welcome, with no proof. */
    speech.verdict.further_size = htons(TCP_FURTHER_MAX + 1);
    outing = visit_mock(&speech, sizeof speech);
    assert_contains(outing.reason, "made no sense");
}

TEST(a_handshake_may_come_byte_by_byte_and_cannot_be_replayed)
{
    struct node *server = open_server(KEY), *client = lone_node(0, KEY);
    int listener = plain_socket(4001, true), to_server = plain_socket(4000, false);
    static struct outing outing;
    set_out(&outing, client, "127.0.0.1:4001");
    run_until(is_readable(listener));
    int to_client = accept(listener, NULL, NULL);
    struct tcp_transcript heard;
    uint8_t *next = (uint8_t *)&heard;
    for (; next < heard.verdict.tail + TCP_PROOF_SIZE; next++) {
        bool is_claim = next >= (uint8_t *)&heard.claim && next < (uint8_t *)&heard.verdict;
        run_until(recv(is_claim ? to_client : to_server, next, 1, MSG_DONTWAIT) == 1);
        say(is_claim ? to_server : to_client, next, 1);
        while (step(0)) continue;
    }
    assert_int_equal(heard.verdict.answer, TCP_ANSWER_WELCOME);
    run_until(is_readable(listener)); /* The client is content, and dials its other pipes. */

    int replay = plain_socket(4000, false);
    say(replay, &heard.claim, sizeof heard.claim);
    run_until(server->carrier->strays == 1);
    close(replay), close(to_client), close(to_server), close(listener);
    run_to_rest();
    assert_true(list_is_empty(&tcp_of(server->carrier)->peers));
}

TEST(a_listener_without_descriptors_rests_and_then_goes_on)
{
    struct node *server = open_server(KEY);
    int caller = plain_socket(4000, false);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){1, limit.rlim_max});
    int64_t start = clock_now();
    run_until(server->events >= 10);
    int64_t elapsed = clock_now() - start;
    setrlimit(RLIMIT_NOFILE, &limit);
    assert_true(elapsed >= 40 * MILLISECOND);
    assert_int_equal(server->warnings, 1);
    assert_contains(server->warning, "raise ulimit -n");
    run_until(is_readable(caller));
    close(caller);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        bench_test(strays_are_dropped_and_counted),
        bench_test(silent_callers_are_bounded_and_keep_nobody_out),
        bench_test(another_key_or_none_is_refused_by_name),
        bench_test(a_rank_of_another_job_is_refused_even_with_the_key),
        bench_test(a_job_admits_clients_only_once_it_gives_its_address),
        bench_test(without_a_key_nothing_leaves_loopback),
        bench_test(a_job_without_a_key_admits_no_client_from_another_host),
        bench_test(without_a_key_each_end_refuses_another_user),
        bench_test(a_caller_of_another_version_is_named_in_one_warning),
        bench_test(a_server_that_is_not_what_it_should_be_is_refused),
        bench_test(a_handshake_may_come_byte_by_byte_and_cannot_be_replayed),
        bench_test(a_listener_without_descriptors_rests_and_then_goes_on),
    };
    return run_bench(tests);
}
