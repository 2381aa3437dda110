/* Carriers on mock hosts, each in a network namespace that the test has made. One thread plays every event thread. */
#pragma once

#include "channels/tcp/path.h"
#include "channels/tcp/tcp.h"
#include "runtime/base/clock.h"
#include "runtime/base/error.h"
#include "runtime/settings/settings.h"
#include "tcp_hosts.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/fsuid.h>

#define PATIENCE (20 * SECOND)
#define KEY "key=a secret"

enum { NODES_MAX = 1024, PEERS_MAX = 1024, RANKS_MAX = 4 };

struct acquaintance {
    struct path *paths[PATHS_MAX];
    unsigned path_count, losses, restarts;
    weir_status_t status;
    char *reason;
};

struct node {
    struct carrier_host host;
    struct channel_host runtime;
    struct settings settings;
    struct carrier *carrier;
    int place, epoll; /* Its host, and its watches. */
    uid_t user;       /* Who owns the sockets that it makes. */
    bool refuses_paths;
    int next_number, last_number;
    unsigned events, warnings;
    char warning[1024];
    uint8_t nearness[RANKS_MAX];
    struct card cards[RANKS_MAX];
    struct acquaintance *peers;
};

struct outing {
    struct visit visit;
    unsigned ends;
    weir_status_t status;
    int peer;
    char reason[ERROR_TEXT_SIZE];
};

static struct {
    int epoll;
    struct node *nodes[NODES_MAX];
    size_t node_count;
    unsigned descriptors;
} bench;

/* ---- The mock host ---- */

static inline weir_status_t node_watch(struct channel_host *runtime, struct watch *watch)
{
    struct epoll_event wanted = {.events = EPOLLIN, .data.ptr = watch};
    assert_int_equal(epoll_ctl(container_of(runtime, struct node, runtime)->epoll, EPOLL_CTL_ADD, watch->fd, &wanted),
                     0);
    return WEIR_OK;
}

static inline void node_unwatch(struct channel_host *runtime, struct watch *watch)
{
    epoll_ctl(container_of(runtime, struct node, runtime)->epoll, EPOLL_CTL_DEL, watch->fd, NULL);
}

static inline const struct card *node_card_of(const struct channel_host *runtime, int rank, enum channel_kind kind)
{
    assert_int_equal(kind, CHANNEL_TCP);
    return &container_of(runtime, struct node, runtime)->cards[rank];
}

static inline void node_log(void *context, weir_log_level_t level, const char *line)
{
    struct node *node = context;
    node->warnings += level == WEIR_LOG_WARN;
    snprintf(node->warning, sizeof node->warning, "%s", line);
}

static inline int node_admit(struct carrier_host *host)
{
    struct node *node = container_of(host, struct node, host);
    return node->next_number <= node->last_number ? node->next_number++ : -1;
}

static inline bool node_path_up(struct carrier_host *host, int number, struct path *path)
{
    struct node *node = container_of(host, struct node, host);
    struct acquaintance *peer = &node->peers[number];
    assert_true(!peer->losses && peer->path_count < PATHS_MAX && path->id && path->bandwidth);
    if (!node->refuses_paths) peer->paths[peer->path_count++] = path;
    return !node->refuses_paths;
}

static inline void close_paths(struct node *node, int number, const char *reason)
{
    struct acquaintance *peer = &node->peers[number];
    while (peer->path_count) tcp_carrier_ops.close_path(node->carrier, peer->paths[--peer->path_count], reason);
}

static inline void evict(struct node *node, int number, const char *reason)
{
    tcp_carrier_ops.drop(node->carrier, number, reason);
    close_paths(node, number, "closed");
}

static inline void node_peer_restarted(struct carrier_host *host, int number)
{
    struct node *node = container_of(host, struct node, host);
    node->peers[number].restarts++;
    evict(node, number, "restarted");
}

static inline void node_peer_lost(struct carrier_host *host, int number, weir_status_t status, const char *reason)
{
    struct acquaintance *peer = &container_of(host, struct node, host)->peers[number];
    assert_true(!peer->losses++ && !peer->path_count);
    peer->status = status;
    peer->reason = strdup(reason);
}

/* ---- Nodes ---- */

static inline void node_pause(struct node *node, bool is_paused)
{
    struct epoll_event wanted = {.events = EPOLLIN, .data.ptr = node};
    assert_int_equal(epoll_ctl(bench.epoll, is_paused ? EPOLL_CTL_DEL : EPOLL_CTL_ADD, node->epoll, &wanted), 0);
}

