/* Wraps the tables through which Weir calls rdma-core. Its atomics are relaxed, so that they give TSan no ordering that
 * Weir did not make. */
#include "rdma/inject.h"

#include "support/check.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>

#define ADD(atomic, amount) atomic_fetch_add_explicit(atomic, amount, memory_order_relaxed)
#define GET(atomic) atomic_load_explicit(atomic, memory_order_relaxed)
#define SET(atomic, value) atomic_store_explicit(atomic, value, memory_order_relaxed)

struct fast_verbs fast_verbs;
struct watched watched;

static struct verbs_calls real;
static struct rdmacm_calls real_cm;

static struct account {
    _Atomic uint64_t made, refused;
    _Atomic uint64_t refusals; /* The number of the first call to refuse, above how many are. */
    atomic_int error;
    _Atomic int64_t alive;
} accounts[CALLS];

static _Atomic int64_t registered;

void refuse_calls(enum call call, unsigned passes, unsigned times, int error)
{
    SET(&accounts[call].error, error);
    SET(&accounts[call].refusals, (calls_made(call) + passes) << 32 | times);
}

static bool is_refused(enum call call)
{
    struct account *account = &accounts[call];
    uint64_t number = ADD(&account->made, 1), refusals = GET(&account->refusals);

    if (number - (refusals >> 32) >= (uint32_t)refusals) return false;
    ADD(&account->refused, 1);
    errno = GET(&account->error);
    return true;
}

static void *born(enum call maker, void *object)
{
    ADD(&accounts[maker].alive, object != NULL);
    return object;
}

