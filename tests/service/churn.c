/* Thousands of clients come and go while the server's threads use their numbers, live and stale alike. */
#include "service/groups.h"

/* The first wave brings the server's pools and caches to their size. */
enum { VISITORS = 4, FIRST_WAVE = 200, SECOND_WAVE = SANITIZED ? 1000 : 3000, VISITS = FIRST_WAVE + SECOND_WAVE };
enum { MEDDLERS = 2, RECENT = 2 * VISITORS };
enum { TAG_NAME, TAG_WELCOME, TAG_THANKS, TAG_MEDDLING };

/* A runtime keeps a place and a reason for each of its last WEIR_MAX_CLIENTS numbers. The slack is for caches. */
enum { KEPT_PER_NUMBER = 80 + 32, HEAP_SLACK = 48 * 1024 };

/* Every visit has a name of its own, from 1, and every message of that visit carries it. */
enum parting { SERVER_EVICTS, CLIENT_EVICTS, CLIENT_CLOSES };

static enum parting parting_of(uint64_t name)
{
    return name % 32 == 0 ? CLIENT_CLOSES : name % 2 ? SERVER_EVICTS : CLIENT_EVICTS;
}

static weir_status_t say(struct end end, uint64_t tag, uint64_t name)
{
    return CHECK_EITHER(weir_send(end.lane, end.peer, tag, &name, sizeof name), WEIR_OK, WEIR_ERR_PEER_LOST);
}

static weir_status_t hear(struct end end, uint64_t tag, uint64_t name)
{
    uint64_t heard = name;
    weir_status_t status = weir_recv(end.lane, end.peer, tag, &heard, sizeof heard, NULL);

    CHECK_EQUAL(heard, name);
    return CHECK_EITHER(status, WEIR_OK, WEIR_ERR_PEER_LOST);
}

static void run_threads(size_t count, void *(*run)(void *), void *argument)
{
    pthread_t threads[VISITORS];

    for (size_t i = 0; i < count; i++) threads[i] = thread_start(run, argument);
    for (size_t i = 0; i < count; i++) thread_join(threads[i]);
}

/* ---- The clients ---- */

struct crowd {
    const struct role *role;
    char address[32];
    _Atomic uint64_t last_name;
    uint64_t limit;
};

/* A runtime that calls again is a new client, at a small part of the cost of opening one. */
static void *visit_again_and_again(void *argument)
{
    struct crowd *crowd = argument;
    struct party visitor = party_open(crowd->role, NULL);

    for (uint64_t name; (name = ++crowd->last_name) <= crowd->limit;) {
        struct end end = {visitor.weir, visitor.lane, 0};

        CHECK_OK(weir_connect(end.weir, crowd->address, PATIENCE, &end.peer));
        CHECK_OK(say(end, TAG_NAME, name));
        CHECK_OK(hear(end, TAG_WELCOME, name));
        say(end, TAG_MEDDLING, name);
        say(end, TAG_THANKS, name);
        if (parting_of(name) == CLIENT_CLOSES) {
            party_abandon(&visitor);
            visitor = party_open(crowd->role, NULL);
            continue;
        }
        if (parting_of(name) == CLIENT_EVICTS) CHECK_OK(weir_evict(end.weir, end.peer));
        while (hear(end, TAG_MEDDLING, name) == WEIR_OK) continue;
    }
    party_abandon(&visitor);
    return NULL;
}

static void send_waves(const struct role *role)
{
    struct crowd crowd = {.role = role, .limit = FIRST_WAVE};

    meet_quietly(role);
    snprintf(crowd.address, sizeof crowd.address, "127.0.0.1:%d", (int)role->board[BOARD_PORT]);
    run_threads(VISITORS, visit_again_and_again, &crowd);
    meet_quietly(role);
    crowd.last_name = FIRST_WAVE;
    crowd.limit = VISITS;
    run_threads(VISITORS, visit_again_and_again, &crowd);
}

/* ---- The server ---- */

struct register_of_guests {
    struct party server;
    atomic_int events_left, newest;
    atomic_bool is_wave_over;
    _Atomic uint64_t names[1 + VISITS], stale_uses;
    atomic_bool is_gone[1 + VISITS];
    atomic_int events_handled[1 + VISITS];
};

