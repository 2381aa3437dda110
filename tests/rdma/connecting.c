/* Which links two ranks get, by which method, and what they are told when they get none. */
#include "rdma/groups.h"

#include "channels/ib/attempt.h"

#include <errno.h>

#define BY_OOB " WEIR_IB_CONNECT=oob"
#define BY_RDMACM " WEIR_IB_CONNECT=rdmacm"
#define BRIEFLY " WEIR_CONNECT_TIMEOUT=4s"

static void open_each(struct role *role, const char *first, const char *second)
{
    CHECK_OK(role_open(role, role->index == 0 ? first : second));
}

static void check_methods(const struct role *role, uint64_t by_oob, uint64_t by_rdmacm)
{
    AWAIT_SERVING(role, ib_counter(role, "paths_by_oob") + ib_counter(role, "paths_by_rdmacm") >= by_oob + by_rdmacm);
    CHECK_EQUAL(ib_counter(role, "paths_by_oob"), by_oob);
    CHECK_EQUAL(ib_counter(role, "paths_by_rdmacm"), by_rdmacm);
}

/* ---- Methods ---- */

static const struct choice {
    const char *first, *second;
    bool is_oob;
} choices[] = {
    {BY_OOB, BY_OOB, true}, {BY_RDMACM, BY_RDMACM, false}, {NULL, NULL, false},
    {BY_OOB, NULL, true},   {NULL, BY_OOB, true},
};

static void both_sides_settle_on_one_method(struct role *role)
{
    const struct choice *choice = &choices[role->round];

    need_rails();
    open_each(role, choice->first, choice->second);
    connect_by_ib(role, RAILS);
    exchange_a_little(role, 1);
    check_methods(role, choice->is_oob ? RAILS : 0, choice->is_oob ? 0 : RAILS);
    CHECK_EQUAL(calls_made(CALL_create_event_channel), !choice->is_oob);
    CHECK_EQUAL(ib_counter(role, "connect_retries"), 0);
    meet(role);
    CHECK_OK(role_close(role, PATIENCE));
    check_nothing_is_left();
}

static void ranks_that_all_start_at_once_get_one_link_for_each_rail(struct role *role)
{
    struct operation *sends[MAX_ROLES];
    const uint64_t links = RAILS * (uint64_t)(role->count - 1);

    need_rails();
    CHECK_OK(role_open(role, role->round ? BY_RDMACM : BY_OOB));
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    meet_quietly(role);
    for (int peer = 0; peer < role->count; peer++)
        sends[peer] = peer == role->index ? NULL : start_send(lane, peer, 1, SMALL, 0);
    for (int peer = 0; peer < role->count; peer++) {
        if (!sends[peer]) continue;
        receive_pattern(lane, peer, 1, SMALL, 0);
        finish_send(sends[peer]);
    }
    check_methods(role, role->round ? 0 : links, role->round ? links : 0);
    CHECK_EQUAL(calls_made(CALL_create_qp), objects_alive(CALL_create_qp));
    CHECK_EQUAL(calls_made(CALL_listen), role->round && role->index ? RAILS : 0);
    meet(role);
}

/* The methods that the first two tries would take, on a network that is not to be had here. */
static void check_order(enum ib_transport transport, enum ib_connect setting, const struct ib_method *first,
                        const struct ib_method *second)
{
    static struct ib_config config;
    const struct ib_port port = {.transport = transport, .gid_count = 1, .gids = {{.ip = {0xfd, [15] = 1}}}};
    struct ib ib = {.config = &config, .runtime = &(struct channel_host){0}};

    config.connect = setting;
    unsigned methods = ib_methods_between(&(struct ib_contact){.ib = &ib, .rank = 1},
                                          &(struct ib_roster){.ports = {2, {port, port}}}, ib_methods_allowed(&config));
    CHECK(ib_method_choose(methods, transport, 0) == first);
    CHECK(ib_method_choose(methods, transport, 1) == second);
}

