/* Asks runtimes about their paths, and changes the virtual machine's rails with ip and rdma. */
#include "rdma/rig.h"

#include <inttypes.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/wait.h>

#define CHANGE_MARK "/run/rails-are-changed"

void need_rails(void)
{
    if (!is_emulated) skip_because("this runs only under tests/rdma/vm.sh");
}

static void run_shell(char *command)
{
    pid_t child;
    int status;

    CHECK_EQUAL(posix_spawnp(&child, "sh", NULL, NULL, (char *[]){"sh", "-ec", command, NULL}, environ), 0);
    CHECK(waitpid(child, &status, 0) == child);
    CHECK_THAT(status == 0, "this failed: %s", command);
}

void rails_change(const char *format, ...)
{
    char command[1024] = ": >" CHANGE_MARK "; ";
    size_t start = strlen(command);
    va_list arguments;

    need_rails();
    va_start(arguments, format);
    int length = vsnprintf(command + start, sizeof command - start, format, arguments);
    va_end(arguments);
    CHECK(start + (size_t)length < sizeof command);
    run_shell(command);
}

void rail_set(int rail, bool is_up)
{
    rails_change("ip link set rail%d %s", rail, is_up ? "up" : "down");
}

void rails_restore(void)
{
    if (is_emulated && unlink(CHANGE_MARK) == 0) run_shell("\"$RAILS_SCRIPT\"");
}

void rails_take(const struct role *role)
{
    need_rails();
    if (role->index == 0) rails_restore();
    meet_quietly(role);
}

uint64_t rail_counter(int rail, const char *name)
{
    char text[128];

    snprintf(text, sizeof text, "/sys/class/infiniband/rxe%d/ports/1/hw_counters/%s", rail, name);
    FILE *file = fopen(text, "re");
    CHECK_THAT(file && fgets(text, sizeof text, file), "rxe%d has no counter %s", rail, name);
    fclose(file);
    return strtoull(text, NULL, 10);
}

uint64_t ib_counter(const struct role *role, const char *name)
{
    char full[64];

    snprintf(full, sizeof full, "ib.%s", name);
    return counter_value(role->weir, full);
}

struct usage {
    int paths;
    uint64_t bytes;
    bool carries_small;
};

static struct usage usage_of(const struct role *role, const char *channel)
{
    struct usage usage = {0};
    weir_path_t path;

    for (size_t i = 0; weir_peer_path(role->weir, role->peer, i, &path) == WEIR_OK; i++) {
        if (strcmp(path.channel, channel) != 0) continue;
        usage.paths += path.is_up;
        usage.bytes += path.small_bytes + path.large_bytes;
        usage.carries_small |= path.is_up && path.carries_small;
    }
    return usage;
}

int paths_by(const struct role *role, const char *channel)
{
    return usage_of(role, channel).paths;
}

uint64_t bytes_by(const struct role *role, const char *channel)
{
    return usage_of(role, channel).bytes;
}

bool small_messages_take(const struct role *role, const char *channel)
{
    return usage_of(role, channel).carries_small;
}

weir_path_t path_on_rail(const struct role *role, int rail)
{
    weir_path_t path, found = {0};
    char device[16];

    snprintf(device, sizeof device, "rxe%d", rail);
    for (size_t i = 0; !found.is_up && weir_peer_path(role->weir, role->peer, i, &path) == WEIR_OK; i++)
        if (strncmp(path.interface, device, strlen(device)) == 0) found = path;
    return found;
}

bool peer_status_says(const struct role *role, const char *part)
{
    char text[1024];

    weir_peer_status(role->weir, role->peer, text, sizeof text);
    return strstr(text, part);
}

void check_peer_status(const struct role *role, weir_status_t status, const char *part)
{
    char text[1024];
    weir_status_t found = weir_peer_status(role->weir, role->peer, text, sizeof text);

    CHECK_THAT(found == status, "\"%s\", not \"%s\": %s", weir_strerror(found), weir_strerror(status), text);
    CHECK_CONTAINS(text, part);
}

weir_lane_t *connect_by_ib(const struct role *role, int paths)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);

    exchange(lane, role->peer, 0, SMALL);
    AWAIT_SERVING(role, paths_by(role, "ib") >= paths && small_messages_take(role, "ib"));
    exchange(lane, role->peer, 1, SMALL);
    return lane;
}

/* Each receive is posted before the send that it answers, so no message has to be held for it. */
void play_ping_pong(const struct role *role, weir_lane_t *lane, unsigned rallies)
{
    static _Thread_local uint64_t played;
    char served[88], returned[sizeof served];
    weir_request_t request;

    for (uint64_t end = played + rallies; played < end; played++) {
        size_t length = 8 + played * 7 % (sizeof served - 8);

        pattern_fill(served, length, played);
        if (role->index == 0) {
            CHECK_OK(weir_irecv(lane, role->peer, 3, returned, sizeof returned, &request));
            CHECK_OK(weir_send(lane, role->peer, 3, served, length));
        } else if (end - played == rallies) {
            CHECK_OK(weir_irecv(lane, role->peer, 3, returned, sizeof returned, &request));
        }
        CHECK_OK(weir_wait(&request, PATIENCE, NULL));
        pattern_check(returned, length, played);
        if (role->index == 0) continue;
        if (played + 1 < end) CHECK_OK(weir_irecv(lane, role->peer, 3, returned, sizeof returned, &request));
        CHECK_OK(weir_send(lane, role->peer, 3, served, length));
    }
}

bool both_agree(const struct role *role, bool opinion)
{
    weir_lane_t *lane = high_or_low_lane(role, 0);
    bool other;

    CHECK_OK(weir_send(lane, role->peer, 4, &opinion, sizeof opinion));
    CHECK_OK(weir_recv(lane, role->peer, 4, &other, sizeof other, NULL));
    return opinion && other;
}

void play_through_rings(const struct role *role, unsigned writes)
{
    uint64_t goal = ib_counter(role, "ring_writes") + writes;
    int64_t start = now();

    do {
        CHECK_THAT(now() - start < PATIENCE, "messages do not go by ring");
        play_ping_pong(role, high_or_low_lane(role, 0), 8);
    } while (!both_agree(role, ib_counter(role, "ring_writes") >= goal));
}

void exchange_a_little(const struct role *role, uint64_t seed)
{
    static const size_t lengths[] = {0, SMALL, 1000, 8000, 40000, LARGE};

    for (unsigned id = 0; id < 2; id++)
        for (size_t i = 0; i < COUNT_OF(lengths); i++)
            exchange(high_or_low_lane(role, id), role->peer, seed, lengths[i]);
}
