/* An open that fails says why, and neither it nor a close leaves anything behind. */
#include "field/groups.h"

#include <fcntl.h>
#include <sys/resource.h>

enum { DESCRIPTORS_SCANNED = 256 };

struct holdings {
    size_t threads, descriptors, inherited_by_exec, segments, files;
};

static size_t count_lines(const char *path, const char *part)
{
    FILE *file = fopen(path, "re");
    size_t count = 0;
    char line[1024];

    CHECK(file != NULL);
    while (fgets(line, sizeof line, file)) count += strstr(line, part) != NULL;
    fclose(file);
    return count;
}

static struct holdings take_stock(void)
{
    struct holdings holdings = {.threads = process_thread_baseline(),
                                .segments = count_lines("/proc/self/maps", "/memfd:"),
                                .files = count_lines("/proc/self/maps", "/dev/shm")};

    for (int fd = 0; fd < DESCRIPTORS_SCANNED; fd++) {
        int flags = fcntl(fd, F_GETFD);

        holdings.descriptors += flags >= 0;
        holdings.inherited_by_exec += flags == 0;
    }
    return holdings;
}

/* A joined thread stays in /proc for a moment. */
static void check_back_at(struct holdings start)
{
    struct holdings end = take_stock();

    CHECK_EQUAL(end.descriptors, start.descriptors);
    CHECK_EQUAL(end.segments, start.segments);
    AWAIT(take_stock().threads == start.threads);
}

static void a_close_gives_back_every_thread_descriptor_and_mapping(struct role *role)
{
    struct holdings start = take_stock();

    for (int life = 0; life < 3; life++) {
        CHECK_OK(role_open(role, "WEIR_PROGRESS_THREADS=2"));
        for (int peer = 0; peer < role->count; peer++)
            exchange_all_sizes(role_lane(role, 0, WEIR_PRIORITY_HIGH), peer, 1);

        struct holdings open = take_stock();
        CHECK(open.threads > start.threads && open.descriptors > start.descriptors && open.segments > start.segments);
        CHECK_EQUAL(open.inherited_by_exec, start.inherited_by_exec);
        CHECK_EQUAL(open.files, start.files);
        CHECK_OK(role_close(role, PATIENCE));
        check_back_at(start);
    }
}

/* Each round misses another rank. Then all three come, under the same name. */
static void a_missing_rank_fails_the_open_and_leaves_nothing(struct role *role)
{
    struct holdings start = take_stock();

    if (role->index != role->round) {
        CHECK_STATUS(role_open(role, "WEIR_NAME=late WEIR_OPEN_TIMEOUT=100ms"), WEIR_ERR_UNREACHABLE);
        CHECK_CONTAINS(weir_last_error(), "rank");
        check_back_at(start);
    }
    meet(role);
    CHECK_OK(role_open(role, "WEIR_NAME=late"));
}

/* The limit rises from no spare descriptor at all, until the open has enough. */
static void an_open_that_runs_out_of_descriptors_leaves_nothing(struct role *role)
{
    struct holdings start = take_stock();
    weir_status_t status = WEIR_ERR_SYSTEM;
    struct rlimit usual;
    int failures = 0;

    CHECK(getrlimit(RLIMIT_NOFILE, &usual) == 0);
    for (rlim_t limit = 3; role->index == role->round; limit++, failures++) {
        CHECK(limit < DESCRIPTORS_SCANNED);
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, usual.rlim_max}) == 0);
        status = role_open(role, "WEIR_NAME=short WEIR_OPEN_TIMEOUT=10ms");
        CHECK(setrlimit(RLIMIT_NOFILE, &usual) == 0);
        CHECK_EITHER(status, WEIR_ERR_SYSTEM, WEIR_ERR_UNREACHABLE);
        CHECK(*weir_last_error());
        check_back_at(start);
        if (status == WEIR_ERR_UNREACHABLE) break;
    }
    CHECK(role->index != role->round || failures > 0);
    meet(role);
    CHECK_OK(role_open(role, "WEIR_NAME=short"));
    exchange(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 1, LARGE);
}

static void a_bad_variable_fails_the_open_by_name(struct role *role)
{
    static const char *const cases[][2] = {
        {"WEIR_UNEXPECTED_LIMIT", "64parsecs"},
        {"WEIR_SLICE_SIZE", "99999999999999999999G"},
        {"WEIR_POLL_RATIO", "8:0:1"},
        {"WEIR_PROGRESS_CORES", "65535"},
    };
    struct holdings start = take_stock();
    char settings[96];

    snprintf(settings, sizeof settings, "%s=%s", cases[role->round][0], cases[role->round][1]);
    settings_export(settings);
    CHECK_STATUS(role_open(role, NULL), WEIR_ERR_INVALID);
    CHECK_CONTAINS(weir_last_error(), cases[role->round][0]);
    check_back_at(start);
}

static void a_misspelt_variable_gets_a_suggestion(struct role *role)
{
    CHECK(role_saw_warning(role, "WEIR_POLL_RATIO"));
}

static void a_peer_that_no_allowed_channel_reaches_is_unreachable(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    char text[512];

    CHECK_STATUS(weir_send(lane, role->peer, 1, NULL, 0), WEIR_ERR_UNREACHABLE);
    CHECK_STATUS(weir_peer_status(role->weir, role->peer, text, sizeof text), WEIR_ERR_UNREACHABLE);
    CHECK_CONTAINS(text, "WEIR_CHANNELS");
    exchange(lane, role->index, 1, LARGE);
}

const struct scenario opening_scenarios[] = {
    {SCENARIO(a_close_gives_back_every_thread_descriptor_and_mapping), .starts_closed = true},
    {SCENARIO(a_missing_rank_fails_the_open_and_leaves_nothing), .roles = 3, .rounds = 3, .starts_closed = true},
    {SCENARIO(an_open_that_runs_out_of_descriptors_leaves_nothing), .rounds = 2, .starts_closed = true},
    {SCENARIO(a_bad_variable_fails_the_open_by_name), .roles = 1, .rounds = 4, .starts_closed = true},
    {SCENARIO(a_misspelt_variable_gets_a_suggestion), .roles = 1, .settings = "WEIR_POL_RATIO=1:1:1"},
    {SCENARIO(a_peer_that_no_allowed_channel_reaches_is_unreachable), .settings = "WEIR_CHANNELS=self"},
    {0},
};
