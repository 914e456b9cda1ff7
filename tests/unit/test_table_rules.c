#include "appliance/rules/coverage.h"
#include "proto/matcher.h"
#include "tests/unit/rules.h"
#include "tests/unit/unit.h"

static bool matches(const char *rules, bool case_sensitive, const char *database, const char *table) {
    g_auto(GStrv) list = g_strsplit(rules, ";", 0);
    g_autoptr(Matcher) matcher = matcher_new_tables(list, g_strv_length(list), case_sensitive, NULL);
    ck_assert_msg(matcher != NULL, "%s is refused", rules);
    return matcher_has_table(matcher, database, table);
}

START_TEST(test_each_form_of_rule_matches_what_it_says) {
    static const struct {
        const char *rules;
        const char *database;
        const char *table;
        bool matches;
    } cases[] = {
        {"shop.*", "SHOP", "t", true},
        {"shop.*", "shop2", "t", false},
        {"shop.t", "shop", "t\n", false},
        {"s?op.t[0-9]", "shop", "t7", true},
        {"shop.t[!0-9]", "shop", "t7", false},
        {"shop.?", "shop", "é", true},
        {"/^sh/./\\d$/", "shop", "t7", true},
        {"/ho/.*", "shop", "t", true},
        {"/a\\/b/.*", "a/b", "t", true},
        {"`a.b`.\"c*\"", "a.b", "c*", true},
        {"`a.b`.\"c*\"", "a.b", "cd", false},
        {"`a``b`.t", "a`b", "t", true},
        {"a\\-b.t", "a-b", "t", true},
        {"*.*;!shop.tmp_*", "shop", "tmp_1", false},
        {"!shop.tmp_*;*.*", "shop", "tmp_1", true},
        {"!shop.t", "other", "t", false},
        {"# *.*; ;  shop.t ", "shop", "t", true},
        {"# *.*", "shop", "t", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ck_assert_msg(matches(cases[i].rules, false, cases[i].database, cases[i].table) == cases[i].matches,
                      "%s", cases[i].rules);
    ck_assert(!matches("shop.*", true, "SHOP", "t"));
}
END_TEST

START_TEST(test_a_bad_rule_is_refused_with_its_cause) {
    static const char *const cases[][2] = {
        {"shop", "a dot"},        {"shop.", "missing"},
        {"a.b.c", "left over"},   {"my-shop.t", "backslash"},
        {"a.[b", "not closed"},   {"a.[]", "empty"},
        {"a.[z-a]", "backwards"}, {"`a.b", "not closed"},
        {"/a.b", "not closed"},   {"/(/.b", "regular expression"},
        {"a.b\\", "ends with"},   {"a.\\n", "cannot escape"},
        {"@/etc/rules", "file"},  {"a.\xff", "UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert_ptr_null(matcher_new_tables((char *const *)cases[i], 1, false, &error));
        assert_contains(error->message, cases[i][1]);
        assert_contains(error->message, "\nhint: ");
    }
}
END_TEST

static TableRules *rules_of(const char *rules, const char *routes) {
    g_autoptr(Pb__Config) config = config_of(rules, routes);
    return table_rules_new(config, NULL);
}

START_TEST(test_a_database_is_wanted_in_part_or_whole) {
    g_autoptr(TableRules) rules = rules_of("*.*;!b.*;b.t;!c.*;!d.tmp", "");
    ck_assert(table_rules_mirror_database(rules, "a"));
    ck_assert(table_rules_want_database(rules, "b") && !table_rules_want_whole_database(rules, "b"));
    ck_assert(!table_rules_want_database(rules, "c") && !table_rules_want_table(rules, "mysql", "user"));
    ck_assert(table_rules_want_whole_database(rules, "d") && !table_rules_mirror_database(rules, "d"));
}
END_TEST

static void assert_routes(const TableRules *rules, const char *source, const char *target,
                          const char *likely) {
    g_autofree char *routed = table_rules_route_span(rules, source);
    ck_assert_str_eq(routed, target);
    g_autofree char *found = table_rules_find_source(rules, target, likely);
    ck_assert_pstr_eq(found, source);
}

START_TEST(test_the_first_route_renames_and_can_be_traced_back) {
    g_autoptr(TableRules) rules =
        rules_of("*.*;!dw.*;!all.*;!a.hidden", "a.t>dw.fact;a.*>dw.{schema}_{table};s_*.*>all.;b.*>b2.");
    assert_routes(rules, "`a`.`t`", "`dw`.`fact`", NULL);
    assert_routes(rules, "`a`.`x_{table}`", "`dw`.`a_x_{table}`", NULL);
    assert_routes(rules, "`s_1`.`t`", "`all`.`t`", "s_1");
    assert_routes(rules, "`b`.`t`", "`b2`.`t`", NULL);
    assert_routes(rules, "`c`.`t`", "`c`.`t`", NULL);
    ck_assert_ptr_null(table_rules_find_source(rules, "`dw`.`a_hidden`", "a"));
    ck_assert(table_rules_share_database(rules, "s_1") && !table_rules_share_database(rules, "b"));
    ck_assert(!table_rules_mirror_database(rules, "b2") && table_rules_mirror_database(rules, "c"));
    ck_assert_ptr_null(rules_of("", "a.*>{database}."));
    ck_assert_ptr_null(rules_of("", "a.*>mysql."));
}
END_TEST

/* Frees `old`. */
static Coverage *change(Coverage *old, uint64_t checkpoint_ts, uint64_t ts, const char *rules,
                        const char *routes) {
    g_autoptr(GBytes) stored = coverage_pack(old);
    coverage_free(old);
    g_autoptr(Pb__Config) config = config_of(rules, routes);
    Coverage *coverage = coverage_new(config, NULL);
    ck_assert(coverage_restore(coverage, stored, checkpoint_ts, NULL));
    ck_assert(coverage_has_changed(coverage) == (ts != 0));
    if (ts != 0)
        coverage_begin_era(coverage, ts);
    return coverage;
}

START_TEST(test_a_table_counts_from_its_last_return) {
    g_autoptr(Coverage) coverage = change(coverage_new(NULL, NULL), 5, 0, "*.*", "");
    coverage = change(coverage, 5, 10, "d.a", "");
    ck_assert_uint_eq(coverage_of_span(coverage, "`d`.`b`").ts, UINT64_MAX);
    coverage = change(coverage, 5, 10, "d.a;d.b", "");
    Position return_of_b = coverage_era_start(coverage);
    coverage = change(coverage, 5, 20, "d.*", "d.a>.other");
    ck_assert(position_equal(coverage_of_span(coverage, "`d`.`b`"), return_of_b) && return_of_b.ts == 10);
    ck_assert_uint_eq(coverage_of_span(coverage, "`d`.`a`").ts, 20);
    ck_assert_uint_eq(coverage_since(coverage, COVER_DATABASE, "d", "").ts, 0);
    ck_assert_uint_eq(coverage_since(coverage, COVER_PROGRAMS, "d", "").ts, 20);
    coverage = change(coverage, 20, 0, "d.*", "d.a>.other");
    ck_assert_uint_eq(coverage_of_span(coverage, "`d`.`b`").ts, 0);
    ck_assert_uint_eq(coverage_of_span(coverage, "`d`.`a`").ts, 20);
}
END_TEST

START_TEST(test_the_whole_configuration_is_kept_without_a_new_era) {
    g_autoptr(Coverage) plain = coverage_new(NULL, NULL);
    g_autoptr(GBytes) stored = coverage_pack(plain);
    Pb__Config config = PB__CONFIG__INIT;
    config.ignore_txn_start_ts = (uint64_t[]){7};
    config.n_ignore_txn_start_ts = 1;
    g_autoptr(Coverage) coverage = coverage_new(&config, NULL);
    ck_assert(coverage_restore(coverage, stored, 0, NULL));
    ck_assert(coverage_is_outdated(coverage) && !coverage_has_changed(coverage));
    g_autoptr(GBytes) renewed = coverage_pack(coverage);
    g_autoptr(Pb__Config) kept =
        coverage_read_config(slice_of(g_bytes_get_data(renewed, NULL), g_bytes_get_size(renewed)), NULL);
    ck_assert_uint_eq(kept->ignore_txn_start_ts[0], 7);
}
END_TEST

START_TEST(test_a_newer_or_damaged_record_is_refused) {
    static const char *const cases[][2] = {
        {"\x08\x02", "format 2"}, {"\x08\x01", "damaged"}, {"\xff", "damaged"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Coverage) coverage = coverage_new(NULL, NULL);
        g_autoptr(GBytes) stored = g_bytes_new(cases[i][0], strlen(cases[i][0]));
        g_autoptr(GError) error = NULL;
        ck_assert(!coverage_restore(coverage, stored, 0, &error));
        assert_contains(error->message, cases[i][1]);
    }
}
END_TEST

START_TEST(test_the_form_of_the_routes_tells_a_merged_target) {
    static const struct {
        const char *routes;
        const char *target;
        bool is_merged;
    } cases[] = {
        {"", "`d`.`t`", false},
        {"d.t_*>e.t", "`e`.`t`", true},
        {"d.t_*>e.t", "`e`.`u`", false},
        {"d.t_*>.t", "`d`.`t`", true},
        {"d.t_*>.t", "`e`.`t`", false},
        {"d_*.*>e.", "`e`.`u`", true},
        {"d_*.t>e.", "`e`.`u`", false},
        {"d.*>e.", "`e`.`t`", false},
        {"*.*>e.{schema}_{table}", "`e`.`d_t`", false},
        {"d.a>e.t", "`e`.`t`", false},
        {"d.a>e.t;d.b>e.t", "`e`.`t`", true},
        {"d.a>e.t;d.*>e.", "`e`.`t`", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Pb__Config) config = config_of("", cases[i].routes);
        g_autoptr(TableRules) rules = table_rules_new(config, NULL);
        ck_assert_msg(table_rules_merge_into(rules, cases[i].target) == cases[i].is_merged, "%s and %s",
                      cases[i].routes, cases[i].target);
    }
}
END_TEST

UNIT_SUITE(table_rules, test_the_form_of_the_routes_tells_a_merged_target,
           test_the_whole_configuration_is_kept_without_a_new_era,
           test_each_form_of_rule_matches_what_it_says, test_a_bad_rule_is_refused_with_its_cause,
           test_a_database_is_wanted_in_part_or_whole, test_the_first_route_renames_and_can_be_traced_back,
           test_a_table_counts_from_its_last_return, test_a_newer_or_damaged_record_is_refused)
