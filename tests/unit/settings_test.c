/* How settings are read, refused, ranked and reported. */
#include "runtime/base/clock.h"
#include "runtime/settings/settings.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

struct fixture {
    weir_options_t *options;
    struct settings settings;
    int warnings;
    char warning[1024];
};

static void count_warning(void *context, weir_log_level_t level, const char *line)
{
    struct fixture *fixture = context;
    fixture->warnings += level == WEIR_LOG_WARN;
    snprintf(fixture->warning, sizeof fixture->warning, "%s", line);
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = test_calloc(1, sizeof *fixture);
    assert_int_equal(weir_options_create(&fixture->options), WEIR_OK);
    assert_int_equal(weir_options_set_log_sink(fixture->options, count_warning, fixture), WEIR_OK);
    return clearenv();
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    settings_release(&fixture->settings);
    weir_options_destroy(fixture->options);
    test_free(fixture);
    return 0;
}

static weir_status_t resolve(struct fixture *fixture)
{
    settings_release(&fixture->settings);
    fixture->warnings = 0;
    return settings_resolve(fixture->options, &fixture->settings);
}

static weir_status_t resolve_with_only(struct fixture *fixture, const char *name, const char *value)
{
    clearenv();
    setenv(name, value, 1);
    return resolve(fixture);
}

static void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part)) fail_msg("\"%s\" lacks \"%s\"", text, part);
}

static void assert_setting(const struct fixture *fixture, const char *name, const char *value, const char *origin)
{
    const weir_setting_info_t *info;
    for (size_t i = 0; (info = settings_info_at(&fixture->settings, i)); i++) {
        if (strcmp(info->name, name) != 0) continue;
        assert_string_equal(info->value, value);
        assert_string_equal(info->origin, origin);
        return;
    }
    fail_msg("%s is not reported", name);
}

static void defaults_need_no_options(void **state)
{
    struct settings *settings = &((struct fixture *)*state)->settings;
    assert_int_equal(settings_resolve(NULL, settings), WEIR_OK);
    assert_int_equal(settings->channels, (1 << CHANNEL_KINDS) - 1);
    assert_memory_equal(&settings->poll_ratio, (&(struct ratio){{8, 4, 1}}), sizeof(struct ratio));
    assert_int_equal(settings->slice_size, 128 * 1024);
    assert_int_equal(settings->progress_spin, 20 * MICROSECOND);
    assert_int_equal(settings->open_timeout, 60 * SECOND);
    assert_int_equal(settings->channel.sm.copy, SM_COPY_AUTO);
    assert_int_equal(settings->lock_check, WEIR_CHECKED_BUILD);
    assert_int_equal(settings->size, 1);
    assert_string_equal(settings->progress_cores, "");
    assert_int_equal(settings->log.level, WEIR_LOG_WARN);
    assert_int_equal(settings->log.rank, -1);
    assert_null(settings->log.sink);
}

static void every_reported_value_can_be_typed_back(void **state)
{
    struct fixture *fixture = *state;
    struct settings defaults;
    assert_int_equal(settings_resolve(NULL, &defaults), WEIR_OK);
    const weir_setting_info_t *info;
    for (size_t i = 0; (info = settings_info_at(&defaults, i)); i++) {
        assert_true(*info->initial && *info->allowed && *info->help);
        assert_int_equal(resolve_with_only(fixture, info->name, info->value), WEIR_OK);
        assert_setting(fixture, info->name, info->value, *info->value ? "environment" : "default");
        assert_int_equal(fixture->warnings, 0);
    }
    settings_release(&defaults);
}

