/* What is not a rank of the job gets nowhere at WEIR_ROOT, whichever side it plays. */
#include "launch/groups.h"
#include "launch/loopback.h"

#include "runtime/launch/lobby.h"

#include <sys/resource.h>
#include <sys/socket.h>

enum { GREETING = sizeof(struct line_greeting), MEMO = sizeof(struct memo) };

#define BY_RELAY "WEIR_SIZE=2 WEIR_ROOT=127.0.0.1:4001"

static void check_rank_0_turns_away(uint64_t expected)
{
    uint64_t strays;

    CHECK_OK(assemble("WEIR_SIZE=2", &strays));
    CHECK_EQUAL(strays, expected);
}

/* It is hung up on, having learnt no more than the greeting. */
static void check_turned_away(const void *bytes, size_t size)
{
    int socket = loopback_call(ROOT_PORT);

    loopback_send(socket, bytes, size);
    CHECK(loopback_drain(socket) <= GREETING);
}

static void strays_are_dropped_and_counted(struct role *role)
{
    static const char request[] = "GET / HTTP/1.0\r\n\r\n";
    uint8_t noise[4096];
    struct line line;

    if (role->index == 0) return check_rank_0_turns_away(5);
    close(loopback_call(ROOT_PORT));
    int silent = loopback_call(ROOT_PORT);
    check_turned_away(request, strlen(request));
    for (size_t i = 0; i < sizeof noise; i++) noise[i] = (uint8_t)mix(1, i);
    check_turned_away(noise, sizeof noise);

    CHECK_OK(lines_prepare());
    line_open(&line, loopback_call(ROOT_PORT), LINE_OF_CALLER, "another job's key");
    CHECK_EQUAL(line_await(&line, NEVER), LINE_GREETED);
    line_send(&line, MEMO_INTRODUCTION, NULL, NEVER);
    CHECK_EQUAL(loopback_drain(line.socket), 0);

    CHECK_OK(assemble(NULL, NULL));
    CHECK_EQUAL(loopback_drain(silent), GREETING);
}

static void silence_is_dropped_while_the_job_still_waits(struct role *role)
{
    if (role->index == 0) return check_rank_0_turns_away(1);
    CHECK_EQUAL(loopback_drain(loopback_call(ROOT_PORT)), GREETING);
    CHECK_OK(assemble(NULL, NULL));
}

/* In round 1, they would take all of rank 0's descriptors before they filled the lobby. */
static void a_silent_crowd_does_not_keep_a_rank_out(struct role *role)
{
    enum { FEW_DESCRIPTORS = 48 };
    int crowd[LOBBY_SEATS + 20], count = role->round ? FEW_DESCRIPTORS : (int)COUNT_OF(crowd);
    struct rlimit limit;

    if (role->index == 0) {
        CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
        if (role->round) CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){FEW_DESCRIPTORS, limit.rlim_max}) == 0);
        return check_rank_0_turns_away((uint64_t)count);
    }
    for (int i = 0; i < count; i++) crowd[i] = loopback_call(ROOT_PORT);
    CHECK_OK(assemble("WEIR_OPEN_TIMEOUT=4s", NULL)); /* Less than silence is otherwise given. */
    for (int i = 0; i < count; i++) close(crowd[i]);
}

static void a_wrong_key_is_named_and_not_shown(struct role *role)
{
    if (role->index == 1) {
        CHECK_STATUS(assemble("WEIR_KEY=open-barley WEIR_OPEN_TIMEOUT=1s", NULL), WEIR_ERR_UNREACHABLE);
        CHECK_CONTAINS(weir_last_error(), "does not share this rank's WEIR_KEY");
        CHECK(!strstr(weir_last_error(), "barley"));
    }
    CHECK_OK(assemble(NULL, NULL));
}

/* It welcomes the rank without the key. The rank must hang up with nothing more said, and find the real one. */
static void an_impostor_at_the_root_is_told_nothing(struct role *role)
{
    struct line line;

    if (role->index == 0) {
        int listener = loopback_listen(ROOT_PORT);

        CHECK_OK(lines_prepare());
        line_open(&line, loopback_accept(listener), LINE_OF_ROOT, "a guess");
        close(listener);
        CHECK_EQUAL(line_await(&line, NEVER), LINE_GREETED);
        line_send(&line, MEMO_WELCOME, NULL, NEVER);
        CHECK_EQUAL(loopback_drain(line.socket), MEMO);
    }
    CHECK_OK(assemble(NULL, NULL));
}

