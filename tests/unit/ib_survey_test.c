/* What the survey and the probe make of mock devices, under the settings. */
#include "ib_hosts.h"
#include "runtime/settings/settings.h"

#include <errno.h>

#define GIGABIT UINT64_C(1000000000)

enum { GIDS_EACH = 300 };

static struct mock {
    struct ibv_device device;
    struct ibv_context context;
    struct ibv_port_attr ports[2];
    int open_error, port_error, gid_error;
    unsigned openings, closings;
} mocks[2];

static struct settings settings;
static struct ib_ports ports;
static char text[512];

static struct mock *mock_of(struct ibv_context *context)
{
    return container_of(context, struct mock, context);
}

static struct ibv_device **mock_list(int *count)
{
    struct ibv_device **list = test_calloc(count_of(mocks) + 1, sizeof(void *));
    for (*count = 0; *count < (int)count_of(mocks); ++*count) list[*count] = &mocks[*count].device;
    return list;
}

static void mock_free_list(struct ibv_device **list)
{
    test_free(list);
}

static struct ibv_context *mock_open(struct ibv_device *device)
{
    struct mock *mock = container_of(device, struct mock, device);
    if ((errno = mock->open_error)) return NULL;
    mock->openings++;
    return &mock->context;
}

static int mock_close(struct ibv_context *context)
{
    mock_of(context)->closings++;
    return 0;
}

static int mock_query_device(struct ibv_context *context, struct ibv_device_attr *limits)
{
    uint32_t part = (uint32_t)(mock_of(context) - mocks);
    *limits =
        (struct ibv_device_attr){.node_guid = 70 + part, .vendor_id = 1, .vendor_part_id = part, .phys_port_cnt = 2};
    return 0;
}

static int mock_query_port(struct ibv_context *context, uint8_t number, struct _compat_ibv_port_attr *state)
{
    memcpy(state, &mock_of(context)->ports[number - 1], offsetof(struct ibv_port_attr, port_cap_flags2));
    return mock_of(context)->port_error;
}

/* Like the real call, it fails unless the tables of all ports fit. */
static ssize_t mock_query_gids(struct ibv_context *context, struct ibv_gid_entry *table, size_t capacity,
                               uint32_t flags, size_t entry_size)
{
    if (mock_of(context)->gid_error) return -mock_of(context)->gid_error;
    if (capacity < 2 * (size_t)GIDS_EACH || flags || entry_size != sizeof *table) return -EINVAL;
    for (unsigned i = 0; i < 2 * GIDS_EACH; i++) {
        unsigned port = i / GIDS_EACH;
        bool is_roce = mock_of(context)->ports[port].link_layer == IBV_LINK_LAYER_ETHERNET;
        char address[40];
        sprintf(address, is_roce ? "192.0.2.%u" : "fe80::%u", port + 1);
        table[i] =
            (struct ibv_gid_entry){gid_from(address), i % GIDS_EACH, port + 1, is_roce ? V2 : IBV_GID_TYPE_IB, 0};
    }
    return 2 * (ssize_t)GIDS_EACH;
}

/* Two devices of two ports at 100 Gbit/s, with LIDs 4, 8, 12 and 16. */
static int reset(__attribute__((unused)) void **state)
{
    verbs = (struct verbs_calls){.get_device_list = mock_list,
                                 .free_device_list = mock_free_list,
                                 .open_device = mock_open,
                                 .close_device = mock_close,
                                 .query_device = mock_query_device,
                                 .query_port = mock_query_port,
                                 .query_gid_table = mock_query_gids};
    mocks[0] = (struct mock){.device.name = "mlx5_1", .context.device = &mocks[0].device};
    mocks[1] = (struct mock){.device.name = "mlx5_10", .context.device = &mocks[1].device};
    for (unsigned i = 0; i < 4; i++)
        mocks[i / 2].ports[i % 2] = (struct ibv_port_attr){.state = IBV_PORT_ACTIVE,
                                                           .active_mtu = IBV_MTU_2048,
                                                           .gid_tbl_len = GIDS_EACH,
                                                           .max_msg_sz = 1 << 30,
                                                           .lid = (uint16_t)(4 * (i + 1)),
                                                           .active_width = 2,
                                                           .active_speed = 32,
                                                           .link_layer = IBV_LINK_LAYER_INFINIBAND};
    settings_release(&settings);
    return clearenv();
}