static void values_are_read_as_people_type_them(void **state)
{
    static const struct {
        const char *name, *typed, *shown;
    } cases[] = {
        {"WEIR_SLICE_SIZE", "64k", "64 KiB"},
        {"WEIR_SLICE_SIZE", " 64 KiB\r\n", "64 KiB"},
        {"WEIR_SLICE_SIZE", "64kb", "64 KiB"},
        {"WEIR_SLICE_SIZE", "1.5M", "1536 KiB"},
        {"WEIR_SLICE_SIZE", ".5 MB", "512 KiB"},
        {"WEIR_SLICE_SIZE", "4.1k", "4198 B"},
        {"WEIR_SLICE_SIZE", "16777216", "16 MiB"},
        {"WEIR_UNEXPECTED_LIMIT", "0", "0"},
        {"WEIR_UNEXPECTED_LIMIT", "1024G", "1 TiB"},
        {"WEIR_UNEXPECTED_LIMIT", "0.50000000000000000000000001T", "512 GiB"},
        {"WEIR_ENVELOPE_LIMIT", "256k", "262144"},
        {"WEIR_POLL_BUDGET", "010", "10"},
        {"WEIR_WAIT_SPIN", "10ms", "10ms"},
        {"WEIR_WAIT_SPIN", "1.5 S", "1500ms"},
        {"WEIR_WAIT_SPIN", "20 \u00b5s", "20us"},
        {"WEIR_WAIT_SPIN", "2min", "120s"},
        {"WEIR_WAIT_SPIN", "0", "0"},
        {"WEIR_WAIT_SPIN", "Forever", "forever"},
        {"WEIR_POLL_RATIO", "1000 : 2 : 1", "1000:2:1"},
        {"WEIR_SM_PTRACER", "ON", "on"},
        {"WEIR_SM_PTRACER", "yes", "on"},
        {"WEIR_MEMBARRIER", "0", "off"},
        {"WEIR_SM_COPY", "Pipeline", "pipeline"},
        {"WEIR_LOG", "4", "debug"},
        {"WEIR_CHANNELS", "Self, SM", "self,sm"},
        {"WEIR_CHANNELS", "sm", "self,sm"},
        {"WEIR_CHANNELS", "self", "self"},
        {"WEIR_PROGRESS_CORES", "010, 4 - 6,65535", "10,4-6,65535"},
        {"WEIR_NAME", " caf\u00e9 \"one\" ", "caf\u00e9 \"one\""},
        {"WEIR_JOB", "Job_1.a-b", "Job_1.a-b"},
        {"WEIR_TCP_INTERFACES", "eth0, ib* enp1s0.100;eth0:1,", "eth0,ib*,enp1s0.100,eth0:1"},
        {"WEIR_TCP_EXCLUDE", "172.17.0.1/16, FD00:0::/8, 10.0.0.1/32, [::1]", "172.17.0.1/16,fd00::/8,10.0.0.1,::1"},
        {"WEIR_TCP_PORTS", "5000 - 5009", "5000-5009"},
        {"WEIR_TCP_PORTS", "5000:5009", "5000-5009"},
        {"WEIR_TCP_PORTS", "5000", "5000"},
        {"WEIR_TCP_ADVERTISE", " node-1.example ", "node-1.example"},
        {"WEIR_TCP_ADVERTISE", "192.0.2.1:4000", "192.0.2.1:4000"},
        {"WEIR_TCP_ADVERTISE", "2001:db8::1", "[2001:db8::1]"},
        {"WEIR_TCP_ADVERTISE", "[2001:db8::1]", "[2001:db8::1]"},
        {"WEIR_TCP_ADVERTISE", "[2001:db8::1]:4000", "[2001:db8::1]:4000"},
        {"WEIR_TCP_BANDWIDTH", "eth0=10G, eth1 = 25 Gbit/s", "eth0=10Gbit/s,eth1=25Gbit/s"},
        {"WEIR_TCP_BANDWIDTH", "10.0.0.0/8=2.5gbps; 100 Mb/s", "10.0.0.0/8=2500Mbit/s,*=100Mbit/s"},
        {"WEIR_TCP_LATENCY", "ib*=1.5 us,eth0=0", "ib*=1500ns,eth0=0"},
        {"WEIR_CHANNELS", "TCP ib", "self,ib,tcp"},
        {"WEIR_IB_DEVICES", "mlx5_0, mlx5_1:2 mlx4*;LID:0x1f\r\n", "mlx5_0,mlx5_1:2,mlx4*,lid:31"},
        {"WEIR_IB_EXCLUDE", "*:2,rocep59s0f1", "*:2,rocep59s0f1"},
        {"WEIR_IB_BANDWIDTH", "100G, mlx5_1 : 2 = 50 Gb/s, lid:7=25G", "*=100Gbit/s,mlx5_1:2=50Gbit/s,lid:7=25Gbit/s"},
        {"WEIR_IB_LATENCY", "mlx5*=0.9us", "mlx5*=900ns"},
        {"WEIR_IB_CONNECT", "RDMACM", "rdmacm"},
        {"WEIR_IB_MTU", "2048", "2 KiB"},
        {"WEIR_IB_MTU", "Auto", "auto"},
        {"WEIR_IB_INLINE", "0", "0"},
        {"WEIR_IB_EAGER_RDMA", "0", "off"},
        {"WEIR_IB_EAGER_RDMA", "Yes", "on"},
        {"WEIR_IB_RECEIVE_QUEUES", "p, 128, 1 : s, 64k, 1k\r\n", "P,128,1:S,65536,1024"},
        {"WEIR_IB_RECEIVE_QUEUES", "P,128,256,192,96,4:S,2048,1024,1008,64,32,8", "P,128,256,,96:S,2048,1024,,64"},
    };
    for (size_t i = 0; i < count_of(cases); i++) {
        if (resolve_with_only(*state, cases[i].name, cases[i].typed) != WEIR_OK) fail_msg("%s", weir_last_error());
        assert_setting(*state, cases[i].name, cases[i].shown, "environment");
        assert_int_equal(resolve_with_only(*state, cases[i].name, cases[i].shown), WEIR_OK);
        assert_setting(*state, cases[i].name, cases[i].shown, "environment");
    }
}

