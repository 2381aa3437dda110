/* Chooses among the methods of connecting, and sets the attributes of queue pairs for all of them. */
#include "channels/ib/attempt.h"

#include "runtime/base/memory.h"

#include <errno.h>

enum {
    IB_BY_RDMACM = 1 << IB_CONNECT_RDMACM,
    IB_BY_OOB = 1 << IB_CONNECT_OOB,
    IB_ACK_TIMEOUT = 17, /* 4.096 us doubled so often is 0.54 s: the eight tries on a dead path take 4.3 s or more. */
    IB_RNR_TIMER = 12,   /* The code for 0.64 ms. */
};

unsigned ib_methods_allowed(const struct ib_config *config)
{
    return config->connect == IB_CONNECT_AUTO ? IB_BY_RDMACM | IB_BY_OOB : 1U << config->connect;
}

unsigned ib_methods_between(const struct ib_contact *contact, const struct ib_roster *ends, unsigned far_methods)
{
    const struct channel_host *runtime = contact->ib->runtime;
    unsigned near_methods = ib_methods_allowed(contact->ib->config), methods = near_methods & far_methods;
    if (!methods) {
        bool is_oob = near_methods == IB_BY_OOB;
        error_set(WEIR_ERR_UNREACHABLE, "WEIR_IB_CONNECT is oob at rank %d and rdmacm at rank %d",
                  is_oob ? runtime->rank : contact->rank, is_oob ? contact->rank : runtime->rank);
        return 0;
    }
    if (ends->ports.at[0].transport == IB_IWARP) {
        methods &= IB_BY_RDMACM;
        if (!methods) return error_set(WEIR_ERR_UNREACHABLE, "iWARP needs rdmacm, but WEIR_IB_CONNECT is oob"), 0;
    }
    for (unsigned side = 0; side < IB_SIDES && methods; side++) {
        const struct ib_port *port = &ends->ports.at[side];
        if (!ib_gid_has_ip(port->gids)) methods &= IB_BY_OOB;
        if (!methods)
            error_set(WEIR_ERR_UNREACHABLE, "rdmacm needs an IP address on %s; set up IPoIB, or WEIR_IB_CONNECT=oob",
                      ib_port_show(port, 0).text);
    }
    return methods;
}

/* On InfiniBand, oob spares the subnet administrator a query for each queue pair. On RoCE, rdmacm brings the traffic
 * class that the host was set up with, and finds the next hop without making the caller wait. */
const struct ib_method *ib_method_choose(unsigned methods, enum ib_transport transport, unsigned tries)
{
    if (methods == (IB_BY_RDMACM | IB_BY_OOB))
        methods = (transport == IB_INFINIBAND) == (tries % 2 == 0) ? IB_BY_OOB : IB_BY_RDMACM;
    return methods == IB_BY_OOB ? &ib_oob_method : methods == IB_BY_RDMACM ? &ib_rdmacm_method : NULL;
}

bool ib_queue_pair_modify(const struct ib_attempt *attempt, unsigned index, struct ibv_qp_attr *change, int mask)
{
    int error = verbs.modify_qp(ib_link_queue_pair(attempt->laid, index), change, IBV_QP_STATE | mask);
    if (!error) return true;
    if (error > 0) errno = error;
    const char *state = change->qp_state == IBV_QPS_INIT ? "INIT" : change->qp_state == IBV_QPS_RTR ? "RTR" : "RTS";
    return error_set(WEIR_ERR_SYSTEM, "ibv_modify_qp to %s: %m", state), false;
}

bool ib_queue_pair_join(const struct ib_attempt *attempt, unsigned index, const struct ib_heading *heading)
{
    struct ibv_qp_attr receiving = {
        .qp_state = IBV_QPS_RTR,
        .ah_attr = heading->address,
        .path_mtu = (enum ibv_mtu)smaller(heading->mtu, attempt->mtu),
        .dest_qp_num = heading->far_number,
        .rq_psn = heading->receive_psn & IB_PSN_MASK,
        .max_dest_rd_atomic = attempt->far.reads,
        .min_rnr_timer = IB_RNR_TIMER,
    };
    struct ibv_qp_attr sending = {
        .qp_state = IBV_QPS_RTS,
        .sq_psn = heading->send_psn & IB_PSN_MASK,
        .timeout = IB_ACK_TIMEOUT,
        .retry_cnt = IB_RETRIES,
        .rnr_retry = IB_RETRIES,
        .max_rd_atomic = attempt->near.reads,
    };
    return ib_queue_pair_modify(attempt, index, &receiving,
                                IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                    IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) &&
           ib_queue_pair_modify(attempt, index, &sending,
                                IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                    IBV_QP_MAX_QP_RD_ATOMIC);
}