static void each_kind_of_network_has_its_order_of_methods(struct role *role)
{
    (void)role;
    check_order(IB_INFINIBAND, IB_CONNECT_AUTO, &ib_oob_method, &ib_rdmacm_method);
    check_order(IB_ROCE, IB_CONNECT_AUTO, &ib_rdmacm_method, &ib_oob_method);
    check_order(IB_IWARP, IB_CONNECT_AUTO, &ib_rdmacm_method, &ib_rdmacm_method);
    check_order(IB_IWARP, IB_CONNECT_OOB, NULL, NULL);
    CHECK_CONTAINS(weir_last_error(), "iWARP needs rdmacm");
}

/* ---- Ports ---- */

static const struct mismatch {
    const char *first, *second, *reason;
} mismatches[] = {
    {BY_OOB, BY_RDMACM, "WEIR_IB_CONNECT is oob at rank 0 and rdmacm at rank 1"},
    {"WEIR_IB_DEVICES=rxe0" BRIEFLY, "WEIR_IB_DEVICES=rxe1" BRIEFLY,
     "from rxe0:1 10.77.0.1 to rxe1:1 10.77.1.1 failed"},
};

static void ranks_that_ib_cannot_join_go_by_tcp_and_say_why(struct role *role)
{
    const struct mismatch *mismatch = &mismatches[role->round];

    need_rails();
    open_each(role, mismatch->first, mismatch->second);
    exchange_a_little(role, 1);
    AWAIT_SERVING(role, peer_status_says(role, mismatch->reason));
    exchange_a_little(role, 2);
    CHECK(small_messages_take(role, "tcp"));
    check_methods(role, 0, 0);
    meet(role);
}

static void ranks_that_ib_cannot_join_are_unreachable_without_tcp(struct role *role)
{
    const struct mismatch *mismatch = &mismatches[role->round];

    need_rails();
    open_each(role, mismatch->first, mismatch->second);
    finish_with(start_receive(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 1, SMALL), WEIR_ERR_UNREACHABLE);
    check_peer_status(role, WEIR_ERR_UNREACHABLE, mismatch->reason);
    meet(role);
}

/* The ids of a link are gone by then: their farewells would otherwise be sent through a port that is down. */
static void rdmacm_connects_again_after_each_outage(struct role *role)
{
    rails_take(role);
    CHECK_OK(role_open(role, "WEIR_IB_DEVICES=rxe0" BY_RDMACM));
    for (int outage = 0; outage < 3; outage++) {
        connect_by_ib(role, 1);
        AWAIT_SERVING(role, objects_alive(CALL_create_id) == role->index); /* The listener. */
        meet(role);
        if (role->index == 0) rail_set(0, false);
        AWAIT_SERVING(role, !paths_by(role, "ib") && peer_status_says(role, "rxe0:1 is down"));
        meet(role);
        if (role->index == 0) rail_set(0, true);
    }
    connect_by_ib(role, 1);
    check_methods(role, 0, 4);
    meet(role);
}

static int check_listen(struct rdma_cm_id *id, int backlog)
{
    const struct sockaddr_in *address = &id->route.addr.src_sin;

    CHECK(address->sin_family == AF_INET && address->sin_addr.s_addr != INADDR_ANY);
    CHECK(ntohs(address->sin_port) >= 24100 && ntohs(address->sin_port) <= 24120);
    return watched.rdmacm.listen(id, backlog);
}

static void listeners_keep_to_their_address_and_the_range_of_ports(struct role *role)
{
    need_rails();
    rdmacm.listen = check_listen;
    if (role->index == 1) refuse_calls(CALL_bind_addr, 0, 3, EADDRINUSE);
    CHECK_OK(role_open(role, "WEIR_TCP_PORTS=24100-24120" BY_RDMACM));
    connect_by_ib(role, RAILS);
    CHECK_EQUAL(calls_made(CALL_listen), role->index == 1 ? RAILS : 0);
    CHECK_EQUAL(ib_counter(role, "connect_retries"), 0);
    meet(role);
}

/* ---- Attributes that Soft-RoCE would forgive ---- */

static int own_index;
static atomic_uint attributes_checked;

