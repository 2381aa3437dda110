/* The method that connects through librdmacm, with one id for each queue pair. The responder's note names its listener.
 *
 * The queue pairs are on this runtime's own context, so rdmacm knows only their numbers. On InfiniBand and RoCE it says
 * what attributes they need; on iWARP the driver makes them ready itself. There the ids are the connection,
 * and last as long as the link. Elsewhere they go once it is up: destroying one sends a message, and waits until that
 * has left, which is best not tried on a port that has since gone down. */
#include "channels/ib/rdmacm.h"

#include "runtime/base/memory.h"

#include <errno.h>
#include <sodium.h>

/* ---- Proofs ---- */

/* The private data of a request and of its reply. Anyone on the fabric can call a listener. */
struct ib_proof {
    uint64_t id;
    int32_t rank; /* Of its sender. */
    uint32_t index;
    uint8_t hash[crypto_verify_32_BYTES];
};

_Static_assert(sizeof(struct ib_proof) <= 56, "a request has no more room");

static struct ib_proof ib_proof_make(const struct ib_attempt *attempt, int rank, unsigned index)
{
    struct bypass_host *host = attempt->contact->ib->host;
    struct ib_proof proof = {.id = attempt->id, .rank = rank, .index = index, .hash = "weir ib rdmacm"};
    uint8_t secret[PEER_SECRET_SIZE], hash[sizeof proof.hash];
    host->secret(host, attempt->contact->rank, secret);
    crypto_generichash(hash, sizeof hash, (const uint8_t *)&proof, sizeof proof, secret, sizeof secret);
    sodium_memzero(secret, sizeof secret);
    memcpy(proof.hash, hash, sizeof hash);
    return proof;
}

static bool ib_proof_holds(const struct ib_proof *proof, const struct ib_attempt *attempt, unsigned index)
{
    struct ib_proof expected = ib_proof_make(attempt, attempt->contact->rank, index);
    return sodium_memcmp(proof, &expected, sizeof expected) == 0;
}

/* ---- Both sides ---- */

static bool ib_call_ask(const struct ib_call *call, enum ibv_qp_state state, struct ibv_qp_attr *attributes)
{
    int mask;
    *attributes = (struct ibv_qp_attr){.qp_state = state};
    return ib_rdmacm_check(rdmacm.init_qp_attr(call->id, attributes, &mask), "rdma_init_qp_attr");
}

static bool ib_call_join(const struct ib_call *call)
{
    if (call->attempt->transport == IB_IWARP) return true;
    struct ibv_qp_attr initial, receiving, sending;
    if (!ib_call_ask(call, IBV_QPS_INIT, &initial) || !ib_call_ask(call, IBV_QPS_RTR, &receiving) ||
        !ib_call_ask(call, IBV_QPS_RTS, &sending))
        return false;
    /* The IPoIB interface may be in another partition. */
    if (call->attempt->transport == IB_INFINIBAND &&
        !ib_queue_pair_modify(call->attempt, call->index, &initial, IBV_QP_PKEY_INDEX))
        return false;
    return ib_queue_pair_join(call->attempt, call->index,
                              &(struct ib_heading){.address = receiving.ah_attr,
                                                   .mtu = receiving.path_mtu,
                                                   .far_number = receiving.dest_qp_num,
                                                   .send_psn = sending.sq_psn,
                                                   .receive_psn = receiving.rq_psn});
}

/* `send` is rdma_connect or rdma_accept. */
static bool ib_call_offer(struct ib_call *call, __typeof__(rdma_connect) *send, const char *name)
{
    const struct ib_attempt *attempt = call->attempt;
    const struct ibv_qp *queue_pair = ib_link_queue_pair(attempt->laid, call->index);
    struct ib_proof proof = ib_proof_make(attempt, attempt->contact->ib->runtime->rank, call->index);
    struct rdma_conn_param terms = {
        .private_data = &proof,
        .private_data_len = sizeof proof,
        .responder_resources = attempt->far.reads,
        .initiator_depth = attempt->near.reads,
        .retry_count = IB_RETRIES,
        .rnr_retry_count = IB_RETRIES,
        .srq = queue_pair->srq != NULL,
        .qp_num = queue_pair->qp_num,
    };
    if (!ib_rdmacm_check(send(call->id, &terms), name)) return false;
    call->is_unsettled = attempt->transport == IB_IWARP;
    return true;
}

