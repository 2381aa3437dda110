/* Messages whose lengths do not fit in 31 or 32 bits.
 *
 * To need little memory, a buffer is made of tiles whose middles all map the same memory. Only a landmark at each end
 * of a tile is its own, and tells that this tile arrived in its place. */
#include "field/groups.h"

#include <sys/mman.h>

#define TILE (8 * MIB)
#define LANDMARK ((size_t)sysconf(_SC_PAGESIZE))
#define SPAN (4 * GIB + TILE)

static char *map_tiles(void)
{
    char *start = mmap(NULL, SPAN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int fd = memfd_create("tile", MFD_CLOEXEC);

    if (start == MAP_FAILED) skip_because("this host refuses 4 GiB of address space");
    CHECK(fd >= 0 && ftruncate(fd, TILE) == 0);
    for (char *tile = start; tile < start + SPAN; tile += TILE)
        CHECK(mmap(tile + LANDMARK, TILE - 2 * LANDMARK, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
                   fd, 0) != MAP_FAILED);
    close(fd);
    return start;
}

static size_t landmark_offset(size_t index)
{
    return index / 2 * TILE + index % 2 * (TILE - LANDMARK);
}

static void send_huge(weir_lane_t *lane, int peer, char *data, size_t length)
{
    pattern_fill(data + LANDMARK, TILE - 2 * LANDMARK, length);
    for (size_t i = 0; i < 2 * SPAN / TILE; i++) pattern_fill(data + landmark_offset(i), LANDMARK, mix(length, i));
    CHECK_OK(weir_send(lane, peer, 1, data, length));
}

static void receive_huge(weir_lane_t *lane, int peer, char *buffer, size_t length, size_t capacity)
{
    size_t filled = length < capacity ? length : capacity;
    weir_result_t result;

    for (size_t i = 0; i < 2 * SPAN / TILE; i++) guard_fill(buffer + landmark_offset(i), LANDMARK);
    CHECK_STATUS(weir_recv(lane, peer, 1, buffer, capacity, &result), filled < length ? WEIR_ERR_TRUNCATED : WEIR_OK);
    CHECK_EQUAL(result.length, length);
    if (filled >= TILE) pattern_check(buffer + LANDMARK, TILE - 2 * LANDMARK, length);
    for (size_t i = 0; i < 2 * SPAN / TILE; i++) {
        size_t offset = landmark_offset(i), left = filled > offset ? filled - offset : 0;
        size_t inside = left < LANDMARK ? left : LANDMARK;

        pattern_check(buffer + offset, inside, mix(length, i));
        CHECK(guard_is_intact(buffer + offset + inside, LANDMARK - inside));
    }
}

static void the_right_bytes_and_length_arrive(struct role *role)
{
    static const struct {
        size_t length, capacity;
    } cases[] = {
        {2 * GIB - 1, SPAN}, {2 * GIB, 2 * GIB}, {4 * GIB, SPAN}, {4 * GIB + 1, 4 * GIB + 1}, {4 * GIB + 1, 1}};

    if (!RELEASE_BUILD) skip_because("gigabytes are moved only in the release build");
    CHECK_OK(role_open(role, NULL));
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_LOW);
    char *tiles = map_tiles();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (role->index == SENDER)
            send_huge(lane, role->peer, tiles, cases[i].length);
        else
            receive_huge(lane, role->peer, tiles, cases[i].length, cases[i].capacity);
    }
    munmap(tiles, SPAN);
}

#define HUGE_CASE the_right_bytes_and_length_arrive, .starts_closed = true, .timeout = 90 * SECOND

const struct scenario huge_scenarios[] = {
    {"gigabytes_arrive_within_a_process", HUGE_CASE, .layout = LAYOUT_THREADS},
    {"gigabytes_arrive_by_attach", HUGE_CASE, .settings = "WEIR_SM_COPY=attach WEIR_SM_PTRACER=on"},
    {"gigabytes_arrive_by_the_pipeline", HUGE_CASE, .settings = "WEIR_SM_COPY=pipeline"},
    {"gigabytes_arrive_by_tcp", HUGE_CASE, .settings = "WEIR_CHANNELS=tcp"},
    {0},
};
