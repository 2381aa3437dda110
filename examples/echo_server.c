/* Sends each message back to the client that it came from, until SIGINT or SIGTERM: `echo_server 127.0.0.1:4000`. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <weir.h>

enum { MAX_MESSAGE = 4096 };

/* So long may a client leave its echo untaken, and keep the others waiting. */
#define PATIENCE_NS 1000000000

static weir_t *weir;
static weir_lane_t *lane;
static _Atomic int is_stopping;

static void check(weir_status_t status)
{
    if (status == WEIR_OK) return;
    fprintf(stderr, "echo_server: %s. %s\n", weir_strerror(status), weir_last_error());
    exit(1);
}

/* Whatever goes wrong with one client is no reason to stop serving the others. */
static void echo(const weir_result_t *from, const char *message)
{
    weir_request_t reply;
    if (weir_isend(lane, from->peer, from->tag, message, from->length, &reply) != WEIR_OK) return;
    if (weir_wait(&reply, PATIENCE_NS, NULL) != WEIR_ERR_TIMEOUT) return;
    check(weir_evict(weir, from->peer));
    weir_wait(&reply, WEIR_FOREVER, NULL);
}

static void *serve(void *unused)
{
    char message[MAX_MESSAGE];
    for (;;) {
        weir_result_t from;
        weir_status_t status = weir_recv(lane, WEIR_ANY_PEER, WEIR_ANY_TAG, message, sizeof message, &from);
        if (from.peer == weir_rank(weir)) return unused;
        if (status == WEIR_ERR_TRUNCATED) check(weir_evict(weir, from.peer));
        if (status == WEIR_OK) echo(&from, message);
    }
}

static void *report_events(void *unused)
{
    while (!is_stopping) {
        weir_event_t event;
        if (weir_next_event(weir, PATIENCE_NS / 10, &event) != WEIR_OK) continue;
        char story[256];
        if (event.kind == WEIR_EVENT_JOINED) {
            printf("peer %d has joined\n", event.peer);
        } else if (event.kind != WEIR_EVENT_MISSED) {
            weir_peer_status(weir, event.peer, story, sizeof story);
            puts(story);
        }
    }
    return unused;
}

static pthread_t start(void *(*run)(void *))
{
    pthread_t thread;
    check(pthread_create(&thread, NULL, run, NULL) == 0 ? WEIR_OK : WEIR_ERR_SYSTEM);
    return thread;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: echo_server HOST:PORT\n", stderr);
        return 2;
    }
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);

    int port;
    check(weir_open(NULL, &weir));
    check(weir_lane_open(weir, 0, WEIR_PRIORITY_HIGH, &lane));
    check(weir_listen(weir, argv[1], &port));
    printf("listening at port %d\n", port);
    pthread_t server = start(serve), reporter = start(report_events);

    /* No call may begin once weir_close has, so the threads end first. A message to ourselves tells the server. */
    sigwait(&stops, &(int){0});
    is_stopping = 1;
    check(weir_send(lane, weir_rank(weir), /*tag=*/0, NULL, 0));
    pthread_join(server, NULL);
    pthread_join(reporter, NULL);
    if (weir_close(weir, PATIENCE_NS) != WEIR_OK) printf("not every echo arrived: %s\n", weir_last_error());
}