/* `settings` is like "key=a|tcp_ports=5000". It is a job of one, and not yet open. */
static inline struct node *node_create(int place, const char *settings)
{
    struct node *node = bench.nodes[bench.node_count++] = calloc(1, sizeof *node);
    weir_options_t *options;
    assert_int_equal(weir_options_create(&options), WEIR_OK);
    weir_options_set_log_sink(options, node_log, node);
    char text[512], *rest = text;
    snprintf(text, sizeof text, "%s", settings);
    for (char *value; (value = strsep(&rest, "|")) && *value;) {
        const char *name = strsep(&value, "=");
        assert_int_equal(weir_options_set(options, name, value), WEIR_OK);
    }
    assert_int_equal(settings_resolve(options, &node->settings), WEIR_OK);
    weir_options_destroy(options);

    node->runtime = (struct channel_host){.size = 1,
                                          .nearness = node->nearness,
                                          .config = &node->settings.channel,
                                          .log = &node->settings.log,
                                          .card_of = node_card_of,
                                          .watch = node_watch,
                                          .unwatch = node_unwatch};
    node->host = (struct carrier_host){&node->runtime, node_admit, node_path_up, node_peer_restarted, node_peer_lost};
    node->place = place;
    node->user = geteuid();
    node->last_number = bench.node_count <= RANKS_MAX ? PEERS_MAX - 1 : RANKS_MAX;
    node->peers = calloc((size_t)node->last_number + 1, sizeof *node->peers);
    node->epoll = epoll_create1(EPOLL_CLOEXEC);
    node_pause(node, false);
    return node;
}

/* The carrier, with this thread on its host. */
static inline struct carrier *at(struct node *node)
{
    enter(node->place);
    return node->carrier;
}

static inline weir_status_t node_open(struct node *node)
{
    enter(node->place);
    node->next_number = node->runtime.size;
    return tcp_carrier_ops.open(&node->host, &node->carrier);
}

static inline struct node *lone_node(int place, const char *settings)
{
    struct node *node = node_create(place, settings);
    assert_int_equal(node_open(node), WEIR_OK);
    return node;
}

static inline void node_close(struct node *node)
{
    if (!node->carrier) return;
    tcp_carrier_ops.withdraw(at(node));
    for (int number = 0; number < node->next_number; number++) close_paths(node, number, "closing");
    tcp_carrier_ops.close(node->carrier);
    node->carrier = NULL;
}

struct pair {
    struct node *a, *b;
};

/* A job of two: rank 0 on host 0, and rank 1 on `place`. */
static inline struct pair open_job(int place, const char *settings, const char *other_settings)
{
    struct node *nodes[] = {node_create(0, settings), node_create(place, other_settings)};
    for (int rank = 0; rank < 2; rank++) {
        struct node *node = nodes[rank];
        node->runtime.rank = rank;
        node->runtime.size = 2;
        node->runtime.spans_hosts = place != 0;
        node->nearness[!rank] = place ? FAR_AWAY : NEAR_KIN;
        if (node_open(node) != WEIR_OK) fail_msg("%s", weir_last_error());
        nodes[!rank]->cards[rank] = node->carrier->card;
    }
    return (struct pair){nodes[0], nodes[1]};
}

/* Handles one event, if there is one within `milliseconds`. */
static inline bool step(int milliseconds)
{
    struct epoll_event ready;
    if (epoll_wait(bench.epoll, &ready, 1, milliseconds) != 1) return false;
    struct node *node = ready.data.ptr;
    if (epoll_wait(node->epoll, &ready, 1, 0) != 1) return true;
    struct watch *watch = ready.data.ptr;
    enter(node->place);
    node->events++;
    setfsuid(node->user);
    watch->on_ready(watch);
    setfsuid(geteuid());
    return true;
}

#define run_until(condition)                                               \
    for (int64_t deadline = clock_now() + PATIENCE; !(condition); step(5)) \
        if (clock_now() > deadline) fail_msg("never true: %s", #condition)

/* For time that is part of the case. To wait, use run_until. */
static inline void run_for(int64_t duration)
{
    for (int64_t end = clock_now() + duration; clock_now() < end;) step(5);
}

static inline bool is_at_rest(const struct node *node)
{
    const struct tcp *tcp = tcp_of(node->carrier);
    return list_is_empty(&tcp->dials) && list_is_empty(&tcp->alarms.pending);
}

/* Until no carrier has anything pending, so that no further path can come. */
static inline void run_to_rest(void)
{
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < bench.node_count; i++)
            run_until(!bench.nodes[i]->carrier || (is_at_rest(bench.nodes[i]) && !step(0)));
}

/* ---- Visits ---- */