/* Rank 0 may have 2 reads under way and rank 1 may have 3, each by the other's limit or its own. */
static int query_modest_device(struct ibv_context *context, struct ibv_device_attr *limits)
{
    int error = watched.verbs.query_device(context, limits);

    limits->max_qp_init_rd_atom = own_index == 0 ? 8 : 3;
    limits->max_qp_rd_atom = own_index == 0 ? 4 : 2;
    return error;
}

static int check_roce_attributes(struct ibv_qp *queue_pair, struct ibv_qp_attr *wish, int mask)
{
    if (wish->qp_state == IBV_QPS_RTR) {
        CHECK_EQUAL(wish->path_mtu, IBV_MTU_512);
        CHECK_EQUAL(wish->max_dest_rd_atomic, own_index == 0 ? 3 : 2);
        CHECK(wish->ah_attr.is_global && wish->ah_attr.grh.hop_limit > 1);
        CHECK(wish->min_rnr_timer >= 1 && wish->min_rnr_timer <= 14); /* 0 stands for 655 ms. */
    } else if (wish->qp_state == IBV_QPS_RTS) {
        CHECK_EQUAL(wish->max_rd_atomic, own_index == 0 ? 2 : 3);
        CHECK(wish->retry_cnt == 7 && wish->rnr_retry == 7 && wish->timeout >= 14 && wish->timeout <= 18);
        attributes_checked++;
    }
    return watched.verbs.modify_qp(queue_pair, wish, mask);
}

static void queue_pairs_keep_to_the_limits_of_both_sides(struct role *role)
{
    need_rails();
    own_index = role->index;
    verbs.query_device = query_modest_device;
    verbs.modify_qp = check_roce_attributes;
    open_each(role, role->round ? BY_RDMACM " WEIR_IB_MTU=512" : BY_OOB, role->round ? NULL : "WEIR_IB_MTU=512");
    connect_by_ib(role, RAILS);
    exchange_a_little(role, 1);
    CHECK_EQUAL(attributes_checked, calls_made(CALL_create_qp));
    meet(role);
}

static int query_infiniband_port(struct ibv_context *context, uint8_t number, struct _compat_ibv_port_attr *into)
{
    struct ibv_port_attr *port = (struct ibv_port_attr *)into;
    int error = watched.verbs.query_port(context, number, into);

    port->link_layer = IBV_LINK_LAYER_INFINIBAND;
    port->lid = (uint16_t)(40 + own_index);
    port->flags = 0;
    return error;
}

static ssize_t query_infiniband_gids(struct ibv_context *context, struct ibv_gid_entry *table, size_t capacity,
                                     uint32_t flags, size_t entry_size)
{
    (void)context, (void)capacity, (void)flags, (void)entry_size;
    *table = (struct ibv_gid_entry){
        .gid.raw = {0xfe, 0x80, [15] = (uint8_t)(1 + own_index)}, .port_num = 1, .gid_type = IBV_GID_TYPE_IB};
    return 1;
}

/* Soft-RoCE cannot route by LID, so the queue pairs stay as they are and the greeting never crosses. */
static int check_infiniband_address(struct ibv_qp *queue_pair, struct ibv_qp_attr *wish, int mask)
{
    if (wish->qp_state == IBV_QPS_RTR) {
        CHECK_EQUAL(wish->ah_attr.dlid, 40 + !own_index);
        CHECK(!wish->ah_attr.is_global && wish->ah_attr.port_num == 1);
        attributes_checked++;
    }
    bool is_joining = wish->qp_state == IBV_QPS_RTR || wish->qp_state == IBV_QPS_RTS;
    return is_joining ? 0 : watched.verbs.modify_qp(queue_pair, wish, mask);
}

static void infiniband_is_routed_by_lid_and_needs_no_ip_address(struct role *role)
{
    need_rails();
    own_index = role->index;
    verbs.query_port = query_infiniband_port;
    verbs.query_gid_table = query_infiniband_gids;
    verbs.modify_qp = check_infiniband_address;
    CHECK_OK(role_open(role, role->round ? BY_RDMACM : NULL));
    exchange_a_little(role, 1);
    if (role->round)
        AWAIT_SERVING(role, peer_status_says(role, "rdmacm needs an IP address on rxe0:1 LID 40"));
    else
        AWAIT_SERVING(role, attributes_checked);
    CHECK_EQUAL(calls_made(CALL_create_event_channel), 0);
    meet(role);
}

