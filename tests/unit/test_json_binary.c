#include "proto/json_binary.h"
#include "tests/unit/hex.h"
#include "tests/unit/unit.h"

/* {"plain": [1, "x"], "typed": [19.90, 5, 5, 4294967296, 1e300, "x", null]}, as MySQL 8.4 logged it. */
static const char document[] =
    "0002005e001200050017000500021c00022800706c61696e747970656402000c000501000c0a000178070036000f19000f1f0006"
    "05000924000b2c000c3400040000f6040402935af60301008500000000010000009c7500883ce4377e0178";

static bool opens(const char *hex) {
    g_auto(Buffer) bytes = {0};
    JsonValue root;
    return json_binary_open(bytes_of_hex(&bytes, hex), &root);
}

static void add_uint16(Buffer *out, size_t value) {
    uint16_t narrow = (uint16_t)value;
    buffer_add(out, &narrow, sizeof narrow);
}

/* Arrays within arrays, where all `width` entries of each point to the same next one. */
static bool nested_arrays_open(size_t depth, size_t width) {
    const size_t header_bytes = 4 + 3 * width;
    const uint8_t small_array = 2;
    g_auto(Buffer) bytes = {0};
    buffer_add_byte(&bytes, small_array);
    for (size_t level = depth - 1; level > 0; level--) {
        add_uint16(&bytes, width);
        add_uint16(&bytes, level * header_bytes + 4);
        for (size_t i = 0; i < width; i++) {
            buffer_add_byte(&bytes, small_array);
            add_uint16(&bytes, header_bytes);
        }
    }
    add_uint16(&bytes, 0);
    add_uint16(&bytes, 4);
    JsonValue root;
    return json_binary_open(buffer_slice(&bytes), &root);
}

START_TEST(test_members_keep_their_kinds) {
    static const JsonKind kinds[] = {JSON_DECIMAL, JSON_DECIMAL, JSON_UNSIGNED, JSON_INTEGER,
                                     JSON_DOUBLE,  JSON_STRING,  JSON_NULL};
    g_auto(Buffer) bytes = {0};
    JsonValue root;
    ck_assert(json_binary_open(bytes_of_hex(&bytes, document), &root));
    ck_assert(slice_equal(json_binary_key(&root, 1), slice_of_text("typed")));
    JsonValue typed = json_binary_member(&root, 1);
    ck_assert_uint_eq(typed.container.count, G_N_ELEMENTS(kinds));
    for (uint32_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        ck_assert_int_eq(json_binary_member(&typed, i).kind, kinds[i]);
}
END_TEST

START_TEST(test_a_large_array_inlines_32_bits) {
    g_auto(Buffer) bytes = {0};
    JsonValue root;
    ck_assert(json_binary_open(bytes_of_hex(&bytes, "03010000000d0000000790eefeff"), &root));
    ck_assert_int_eq(json_binary_member(&root, 0).integer, -70000);
}
END_TEST

START_TEST(test_every_truncation_is_refused) {
    g_auto(Buffer) bytes = {0};
    JsonValue root;
    bytes_of_hex(&bytes, document);
    for (size_t size = 1; size < bytes.size; size++)
        ck_assert(!json_binary_open(slice_of(bytes.data, size), &root));
}
END_TEST

START_TEST(test_impossible_values_are_refused) {
    ck_assert(!opens("0d00"));                   /* No such type. */
    ck_assert(!opens("0403"));                   /* No such literal. */
    ck_assert(!opens("0b000000000000f07f"));     /* Infinity. */
    ck_assert(!opens("0c808080808000"));         /* A length of six bytes. */
    ck_assert(!opens("0ff60301008a"));           /* Ten as one digit. */
    ck_assert(!opens("0f0b080000003c00000000")); /* Sixty seconds. */
    ck_assert(!opens("02010007000c0100"));       /* An offset into the header. */
}
END_TEST

START_TEST(test_depth_is_limited) {
    ck_assert(nested_arrays_open(JSON_DEPTH_MAX, 1));
    ck_assert(!nested_arrays_open(JSON_DEPTH_MAX + 1, 1));
}
END_TEST

START_TEST(test_shared_values_cannot_multiply) {
    ck_assert(!nested_arrays_open(60, 2));
}
END_TEST

UNIT_SUITE(json_binary, test_members_keep_their_kinds, test_a_large_array_inlines_32_bits,
           test_every_truncation_is_refused, test_impossible_values_are_refused, test_depth_is_limited,
           test_shared_values_cannot_multiply)
