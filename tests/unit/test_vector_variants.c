/* Holds each vector variant that this processor can run against the plain one. */
#include "proto/byte_scan.h"
#include "proto/utf8.h"
#include "tests/unit/unit.h"

enum {
    SIZE_LIMIT = 100,
    ALIGNMENTS = 32,
};

static const ByteSet sets[] = {
    {.bytes = {'"', '\\', '"', '"'}, .below = ' ', .has_high = true},
    {.bytes = {'\0', '\t', '\n', '\\'}},
    {.bytes = {0xfe, '\'', '\'', '\''}, .below = 1},
};

/* Check's own assertions cost a system call each, which is too much for millions. */
static void expect_scan(Slice text, const ByteSet *set, size_t expected) {
    for (CpuLevel level = CPU_PLAIN; level <= cpu_level(); level++) {
        size_t found = byte_scanner_for(level)(text, set);
        if (found != expected)
            ck_abort_msg("level %d finds %zu of %zu, not %zu", level, found, text.size, expected);
    }
}

static void expect_validity(Slice text, bool expected) {
    for (CpuLevel level = CPU_PLAIN; level <= cpu_level(); level++) {
        if (utf8_checker_for(level)(text) != expected)
            ck_abort_msg("level %d does not say %d of %zu bytes", level, expected, text.size);
    }
}

static void scan_every_place(const ByteSet *set, size_t alignment, size_t size) {
    uint8_t memory[ALIGNMENTS + SIZE_LIMIT + ALIGNMENTS];
    memset(memory, set->bytes[0], sizeof memory);
    uint8_t *text = memset(memory + alignment, 'a', size);
    expect_scan(slice_of(text, size), set, size);
    for (size_t place = size; place > 0; place--) {
        text[place - 1] = set->bytes[place % sizeof set->bytes];
        expect_scan(slice_of(text, size), set, place - 1);
    }
}

START_TEST(test_scans_at_all_lengths_and_alignments) {
    for (size_t set = 0; set < G_N_ELEMENTS(sets); set++) {
        for (size_t alignment = 0; alignment < ALIGNMENTS; alignment++) {
            for (size_t size = 0; size <= SIZE_LIMIT; size++)
                scan_every_place(&sets[set], alignment, size);
        }
    }
}
END_TEST

START_TEST(test_scans_know_every_byte) {
    uint8_t text[SIZE_LIMIT];
    memset(text, 'a', sizeof text);
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
        text[70] = (uint8_t)byte;
        bool is_member[] = {byte == '"' || byte == '\\' || byte < ' ' || byte >= 0x80,
                            byte == 0 || byte == '\t' || byte == '\n' || byte == '\\',
                            byte == 0xfe || byte == '\'' || byte == 0};
        for (size_t set = 0; set < G_N_ELEMENTS(sets); set++)
            expect_scan(slice_of(text, sizeof text), &sets[set], is_member[set] ? 70 : sizeof text);
    }
}
END_TEST

static void check_every_place(Slice sequence, bool is_valid) {
    uint8_t memory[ALIGNMENTS + SIZE_LIMIT + ALIGNMENTS];
    for (size_t size = sequence.size; size <= SIZE_LIMIT; size++) {
        for (size_t place = 0; place + sequence.size <= size; place++) {
            memset(memory, 0x80, sizeof memory);
            uint8_t *text = memset(memory + (size + place) % ALIGNMENTS, place % 2 == 0 ? 'a' : 0, size);
            memcpy(text + place, sequence.data, sequence.size);
            expect_validity(slice_of(text, size), is_valid);
        }
    }
}

START_TEST(test_utf8_at_all_lengths_and_places) {
    const char *good[] = {"\xc2\x80", "\xe0\xa0\x80", "\xed\x9f\xbf", "\xef\xbf\xbf", "\xf4\x8f\xbf\xbf"};
    const char *bad[] = {
        "\x80",         "\xc2",         "\xc1\xbf",         "\xe1\x80",        "\xe0\x9f\xbf",
        "\xed\xa0\x80", "\xf1\x80\x80", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80"};
    expect_validity(slice_of("", 0), true);
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++)
        check_every_place(slice_of_text(good[i]), true);
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        check_every_place(slice_of_text(bad[i]), false);
}
END_TEST

START_TEST(test_utf8_of_every_two_bytes) {
    for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
        uint8_t bytes[] = {(uint8_t)(pair >> 8), (uint8_t)pair, 0x80, 0xbf};
        for (size_t size = 2; size <= sizeof bytes; size++)
            expect_validity(slice_of(bytes, size), utf8_checker_for(CPU_PLAIN)(slice_of(bytes, size)));
    }
}
END_TEST

UNIT_SUITE(vector_variants, test_scans_at_all_lengths_and_alignments, test_scans_know_every_byte,
           test_utf8_at_all_lengths_and_places, test_utf8_of_every_two_bytes)
