/* Shares cards that depend on the rank and the runtime, and checks those that come back. */
#include "launch/cards.h"

enum { CARDS_SIZE = CHANNEL_KINDS * sizeof(struct card) };

weir_status_t attendance_join(struct attendance *attendance, const char *settings)
{
    weir_options_t *options;

    CHECK_OK(weir_options_create(&options));
    settings_apply(options, settings);
    CHECK_OK(settings_resolve(options, &attendance->settings));
    weir_status_t status = launch_join(&attendance->launch, options, &attendance->settings);
    weir_options_destroy(options);
    return status;
}

/* WEIR_POLL_BUDGET plays no part in a launch, so a test can use it to tell one life of a name from the next. */
static void make_cards(const struct attendance *attendance, int rank, void *cards)
{
    uint64_t seed = mix((uint64_t)rank, attendance->settings.poll_budget);

    for (const char *letter = attendance->settings.name; *letter; letter++) seed = mix(seed, (uint64_t)*letter);
    for (size_t i = 0; i < CARDS_SIZE; i++) ((uint8_t *)cards)[i] = (uint8_t)mix(seed, i);
}

weir_status_t attendance_share(struct attendance *attendance)
{
    struct launch *launch = &attendance->launch;
    struct card *cards = allocate((size_t)launch->size, CARDS_SIZE), expected[CHANNEL_KINDS];

    make_cards(attendance, launch->rank, cards + (size_t)launch->rank * CHANNEL_KINDS);
    weir_status_t status = launch_share_cards(launch, cards);
    for (int rank = 0; rank < launch->size && status == WEIR_OK; rank++) {
        make_cards(attendance, rank, expected);
        CHECK_THAT(memcmp(cards + (size_t)rank * CHANNEL_KINDS, expected, CARDS_SIZE) == 0, "rank %d's cards", rank);
    }
    free(cards);
    return status;
}

void attendance_leave(struct attendance *attendance)
{
    launch_leave(&attendance->launch);
    settings_release(&attendance->settings);
}

weir_status_t assemble(const char *settings, uint64_t *strays)
{
    struct attendance attendance;

    weir_status_t status = attendance_join(&attendance, settings);
    if (status == WEIR_OK) status = attendance_share(&attendance);
    if (strays) *strays = attendance.launch.strays;
    attendance_leave(&attendance);
    return status;
}
