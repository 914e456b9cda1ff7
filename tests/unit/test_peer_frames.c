#include "appliance/peers/frames.h"
#include "tests/unit/unit.h"

static FrameResult take_header(FrameKind kind, uint32_t control_size, uint32_t body_size, bool awaits_hello) {
    g_auto(Buffer) bytes = {0};
    buffer_add_byte(&bytes, (uint8_t)kind);
    buffer_add(&bytes, &control_size, sizeof control_size);
    buffer_add(&bytes, &body_size, sizeof body_size);
    Slice input = buffer_slice(&bytes);
    Frame frame;
    return frame_take(&input, awaits_hello, &frame);
}

static void assert_hello_refused(Slice hello, const char *cause) {
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(hello_read(hello, ROLE_BROKER, &error));
    assert_contains(error->message, cause);
}

START_TEST(a_preamble_names_only_a_role_that_has_peers) {
    uint8_t preamble[PREAMBLE_BYTES];
    Role read = ROLE_COUNT;
    for (Role role = 0; role < ROLE_COUNT; role++) {
        preamble_write(role, preamble);
        ck_assert_int_eq(preamble_read(preamble, &read), role_has_peers(role));
        ck_assert(!role_has_peers(role) || read == role);
    }
    ck_assert(!preamble_read((const uint8_t *)"GET / Hb", &read));
}
END_TEST

START_TEST(a_frame_is_taken_only_when_whole) {
    g_auto(Buffer) bytes = {0};
    Pb__Control control = PB__CONTROL__INIT;
    control.feed = 7;
    ck_assert(frame_add_message(&bytes, &control, slice_of_text("rows")));
    Frame frame;
    for (size_t size = 0; size < bytes.size; size++) {
        Slice part = slice_of(bytes.data, size);
        ck_assert_int_eq(frame_take(&part, false, &frame), FRAME_PARTIAL);
        ck_assert_uint_eq(part.size, size);
    }
    frame_add_alive(&bytes);
    Slice input = buffer_slice(&bytes);
    ck_assert_int_eq(frame_take(&input, false, &frame), FRAME_WHOLE);
    g_autoptr(Pb__Control) read = pb__control__unpack(NULL, frame.control.size, frame.control.data);
    ck_assert_uint_eq(read->feed, 7);
    ck_assert(slice_equal(frame.body, slice_of_text("rows")));
    ck_assert_int_eq(frame_take(&input, false, &frame), FRAME_WHOLE);
    ck_assert_int_eq(frame.kind, FRAME_ALIVE);
    ck_assert_uint_eq(input.size, 0);
}
END_TEST

START_TEST(a_header_alone_shows_a_wrong_kind_or_size) {
    ck_assert_int_eq(take_header(FRAME_HELLO, 0, HELLO_BYTES_MAX, true), FRAME_PARTIAL);
    ck_assert_int_eq(take_header(FRAME_HELLO, 0, HELLO_BYTES_MAX + 1, true), FRAME_DAMAGED);
    ck_assert_int_eq(take_header(FRAME_MESSAGE, 1, 1, true), FRAME_DAMAGED);
    ck_assert_int_eq(take_header(FRAME_HELLO, 0, 5, false), FRAME_DAMAGED);
    ck_assert_int_eq(take_header(FRAME_ALIVE, 0, 1, false), FRAME_DAMAGED);
    ck_assert_int_eq(take_header(FRAME_MESSAGE + 1, 0, 0, false), FRAME_DAMAGED);
    ck_assert_int_eq(take_header(FRAME_MESSAGE, 9, FRAME_BYTES_MAX - 9, false), FRAME_PARTIAL);
    ck_assert_int_eq(take_header(FRAME_MESSAGE, 10, FRAME_BYTES_MAX - 9, false), FRAME_DAMAGED);
}
END_TEST

START_TEST(a_message_that_is_too_large_adds_nothing) {
    g_auto(Buffer) bytes = {0};
    ck_assert(
        !frame_add_message(&bytes, &(Pb__Control)PB__CONTROL__INIT, slice_of("", FRAME_BYTES_MAX + 1ULL)));
    ck_assert_uint_eq(bytes.size, 0);
}
END_TEST

START_TEST(a_hello_must_have_a_known_version_the_same_role_and_an_id) {
    g_auto(Buffer) bytes = {0};
    frame_add_hello(&bytes, ROLE_BROKER, "north");
    Slice input = buffer_slice(&bytes);
    Frame frame;
    ck_assert_int_eq(frame_take(&input, true, &frame), FRAME_WHOLE);
    g_autofree char *id = hello_read(frame.body, ROLE_BROKER, NULL);
    ck_assert_str_eq(id, "north");
    assert_hello_refused(slice_of("\2\0anything", 10), "Upgrade this appliance");
    assert_hello_refused(slice_of("\1\0cnorth", 8), "not a broker");
    assert_hello_refused(slice_of("\1\0bno\nth", 8), "damaged");
    assert_hello_refused(slice_of("\1\0b", 3), "damaged");
    assert_hello_refused(slice_of("\1", 1), "damaged");
}
END_TEST

UNIT_SUITE(peer_frames, a_preamble_names_only_a_role_that_has_peers, a_frame_is_taken_only_when_whole,
           a_header_alone_shows_a_wrong_kind_or_size, a_message_that_is_too_large_adds_nothing,
           a_hello_must_have_a_known_version_the_same_role_and_an_id)