/* ---- Notes ---- */

static char told[NOTE_SIZE_MAX];
static size_t told_size;

static void keep_note(struct bypass_host *host, int rank, const void *note, size_t size)
{
    (void)host, (void)rank;
    memcpy(told, note, told_size = size);
}

static bool survives(struct ib_note *note)
{
    static struct ib_note heard;

    ib_note_tell(&(struct ib){.host = &(struct bypass_host){.tell = keep_note}}, 1, note);
    if (!ib_note_read(&heard, told, told_size)) return false;
    CHECK(heard.head.id == note->head.id && heard.detail.words[1] == note->detail.words[1]);
    CHECK_CONTAINS(heard.roster.ports.at[1].device, note->roster.ports.at[1].device);
    CHECK_CONTAINS(heard.text, note->text);
    return true;
}

static void a_note_is_short_and_a_damaged_one_is_refused(struct role *role)
{
    const struct ib_port port = {.device = "mlx5_0", .number = 1, .mtu = IBV_MTU_1024, .bandwidth = 1, .gid_count = 1};
    static struct ib_note sound, note;

    (void)role;
    sound.head = (struct ib_note_head){.id = 1, .kind = IB_NOTE_REQUEST};
    sound.roster = (struct ib_roster){{2, {port, port}}, {{.frame_queues = 1}, {.frame_queues = IB_QUEUES_MAX}}};
    sound.detail = (struct ib_detail){2, {7, 8}};
    strcpy(sound.text, "words");
    CHECK(survives(&sound));
    CHECK(told_size < 400);
    for (size_t size = 0; size <= told_size + 1; size++) CHECK(ib_note_read(&note, told, size) == (size == told_size));
    for (size_t i = 0; i < told_size; i++) {
        told[i] ^= 0x70;
        if (ib_note_read(&note, told, told_size)) CHECK(note.roster.ports.count == 2 && note.detail.count == 2);
        told[i] ^= 0x70;
    }
#define CHECK_REFUSED(field, value) (note = sound, note.field = (value), CHECK(!survives(&note)))
    CHECK_REFUSED(head.kind, IB_NOTE_KINDS);
    CHECK_REFUSED(head.id, 0);
    CHECK_REFUSED(roster.limits[0].frame_queues, 0);
    CHECK_REFUSED(roster.limits[1].frame_queues, IB_QUEUES_MAX + 1);
    CHECK_REFUSED(roster.ports.at[1].gid_count, 2);
    CHECK_REFUSED(roster.ports.at[1].transport, IB_ROCE);
    CHECK_REFUSED(roster.ports.at[0].mtu, 0);
}

const struct scenario connecting_scenarios[] = {
    {CLOSED(both_sides_settle_on_one_method), .rounds = COUNT_OF(choices)},
    {CLOSED(ranks_that_all_start_at_once_get_one_link_for_each_rail), .roles = 4, .rounds = 2},
    {CLOSED(ranks_that_ib_cannot_join_go_by_tcp_and_say_why), .rounds = COUNT_OF(mismatches), .settings = IB_OR_TCP},
    {CLOSED(ranks_that_ib_cannot_join_are_unreachable_without_tcp), .rounds = COUNT_OF(mismatches)},
    {CLOSED(listeners_keep_to_their_address_and_the_range_of_ports)},
    {CLOSED(queue_pairs_keep_to_the_limits_of_both_sides), .rounds = 2},
    {CLOSED(infiniband_is_routed_by_lid_and_needs_no_ip_address), .rounds = 2,
     .settings = IB_OR_TCP " WEIR_IB_DEVICES=rxe0"},
    {CLOSED(each_kind_of_network_has_its_order_of_methods), .roles = 1},
    {CLOSED(a_note_is_short_and_a_damaged_one_is_refused), .roles = 1},
    {CLOSED(rdmacm_connects_again_after_each_outage), .settings = IB_OR_TCP},
    {0},
};
