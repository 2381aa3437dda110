/* A server as a guest in its process: threads, descriptors and forks. */
#include "service/groups.h"

#include <signal.h>
#include <sys/wait.h>

static void clients_are_served_without_progress_threads(struct role *role)
{
    struct party server = server_open(role, NULL), client = party_open(role, NULL);
    struct tie tie = tie_up(&server, &client);

    check_tie_works(tie);
    CHECK_EQUAL(process_threads(getpid(), "weir-", NULL), process_threads(getpid(), "weir-event", NULL));
    send_pattern(client.lane, tie.client.peer, 0, SMALL, 0);
    party_close(&client);
    expect_event(tie.server, WEIR_EVENT_LEFT);
    receive_pattern(server.lane, tie.server.peer, 0, SMALL, 0);
    party_close(&server);
}

static uint64_t switches_of_weir_threads(void)
{
    struct thread_status threads[MAX_THREADS];
    size_t count = process_threads(getpid(), "weir-", threads);
    uint64_t switches = 0;

    CHECK(count > 0);
    for (size_t i = 0; i < count; i++) switches += threads[i].switches;
    return switches;
}

/* The span is many times the period of any timer that traffic starts. */
static bool no_thread_runs_for_a_while(void)
{
    uint64_t before = switches_of_weir_threads();

    sleep_for(300 * MILLISECOND);
    return weir_threads_are_asleep() && switches_of_weir_threads() == before;
}

static void no_thread_runs_while_clients_are_idle(struct role *role)
{
    struct party server = server_open(role, NULL), client = party_open(role, NULL);
    struct tie tie = tie_up(&server, &client);
    struct operation *receive = start_receive(server.lane, WEIR_ANY_PEER, 1, SMALL);

    check_tie_works(tie);
    check_client_is_served(role, NULL, &server);
    AWAIT(no_thread_runs_for_a_while());
    send_pattern(client.lane, tie.client.peer, 1, SMALL, 0);
    finish_receive(receive, tie.server.peer, 1, SMALL, 0);
    party_close(&client);
    party_close(&server);
}

static void a_close_leaves_no_descriptor_or_thread(struct role *role)
{
    size_t descriptors = descriptors_in_use();
    struct party server = server_open(role, NULL), client = party_open(role, NULL);

    CHECK_OK(weir_address(server.weir, server.address));
    check_tie_works(tie_up(&server, &client));
    party_close(&server);
    party_close(&client);
    CHECK_EQUAL(descriptors_in_use(), descriptors);
    AWAIT(process_threads(getpid(), "weir-", NULL) == 0);
}

/* The child holds a copy of every socket, so closing one in the parent neither hangs up nor leaves an epoll. */
static void a_forked_child_keeps_no_connection_or_port_alive(struct role *role)
{
    struct party server = server_open(role, NULL);
    struct party clients[] = {party_open(role, NULL), party_open(role, NULL), party_open(role, NULL)};
    struct tie evicted = tie_up(&server, &clients[0]), leaving = tie_up(&server, &clients[1]);
    struct tie staying = tie_up(&server, &clients[2]);
    pid_t child = fork();

    CHECK(child >= 0);
    if (child == 0) await_death();
    CHECK_OK(weir_evict(server.weir, evicted.server.peer));
    expect_event(evicted.server, WEIR_EVENT_LEFT);
    expect_event(evicted.client, WEIR_EVENT_FAILED);
    party_close(&clients[1]);
    expect_event(leaving.server, WEIR_EVENT_LEFT);
    check_tie_works(staying);
    party_close(&server);
    expect_event(staying.client, WEIR_EVENT_LEFT);
    CHECK_OK(weir_listen(clients[0].weir, server.address, NULL));

    CHECK(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
    party_close(&clients[0]);
    party_close(&clients[2]);
}

const struct scenario guest_scenarios[] = {
    {ALONE(clients_are_served_without_progress_threads), .settings = "WEIR_PROGRESS_THREADS=0"},
    {ALONE(no_thread_runs_while_clients_are_idle)},
    {ALONE(a_close_leaves_no_descriptor_or_thread)},
    {ALONE(a_forked_child_keeps_no_connection_or_port_alive)},
    {0},
};
