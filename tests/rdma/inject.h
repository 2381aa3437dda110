/* Stands between Weir and rdma-core, to count calls and to make them fail. Each scenario's process starts afresh.
 *
 * For more than a refusal, put a function of your own into `verbs`, `rdmacm` or `fast_verbs` before the runtime opens,
 * and have it call the same entry of `watched`. */
#pragma once

#include "channels/ib/verbs.h"

/* The calls that go through a context's `ops`. */
extern struct fast_verbs {
    int (*post_send)(struct ibv_qp *queue_pair, struct ibv_send_wr *request, struct ibv_send_wr **refused);
    int (*post_recv)(struct ibv_qp *queue_pair, struct ibv_recv_wr *request, struct ibv_recv_wr **refused);
    int (*post_srq_recv)(struct ibv_srq *queue, struct ibv_recv_wr *request, struct ibv_recv_wr **refused);
    int (*poll_cq)(struct ibv_cq *queue, int capacity, struct ibv_wc *completions);
    int (*req_notify_cq)(struct ibv_cq *queue, int solicited_only);
} fast_verbs;

/* The real calls, counted and refusable. */
extern struct watched {
    struct verbs_calls verbs;
    struct rdmacm_calls rdmacm;
    struct fast_verbs fast;
} watched;

/* clang-format off */
#define WATCHED_CALLS(CALL) \
    CALL(get_device_list) CALL(open_device) CALL(query_device) CALL(query_port) CALL(alloc_pd) CALL(reg_mr) \
    CALL(create_comp_channel) CALL(create_cq) CALL(create_srq) CALL(modify_srq) CALL(create_qp) CALL(modify_qp) \
    CALL(post_send) CALL(post_recv) CALL(post_srq_recv) CALL(poll_cq) CALL(req_notify_cq) \
    CALL(create_event_channel) CALL(create_id) CALL(bind_addr) CALL(listen) CALL(resolve_addr) CALL(resolve_route) \
    CALL(init_qp_attr) CALL(connect) CALL(accept) CALL(establish)
/* clang-format on */

#define CALL_NUMBER(name) CALL_##name,
enum call { WATCHED_CALLS(CALL_NUMBER) CALLS };

enum { FOR_EVER = INT32_MAX };

/* Once, before any runtime opens. */
void inject_install(void);

/* Any thread. From now on, lets `passes` calls through and then fails `times` of them with `error`. */
void refuse_calls(enum call call, unsigned passes, unsigned times, int error);

const char *call_name(enum call call);
uint64_t calls_made(enum call call); /* Refused ones too. */
uint64_t calls_refused(enum call call);

/* How many of the things that this call makes have not been destroyed. */
int64_t objects_alive(enum call maker);
int64_t bytes_registered(void);

uint32_t request_length(const struct ibv_send_wr *request);

/* After the close: fails the test if anything is left. */
void check_nothing_is_left(void);
