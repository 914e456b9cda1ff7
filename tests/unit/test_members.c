#include "sinks/mysql/client/members.h"
#include "tests/unit/unit.h"

static const char *member_at(GPtrArray *members, guint index) {
    const GString *member = members->pdata[index];
    return member->str;
}

START_TEST(test_quotes_and_escapes) {
    bool are_exact = false;
    g_autoptr(GPtrArray) members = members_parse("enum('a,b','it''s','','c\\\\\\n')", false, &are_exact);
    ck_assert(are_exact);
    ck_assert_uint_eq(members->len, 4);
    ck_assert_str_eq(member_at(members, 0), "a,b");
    ck_assert_str_eq(member_at(members, 1), "it's");
    ck_assert_str_eq(member_at(members, 2), "");
    ck_assert_str_eq(member_at(members, 3), "c\\\n");
}
END_TEST

static void assert_two_doubtful(const char *declaration, bool is_binary) {
    bool are_exact = true;
    g_autoptr(GPtrArray) members = members_parse(declaration, is_binary, &are_exact);
    ck_assert(!are_exact);
    ck_assert_uint_eq(members->len, 2);
}

START_TEST(test_doubtful_members_are_still_counted) {
    assert_two_doubtful("set('?','x')", false);
    assert_two_doubtful("enum(x'FF','x')", true);
    assert_two_doubtful("enum('é','x')", true);
}
END_TEST

UNIT_SUITE(members, test_quotes_and_escapes, test_doubtful_members_are_still_counted)
