/* A peer sends frames that no runtime would. It alone is lost, and the reason is given. */
#include "trunk_rogue.h"

#define NO_SENSE "it sent a frame that makes no sense"

/* ---- Frames ---- */

struct frame_shape {
    uint8_t label;
    size_t size;
};

static void expect_no_sense(const struct frame_shape *shapes, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        scene_open();
        assert_ok(weir_irecv(victim.lane, ROGUE, WEIR_ANY_TAG, memory + GUARD, LENGTH, &request));
        write_frame(index % 2 ? PIPE_LOW : PIPE_HIGH, shapes[index].label, shapes[index].size, WORDS(0));
        expect_rogue_lost(NO_SENSE);
        assert_int_equal(weir_wait(&request, PATIENCE, NULL), WEIR_ERR_PEER_LOST);
        expect_bytes(memory + GUARD, LENGTH, GUARD_BYTE);
        scene_close();
    }
}

TEST(an_unknown_label_ends_the_peer)
{
    static const struct frame_shape shapes[] = {{0, 8},
                                                {LABEL_RING_WANTED + 1, sizeof(struct note)},
                                                {SIGNAL_RESUME - 1, sizeof(struct note)},
                                                {SIGNAL_END, 8},
                                                {SIGNAL_SPENT, 8}};
    expect_no_sense(shapes, count_of(shapes));
}

TEST(a_length_that_does_not_fit_its_label_ends_the_peer)
{
    static const struct frame_shape shapes[] = {
        {LABEL_EAGER, 0},
        {LABEL_EAGER, EAGER_HEADER - 1},
        {LABEL_EAGER, FRAME_SIZE_MAX + 1},
        {LABEL_EAGER, UINT16_MAX},
        {LABEL_OFFER, sizeof(struct offer) - 1},
        {LABEL_OFFER, sizeof(struct offer) + 1},
        {LABEL_CREDIT, sizeof(struct note) - 1},
        {LABEL_TICKET, sizeof(struct note) + 1},
        {SIGNAL_RESUME, 0},
        {SIGNAL_ACK, 7},
        {SIGNAL_GOT, sizeof(struct take)},
        {SIGNAL_TAKE, 8},
    };
    expect_no_sense(shapes, count_of(shapes));
}

TEST(a_message_with_the_wildcard_for_a_tag_ends_the_peer)
{
    static const struct frame_shape shapes[] = {{LABEL_EAGER, EAGER_HEADER}, {LABEL_OFFER, sizeof(struct offer)}};
    for (size_t index = 0; index < count_of(shapes); index++) {
        scene_open();
        write_frame(PIPE_HIGH, shapes[index].label, shapes[index].size, WORDS(WEIR_ANY_TAG));
        expect_rogue_lost(NO_SENSE);
        scene_close();
    }
}

TEST(an_offer_longer_than_any_message_ends_the_peer)
{
    scene_open();
    write_frame(PIPE_HIGH, LABEL_OFFER, sizeof(struct offer), WORDS(TAG_LARGE, WEIR_MAX_LENGTH + 1));
    expect_rogue_lost(NO_SENSE);
    scene_close();
}

TEST(messages_beyond_the_credit_end_the_peer)
{
    scene_open();
    for (int sent = 0; sent < 2 * CREDIT_FLOOR; sent += FRAME_SIZE_MAX)
        write_frame(PIPE_HIGH, LABEL_EAGER, FRAME_SIZE_MAX, WORDS(TAG_LARGE));
    expect_rogue_lost("it sent more than its credit allowed");
    scene_close();
}

TEST(talk_of_rings_ends_the_peer)
{
    scene_open();
    write_frame(PIPE_HIGH, LABEL_RING_RECALL, sizeof(struct note), WORDS(0));
    expect_rogue_lost("it spoke of rings");
    scene_close();
}

TEST(offers_far_beyond_the_envelope_limit_end_the_peer)
{
    enum { BATCH = 1024, OFFER_SIZE = FRAME_HEADER + sizeof(struct offer) };
    static char batch[BATCH][OFFER_SIZE];
    scene_open();
    for (size_t index = 0; index < BATCH; index++)
        frame_header_write(batch[index], LABEL_OFFER, 0, sizeof(struct offer));
    for (size_t sent = 0; sent < 2 * victim.weir->settings.envelope_limit; sent += BATCH)
        write_bytes(PIPE_HIGH, batch, sizeof batch);
    write_bytes(PIPE_HIGH, batch, OFFER_SIZE);
    expect_rogue_lost("WEIR_ENVELOPE_LIMIT");
    scene_close();
}

