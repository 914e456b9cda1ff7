#include "appliance/cli/terminal_text.h"
#include "tests/unit/unit.h"

static void expect_fit(const char *text, unsigned width, const char *expected) {
    g_autofree char *fitted = terminal_fit(text, width);
    ck_assert_str_eq(fitted, expected);
}

START_TEST(test_what_a_terminal_would_obey_is_spelt_out) {
    g_autofree char *safe = terminal_safe("é\033[2J\r\n\x7f\xc2\x9b\u200f\x9b");
    ck_assert_str_eq(safe, "é\\x1b[2J\\x0d\\x0a\\x7f\\x9b\\u200f\uFFFD");
}
END_TEST

START_TEST(test_width_is_counted_in_columns) {
    expect_fit("abc", 3, "abc");
    expect_fit("abcd", 3, "ab~");
    expect_fit("é", 3, "é  ");
    expect_fit("表表表", 4, "表~ ");
    expect_fit("a", 0, "");
}
END_TEST

START_TEST(test_lines_break_at_spaces_or_else_where_they_must) {
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    terminal_wrap(lines, "- ", "to be or abcdefghi", 7);
    terminal_wrap(lines, "- ", "表表", 1);
    g_ptr_array_add(lines, NULL);
    g_autofree char *text = g_strjoinv("|", (char **)lines->pdata);
    ck_assert_str_eq(text, "- to be|  or|  abcde|  fghi|- 表|  表");
}
END_TEST

UNIT_SUITE(terminal_text, test_what_a_terminal_would_obey_is_spelt_out, test_width_is_counted_in_columns,
           test_lines_break_at_spaces_or_else_where_they_must)
