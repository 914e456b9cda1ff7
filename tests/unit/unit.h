/* Each test file ends with UNIT_SUITE(name, test, ...), which adds its tests to the one test program. */
#pragma once

#include <check.h>
#include <glib.h>

void unit_register(const char *name, const TTest *const *tests, size_t count);

#define UNIT_SUITE(name, ...)                                                                                \
    __attribute__((constructor)) static void register_##name(void) {                                         \
        const TTest *const tests[] = {__VA_ARGS__};                                                          \
        unit_register(#name, tests, G_N_ELEMENTS(tests));                                                    \
    }

#define assert_contains(text, part)                                                                          \
    ck_assert_msg(strstr(text, part) != NULL, "no \"%s\" in \"%s\"", part, text)
