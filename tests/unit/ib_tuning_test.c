/* How a device's parameters follow from the variables, the device file and the defaults. */
#include "channels/ib/survey.h"
#include "runtime/settings/settings.h"
#include "unit.h"

#include <stdio.h>
#include <sys/mman.h>

enum { FRAME = 8300, MELLANOX = 0x2c9, CONNECTX5 = 4119 };

static struct settings settings;
static char path[40];

static int reset(__attribute__((unused)) void **state)
{
    settings_release(&settings);
    return clearenv();
}

static weir_status_t resolve(void)
{
    settings_release(&settings);
    return settings_resolve(NULL, &settings);
}

static weir_status_t load_bytes(const char *bytes, size_t size)
{
    int file = memfd_create("devices.ini", MFD_CLOEXEC);
    assert_int_equal(write(file, bytes, size), size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    setenv("WEIR_IB_DEVICE_FILE", path, 1);
    weir_status_t status = resolve();
    close(file);
    return status;
}

static void load(const char *text)
{
    if (load_bytes(text, strlen(text)) != WEIR_OK) fail_msg("%s", weir_last_error());
}

static struct ib_tuning tuning_of(uint32_t vendor, uint32_t part)
{
    struct ibv_device_attr device = {.vendor_id = vendor, .vendor_part_id = part};
    return ib_tuning_for(&settings.channel.ib, &device, FRAME);
}

static void assert_figures(struct ib_tuning tuning, int64_t mtu, int64_t inline_size, bool eager_rdma)
{
    assert_int_equal(tuning.mtu, mtu);
    assert_int_equal(tuning.inline_size, inline_size);
    assert_int_equal(tuning.eager_rdma, eager_rdma);
}

/* Each as kind, size, count, window and credit batch. */
static void assert_queues(struct ib_tuning tuning, const char *expected)
{
    char text[400] = "";
    for (unsigned i = 0; i < tuning.queues.count; i++) {
        const struct ib_queue *queue = &tuning.queues.queues[i];
        sprintf(text + strlen(text), "%s%c %u %u %u %u", i ? ", " : "", queue->is_shared ? 'S' : 'P', queue->size,
                queue->count, queue->window, queue->credit_batch);
    }
    assert_string_equal(text, expected);
}

TEST(the_default_queues_follow_the_frame_and_the_largest_send)
{
    assert_int_equal(resolve(), WEIR_OK);
    assert_figures(tuning_of(MELLANOX, CONNECTX5), 4096, 256, true);
    assert_queues(tuning_of(MELLANOX, CONNECTX5), "S 512 256 64 32, S 8364 64 16 8, S 65536 16 8 4");
    assert_queues(ib_tuning_for(&settings.channel.ib, &(struct ibv_device_attr){0}, 448),
                  "S 512 256 64 32, S 65536 16 8 4");
    setenv("WEIR_IB_MAX_SEND", "8k", 1);
    assert_int_equal(resolve(), WEIR_OK);
    assert_queues(tuning_of(MELLANOX, CONNECTX5), "S 512 256 64 32, S 8192 16 8 4");
}

TEST(windows_and_credits_follow_from_the_notation)
{
    static const char *const cases[][2] = {
        {"P,128,1:S,256,1", "P 128 1 1 1, S 256 1 1 1"},
        {"P,128,256:S,256,256", "P 128 256 256 128, S 256 256 64 32"},
        {"P,128,256,192,100,31:S,256,256,128,32,32,8", "P 128 256 256 100, S 256 256 32 16"},
        {"P,128,10,5,1:P,256,10,5,11:S,512,10,5,11", "P 128 10 10 3, P 256 10 10 10, S 512 10 10 5"},
        {"P,1M,65535", "P 1048576 65535 65535 32768"},
    };
    for (size_t i = 0; i < count_of(cases); i++) {
        setenv("WEIR_IB_RECEIVE_QUEUES", cases[i][0], 1);
        assert_int_equal(resolve(), WEIR_OK);
        assert_queues(tuning_of(MELLANOX, CONNECTX5), cases[i][1]);
    }
}

static const char two_models[] = "[New]\nvendor_id = 0x2c9, 0x15b3\nvendor_part_id = 4119,4121\n"
                                 "mtu = 2048\nreceive_queues = P,4096,8\n"
                                 "[default]\nmtu = 1024\nuse_eager_rdma = 0\n"
                                 "[Newer]\nvendor_id = 713\nvendor_part_id = 0x1019\nmtu = 512\nmax_inline_data = -1\n";

TEST(a_section_beats_an_earlier_one_and_the_default_section)
{
    load(two_models);
    assert_figures(tuning_of(MELLANOX, CONNECTX5), 2048, 256, false);
    assert_figures(tuning_of(0x15b3, 4121), 2048, 256, false);
    assert_figures(tuning_of(MELLANOX, 4121), 512, IB_INLINE_MAX, false);
    assert_queues(tuning_of(MELLANOX, 4121), "P 4096 8 8 4");
    assert_figures(tuning_of(MELLANOX, 1), 1024, 256, false);
    assert_figures(tuning_of(1, CONNECTX5), 1024, 256, false);
    assert_int_equal(tuning_of(1, CONNECTX5).queues.count, 3);
}

TEST(a_variable_beats_the_file)
{
    setenv("WEIR_IB_EAGER_RDMA", "on", 1);
    setenv("WEIR_IB_INLINE", "0", 1);
    load(two_models);
    assert_figures(tuning_of(MELLANOX, 4121), 512, 0, true);
    setenv("WEIR_IB_MTU", "4096", 1);
    setenv("WEIR_IB_RECEIVE_QUEUES", "S,1024,4", 1);
    load(two_models);
    assert_figures(tuning_of(MELLANOX, 4121), 4096, 0, true);
    assert_queues(tuning_of(MELLANOX, 4121), "S 1024 4 1 1");
}

TEST(a_file_is_read_as_people_write_it)
{
    load("\xef\xbb\xbf[Card #1; a/*b] # first\r\n"
         "  Vendor_ID=1 // indented\r\n"
         "\tvendor_part_id : 010 ; not octal\r\n"
         "/* mtu = 1\r\n[x] */ MTU = 1k /**/\r\n"
         "use_eager_rdma = 2\r\n"
         "rdmacm_reject_causes_connect_error = 1\r\n"
         "[Card #1; a/*b]\nvendor_id = 2\nvendor_part_id = 10\nuse_eager_rdma = off\n"
         "[ Default ]\nmax_inline_data = 32");
    assert_figures(tuning_of(1, 10), 1024, 32, true);
    assert_figures(tuning_of(2, 10), 4096, 32, false);
    load("");
    assert_figures(tuning_of(1, 10), 4096, 256, true);
}

TEST(long_lines_are_read_whole)
{
    char text[4000];
    size_t used = (size_t)sprintf(text, "# %0500d\n[Many]\nmtu = 256\nvendor_id = 1\nvendor_part_id = 0x1000", 0);
    for (unsigned i = 1; i < IB_IDS_MAX; i++) used += (size_t)sprintf(text + used, ",%#x", 0x1000 + i);
    load(text);
    for (unsigned i = 0; i <= IB_IDS_MAX; i++)
        assert_int_equal(tuning_of(1, 0x1000 + i).mtu, i < IB_IDS_MAX ? 256 : 4096);
    used += (size_t)sprintf(text + used, ",1");
    assert_int_equal(load_bytes(text, used), WEIR_ERR_INVALID);
    assert_contains(weir_last_error(), ":5: vendor_part_id has more than 128 numbers");
}

TEST(a_mistake_is_named_with_its_file_and_line)
{
    static const char *const cases[][2] = {
        {"\n# c\nmtu = 1024\n", ":3: mtu comes before the first [section]"},
        {"[default]\nmtu = 1500\nmtu = 3\n", ":2: mtu: \"1500\" is not valid; expected auto, or a size from 256 B"},
        {"[default]\n\nmut = 1024\n", ":3: key: \"mut\" is not valid; expected vendor_id,"},
        {"[default]\nmtu =\n", ":2: mtu has no value"},
        {"[default]\nmtu 1024\nmut = 1\n", ":2: expected [section] or key = value"},
        {"[default\nmtu = 1024\n", ":1: expected [section]"},
        {"[default]\nmax_inline_data = -2\n", ":2: max_inline_data: \"-2\" is out of range"},
        {"[default]\nuse_eager_rdma = perhaps\n", ":2: use_eager_rdma: \"perhaps\" is not valid"},
        {"[default]\nreceive_queues = X,128,8\n", ":2: receive_queues: \"X,128,8\" has an X queue"},
        {"[a]\nvendor_id = 1,15b3\n", ":2: vendor_id: \"15b3\" is not valid"},
        {"[a]\nvendor_id = 0x100000000\n", ":2: vendor_id: \"0x100000000\" is not valid"},
        {"\n[a]\nvendor_id = 1\n[default]\n", ":2: this section has no vendor_part_id"},
        {"[default]\n[a]\nmtu = 256", ":2: this section has no vendor_id"},
        {"[default]\n/* mtu = 256\n", ":2: the file ends within a comment"},
    };
    for (size_t i = 0; i < count_of(cases); i++) {
        assert_int_equal(load_bytes(cases[i][0], strlen(cases[i][0])), WEIR_ERR_INVALID);
        assert_contains(weir_last_error(), path);
        assert_contains(weir_last_error(), cases[i][1]);
        assert_null(settings.channel.ib.models);
    }
    assert_int_equal(load_bytes("\177ELF\0\n\n", 7), WEIR_ERR_INVALID);
    assert_contains(weir_last_error(), ":1: the line is not text");
}

TEST(a_file_that_cannot_be_read_is_named)
{
    setenv("WEIR_IB_DEVICE_FILE", "/no/such.ini", 1);
    assert_int_equal(resolve(), WEIR_ERR_INVALID);
    assert_contains(weir_last_error(), "WEIR_IB_DEVICE_FILE: cannot read /no/such.ini: No such file");
    setenv("WEIR_IB_DEVICE_FILE", "/", 1);
    assert_int_equal(resolve(), WEIR_ERR_INVALID);
    assert_contains(weir_last_error(), "cannot read /: Is a directory");
}

TEST(the_file_of_open_mpi_loads_as_it_is)
{
    static const char installed[] = "/usr/share/openmpi/mca-btl-openib-device-params.ini";
    if (access(installed, R_OK) != 0) skip(); /* Only Open MPI 4 and earlier have it. */
    setenv("WEIR_IB_DEVICE_FILE", installed, 1);
    if (resolve() != WEIR_OK) fail_msg("%s", weir_last_error());
    assert_figures(tuning_of(MELLANOX, CONNECTX5), 4096, 256, true);
    assert_figures(tuning_of(0xffffff, 0), 1024, 128, false);
    assert_queues(tuning_of(0x1425, 0x5413), "P 65536 64 64 32");
    assert_true(ib_model_is_ignored(&settings.channel.ib, &(struct ibv_device_attr){.vendor_id = 0x8086}));
}

#define tuning_test(name) cmocka_unit_test_setup_teardown(name, reset, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        tuning_test(the_default_queues_follow_the_frame_and_the_largest_send),
        tuning_test(windows_and_credits_follow_from_the_notation),
        tuning_test(a_section_beats_an_earlier_one_and_the_default_section),
        tuning_test(a_variable_beats_the_file),
        tuning_test(a_file_is_read_as_people_write_it),
        tuning_test(long_lines_are_read_whole),
        tuning_test(a_mistake_is_named_with_its_file_and_line),
        tuning_test(a_file_that_cannot_be_read_is_named),
        tuning_test(the_file_of_open_mpi_loads_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
