#include "appliance/migration/grants.h"
#include "tests/unit/unit.h"

static Grants *grants_of(const char *line) {
    Grants *grants = grants_new("fe@ed@%");
    grants_add_line(grants, line);
    return grants;
}

START_TEST(test_other_names_for_a_privilege_count) {
    g_autoptr(Grants) grants = grants_of("GRANT SELECT, BINLOG MONITOR ON *.* TO `fe@ed`@`%`");
    g_autofree char *lacking = grants_lacking(grants, "REPLICATION CLIENT, SHOW VIEW, SELECT, EVENT", NULL);
    ck_assert_str_eq(lacking, "SHOW VIEW, EVENT");
    ck_assert_str_eq(grants_account(grants), "`fe@ed`@`%`");
}
END_TEST

START_TEST(test_a_grant_on_databases_is_a_pattern) {
    g_autoptr(Grants) grants = grants_of("GRANT ALL PRIVILEGES ON `ring%\\_meta`.* TO `x ON *.* TO`@`%`");
    ck_assert(grants_have(grants, "INSERT", "ringfeed_meta"));
    ck_assert(!grants_have(grants, "INSERT", "ringfeed-meta"));
    ck_assert(!grants_have(grants, "INSERT", NULL));
}
END_TEST

START_TEST(test_roles_and_proxies_give_nothing_by_name) {
    g_autoptr(Grants) grants = grants_of("GRANT `SELECT` TO `feed`@`%`");
    grants_add_line(grants, "GRANT PROXY ON ``@`` TO `feed`@`%`");
    ck_assert(!grants_have(grants, "SELECT", NULL));
}
END_TEST

START_TEST(test_a_partial_revoke_hides_a_replicated_database) {
    g_autoptr(Grants) grants = grants_of("REVOKE SELECT ON `mysql`.* FROM `feed`@`%`");
    grants_add_line(grants, "REVOKE INSERT ON `logs`.* FROM `feed`@`%`");
    ck_assert_ptr_null(grants_hidden_database(grants));
    grants_add_line(grants, "REVOKE SELECT, INSERT ON `shop`.* FROM `feed`@`%`");
    ck_assert_str_eq(grants_hidden_database(grants), "`shop`");
}
END_TEST

UNIT_SUITE(grants, test_other_names_for_a_privilege_count, test_a_grant_on_databases_is_a_pattern,
           test_roles_and_proxies_give_nothing_by_name, test_a_partial_revoke_hides_a_replicated_database)