static void a_bad_value_is_refused_by_name(void **state)
{
    static const struct {
        const char *name, *typed, *reason;
    } cases[] = {
        {"WEIR_SLICE_SIZE", "64q", "has an unknown unit; expected a size from 4 KiB to 16 MiB"},
        {"WEIR_SLICE_SIZE", "4095", "is out of range"},
        {"WEIR_SLICE_SIZE", "16777217", "is out of range"},
        {"WEIR_SLICE_SIZE", "1,5M", "is not valid"},
        {"WEIR_SLICE_SIZE", "k", "is not valid"},
        {"WEIR_EAGER_LIMIT", "-1", "is out of range"},
        {"WEIR_EAGER_LIMIT", "1.5", "is not valid"},
        {"WEIR_EAGER_LIMIT", "18446744073709551616", "is out of range"},
        {"WEIR_EAGER_LIMIT", "16777216T", "is out of range"},
        {"WEIR_SM_RING_SIZE", "96k", "power of two"},
        {"WEIR_POLL_BUDGET", "0", "expected a whole number from 1 to 65536"},
        {"WEIR_POLL_BUDGET", "0x10", "is not valid"},
        {"WEIR_WAIT_SPIN", "10", "needs a unit"},
        {"WEIR_WAIT_SPIN", "0.5", "needs a unit"},
        {"WEIR_WAIT_SPIN", "5m", "has an unknown unit"},
        {"WEIR_WAIT_SPIN", "9223372037s", "is out of range"},
        {"WEIR_POLL_RATIO", "8:0:1", "is out of range; expected eager:high:low, each from 1 to 1000"},
        {"WEIR_POLL_RATIO", "8:4", "is not valid"},
        {"WEIR_POLL_RATIO", "8:4:1:", "is not valid"},
        {"WEIR_SM_POLL_RATIO", "8::1", "is not valid"},
        {"WEIR_CHANNELS", "self,pigeon", "self, sm"},
        {"WEIR_CHANNELS", ",", "is not valid"},
        {"WEIR_MEMBARRIER", "maybe", "expected on or off"},
        {"WEIR_SM_COPY", "autos", "expected auto, attach or pipeline"},
        {"WEIR_LOG", "5", "is not valid"},
        {"WEIR_PROGRESS_CORES", "6-4", "is not valid"},
        {"WEIR_PROGRESS_CORES", "2-", "is not valid"},
        {"WEIR_PROGRESS_CORES", "1 2", "is not valid"},
        {"WEIR_PROGRESS_CORES", "0-65536", "is out of range"},
        {"WEIR_TCP_INTERFACES", "e*0", "is not valid; expected up to 16 interfaces or networks"},
        {"WEIR_TCP_INTERFACES", "^docker0", "is not valid"},
        {"WEIR_TCP_INTERFACES", ",", "is not valid"},
        {"WEIR_TCP_INTERFACES", "sixteen-letters0", "is too long"},
        {"WEIR_TCP_INTERFACES", "a b c d e f g h i j k l m n o p q", "is too long"},
        {"WEIR_TCP_EXCLUDE", "10.0.0.0/33", "is out of range"},
        {"WEIR_TCP_EXCLUDE", "10.0.0.256", "is not valid"},
        {"WEIR_TCP_EXCLUDE", "192.168.*", "is not valid"},
        {"WEIR_TCP_EXCLUDE", "fd00:::1", "is not valid"},
        {"WEIR_TCP_EXCLUDE", "eth0/8", "is not valid"},
        {"WEIR_TCP_PORTS", "5009-5000", "is not valid"},
        {"WEIR_TCP_PORTS", "5000-", "is not valid"},
        {"WEIR_TCP_PORTS", "0-65536", "is out of range"},
        {"WEIR_TCP_ADVERTISE", ":4000", "expected host or host:port"},
        {"WEIR_TCP_ADVERTISE", "node:65536", "is not valid"},
        {"WEIR_TCP_ADVERTISE", "tcp://node:4000", "is not valid"},
        {"WEIR_TCP_BANDWIDTH", "eth0=1000", "needs a unit"},
        {"WEIR_TCP_BANDWIDTH", "eth0=10 GB/s", "has an unknown unit"},
        {"WEIR_TCP_BANDWIDTH", "eth0=0", "is out of range"},
        {"WEIR_TCP_BANDWIDTH", "eth0=2,5G", "needs a unit"},
        {"WEIR_TCP_BANDWIDTH", "=1G", "is not valid"},
        {"WEIR_TCP_LATENCY", "eth0", "is not valid"},
        {"WEIR_IB_DEVICES", "mlx5_0:0", "is out of range; expected up to 16 devices or ports"},
        {"WEIR_IB_DEVICES", "mlx5_0:256", "is out of range"},
        {"WEIR_IB_DEVICES", "mlx5_0:", "is not valid"},
        {"WEIR_IB_DEVICES", "mlx5_0:1:2", "is not valid"},
        {"WEIR_IB_DEVICES", "mlx5_0:1,2", "is not valid"},
        {"WEIR_IB_DEVICES", "mlx5_0/1", "is not valid"},
        {"WEIR_IB_DEVICES", "10.0.0.1", "is not valid"},
        {"WEIR_IB_EXCLUDE", "^mlx5_0", "is not valid"},
        {"WEIR_IB_EXCLUDE", "lid", "is not valid"},
        {"WEIR_IB_EXCLUDE", "lid:0xc000", "is out of range"},
        {"WEIR_IB_EXCLUDE", "a123456789b123456789c123456789d123456789e123456789f123456789g123", "is too long"},
        {"WEIR_IB_BANDWIDTH", "mlx5_0=100", "needs a unit; expected a list such as mlx5*=100G"},
        {"WEIR_IB_CONNECT", "udcm", "expected auto, rdmacm or oob"},
        {"WEIR_IB_MTU", "1500", "expected auto, or a size from 256 B to 4 KiB that is a power of two"},
        {"WEIR_IB_INLINE", "-1", "is out of range"},
        {"WEIR_IB_EAGER_RDMA", "maybe", "expected auto, on or off"},
        {"WEIR_IB_LANE_QPS", "9", "from 1 to 8"},
        {"WEIR_IB_RECEIVE_QUEUES", "P,128,256:x,4096,64", "has an X queue, but Weir does not use XRC"},
        {"WEIR_IB_RECEIVE_QUEUES", "Q,128,256", "is not valid; expected up to 8 of P,size,count or S,size,count"},
        {"WEIR_IB_RECEIVE_QUEUES", ":", "is not valid"},
        {"WEIR_IB_RECEIVE_QUEUES", "S,4096,8:S,4096,8", "has size 4096 after 4096, but sizes must rise"},
        {"WEIR_IB_RECEIVE_QUEUES", "P,63,8", "whose size is not a size from 64 B to 1 MiB"},
        {"WEIR_IB_RECEIVE_QUEUES", "P,128", "whose count is not a whole number from 1 to 65535"},
        {"WEIR_IB_RECEIVE_QUEUES", "P,128,0", "whose count"},
        {"WEIR_IB_RECEIVE_QUEUES", "P,128,65536", "whose count"},
        {"WEIR_IB_RECEIVE_QUEUES", "P,128,8,9", "whose low watermark is not a whole number from 0 to 8"},
        {"WEIR_IB_RECEIVE_QUEUES", "P,128,8,4,0", "whose credit window"},
        {"WEIR_IB_RECEIVE_QUEUES", "P,128,8,4,2,x", "whose reserve"},
        {"WEIR_IB_RECEIVE_QUEUES", "P,128,8,4,2,1,1", "more than 5 numbers"},
        {"WEIR_IB_RECEIVE_QUEUES", "S,128,8,4,0", "whose limit of pending sends"},
        {"WEIR_IB_RECEIVE_QUEUES", "S,128,8,4,2,9", "whose initial count"},
        {"WEIR_IB_RECEIVE_QUEUES", "S,128,8,4,2,2,1,1", "more than 6 numbers"},
        {"WEIR_IB_RECEIVE_QUEUES", "P,64,1:P,65,1:P,66,1:P,67,1:P,68,1:P,69,1:P,70,1:P,71,1:P,72,1", "is too long"},
        {"WEIR_JOB", "a/b", "is not valid"},
        {"WEIR_JOB", "123456789012345678901234567890123", "is too long"},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < count_of(cases); i++) {
        assert_int_equal(weir_options_set(fixture->options, cases[i].name, cases[i].typed), WEIR_ERR_INVALID);
        assert_int_equal(resolve_with_only(fixture, cases[i].name, cases[i].typed), WEIR_ERR_INVALID);
        assert_contains(weir_last_error(), cases[i].name);
        assert_contains(weir_last_error(), cases[i].typed);
        assert_contains(weir_last_error(), cases[i].reason);
        assert_null(fixture->settings.report);
    }
}