static const struct ib_config *resolve(void)
{
    settings_release(&settings);
    assert_int_equal(settings_resolve(NULL, &settings), WEIR_OK);
    return &settings.channel.ib;
}

static void survey(void)
{
    const struct ib_config *config = resolve();
    ports.count = 0;
    *text = '\0';
    for (size_t i = 0; i < count_of(mocks); i++)
        if (ib_device_is_allowed(config, mocks[i].device.name))
            ib_survey(config, &mocks[i].context, &ports, text, sizeof text);
    assert_true(ib_ports_are_sound(&ports));
}

static bool probe_with(const struct ib_config *config)
{
    bool is_available = ib_probe_devices(config, text, sizeof text);
    for (size_t i = 0; i < count_of(mocks); i++) assert_int_equal(mocks[i].openings, mocks[i].closings);
    return is_available;
}

static bool probe(void)
{
    return probe_with(resolve());
}

TEST(a_port_is_described_as_its_device_gives_it)
{
    mocks[0].ports[1].link_layer = IBV_LINK_LAYER_ETHERNET;
    mocks[1].ports[0].flags = IBV_QPF_GRH_REQUIRED;
    survey();
    assert_int_equal(ports.count, 4);
    assert_string_equal(text, "");
    assert_string_equal(ib_port_show(&ports.at[0], 0).text, "mlx5_1:1 LID 4");
    assert_string_equal(ib_port_show(&ports.at[1], 0).text, "mlx5_1:2 192.0.2.2");
    assert_true(!ports.at[0].needs_grh && ports.at[1].needs_grh && ports.at[2].needs_grh);
    const struct ib_port *port = &ports.at[3];
    assert_int_equal(port->guid, 71);
    assert_int_equal(port->mtu, IBV_MTU_2048);
    assert_int_equal(port->message_max, 1 << 30);
    assert_int_equal(port->gid_count, 1);
    assert_int_equal(port->gids->raw[15], 2);
    assert_false(port->is_bandwidth_stated || port->is_latency_stated);
}

TEST(bandwidth_is_width_times_speed)
{
    static const unsigned cases[][3] = {{1, 1, 2500},     {2, 4, 40000}, {2, 16, 56000}, {16, 64, 100000},
                                        {4, 128, 800000}, {8, 2, 60000}, {0, 0, 2500}};
    for (size_t i = 0; i < count_of(cases); i++) {
        mocks[0].ports[0].active_width = (uint8_t)cases[i][0];
        mocks[0].ports[0].active_speed = (uint8_t)cases[i][1];
        survey();
        assert_int_equal(ports.at[0].bandwidth, cases[i][2] * UINT64_C(1000000));
    }
}

TEST(the_most_specific_figure_wins_whatever_the_order)
{
    static const char *const orders[] = {"1G, mlx*=2G, mlx5_1=3G, mlx5*:2=4G, lid:17=5G",
                                         "lid:17=5G, mlx5*:2=4G, mlx5_1=3G, mlx*=2G, 1G"};
    mocks[1].ports[1].lmc = 1;
    setenv("WEIR_IB_LATENCY", "mlx5_1:1=7ns, mlx5_1=9ns", 1);
    for (size_t i = 0; i < count_of(orders); i++) {
        setenv("WEIR_IB_BANDWIDTH", orders[i], 1);
        survey();
        for (unsigned at = 0; at < 4; at++) {
            assert_int_equal(ports.at[at].bandwidth, ((uint64_t[]){3, 4, 2, 5})[at] * GIGABIT);
            assert_true(ports.at[at].is_bandwidth_stated);
            assert_int_equal(ports.at[at].is_latency_stated, at < 2);
        }
        assert_true(ports.at[0].latency == 7 && ports.at[1].latency == 9);
    }
}