static struct end end_for(const struct register_of_guests *guests, int number)
{
    CHECK(number >= 1 && number <= VISITS);
    return (struct end){guests->server.weir, guests->server.lane, number};
}

static void welcome(struct register_of_guests *guests, struct end end)
{
    uint64_t name;

    CHECK_OK(weir_recv(end.lane, end.peer, TAG_NAME, &name, sizeof name, NULL));
    CHECK_EQUAL(atomic_exchange(&guests->names[end.peer], name), 0);
    guests->newest = end.peer;
    CHECK_OK(say(end, TAG_WELCOME, name));
    hear(end, TAG_THANKS, name);
    if (parting_of(name) == SERVER_EVICTS) CHECK_OK(weir_evict(end.weir, end.peer));
}

static void *follow_events(void *argument)
{
    struct register_of_guests *guests = argument;

    while (guests->events_left-- > 0) {
        weir_event_t event = next_event(guests->server.weir);
        struct end end = end_for(guests, event.peer);

        if (event.kind == WEIR_EVENT_JOINED)
            welcome(guests, end);
        else
            CHECK(!atomic_exchange(&guests->is_gone[end.peer], true));
        /* What a client that has gone left unreceived is held until it is asked for. */
        if (++guests->events_handled[end.peer] == 2)
            while (hear(end, WEIR_ANY_TAG, guests->names[end.peer]) == WEIR_OK) continue;
    }
    return NULL;
}

static void *meddle(void *argument)
{
    struct register_of_guests *guests = argument;

    for (uint64_t seed = (uint64_t)gettid(); !guests->is_wave_over; sleep_for(100 * MICROSECOND)) {
        int number = guests->newest - (int)random_below(&seed, RECENT);
        uint64_t name = number < 1 ? 0 : guests->names[number];

        if (!name) continue;
        bool was_gone = guests->is_gone[number];
        weir_status_t status = say(end_for(guests, number), TAG_MEDDLING, name);
        if (was_gone) CHECK_STATUS(status, WEIR_ERR_PEER_LOST);
        guests->stale_uses += was_gone;
        hear(end_for(guests, number), TAG_MEDDLING, name);
    }
    return NULL;
}

static void serve_wave(struct register_of_guests *guests, int first, int count)
{
    pthread_t meddlers[MEDDLERS];

    guests->events_left = 2 * count;
    guests->is_wave_over = false;
    for (int i = 0; i < MEDDLERS; i++) meddlers[i] = thread_start(meddle, guests);
    run_threads(VISITORS, follow_events, guests);
    guests->is_wave_over = true;
    for (int i = 0; i < MEDDLERS; i++) thread_join(meddlers[i]);

    expect_no_event(guests->server.weir);
    for (int number = first; number < first + count; number++) CHECK(guests->names[number] && guests->is_gone[number]);
}

static void serve_waves(const struct role *role)
{
    struct register_of_guests *guests = allocate(1, sizeof *guests);

    guests->server = server_open(role, NULL);
    role->board[BOARD_PORT] = (uint64_t)guests->server.port;
    size_t descriptors = descriptors_in_use() + 1; /* The first client starts a timer. */
    meet_quietly(role);
    serve_wave(guests, 1, FIRST_WAVE);
    AWAIT(descriptors_in_use() == descriptors);
    size_t heap = heap_in_use();
    meet_quietly(role);
    serve_wave(guests, 1 + FIRST_WAVE, SECOND_WAVE);

    CHECK(guests->stale_uses > 0);
    AWAIT(descriptors_in_use() == descriptors);
    AWAIT(heap_in_use() <= heap + (size_t)SECOND_WAVE * KEPT_PER_NUMBER + HEAP_SLACK);
    party_abandon(&guests->server);
    free(guests);
}

static void a_number_never_means_another_client_and_nothing_piles_up(struct role *role)
{
    (role->index == SERVER ? serve_waves : send_waves)(role);
}

const struct scenario churn_scenarios[] = {
    {APART(a_number_never_means_another_client_and_nothing_piles_up)},
    {0},
};