static void an_error_quotes_any_value_as_short_plain_text(void **state)
{
    assert_int_equal(resolve_with_only(*state, "WEIR_NAME", "a\x1b[2J%n"), WEIR_ERR_INVALID);
    assert_contains(weir_last_error(), "\"a\\x1b[2J%n\"");

    char endless[5000] = "";
    memset(endless, '1', sizeof endless - 1);
    assert_int_equal(resolve_with_only(*state, "WEIR_PROGRESS_CORES", endless), WEIR_ERR_INVALID);
    assert_contains(weir_last_error(), "1...\" is too long; expected a list");
}

static void an_option_beats_a_variable_even_a_bad_one(void **state)
{
    struct fixture *fixture = *state;
    assert_int_equal(weir_options_set(fixture->options, "poll_budget", "7"), WEIR_OK);
    assert_int_equal(resolve_with_only(fixture, "WEIR_POLL_BUDGET", "plenty"), WEIR_OK);
    assert_int_equal(fixture->settings.poll_budget, 7);
    assert_setting(fixture, "WEIR_POLL_BUDGET", "7", "option");
}

static void a_refused_option_changes_nothing(void **state)
{
    struct fixture *fixture = *state;
    assert_int_equal(weir_options_set(fixture->options, "WEIR_POLL_RATIO", "3:2:1"), WEIR_OK);
    assert_int_equal(weir_options_set(fixture->options, "WEIR_POLL_RATIO", "9:9:0"), WEIR_ERR_INVALID);
    assert_int_equal(weir_options_set(fixture->options, "WEIR_POLL_RATIO", NULL), WEIR_ERR_INVALID);
    assert_int_equal(weir_options_set(fixture->options, NULL, "1:1:1"), WEIR_ERR_INVALID);
    assert_int_equal(weir_options_set(fixture->options, "pol_ratio", "1:1:1"), WEIR_ERR_INVALID);
    assert_string_equal(weir_last_error(), "\"pol_ratio\" is not a setting; did you mean WEIR_POLL_RATIO?");
    assert_int_equal(resolve(fixture), WEIR_OK);
    assert_setting(fixture, "WEIR_POLL_RATIO", "3:2:1", "option");
}