/* An honest peer can send these late, after what they name is over. */
TEST(notes_and_signals_that_name_nothing_are_ignored)
{
    scene_open();
    for (unsigned label = LABEL_ACCEPT; label < LABEL_RING_GRANT; label++)
        write_frame(PIPE_HIGH, (uint8_t)label, sizeof(struct note), WORDS(UINT64_MAX, UINT64_MAX, UINT64_MAX));
    for (unsigned signal = SIGNAL_CLOSED; signal <= SIGNAL_RECALL; signal++)
        write_frame(PIPE_HIGH, (uint8_t)signal, signal == SIGNAL_TAKE ? sizeof(struct take) : 8, WORDS(UINT64_MAX));
    pass_message(rogue, ROGUE);
    scene_close();
}

TEST(signals_for_a_bypass_end_a_peer_that_has_none)
{
    static const size_t sizes[] = {40, sizeof(struct lend), 2 * sizeof(uint64_t)};
    for (unsigned signal = SIGNAL_NOTE; signal < SIGNAL_END; signal++) {
        scene_open();
        write_frame(PIPE_HIGH, (uint8_t)signal, sizes[signal - SIGNAL_NOTE], WORDS(1));
        expect_rogue_lost("it spoke of ib");
        scene_close();
    }
}

TEST(half_a_frame_holds_up_nobody_and_goes_with_its_peer)
{
    char half[FRAME_HEADER + 100] = {0};
    scene_open();
    frame_header_write(half, LABEL_EAGER, 0, 200);
    write_bytes(PIPE_HIGH, half, sizeof half);
    pass_message(bystander, BYSTANDER);
    assert_ok(weir_evict(rogue.weir, VICTIM));
    expect_rogue_lost("it hung up");
    scene_close();
}

/* ---- Positions and acknowledgements ---- */

TEST(resuming_past_what_was_sent_ends_the_peer)
{
    static const uint64_t positions[] = {1, UINT64_MAX};
    for (size_t index = 0; index < count_of(positions); index++) {
        scene_open();
        write_signal(PIPE_LOW, SIGNAL_RESUME, positions[index]);
        expect_rogue_lost("it resumed past what it had sent");
        scene_close();
    }
}

TEST(resuming_a_flow_of_another_priority_or_none_ends_the_peer)
{
    for (unsigned flow = WEIR_PRIORITY_LOW; flow <= PRIORITIES; flow++) {
        char frame[SIGNAL_SIZE] = {0};
        scene_open();
        frame_header_write(frame, SIGNAL_RESUME, flow, sizeof(uint64_t));
        write_bytes(PIPE_HIGH, frame, sizeof frame);
        expect_rogue_lost("it resumed a flow that does not belong there");
        scene_close();
    }
}

TEST(resuming_inside_a_frame_ends_the_peer)
{
    scene_open();
    write_signal(PIPE_HIGH, SIGNAL_RESUME, 1);
    write_frame(PIPE_HIGH, LABEL_EAGER, EAGER_HEADER, WORDS(TAG_PLAIN));
    expect_rogue_lost("it sent different frames by two paths");
    scene_close();
}

TEST(acknowledging_what_was_never_sent_ends_the_peer)
{
    static const uint64_t positions[] = {1, UINT64_MAX};
    for (size_t index = 0; index < count_of(positions); index++) {
        scene_open();
        write_signal(PIPE_LOW, SIGNAL_ACK, positions[index]);
        expect_rogue_lost("it acknowledged what was never sent");
        scene_close();
    }
}

TEST(taking_back_an_acknowledgement_ends_the_peer)
{
    scene_open();
    assert_ok(weir_send(victim.lane, ROGUE, TAG_PLAIN, NULL, 0));
    write_signal(PIPE_HIGH, SIGNAL_ACK, FRAME_HEADER + EAGER_HEADER);
    pass_message(rogue, ROGUE);
    write_signal(PIPE_HIGH, SIGNAL_ACK, 0);
    expect_rogue_lost("it acknowledged");
    scene_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_label_ends_the_peer),
        cmocka_unit_test(a_length_that_does_not_fit_its_label_ends_the_peer),
        cmocka_unit_test(a_message_with_the_wildcard_for_a_tag_ends_the_peer),
        cmocka_unit_test(an_offer_longer_than_any_message_ends_the_peer),
        cmocka_unit_test(messages_beyond_the_credit_end_the_peer),
        cmocka_unit_test(talk_of_rings_ends_the_peer),
        cmocka_unit_test(offers_far_beyond_the_envelope_limit_end_the_peer),
        cmocka_unit_test(notes_and_signals_that_name_nothing_are_ignored),
        cmocka_unit_test(signals_for_a_bypass_end_a_peer_that_has_none),
        cmocka_unit_test(half_a_frame_holds_up_nobody_and_goes_with_its_peer),
        cmocka_unit_test(resuming_past_what_was_sent_ends_the_peer),
        cmocka_unit_test(resuming_a_flow_of_another_priority_or_none_ends_the_peer),
        cmocka_unit_test(resuming_inside_a_frame_ends_the_peer),
        cmocka_unit_test(acknowledging_what_was_never_sent_ends_the_peer),
        cmocka_unit_test(taking_back_an_acknowledgement_ends_the_peer),
    };
    clearenv();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
