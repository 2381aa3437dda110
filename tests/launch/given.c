/* A job made of the program's own rank, size and allgather. The ranks run against the order of the harness's own. */
#include "launch/groups.h"

enum fault { FAULT_NONE, FAULT_RETURNS_ERROR, FAULT_WRONG_ORDER, FAULT_OTHER_VERSION, FAULT_DOES_NOTHING };

struct gathering {
    const struct role *role;
    enum fault fault;
    int calls;
    pthread_t caller;
};

static int rank_of(const struct role *role)
{
    return role->count - 1 - role->index;
}

static int gather_on_board(void *context, const void *mine, void *all, size_t size)
{
    struct gathering *gathering = context;
    const struct role *role = gathering->role;
    size_t total = (size_t)role->count * size;
    size_t start = (size_t)(gathering->fault == FAULT_WRONG_ORDER ? role->index : rank_of(role)) * size;

    gathering->calls++;
    CHECK(pthread_equal(gathering->caller, pthread_self()) && total <= BOARD_SIZE);
    CHECK((uintptr_t)mine + size <= (uintptr_t)all || (uintptr_t)mine >= (uintptr_t)all + total);
    if (gathering->fault == FAULT_RETURNS_ERROR) return 42;
    if (gathering->fault == FAULT_DOES_NOTHING) return 0;
    for (size_t i = 0; i < size; i++) role->board[start + i] = ((const uint8_t *)mine)[i];
    meet_quietly(role);
    for (size_t i = 0; i < total; i++) ((uint8_t *)all)[i] = (uint8_t)role->board[i];
    meet_quietly(role);
    if (gathering->fault == FAULT_OTHER_VERSION) {
        char *version = memmem((char *)all + (size_t)!rank_of(role) * size, size, WEIR_VERSION, sizeof WEIR_VERSION);

        CHECK(version != NULL);
        memcpy(version, "99.0", sizeof "99.0");
    }
    return 0;
}

static weir_status_t open_given(struct gathering *gathering, const char *settings, weir_t **weir)
{
    weir_options_t *options;

    gathering->caller = pthread_self();
    CHECK_OK(weir_options_create(&options));
    CHECK_OK(
        weir_options_set_job(options, rank_of(gathering->role), gathering->role->count, gather_on_board, gathering));
    settings_apply(options, settings);
    weir_status_t status = weir_open(options, weir);
    weir_options_destroy(options);
    return status;
}

static void it_beats_the_launchers_variables(struct role *role)
{
    struct gathering gathering = {.role = role};
    weir_lane_t *lane;
    weir_t *weir;

    CHECK_OK(open_given(&gathering, "WEIR_ROOT=127.0.0.1:4000 WEIR_SIZE=7", &weir));
    int calls = gathering.calls;
    CHECK_EQUAL(weir_rank(weir), rank_of(role));
    CHECK_EQUAL(weir_size(weir), role->count);
    CHECK_OK(weir_lane_open(weir, 0, WEIR_PRIORITY_HIGH, &lane));
    exchange_all_sizes(lane, role->index, 1);
    CHECK_OK(weir_close(weir, PATIENCE));
    CHECK_EQUAL(gathering.calls, calls);
}

/* A rank that left out a call would leave the other in the barrier for ever. */
static void a_rank_whose_open_fails_still_takes_its_turn(struct role *role)
{
    struct gathering gathering = {.role = role};
    weir_t *weir;

    CHECK_STATUS(open_given(&gathering, role->index ? NULL : "WEIR_PROGRESS_CORES=65535", &weir),
                 role->index ? WEIR_ERR_UNREACHABLE : WEIR_ERR_INVALID);
    CHECK_CONTAINS(weir_last_error(),
                   role->index ? "rank 1 could not open: WEIR_PROGRESS_CORES" : "WEIR_PROGRESS_CORES");
}

static void a_faulty_allgather_fails_the_open(struct role *role)
{
    static const struct {
        enum fault fault;
        weir_status_t status;
        const char *reason;
    } cases[] = {
        {FAULT_RETURNS_ERROR, WEIR_ERR_UNREACHABLE, "returned 42"},
        {FAULT_WRONG_ORDER, WEIR_ERR_INVALID, "in place 0 of 2 takes itself for rank 1"},
        {FAULT_DOES_NOTHING, WEIR_ERR_INVALID, "left out rank"},
    };
    weir_t *weir;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct gathering gathering = {.role = role, .fault = cases[i].fault};

        CHECK_STATUS(open_given(&gathering, NULL, &weir), cases[i].status);
        CHECK_CONTAINS(weir_last_error(), cases[i].reason);
        CHECK_EQUAL(gathering.calls, 1);
    }
}

static void another_version_is_refused_with_both_named(struct role *role)
{
    weir_t *weir;

    CHECK_STATUS(open_given(&(struct gathering){.role = role, .fault = FAULT_OTHER_VERSION}, NULL, &weir),
                 WEIR_ERR_INVALID);
    CHECK_CONTAINS(weir_last_error(), "runs Weir 99.0");
    CHECK_CONTAINS(weir_last_error(), "runs " WEIR_VERSION);
}

static void bad_arguments_are_refused_and_change_nothing(struct role *role)
{
    static const int places[][2] = {{-1, 2}, {2, 2}, {0, 0}, {0, 65537}};
    weir_options_t *options;
    weir_t *weir;

    CHECK_OK(weir_options_create(&options));
    CHECK_OK(weir_options_set_job(options, 0, 1, gather_on_board, NULL));
    for (size_t i = 0; i < COUNT_OF(places); i++)
        CHECK_STATUS(weir_options_set_job(options, places[i][0], places[i][1], gather_on_board, role),
                     WEIR_ERR_INVALID);
    CHECK_STATUS(weir_options_set_job(options, 0, 2, NULL, NULL), WEIR_ERR_INVALID);
    CHECK_STATUS(weir_options_set_job(NULL, 0, 2, gather_on_board, NULL), WEIR_ERR_INVALID);
    CHECK_OK(weir_open(options, &weir));
    CHECK_EQUAL(weir_size(weir), 1);
    CHECK_OK(weir_close(weir, PATIENCE));
    weir_options_destroy(options);
}

const struct scenario given_scenarios[] = {
    {SCENARIO(it_beats_the_launchers_variables), .starts_closed = true},
    {SCENARIO(a_rank_whose_open_fails_still_takes_its_turn), .starts_closed = true},
    {SCENARIO(a_faulty_allgather_fails_the_open), .starts_closed = true},
    {SCENARIO(another_version_is_refused_with_both_named), .starts_closed = true},
    {SCENARIO(bad_arguments_are_refused_and_change_nothing), .starts_closed = true},
    {0},
};