/* All that passed each way between rank 1 and rank 0. */
struct recording {
    uint8_t bytes[2][16 * KIB];
    size_t sizes[2];
};

/* Passes one call on, with a bit flipped at `offset` of what `side` sends. */
static void relay(struct recording *recording, enum line_side side, size_t offset)
{
    int listener = loopback_listen(OTHER_PORT);
    struct pollfd ends[] = {[LINE_OF_CALLER] = {loopback_accept(listener), POLLIN, 0},
                            [LINE_OF_ROOT] = {loopback_call(ROOT_PORT), POLLIN, 0}};

    close(listener);
    for (ssize_t size = 1; size > 0;) {
        CHECK(poll(ends, 2, -1) > 0);
        enum line_side from = ends[LINE_OF_CALLER].revents ? LINE_OF_CALLER : LINE_OF_ROOT;
        uint8_t *bytes = recording->bytes[from];
        size_t start = recording->sizes[from];

        size = recv(ends[from].fd, bytes + start, sizeof recording->bytes[from] - start, 0);
        if (size <= 0) break;
        recording->sizes[from] += (size_t)size;
        if (from == side && offset >= start && offset < recording->sizes[from]) bytes[offset] ^= 1;
        send(ends[!from].fd, bytes + start, (size_t)size, MSG_NOSIGNAL);
    }
    for (size_t i = 0; i < COUNT_OF(ends); i++) close(ends[i].fd);
}

/* The name is the same both times, so only the nonces set the recording apart from a true call. */
static void a_recording_holds_no_key_and_cannot_be_replayed(struct role *role)
{
    static struct recording recording;
    uint64_t strays;

    if (role->index == 2) {
        relay(&recording, LINE_OF_CALLER, SIZE_MAX);
        CHECK(!memmem(recording.bytes, sizeof recording.bytes, "sesame", strlen("sesame")));
        CHECK(recording.sizes[LINE_OF_CALLER] > GREETING + MEMO);
        check_turned_away(recording.bytes[LINE_OF_CALLER], GREETING + MEMO);
        role->board[0] = 1;
        return;
    }
    CHECK_OK(assemble(role->index ? BY_RELAY " WEIR_NAME=same" : "WEIR_SIZE=2 WEIR_NAME=same", NULL));
    AWAIT(role->index == 0 || role->board[0]);
    CHECK_OK(assemble("WEIR_SIZE=2 WEIR_NAME=same", &strays));
    CHECK_EQUAL(strays, role->index == 0);
}

static void an_altered_record_is_refused(struct role *role)
{
    static const struct {
        enum line_side side;
        size_t offset;
    } flips[] = {
        {LINE_OF_CALLER, GREETING + 2 * MEMO + 100}, /* In rank 1's cards. */
        {LINE_OF_ROOT, GREETING + MEMO + 10},        /* In the digest of the first table. */
        {LINE_OF_ROOT, GREETING + 2 * MEMO + 200},   /* In that table. */
    };
    static struct recording recording;

    if (role->index == 2) return relay(&recording, flips[role->round].side, flips[role->round].offset);
    CHECK_STATUS(assemble(role->index ? BY_RELAY : "WEIR_SIZE=2", NULL), WEIR_ERR_UNREACHABLE);
    if (role->index == 1) CHECK_CONTAINS(weir_last_error(), "altered on the way");
}

const struct scenario stray_scenarios[] = {
    {SCENARIO(strays_are_dropped_and_counted), AT_ROOT},
    {SCENARIO(silence_is_dropped_while_the_job_still_waits), AT_ROOT},
    {SCENARIO(a_silent_crowd_does_not_keep_a_rank_out), AT_ROOT, .rounds = 2},
    {SCENARIO(a_wrong_key_is_named_and_not_shown), AT_ROOT},
    {SCENARIO(an_impostor_at_the_root_is_told_nothing), AT_ROOT},
    {SCENARIO(a_recording_holds_no_key_and_cannot_be_replayed), AT_ROOT, .roles = 3},
    {SCENARIO(an_altered_record_is_refused), AT_ROOT, .roles = 3, .rounds = 3},
    {0},
};