static void an_empty_value_means_unset(void **state)
{
    struct fixture *fixture = *state;
    assert_int_equal(weir_options_set(fixture->options, "poll_budget", "7"), WEIR_OK);
    assert_int_equal(weir_options_set(fixture->options, "poll_budget", ""), WEIR_OK);
    assert_int_equal(resolve_with_only(fixture, "WEIR_POLL_BUDGET", "9"), WEIR_OK);
    assert_setting(fixture, "WEIR_POLL_BUDGET", "9", "environment");
    assert_int_equal(resolve_with_only(fixture, "WEIR_POLL_BUDGET", " \r"), WEIR_OK);
    assert_setting(fixture, "WEIR_POLL_BUDGET", "64", "default");
}

static void a_channel_follows_the_poll_ratio_unless_given_its_own(void **state)
{
    struct fixture *fixture = *state;
    assert_int_equal(weir_options_set(fixture->options, "poll_ratio", "3:2:1"), WEIR_OK);
    assert_int_equal(resolve_with_only(fixture, "WEIR_SM_POLL_RATIO", "5:5:5"), WEIR_OK);
    assert_int_equal(fixture->settings.channel_poll_ratio[CHANNEL_SELF].weights[0], 3);
    assert_int_equal(fixture->settings.channel_poll_ratio[CHANNEL_SM].weights[0], 5);
    assert_setting(fixture, "WEIR_SELF_POLL_RATIO", "3:2:1", "default");
}

