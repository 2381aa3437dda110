/* The only calls that the workloads make to the library under test. Any failure ends the process. */
#pragma once

#include "bench/fail.h"

#include <stdbool.h>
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

static inline struct link link_open(void)
{
    weir_t *weir;
    if (weir_open(NULL, &weir) != WEIR_OK) bench_fail("%s", weir_last_error());
    return (struct link){.weir = weir, .rank = weir_rank(weir), .ranks = weir_size(weir)};
}

static inline void link_close(struct link *link)
{
    if (weir_close(link->weir, WEIR_FOREVER) != WEIR_OK) bench_fail("%s", weir_last_error());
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
