/* A peer asks for, or sends, bytes that are no part of a large message. None outside the buffer is touched. */
#include "trunk_rogue.h"

TEST(a_take_outside_the_message_ends_the_peer)
{
    static const struct take takes[] = {
        {.length = LENGTH + 1},
        {.length = UINT64_MAX},
        {.length = LENGTH, .from = LENGTH},
        {.length = 0, .from = 1},
        {.length = LENGTH, .from = UINT64_MAX},
    };
    for (const struct take *take = takes; take < takes + count_of(takes); take++) {
        scene_open();
        assert_ok(weir_isend(victim.lane, ROGUE, TAG_LARGE, memory + GUARD, LENGTH, &request));
        write_frame(PIPE_HIGH, SIGNAL_TAKE, sizeof *take,
                    WORDS(htole64(CARGO), htole64(take->length), htole64(take->from), htole64(1)));
        expect_rogue_lost("it asked for bytes outside a message");
        assert_int_equal(weir_wait(&request, PATIENCE, NULL), WEIR_ERR_PEER_LOST);
        scene_close();
    }
}

/* The offer is longer than the buffer, so it is the buffer that must bound the slices. */
TEST(a_slice_outside_the_buffer_ends_the_peer_and_lands_nowhere)
{
    static const struct slice_header slices[] = {
        {.size = LENGTH + 1},          {.size = UINT32_MAX},   {.offset = 1, .size = LENGTH},
        {.offset = LENGTH, .size = 1}, {.offset = LENGTH + 1}, {.offset = UINT64_MAX, .size = 2},
    };
    for (const struct slice_header *slice = slices; slice < slices + count_of(slices); slice++) {
        scene_open();
        begin_large_receive((uint64_t)2 * LENGTH);
        write_slice(CARGO, 1, slice->offset, slice->size, SLICE_WHOLE);
        expect_rogue_lost("it sent a slice that lies outside its message");
        assert_int_equal(weir_wait(&request, PATIENCE, NULL), WEIR_ERR_PEER_LOST);
        expect_bytes(memory + GUARD, LENGTH, GUARD_BYTE);
        scene_close();
    }
}

TEST(a_slice_with_an_unknown_mark_ends_the_peer)
{
    scene_open();
    begin_large_receive(LENGTH);
    write_slice(CARGO, 1, 0, LENGTH, SLICE_WHOLE + 1);
    expect_rogue_lost("slice");
    assert_int_equal(weir_wait(&request, PATIENCE, NULL), WEIR_ERR_PEER_LOST);
    scene_close();
}

TEST(a_slice_that_comes_twice_does_not_stand_in_for_another)
{
    for (uint64_t offset = 0; offset < LENGTH; offset += LENGTH / 2) {
        scene_open();
        begin_large_receive(LENGTH);
        for (int time = 0; time < 2; time++) write_slice(CARGO, 1, offset, LENGTH / 2, SLICE_WHOLE);
        assert_int_equal(weir_wait(&request, PATIENCE, NULL), WEIR_ERR_PEER_LOST);
        expect_rogue_lost("slice");
        scene_close();
    }
}

TEST(slices_of_another_cargo_or_epoch_are_skipped)
{
    scene_open();
    begin_large_receive(LENGTH / 2);
    write_slice(CARGO + 1, 1, 0, LENGTH + GUARD, SLICE_WHOLE);
    write_slice(CARGO, 0, LENGTH / 2, LENGTH, SLICE_WHOLE);
    write_slice(CARGO, 1, 0, LENGTH / 2, SLICE_WHOLE);
    assert_ok(weir_wait(&request, PATIENCE, NULL));
    expect_bytes(memory + GUARD, LENGTH / 2, PAYLOAD_BYTE);
    expect_bytes(memory + GUARD + LENGTH / 2, LENGTH / 2, GUARD_BYTE);
    scene_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_take_outside_the_message_ends_the_peer),
        cmocka_unit_test(a_slice_outside_the_buffer_ends_the_peer_and_lands_nowhere),
        cmocka_unit_test(a_slice_with_an_unknown_mark_ends_the_peer),
        cmocka_unit_test(a_slice_that_comes_twice_does_not_stand_in_for_another),
        cmocka_unit_test(slices_of_another_cargo_or_epoch_are_skipped),
    };
    clearenv();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
