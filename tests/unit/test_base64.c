#include "proto/base64.h"
#include "tests/unit/unit.h"

START_TEST(test_every_level_agrees_with_glib_at_every_length) {
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (size_t size = 0; size < 400; size++) {
        g_autofree uint8_t *bytes = g_malloc(MAX(size, 1)); /* No larger, so that ASan sees a read past it. */
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)g_rand_int(dice);
        g_autofree char *wanted = g_base64_encode(bytes, size);
        for (CpuLevel level = CPU_PLAIN; level <= cpu_level(); level++) {
            g_auto(Buffer) text = {0};
            base64_add_at_level(&text, slice_of(bytes, size), level);
            ck_assert_str_eq(buffer_text(&text), wanted);
        }
    }
}
END_TEST

UNIT_SUITE(base64, test_every_level_agrees_with_glib_at_every_length)