static void an_unknown_variable_gets_one_warning_with_the_nearest_name(void **state)
{
    static const char *const cases[][2] = {
        {"WEIR_POLL_RATOI", "WEIR_POLL_RATIO?"},
        {"WEIR_CHANNEL", "WEIR_CHANNELS?"},
        {"weir_log", "WEIR_LOG?"},
        {"WEIR_Sm_Rings", "WEIR_SM_RINGS?"},
        {"WEIR_LOG_LEVEL", "WEIR_LOG?"},
        {"WEIR_THREADS", "WEIR_PROGRESS_THREADS?"},
        {"WEIR_OPEN_TIME", "WEIR_OPEN_TIMEOUT?"},
        {"WEIR_", "did you mean"},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < count_of(cases); i++) {
        assert_int_equal(resolve_with_only(fixture, cases[i][0], "nonsense"), WEIR_OK);
        assert_int_equal(fixture->warnings, 1);
        assert_contains(fixture->warning, cases[i][0]);
        assert_contains(fixture->warning, cases[i][1]);
    }
}

static void other_variables_and_a_quiet_log_give_no_warning(void **state)
{
    struct fixture *fixture = *state;
    assert_int_equal(resolve_with_only(fixture, "WEIRD", "1"), WEIR_OK);
    assert_int_equal(fixture->warnings, 0);
    assert_int_equal(weir_options_set(fixture->options, "log", "error"), WEIR_OK);
    assert_int_equal(resolve_with_only(fixture, "WEIR_TYPO", "1"), WEIR_OK);
    assert_int_equal(fixture->warnings, 0);
}

static void a_job_needs_its_name_and_a_rank_below_its_size(void **state)
{
    struct fixture *fixture = *state;
    assert_int_equal(resolve_with_only(fixture, "WEIR_SIZE", "4"), WEIR_ERR_INVALID);
    assert_contains(weir_last_error(), "WEIR_RANK is not set");
    setenv("WEIR_RANK", "4", 1);
    assert_int_equal(resolve(fixture), WEIR_ERR_INVALID);
    assert_contains(weir_last_error(), "must be below WEIR_SIZE");
    setenv("WEIR_RANK", "3", 1);
    assert_int_equal(resolve(fixture), WEIR_ERR_INVALID);
    assert_contains(weir_last_error(), "WEIR_JOB is not set");
    setenv("WEIR_JOB", "abc", 1);
    assert_int_equal(resolve(fixture), WEIR_OK);
    assert_int_equal(fixture->settings.log.rank, 3);
}

static void channels_have_the_names_that_select_them(void **state)
{
    struct fixture *fixture = *state;
    for (enum channel_kind kind = 0; kind < CHANNEL_KINDS; kind++) {
        assert_int_equal(resolve_with_only(fixture, "WEIR_CHANNELS", settings_channel_name(kind)), WEIR_OK);
        assert_int_equal(fixture->settings.channels, 1 << kind | 1 << CHANNEL_SELF);
    }
}

#define settings_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        settings_test(defaults_need_no_options),
        settings_test(every_reported_value_can_be_typed_back),
        settings_test(values_are_read_as_people_type_them),
        settings_test(a_bad_value_is_refused_by_name),
        settings_test(an_error_quotes_any_value_as_short_plain_text),
        settings_test(an_option_beats_a_variable_even_a_bad_one),
        settings_test(a_refused_option_changes_nothing),
        settings_test(an_empty_value_means_unset),
        settings_test(a_channel_follows_the_poll_ratio_unless_given_its_own),
        settings_test(an_unknown_variable_gets_one_warning_with_the_nearest_name),
        settings_test(other_variables_and_a_quiet_log_give_no_warning),
        settings_test(a_job_needs_its_name_and_a_rank_below_its_size),
        settings_test(channels_have_the_names_that_select_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