/* On iWARP, destroying an id or its queue pair would wait for the outcome of its connect or accept. */
static void ib_rdmacm_end(struct ib_attempt *attempt)
{
    list_for_each(link, &attempt->calls) {
        struct ib_call *call = container_of(link, struct ib_call, link);
        if (call->is_unsettled) {
            call->attempt = NULL;
            call->held = attempt->laid;
            call->held->holders++;
            list_remove(link);
            list_append(&attempt->contact->ib->contacts->rdmacm->orphans, link);
        } else {
            ib_call_destroy(call);
        }
    }
}

/* The responder's go as it hears of this. */
static void ib_rdmacm_on_up(struct ib_attempt *attempt)
{
    if (attempt->transport != IB_IWARP && ib_contact_is_initiator(attempt->contact)) ib_rdmacm_end(attempt);
}

/* ---- The initiator: its ids go through each phase together ---- */

static int ib_resolve_milliseconds(const struct ib_attempt *attempt)
{
    return (int)larger(1, (uint64_t)(ib_phase_limit(attempt) / MILLISECOND));
}

static bool ib_rdmacm_request(struct ib_attempt *attempt, struct ib_detail *request)
{
    (void)request;
    return ib_rdmacm_open(attempt->contact->ib->contacts);
}

static bool ib_rdmacm_connect(struct ib_attempt *attempt, const struct ib_detail *answer)
{
    ib_attempt_enter(attempt, IB_PHASE_RESOLVING);
    if (answer->count != 1 || !answer->words[0] || answer->words[0] > UINT16_MAX)
        return error_set(WEIR_ERR_UNREACHABLE, "the answer names no listener"), false;
    union ib_socket_address from = ib_socket_address_of(attempt, &attempt->near, 0);
    union ib_socket_address to = ib_socket_address_of(attempt, &attempt->far, answer->words[0]);
    attempt->calls_behind = attempt->laid->queue_pair_count;
    for (unsigned i = 0; i < attempt->laid->queue_pair_count; i++) {
        struct ib_call *call = ib_call_create(attempt->contact->ib->contacts->rdmacm, &attempt->calls, NULL);
        if (!call) return false;
        call->attempt = attempt;
        call->index = i;
        if (!ib_rdmacm_check(rdmacm.resolve_addr(call->id, &from.any, &to.any, ib_resolve_milliseconds(attempt)),
                             "rdma_resolve_addr"))
            return false;
    }
    return true;
}

static bool ib_call_route(const struct ib_call *call)
{
    return ib_id_fits(call->id, call->attempt) &&
           ib_rdmacm_check(rdmacm.resolve_route(call->id, ib_resolve_milliseconds(call->attempt)),
                           "rdma_resolve_route");
}

/* One more id has come to the end of the phase. */
static bool ib_calls_advance(struct ib_attempt *attempt)
{
    if (--attempt->calls_behind || attempt->rebuff) return true;
    if (attempt->phase == IB_PHASE_CONNECTING) return ib_attempt_greet(attempt), true;
    bool is_routed = attempt->phase == IB_PHASE_ROUTING;
    ib_attempt_enter(attempt, is_routed ? IB_PHASE_CONNECTING : IB_PHASE_ROUTING);
    attempt->calls_behind = attempt->laid->queue_pair_count;
    list_for_each(link, &attempt->calls) {
        struct ib_call *call = container_of(link, struct ib_call, link);
        if (!(is_routed ? ib_call_offer(call, rdmacm.connect, "rdma_connect") : ib_call_route(call))) return false;
    }
    return true;
}

static bool ib_call_hear_reply(const struct ib_call *call, const struct ib_proof *proof)
{
    struct ib_attempt *attempt = call->attempt;
    if (!ib_proof_holds(proof, attempt, call->index))
        return error_set(WEIR_ERR_UNREACHABLE, "whoever accepted cannot prove that it is the peer"), false;
    return ib_call_join(call) &&
           (attempt->transport == IB_IWARP || ib_rdmacm_check(rdmacm.establish(call->id), "rdma_establish")) &&
           ib_calls_advance(attempt);
}

/* ---- The responder ---- */

static bool ib_rdmacm_answer(struct ib_attempt *attempt, const struct ib_detail *request, struct ib_detail *answer)
{
    (void)request;
    struct ib_rdmacm *cm = ib_rdmacm_open(attempt->contact->ib->contacts);
    answer->words[answer->count++] = cm ? ib_rdmacm_listen(cm, attempt) : 0;
    return answer->words[0];
}

