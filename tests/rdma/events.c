/* Asynchronous events. Adding an address makes the kernel send a real one, which is then disguised as another. */
#include "rdma/groups.h"

enum { NO_EVENT = -1 };
enum { BOARD_IS_STOPPED, BOARD_HAVE_SENT };

static atomic_int disguise = NO_EVENT;
static _Thread_local bool is_disguised;
static _Atomic(struct ibv_qp *) newest_queue_pair;

static bool is_rail_0(const struct ibv_context *context)
{
    return strcmp(context->device->name, "rxe0") == 0;
}

static struct ibv_qp *note_queue_pair(struct ibv_pd *domain, struct ibv_qp_init_attr *wish)
{
    struct ibv_qp *queue_pair = watched.verbs.create_qp(domain, wish);

    if (is_rail_0(domain->context)) newest_queue_pair = queue_pair;
    return queue_pair;
}

static int get_disguised_event(struct ibv_context *context, struct ibv_async_event *event)
{
    if (watched.verbs.get_async_event(context, event) != 0) return -1;
    int type = event->event_type == IBV_EVENT_GID_CHANGE ? atomic_exchange(&disguise, NO_EVENT) : NO_EVENT;
    is_disguised = type != NO_EVENT;
    if (!is_disguised) return 0;

    struct ibv_qp *queue_pair = newest_queue_pair;
    event->event_type = (enum ibv_event_type)type;
    switch (type) {
    case IBV_EVENT_CQ_ERR: event->element.cq = queue_pair->recv_cq; break;
    case IBV_EVENT_SRQ_ERR: event->element.srq = queue_pair->srq; break;
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_ACCESS_ERR:
    case IBV_EVENT_COMM_EST: event->element.qp = queue_pair; break;
    default: break;
    }
    return 0;
}

/* An object cannot be destroyed until it has as many acknowledgements as the kernel sent it events. */
static void acknowledge_real_events(struct ibv_async_event *event)
{
    if (!is_disguised) watched.verbs.ack_async_event(event);
}

static void raise_event(int type)
{
    static int addresses;

    disguise = type;
    rails_change("ip address add 10.77.0.%d/24 dev rail0", 100 + addresses++);
    AWAIT(disguise == NO_EVENT);
}

static void open_for_events(struct role *role)
{
    rails_take(role);
    verbs.create_qp = note_queue_pair;
    verbs.get_async_event = get_disguised_event;
    verbs.ack_async_event = acknowledge_real_events;
    CHECK_OK(role_open(role, "WEIR_IB_LATENCY=rxe0=1us,rxe1=2us"));
    connect_by_ib(role, RAILS);
}

static void raise_an_error(const struct role *role)
{
    raise_event(role->variant);
    AWAIT(ib_counter(role, "paths_failed") > 0);
}

/* A queue pair can be replaced. What it shares with others cannot, so the device is left. */
static void streams_outlive_an_event(struct role *role)
{
    bool is_of_a_queue_pair = role->variant == IBV_EVENT_QP_FATAL || role->variant == IBV_EVENT_QP_ACCESS_ERR;

    open_for_events(role);
    streams_run_through(role, raise_an_error);
    AWAIT(path_on_rail(role, 0).is_up == is_of_a_queue_pair);
    CHECK(path_on_rail(role, 1).is_up);
    exchange_a_little(role, 1);
    meet(role);
    CHECK_OK(role_close(role, PATIENCE));
    check_nothing_is_left();
}

static void raise_news(const struct role *role)
{
    static const int types[] = {IBV_EVENT_GID_CHANGE, IBV_EVENT_COMM_EST,          IBV_EVENT_PORT_ACTIVE,
                                IBV_EVENT_SM_CHANGE,  IBV_EVENT_CLIENT_REREGISTER, IBV_EVENT_WQ_FATAL + 100};

    (void)role;
    for (size_t i = 0; i < COUNT_OF(types); i++) raise_event(types[i]);
}

static void events_that_are_only_news_break_no_path(struct role *role)
{
    open_for_events(role);
    streams_run_through(role, raise_news);
    CHECK_EQUAL(ib_counter(role, "paths_failed"), 0);
    CHECK_EQUAL(paths_by(role, "ib"), RAILS);
}

static uint64_t posted_to_shared_queues(const struct role *role)
{
    uint64_t received = ib_counter(role, "shared_receives");

    return calls_made(CALL_post_srq_recv) - received;
}

/* This event is real. While rank 0 is stopped, the others take most of its queue of 8. */
static void a_shared_queue_grows_at_its_low_water_mark(struct role *role)
{
    weir_lane_t *lane = high_or_low_lane(role, 0);
    struct series series = {.lane = lane, .count = 2, .length = always_small};

    for (int peer = 0; peer < role->count; peer++)
        if ((peer == 0) != (role->index == 0)) exchange(lane, peer, 1, SMALL);
    meet(role);
    if (role->index == 0) {
        for (series.peer = 1; series.peer < role->count; series.peer++) series_receive(&series);
        AWAIT(ib_counter(role, "low_water_events") > 0 &&
              posted_to_shared_queues(role) > 8 * calls_made(CALL_create_srq));
        return;
    }
    if (role->index == 1) role_stop(role, 0);
    if (role->index == 1) role->board[BOARD_IS_STOPPED] = true;
    AWAIT(role->board[BOARD_IS_STOPPED]);
    for (size_t i = 0; i < series.count; i++) send_pattern(lane, 0, i, SMALL, mix(series.seed, i));
    role->board[BOARD_HAVE_SENT]++;
    AWAIT(role->board[BOARD_HAVE_SENT] == (uint64_t)role->count - 1);
    if (role->index == 1) role_resume(role, 0);
}

const struct scenario event_scenarios[] = {
    {VARIANT(streams_outlive_a_fatal_event_of_the_device, streams_outlive_an_event, IBV_EVENT_DEVICE_FATAL)},
    {VARIANT(streams_outlive_an_error_of_a_completion_queue, streams_outlive_an_event, IBV_EVENT_CQ_ERR)},
    {VARIANT(streams_outlive_an_error_of_a_shared_queue, streams_outlive_an_event, IBV_EVENT_SRQ_ERR)},
    {VARIANT(streams_outlive_a_fatal_event_of_a_queue_pair, streams_outlive_an_event, IBV_EVENT_QP_FATAL)},
    {VARIANT(streams_outlive_an_access_error_of_a_queue_pair, streams_outlive_an_event, IBV_EVENT_QP_ACCESS_ERR)},
    {CLOSED(events_that_are_only_news_break_no_path)},
    {SCENARIO(a_shared_queue_grows_at_its_low_water_mark), .roles = 5, .settings = "WEIR_IB_RECEIVE_QUEUES=S,256,8,,8"},
    {0},
};
