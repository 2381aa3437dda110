/* libibverbs and librdmacm, loaded when a host has a device, so that Weir runs on hosts without them. Calls that the
 * headers make inline, such as ibv_post_send, need no entry. */
#pragma once

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>

/* clang-format off */
#define VERBS_CALLS(CALL) \
    CALL(get_device_list) CALL(free_device_list) CALL(open_device) CALL(close_device) CALL(query_device) \
    CALL(query_port) CALL(query_pkey) CALL(is_fork_initialized) CALL(get_async_event) CALL(ack_async_event) \
    CALL(event_type_str) CALL(wc_status_str) CALL(alloc_pd) CALL(dealloc_pd) CALL(reg_mr) CALL(dereg_mr) \
    CALL(create_comp_channel) CALL(destroy_comp_channel) CALL(create_cq) CALL(destroy_cq) CALL(get_cq_event) \
    CALL(ack_cq_events) CALL(create_srq) CALL(modify_srq) CALL(destroy_srq) CALL(create_qp) CALL(modify_qp) \
    CALL(destroy_qp) CALL(query_qp_data_in_order)
#define RDMACM_CALLS(CALL) \
    CALL(create_event_channel) CALL(destroy_event_channel) CALL(create_id) CALL(destroy_id) CALL(bind_addr) \
    CALL(listen) CALL(resolve_addr) CALL(resolve_route) CALL(init_qp_attr) CALL(connect) CALL(accept) CALL(reject) \
    CALL(establish) CALL(get_cm_event) CALL(ack_cm_event) CALL(event_str)
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define VERBS_ENTRY(name) __typeof__(ibv_##name) *name;
#define RDMACM_ENTRY(name) __typeof__(rdma_##name) *name;
/* NOLINTEND(bugprone-macro-parentheses) */

/* Each is written once, by its loader. */
extern struct verbs_calls {
    VERBS_CALLS(VERBS_ENTRY)
    __typeof__(_ibv_query_gid_table) *query_gid_table;
} verbs;

extern struct rdmacm_calls {
    RDMACM_CALLS(RDMACM_ENTRY)
} rdmacm;

/* Each gives why its library cannot be used, or NULL. */
const char *verbs_load(void);
const char *rdmacm_load(void);