/* A destruction fails when something still uses the object, which is a leak too. */
static int died(enum call maker, int error)
{
    CHECK_THAT(error == 0, "what %s made could not be destroyed: error %d", call_name(maker), error);
    ADD(&accounts[maker].alive, -1);
    return 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define MAKER(table, type, name, parameters, arguments)                                  \
    static type watch_##name parameters                                                  \
    {                                                                                    \
        return is_refused(CALL_##name) ? NULL : born(CALL_##name, table.name arguments); \
    }
#define DESTROYER(table, type, name, maker)            \
    static int watch_##name(type object)               \
    {                                                  \
        return died(CALL_##maker, table.name(object)); \
    }
#define STEP(table, name, failure, parameters, arguments)                \
    static int watch_##name parameters                                   \
    {                                                                    \
        return is_refused(CALL_##name) ? failure : table.name arguments; \
    }
#define POST(name, queue_type, request_type)                                                         \
    static int watch_##name(queue_type *queue, request_type *request, request_type **refused)        \
    {                                                                                                \
        if (!is_refused(CALL_##name)) return own_ops(queue->context)->name(queue, request, refused); \
        *refused = request;                                                                          \
        return errno;                                                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- Contexts: the providers' own `ops` are kept here ---- */

static struct opening {
    _Atomic(struct ibv_context *) context;
    struct ibv_context_ops ops;
} openings[256];

static struct opening *opening_of(const struct ibv_context *context)
{
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (GET(&openings[i].context) == context) return &openings[i];
    FAIL("a call on a device that is not open");
}

static const struct ibv_context_ops *own_ops(const struct ibv_context *context)
{
    return &opening_of(context)->ops;
}

static struct ibv_context *watch_open_device(struct ibv_device *device)
{
    static atomic_size_t opened;
    struct ibv_context *context = is_refused(CALL_open_device) ? NULL : real.open_device(device);

    if (!context) return NULL;
    size_t index = ADD(&opened, 1);
    CHECK(index < COUNT_OF(openings));
    openings[index].ops = context->ops;
    SET(&openings[index].context, context);
    context->ops.post_send = fast_verbs.post_send;
    context->ops.post_recv = fast_verbs.post_recv;
    context->ops.post_srq_recv = fast_verbs.post_srq_recv;
    context->ops.poll_cq = fast_verbs.poll_cq;
    context->ops.req_notify_cq = fast_verbs.req_notify_cq;
    return born(CALL_open_device, context);
}

static int watch_close_device(struct ibv_context *context)
{
    SET(&opening_of(context)->context, NULL);
    return died(CALL_open_device, real.close_device(context));
}

/* ---- The rest ---- */

/* clang-format off */
POST(post_send, struct ibv_qp, struct ibv_send_wr)
POST(post_recv, struct ibv_qp, struct ibv_recv_wr)
POST(post_srq_recv, struct ibv_srq, struct ibv_recv_wr)
STEP((*own_ops(cq->context)), poll_cq, -1, (struct ibv_cq *cq, int most, struct ibv_wc *into), (cq, most, into))
STEP((*own_ops(cq->context)), req_notify_cq, errno, (struct ibv_cq *cq, int solicited), (cq, solicited))

MAKER(real, struct ibv_device **, get_device_list, (int *count), (count))
MAKER(real, struct ibv_pd *, alloc_pd, (struct ibv_context *context), (context))
MAKER(real, struct ibv_comp_channel *, create_comp_channel, (struct ibv_context *context), (context))
MAKER(real, struct ibv_cq *, create_cq,
      (struct ibv_context *context, int size, void *user, struct ibv_comp_channel *channel, int vector),
      (context, size, user, channel, vector))
MAKER(real, struct ibv_srq *, create_srq, (struct ibv_pd *pd, struct ibv_srq_init_attr *wish), (pd, wish))
MAKER(real, struct ibv_qp *, create_qp, (struct ibv_pd *pd, struct ibv_qp_init_attr *wish), (pd, wish))
MAKER(real_cm, struct rdma_event_channel *, create_event_channel, (void), ())

DESTROYER(real, struct ibv_pd *, dealloc_pd, alloc_pd)
DESTROYER(real, struct ibv_comp_channel *, destroy_comp_channel, create_comp_channel)
DESTROYER(real, struct ibv_cq *, destroy_cq, create_cq)
DESTROYER(real, struct ibv_srq *, destroy_srq, create_srq)
DESTROYER(real, struct ibv_qp *, destroy_qp, create_qp)
DESTROYER(real_cm, struct rdma_cm_id *, destroy_id, create_id)

STEP(real, query_device, errno, (struct ibv_context *context, struct ibv_device_attr *into), (context, into))
STEP(real, query_port, errno, (struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *into),
     (context, port, into))
STEP(real, modify_srq, errno, (struct ibv_srq *srq, struct ibv_srq_attr *wish, int mask), (srq, wish, mask))
STEP(real, modify_qp, errno, (struct ibv_qp *qp, struct ibv_qp_attr *wish, int mask), (qp, wish, mask))
STEP(real_cm, bind_addr, -1, (struct rdma_cm_id *id, struct sockaddr *address), (id, address))
STEP(real_cm, listen, -1, (struct rdma_cm_id *id, int backlog), (id, backlog))
STEP(real_cm, resolve_addr, -1, (struct rdma_cm_id *id, struct sockaddr *from, struct sockaddr *to, int timeout),
     (id, from, to, timeout))
STEP(real_cm, resolve_route, -1, (struct rdma_cm_id *id, int timeout), (id, timeout))
STEP(real_cm, init_qp_attr, -1, (struct rdma_cm_id *id, struct ibv_qp_attr *into, int *mask), (id, into, mask))
STEP(real_cm, connect, -1, (struct rdma_cm_id *id, struct rdma_conn_param *terms), (id, terms))
STEP(real_cm, accept, -1, (struct rdma_cm_id *id, struct rdma_conn_param *terms), (id, terms))
STEP(real_cm, establish, -1, (struct rdma_cm_id *id), (id))
/* clang-format on */

static void watch_free_device_list(struct ibv_device **list)
{
    real.free_device_list(list);
    died(CALL_get_device_list, 0);
}

static struct ibv_mr *watch_reg_mr(struct ibv_pd *domain, void *memory, size_t size, int access)
{
    struct ibv_mr *region = is_refused(CALL_reg_mr) ? NULL : real.reg_mr(domain, memory, size, access);

    if (region) ADD(&registered, (int64_t)size);
    return born(CALL_reg_mr, region);
}

static int watch_dereg_mr(struct ibv_mr *region)
{
    ADD(&registered, -(int64_t)region->length);
    return died(CALL_reg_mr, real.dereg_mr(region));
}

static void watch_destroy_event_channel(struct rdma_event_channel *channel)
{
    real_cm.destroy_event_channel(channel);
    died(CALL_create_event_channel, 0);
}

static int watch_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *user,
                           enum rdma_port_space space)
{
    if (is_refused(CALL_create_id) || real_cm.create_id(channel, id, user, space) != 0) return -1;
    born(CALL_create_id, *id);
    return 0;
}

/* A request to connect brings an id of its own. */
static int watch_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    if (real_cm.get_cm_event(channel, event) != 0) return -1;
    if ((*event)->event == RDMA_CM_EVENT_CONNECT_REQUEST) born(CALL_create_id, (*event)->id);
    return 0;
}

/* clang-format off */
#define WRAPPED_VERBS(CALL) \
    CALL(get_device_list) CALL(free_device_list) CALL(open_device) CALL(close_device) CALL(query_device) \
    CALL(query_port) CALL(alloc_pd) CALL(dealloc_pd) CALL(reg_mr) CALL(dereg_mr) CALL(create_comp_channel) \
    CALL(destroy_comp_channel) CALL(create_cq) CALL(destroy_cq) CALL(create_srq) CALL(modify_srq) CALL(destroy_srq) \
    CALL(create_qp) CALL(modify_qp) CALL(destroy_qp)
#define WRAPPED_RDMACM(CALL) \
    CALL(create_event_channel) CALL(destroy_event_channel) CALL(create_id) CALL(destroy_id) CALL(bind_addr) \
    CALL(listen) CALL(resolve_addr) CALL(resolve_route) CALL(init_qp_attr) CALL(connect) CALL(accept) \
    CALL(establish) CALL(get_cm_event)
/* clang-format on */
#define WRAP_VERB(name) verbs.name = watch_##name;
#define WRAP_RDMACM(name) rdmacm.name = watch_##name;

void inject_install(void)
{
    CHECK_THAT(!verbs_load(), "%s", verbs_load());
    CHECK_THAT(!rdmacm_load(), "%s", rdmacm_load());
    real = verbs;
    real_cm = rdmacm;
    WRAPPED_VERBS(WRAP_VERB)
    WRAPPED_RDMACM(WRAP_RDMACM)
    fast_verbs =
        (struct fast_verbs){watch_post_send, watch_post_recv, watch_post_srq_recv, watch_poll_cq, watch_req_notify_cq};
    watched = (struct watched){verbs, rdmacm, fast_verbs};
}

#define CALL_NAME(name) #name,

const char *call_name(enum call call)
{
    static const char *const names[] = {WATCHED_CALLS(CALL_NAME)};

    return names[call];
}

uint64_t calls_made(enum call call)
{
    return GET(&accounts[call].made);
}

uint64_t calls_refused(enum call call)
{
    return GET(&accounts[call].refused);
}

int64_t objects_alive(enum call maker)
{
    return GET(&accounts[maker].alive);
}

int64_t bytes_registered(void)
{
    return GET(&registered);
}

uint32_t request_length(const struct ibv_send_wr *request)
{
    uint32_t length = 0;

    for (int i = 0; i < request->num_sge; i++) length += request->sg_list[i].length;
    return length;
}

void check_nothing_is_left(void)
{
    for (enum call call = 0; call < CALLS; call++)
        CHECK_THAT(objects_alive(call) == 0, "%" PRId64 " of what %s made were never destroyed", objects_alive(call),
                   call_name(call));
}