static inline void outing_on_end(struct visit *visit, weir_status_t status, int peer, const char *reason)
{
    struct outing *outing = container_of(visit, struct outing, visit);
    assert_int_equal(outing->ends++, 0);
    outing->status = status;
    outing->peer = peer;
    snprintf(outing->reason, sizeof outing->reason, "%s", reason);
}

static inline void set_out(struct outing *outing, struct node *node, const char *address)
{
    int64_t deadline = deadline_after(clock_now(), node->settings.channel.connect_timeout);
    *outing = (struct outing){.visit = {.deadline = deadline, .on_end = outing_on_end}};
    assert_int_equal(tcp_carrier_ops.resolve(at(node), address, &outing->visit.card), WEIR_OK);
    tcp_carrier_ops.visit(node->carrier, &outing->visit);
}

static inline struct outing visit(struct node *node, const char *address)
{
    static struct outing outing; /* It outlives a test that fails. */
    set_out(&outing, node, address);
    run_until(outing.ends);
    return outing;
}

static inline int join(struct node *node, const char *address)
{
    struct outing outing = visit(node, address);
    if (outing.status != WEIR_OK) fail_msg("%s", outing.reason);
    return outing.peer;
}

static inline void assert_unreachable(struct node *node, const char *address, const char *why)
{
    struct outing outing = visit(node, address);
    assert_int_equal(outing.status, WEIR_ERR_UNREACHABLE);
    assert_contains(outing.reason, why);
}

static inline void listen_at(struct node *node, const char *address)
{
    if (tcp_carrier_ops.listen(at(node), address, NULL) != WEIR_OK) fail_msg("%s", weir_last_error());
}

struct word_of_address {
    char text[WEIR_ADDRESS_SIZE];
};

static inline struct word_of_address address_of(struct node *node)
{
    struct word_of_address word;
    assert_int_equal(tcp_carrier_ops.address(at(node), word.text), WEIR_OK);
    return word;
}

/* ---- Pipes ---- */

static inline void assert_carries(struct pipe *from, struct pipe *to, uint64_t word)
{
    assert_int_equal(tcp_path_ops.send(from, &(struct iovec){&word, sizeof word}, 1), sizeof word);
    uint64_t words[2];
    ssize_t size;
    run_until((size = tcp_path_ops.receive(to, &(struct iovec){words, sizeof words}, 1)) >= 0);
    assert_int_equal(size, sizeof word);
    assert_int_equal(words[0], word);
}

/* Once all is quiet, both ends have the same `count` paths, and each pipe leads to its like. */
static inline void assert_joined(struct node *one, int number, struct node *other, int other_number, unsigned count)
{
    run_to_rest();
    struct acquaintance *here = &one->peers[number], *there = &other->peers[other_number];
    if (here->losses) fail_msg("%s", here->reason);
    assert_int_equal(here->path_count, count);
    assert_int_equal(there->path_count, count);
    for (unsigned i = 0; i < count; i++) {
        unsigned twin = 0;
        while (there->paths[twin]->id != here->paths[i]->id) assert_true(++twin < count);
        for (unsigned role = 0; role < PIPE_ROLES; role++) {
            assert_carries(here->paths[i]->pipes[role], there->paths[twin]->pipes[role], role);
            assert_carries(there->paths[twin]->pipes[role], here->paths[i]->pipes[role], ~role);
        }
    }
}

/* ---- Fixtures ---- */

static inline int set_up(__attribute__((unused)) void **state)
{
    bench.descriptors = count_descriptors();
    bench.epoll = epoll_create1(EPOLL_CLOEXEC);
    make_hosts();
    return 0;
}

/* Every test also shows that a carrier gives back its descriptors, and reports the loss of each peer that it admitted.
 */
static inline int tear_down(__attribute__((unused)) void **state)
{
    while (bench.node_count) {
        struct node *node = bench.nodes[--bench.node_count];
        node_close(node);
        for (int number = 0; number < node->next_number; number++) {
            if (number >= node->runtime.size) assert_int_equal(node->peers[number].losses, 1);
            free(node->peers[number].reason);
        }
        close(node->epoll);
        settings_release(&node->settings);
        free(node->peers);
        free(node);
    }
    end_hosts();
    close(bench.epoll);
    assert_int_equal(count_descriptors(), bench.descriptors);
    return 0;
}

#define bench_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

TEST(no_network_namespace_can_be_made_here)
{
    skip();
}

#define run_bench(tests)                                                                                          \
    (leave_network()                                                                                              \
         ? cmocka_run_group_tests(tests, NULL, NULL)                                                              \
         : cmocka_run_group_tests((struct CMUnitTest[]){cmocka_unit_test(no_network_namespace_can_be_made_here)}, \
                                  NULL, NULL))