/* The attempt that awaits this very call, or NULL. */
static struct ib_attempt *ib_proof_admit(const struct ib *ib, const struct ib_proof *proof)
{
    const struct ib_contact *contact = ib_contact_of(ib, proof->rank);
    struct ib_attempt *attempt = contact ? ib_attempt_find(contact, proof->id) : NULL;
    if (!attempt || attempt->method != &ib_rdmacm_method || attempt->phase != IB_PHASE_AWAITING ||
        proof->index >= attempt->laid->queue_pair_count || !ib_proof_holds(proof, attempt, proof->index))
        return NULL;
    list_for_each(link, &attempt->calls)
        if (container_of(link, struct ib_call, link)->index == proof->index) return NULL;
    return attempt;
}

static void ib_rdmacm_on_request(struct ib_rdmacm *cm, struct rdma_cm_id *id, const struct ib_proof *proof)
{
    struct ib_attempt *attempt = ib_proof_admit(cm->ib, proof);
    struct ib_call *call = attempt && ib_id_fits(id, attempt) ? ib_call_create(cm, &attempt->calls, id) : NULL;
    if (call) {
        call->attempt = attempt;
        call->index = proof->index;
        if (ib_call_join(call) && ib_call_offer(call, rdmacm.accept, "rdma_accept")) return;
    }
    rdmacm.reject(id, NULL, 0);
    if (!call) rdmacm.destroy_id(id);
    if (attempt)
        ib_attempt_fail(attempt, weir_last_error());
    else
        log_write(cm->ib->runtime->log, WEIR_LOG_DEBUG, "rejected an rdmacm request that proves no awaited link");
}

/* ---- Events ---- */

/* False with error_set. */
static bool ib_call_handle(const struct ib_call *call, const struct rdma_cm_event *event, const struct ib_proof *proof)
{
    struct ib_attempt *attempt = call->attempt;
    switch (event->event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
    case RDMA_CM_EVENT_ROUTE_RESOLVED: return ib_calls_advance(attempt);
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
    case RDMA_CM_EVENT_ESTABLISHED: /* This is iWARP's reply; the responder has no use for it. */
        return attempt->phase != IB_PHASE_CONNECTING || ib_call_hear_reply(call, proof);
    case RDMA_CM_EVENT_REJECTED: return ib_attempt_rebuffed(attempt, "the call was rejected"), true;
    case RDMA_CM_EVENT_DISCONNECTED: return ib_attempt_rebuffed(attempt, "the other end has disconnected"), true;
    case RDMA_CM_EVENT_TIMEWAIT_EXIT: return true;
    default:
        if (event->event == RDMA_CM_EVENT_ADDR_ERROR && attempt->goal) ib_goal_on_unresolved(attempt->goal);
        errno = -event->status;
        if (event->status < 0) return error_set(WEIR_ERR_UNREACHABLE, "%s: %m", rdmacm.event_str(event->event)), false;
        error_set(WEIR_ERR_UNREACHABLE, "%s, status %d", rdmacm.event_str(event->event), event->status);
        return false;
    }
}

void ib_rdmacm_on_event(struct watch *watch)
{
    struct ib_rdmacm *cm = container_of(watch, struct ib_rdmacm, events);
    struct rdma_cm_event *lent;
    if (rdmacm.get_cm_event(cm->channel, &lent) != 0) return;
    /* Acknowledged first, since destroying an id waits for that. */
    struct rdma_cm_event event = *lent;
    struct ib_proof proof = {0};
    if (event.param.conn.private_data && event.param.conn.private_data_len >= sizeof proof)
        memcpy(&proof, event.param.conn.private_data, sizeof proof);
    rdmacm.ack_cm_event(lent);

    if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
        ib_rdmacm_on_request(cm, event.id, &proof);
        return;
    }
    struct ib_call *call = event.id->context;
    struct ib_attempt *attempt = call->attempt;
    call->is_unsettled = false;
    if (!attempt || (event.event == RDMA_CM_EVENT_DISCONNECTED && attempt->transport != IB_IWARP)) {
        ib_call_destroy(call); /* It has served, is an orphan, or listened at an address or device that has gone. */
    } else if (attempt->phase == IB_PHASE_UP) {
        /* A disconnection is left to the peer's note or its hanging up, so that what has arrived is still read. */
        if (event.event == RDMA_CM_EVENT_DEVICE_REMOVAL) ib_link_fail(attempt->laid, "the device was removed");
    } else if (!ib_call_handle(call, &event, &proof)) {
        ib_attempt_fail(attempt, weir_last_error());
    }
}

const struct ib_method ib_rdmacm_method = {
    .name = "rdmacm",
    .kind = IB_CONNECT_RDMACM,
    .request = ib_rdmacm_request,
    .answer = ib_rdmacm_answer,
    .connect = ib_rdmacm_connect,
    .on_up = ib_rdmacm_on_up,
    .end = ib_rdmacm_end,
};
