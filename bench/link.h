/* The only calls that the workloads make to the library under test. Any failure ends the process. */
#pragma once

#include "bench/fail.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <weir.h>

enum { LINK_ANY_PEER = WEIR_ANY_PEER };

struct link {
    weir_t *weir;
    int rank, ranks;
    unsigned streams_opened;
};

typedef weir_lane_t link_stream_t;
typedef weir_request_t link_request_t;

static inline void link_check(weir_status_t status)
{
    if (status != WEIR_OK) bench_fail("a transfer failed: %s", weir_strerror(status));
}

/* For the calls that explain their refusals. */
static inline void link_check_call(weir_status_t status)
{
    if (status != WEIR_OK) bench_fail("%s", weir_last_error());
}

static inline struct link link_open_with(const weir_options_t *options)
{
    weir_t *weir;
    link_check_call(weir_open(options, &weir));
    return (struct link){.weir = weir, .rank = weir_rank(weir), .ranks = weir_size(weir)};
}

static inline struct link link_open(void)
{
    return link_open_with(NULL);
}

/* A job of the caller's making, whatever launched this process. */
static inline struct link link_open_group(int rank, int ranks, weir_allgather_t *gather, void *context)
{
    weir_options_t *options;
    link_check_call(weir_options_create(&options));
    link_check_call(weir_options_set_job(options, rank, ranks, gather, context));
    struct link link = link_open_with(options);
    weir_options_destroy(options);
    return link;
}

static inline void link_close(struct link *link)
{
    link_check_call(weir_close(link->weir, WEIR_FOREVER));
}

/* Both on loopback. The first gives the port, the second the server's number. */
static inline int link_listen(struct link *link)
{
    int port;
    link_check_call(weir_listen(link->weir, "127.0.0.1:0", &port));
    return port;
}

static inline int link_connect(struct link *link, int port)
{
    char address[32];
    int server;
    snprintf(address, sizeof address, "127.0.0.1:%d", port);
    link_check_call(weir_connect(link->weir, address, WEIR_FOREVER, &server));
    return server;
}

/* For a peer that is in contact. */
static inline bool link_shares_memory(struct link *link, int peer)
{
    weir_path_t path;
    link_check_call(weir_peer_path(link->weir, peer, 0, &path));
    return strcmp(path.channel, "sm") == 0;
}

/* The ranks' streams pair up in the order opened. */
static inline link_stream_t *link_open_stream(struct link *link)
{
    link_stream_t *stream;
    link_check(weir_lane_open(link->weir, link->streams_opened++, WEIR_PRIORITY_HIGH, &stream));
    return stream;
}

static inline void link_send(link_stream_t *stream, int peer, int tag, const void *data, size_t size)
{
    link_check(weir_send(stream, peer, (uint64_t)tag, data, size));
}

static inline void link_receive(link_stream_t *stream, int peer, int tag, void *buffer, size_t size)
{
    link_check(weir_recv(stream, peer, (uint64_t)tag, buffer, size, NULL));
}

/* Gives the sender. */
static inline int link_receive_any(link_stream_t *stream, int tag, void *buffer, size_t size)
{
    weir_result_t result;
    link_check(weir_recv(stream, WEIR_ANY_PEER, (uint64_t)tag, buffer, size, &result));
    return result.peer;
}

static inline void link_post_send(link_stream_t *stream, int peer, int tag, const void *data, size_t size,
                                  link_request_t *request)
{
    link_check(weir_isend(stream, peer, (uint64_t)tag, data, size, request));
}

static inline void link_post_receive(link_stream_t *stream, int peer, int tag, void *buffer, size_t size,
                                     link_request_t *request)
{
    link_check(weir_irecv(stream, peer, (uint64_t)tag, buffer, size, request));
}

static inline void link_wait_all(link_request_t *requests, int count)
{
    link_check(weir_wait_all(requests, (size_t)count, WEIR_FOREVER));
}

static inline bool link_is_done(link_request_t *request)
{
    weir_status_t status = weir_wait(request, 0, NULL);
    if (status == WEIR_ERR_TIMEOUT) return false;
    link_check(status);
    return true;
}