TEST(ports_are_listed_and_excluded)
{
    setenv("WEIR_IB_DEVICES", "MLX5_1:2, mlx5_10", 1);
    setenv("WEIR_IB_EXCLUDE", "lid:12", 1);
    assert_true(probe());
    assert_string_equal(text, "mlx5_1:2 LID 8 (InfiniBand, 100 Gbit/s); mlx5_10:2 LID 16 (InfiniBand, 100 Gbit/s); "
                              "mlx5_1:1 is not in WEIR_IB_DEVICES; mlx5_10:1 is in WEIR_IB_EXCLUDE");
    setenv("WEIR_IB_EXCLUDE", "*:1,*:2", 1);
    assert_false(probe());
}

TEST(a_device_that_is_ruled_out_is_never_opened)
{
    setenv("WEIR_IB_DEVICES", "mlx5_1", 1);
    setenv("WEIR_IB_EXCLUDE", "mlx5_1", 1);
    assert_false(probe());
    assert_string_equal(text, "mlx5_1 is in WEIR_IB_EXCLUDE; mlx5_10 is not in WEIR_IB_DEVICES");
    assert_int_equal(mocks[0].openings + mocks[1].openings, 0);
}

TEST(ports_that_are_down_may_come_up)
{
    setenv("WEIR_IB_DEVICES", "mlx5_1", 1);
    mocks[0].ports[0].state = IBV_PORT_DOWN;
    mocks[0].ports[1].state = IBV_PORT_INIT;
    assert_true(probe());
    assert_contains(text, "mlx5_1:1 is down; mlx5_1:2 waits for a subnet manager");
    survey();
    assert_int_equal(ports.count, 0);
}

TEST(a_device_that_fails_is_named_with_the_cause)
{
    mocks[0].open_error = EACCES;
    mocks[1].gid_error = EIO;
    probe();
    assert_contains(text, "mlx5_1 cannot be opened: Permission denied; mlx5_10:1 does not give its GIDs: Input/output");
    mocks[1].port_error = ENODEV;
    assert_false(probe());
    assert_contains(text, "mlx5_10:2 cannot be queried: No such device");
    mocks[1].device.transport_type = IBV_TRANSPORT_UNSPECIFIED;
    assert_false(probe());
    assert_contains(text, "mlx5_10 is not InfiniBand, RoCE or iWARP");
}

TEST(the_file_may_rule_out_a_model_unless_it_is_listed)
{
    struct ib_model model = {.vendors = {1, {1}}, .parts = {2, {0, 1}}, .tuning = IB_TUNING_UNSET, .is_ignored = 1};
    struct ib_config config = {.models = &model, .model_count = 1};
    assert_false(probe_with(&config));
    assert_contains(text, "mlx5_1 has ignore_device in WEIR_IB_DEVICE_FILE");
    config.devices = (struct ib_rules){.count = 1, .rules = {{.device = "mlx5_1"}}};
    assert_true(probe_with(&config));
}

TEST(ports_beyond_the_limit_and_remarks_beyond_the_room_are_left_out)
{
    char remarks[60] = "";
    ports.count = IB_PORTS_MAX - 1;
    for (size_t i = 0; i < count_of(mocks); i++)
        ib_survey(resolve(), &mocks[i].context, &ports, remarks, sizeof remarks);
    assert_int_equal(ports.count, IB_PORTS_MAX);
    assert_string_equal(remarks, "mlx5_1:2 is beyond the limit of 16 ports; mlx5_10:1 is beyo");
}

TEST(a_host_without_devices_loads_no_library)
{
    if (access("/dev/infiniband", F_OK) == 0) skip();
    verbs = (struct verbs_calls){0};
    assert_false(ib_probe(&settings.channel, text, sizeof text));
    assert_contains(text, "/dev/infiniband is missing");
    assert_null(verbs.get_device_list);
}

#define survey_test(name) cmocka_unit_test_setup_teardown(name, reset, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        survey_test(a_port_is_described_as_its_device_gives_it),
        survey_test(bandwidth_is_width_times_speed),
        survey_test(the_most_specific_figure_wins_whatever_the_order),
        survey_test(ports_are_listed_and_excluded),
        survey_test(a_device_that_is_ruled_out_is_never_opened),
        survey_test(ports_that_are_down_may_come_up),
        survey_test(a_device_that_fails_is_named_with_the_cause),
        survey_test(the_file_may_rule_out_a_model_unless_it_is_listed),
        survey_test(ports_beyond_the_limit_and_remarks_beyond_the_room_are_left_out),
        survey_test(a_host_without_devices_loads_no_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
