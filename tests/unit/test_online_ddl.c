#include "appliance/config/config.h"
#include "appliance/rules/ddl_text.h"
#include "appliance/rules/online_ddl.h"
#include "tests/unit/unit.h"

#define GH_OST_CREATE "create /* gh-ost */ table `d`.`_t_gho` like `d`.`t`"
#define GH_OST_SWAP "rename /* gh-ost */ table `d`.`t` to `d`.`_t_del`, `d`.`_t_gho` to `d`.`t`"
#define PT_CREATE(name) "CREATE TABLE `d`.`" name "` (\n  `id` int(11) NOT NULL\n) ENGINE=InnoDB"
#define PT_TRIGGER(name)                                                                                     \
    "CREATE TRIGGER `pt_osc_d_t_del` AFTER DELETE ON `d`.`t` FOR EACH ROW DELETE FROM `d`.`" name "`"
#define PT_SWAP "RENAME TABLE `d`.`t` TO `d`.`_t_old`, `d`.`_t_new` TO `d`.`t`"
#define MERGED "sink: {dispatchers: [{matcher: ['d.t*'], target-table: all}]}"
#define ADDED "ALTER TABLE `d`.`t` ADD a INT"
#define SAME NULL

typedef struct {
    const char *statement; /* With "!" before it, it runs without foreign key checks. */
    const char *outcome;
} Step;

static Pb__Ddl *ddl_of(const char *text) {
    Pb__Ddl session = PB__DDL__INIT;
    session.database = "d";
    session.from_mariadb = true;
    bool is_unchecked = text[0] == '!';
    Pb__Ddl *ddl = ddl_in_session_of(&session, slice_of_text(text + is_unchecked));
    return is_unchecked ? ddl_without_key_checks(ddl) : ddl;
}

static char *outcome_of(const OnlineContext *context, uint64_t ts, const char *text) {
    g_autoptr(Pb__Ddl) ddl = ddl_of(text);
    g_autoptr(GError) refusal = NULL;
    g_autoptr(GPtrArray) out = online_ddl_translate(context, (Position){ts, 0}, ddl, &refusal);
    if (refusal != NULL)
        return g_strconcat("refused: ", refusal->message, NULL);
    GString *all = g_string_new(NULL);
    for (guint i = 0; i < out->len; i++) {
        const Pb__Ddl *statement = out->pdata[i];
        g_autofree char *utf8 = ddl_text_in_utf8(statement);
        g_string_append_printf(all, "%s%s%s", i == 0 ? "" : "; ", utf8,
                               statement->fills_unlogged_values ? " (unlogged)" : "");
    }
    return g_string_free(all, false);
}

/* As a restart does: all that it keeps is what a checkpoint at `ts` holds. */
static HelperTables *restart(HelperTables *helpers, uint64_t ts) {
    g_auto(Buffer) state = {0};
    helper_tables_pass(helpers, ts, &state);
    helper_tables_free(helpers);
    Pb__Mark checkpoint = PB__MARK__INIT;
    checkpoint.online_ddl = field_of_slice(buffer_slice(&state));
    return helper_tables_new(&checkpoint, NULL);
}

static void check_steps(const OnlineContext *context, const Step *steps, size_t first) {
    for (size_t i = first; steps[i].statement != NULL; i++) {
        const char *wanted = steps[i].outcome != SAME ? steps[i].outcome : steps[i].statement;
        g_autofree char *outcome = outcome_of(context, i + 1, steps[i].statement);
        if (g_str_has_prefix(wanted, "refused: "))
            assert_contains(outcome, wanted + strlen("refused: "));
        else
            ck_assert_msg(g_str_equal(outcome, wanted), "%s gives \"%s\"", steps[i].statement, outcome);
    }
}

/* Step i has the ts i + 1. All are read to the end, and then again from a checkpoint at each of them. */
static HelperTables *run_steps(const char *yaml, const Step *steps) {
    g_autoptr(Pb__Config) config = config_read_text("test", slice_of_text(yaml), CONFIG_YAML, NULL, NULL);
    g_autoptr(TableRules) rules = table_rules_new(config, NULL);
    g_autoptr(HelperNames) names = helper_names_new(config, NULL);
    OnlineContext context = {helper_tables_new(&(Pb__Mark)PB__MARK__INIT, NULL), names, rules,
                             .keeps_tables = true};
    for (size_t i = 0; steps[i].statement != NULL; i++) {
        context.helpers = restart(context.helpers, i);
        check_steps(&context, steps, i);
    }
    helper_tables_free(context.helpers);
    context.helpers = helper_tables_new(&(Pb__Mark)PB__MARK__INIT, NULL);
    check_steps(&context, steps, 0);
    return context.helpers;
}

#define RUN(yaml, ...) run_steps(yaml, (const Step[]){__VA_ARGS__, {0}})
#define EXPECT(yaml, ...) helper_tables_free(RUN(yaml, __VA_ARGS__))

static bool wants_row(const HelperTables *helpers, const char *span, uint64_t ts) {
    g_autoptr(GError) error = NULL;
    bool is_wanted = online_ddl_wants_row(helpers, span, (Position){ts, 1}, &error);
    ck_assert_ptr_null(error);
    return is_wanted;
}

START_TEST(test_gh_ost_comes_down_to_its_alter) {
    const char *const configs[] = {"", "filter: {rules: [d.t]}", MERGED};
    for (size_t i = 0; i < G_N_ELEMENTS(configs); i++) {
        g_autoptr(HelperTables) helpers = RUN(
            configs[i], {"create /* gh-ost */ table `d`.`_t_ghc` (id int)", ""}, {GH_OST_CREATE, ""},
            {"alter /* gh-ost */ table `d`.`_t_gho` add a int", ""},
            {"alter /* gh-ost */ table `d`.`_t_gho` AUTO_INCREMENT=7", ""},
            {"create /* gh-ost */ table `d`.`_t_ghk` (id int)", ""},
            {"create /* gh-ost */ table `d`.`_t_del` (id int)", ""}, {"DROP TABLE IF EXISTS `_t_del`", ""},
            {GH_OST_SWAP, "alter /* gh-ost */ table `d`.`t` add a int"},
            {"DROP TABLE _t_ghc, u, _t_del, _t_ghk", "DROP TABLE IF EXISTS `d`.`u`"},
            {"CREATE TABLE _t_gho (note TEXT)", SAME});
        ck_assert(wants_row(helpers, "`d`.`_t_gho`", 1));
        ck_assert(!wants_row(helpers, "`d`.`_t_gho`", 7));
        ck_assert(!wants_row(helpers, "`d`.`_t_ghc`", 8));
        ck_assert(wants_row(helpers, "`d`.`t`", 7));
        ck_assert(wants_row(helpers, "`d`.`_t_gho`", 10));
        g_auto(Buffer) state = {0};
        helper_tables_pass(helpers, 9, &state);
        ck_assert_uint_eq(state.size, 0);
        ck_assert(!helper_tables_know(helpers, "`d`.`_t_gho`"));
    }
}
END_TEST

START_TEST(test_a_cut_over_in_two_steps_may_be_undone) {
    EXPECT("", {GH_OST_CREATE, ""}, {"ALTER TABLE _t_gho ADD a INT", ""},
           {"ALTER TABLE t RENAME _t_20261225_del", ""}, {"RENAME TABLE _t_20261225_del TO t", ""},
           {"ALTER TABLE t RENAME _t_del", ""}, {"ALTER TABLE _t_gho RENAME t", ADDED},
           {"DROP TABLE _t_del", ""});
    EXPECT("", {GH_OST_CREATE, ""}, {"ALTER TABLE t RENAME _t_del", ""},
           {"DROP TABLE _t_gho, _t_del", "DROP TABLE IF EXISTS `d`.`t`"});
}
END_TEST

START_TEST(test_only_the_last_attempt_counts_with_all_its_alters) {
    EXPECT("", {GH_OST_CREATE, ""}, {"ALTER TABLE _t_gho ADD lost INT", ""}, {"DROP TABLE _t_gho", ""},
           {GH_OST_CREATE, ""}, {"ALTER TABLE _t_gho ADD a INT", ""}, {"CREATE INDEX i ON _t_gho (a)", ""},
           {"ALTER TABLE _t_gho ADD FOREIGN KEY (a) REFERENCES _t_gho (id)", ""},
           {GH_OST_SWAP ", u TO v",
            ADDED "; CREATE INDEX i ON `d`.`t` (a); ALTER TABLE `d`.`t` ADD FOREIGN KEY (a) "
                  "REFERENCES `d`.`t` (id); RENAME TABLE `d`.`u` TO `d`.`v`"});
    EXPECT("", {GH_OST_CREATE, ""}, {"DROP DATABASE d", SAME}, {"ALTER TABLE _t_gho ADD a INT", SAME});
}
END_TEST

START_TEST(test_pt_is_proven_by_its_triggers) {
    g_autoptr(HelperTables) helpers =
        RUN("", {PT_CREATE("_t_new"), ""}, {"ALTER TABLE _t_new ADD a INT", ""}, {PT_TRIGGER("_t_new"), ""},
            {PT_SWAP, ADDED}, {"DROP TABLE IF EXISTS _t_old", ""},
            {"DROP TRIGGER IF EXISTS d.pt_osc_d_t_del", ""});
    ck_assert(!wants_row(helpers, "`d`.`_t_new`", 3));
    g_autoptr(GError) error = NULL;
    ck_assert(!online_ddl_wants_row(helpers, "`d`.`_t_new`", (Position){2, 1}, &error));
    assert_contains(error->message, "without that tool's triggers");

    EXPECT("", {PT_CREATE("__t_new"), ""}, {"ALTER TABLE __t_new ADD a INT", ""}, {PT_TRIGGER("__t_new"), ""},
           {"RENAME TABLE t TO __t_old, __t_new TO t", ADDED});
    EXPECT("", {PT_CREATE("_t_new"), ""}, {"ALTER TABLE _t_new ADD a INT", ""}, {PT_TRIGGER("_t_new"), ""},
           {"!DROP TABLE IF EXISTS t", ""}, {"RENAME TABLE _t_new TO t", ADDED});
    EXPECT("", {PT_CREATE("_t_new"), ""}, {PT_TRIGGER("_t_new"), ""}, {"DROP TABLE IF EXISTS t", SAME});
}
END_TEST

START_TEST(test_a_name_alone_makes_no_helper) {
    g_autoptr(HelperTables) helpers =
        RUN("", {"CREATE TABLE _t_new (id INT)", SAME}, {"ALTER TABLE _t_new ADD a INT", SAME},
            {PT_SWAP, SAME}, {"CREATE TABLE _t_del (id INT)", SAME}, {"CREATE TABLE _u_gho LIKE t", SAME},
            {"CREATE TABLE `d`.`_v_new` (\n  `id` int\n)", SAME}, {"RENAME TABLE u TO _u_old", SAME},
            {"CREATE TABLE _t_new LIKE t", SAME}, {"ALTER TABLE _t_new ADD b INT", SAME}, {PT_SWAP, SAME});
    ck_assert(wants_row(helpers, "`d`.`_t_new`", 2));
    ck_assert(wants_row(helpers, "`d`.`_t_new`", 9));
    ck_assert(wants_row(helpers, "`d`.`_t_old`", 10));
}
END_TEST

START_TEST(test_a_copy_made_by_hand_is_replicated_under_gh_osts_name) {
    g_autoptr(HelperTables) helpers =
        RUN("", {"CREATE TABLE _t_gho LIKE t", SAME}, {"ALTER TABLE _t_gho ADD a INT", SAME},
            {"RENAME TABLE t TO _t_del, _t_gho TO t", SAME});
    ck_assert(wants_row(helpers, "`d`.`_t_gho`", 2));
}
END_TEST

START_TEST(test_a_copy_made_by_hand_never_takes_a_merged_tables_place) {
    EXPECT("sink: {dispatchers: [{matcher: ['d.*'], target-table: all}]}", {"CREATE TABLE _t_new LIKE t", ""},
           {"ALTER TABLE _t_new ADD a INT", ""}, {PT_SWAP, ADDED});
    EXPECT(MERGED, {"CREATE TABLE _t_new LIKE t", SAME}, {"ALTER TABLE _t_new ADD a INT", SAME},
           {PT_SWAP, ADDED "; DROP TABLE IF EXISTS `d`.`_t_new`"});
    EXPECT("filter: {rules: [d.t]}", {"CREATE TABLE _t_new LIKE t", ""}, {"ALTER TABLE _t_new ADD a INT", ""},
           {PT_SWAP, ADDED});
    EXPECT("{shadow-table-rules: ['^tp_\\d+_ogt_(.+)$'], trash-table-rules: ['^tp_\\d+_del_(.+)$']}",
           {"CREATE TABLE tp_1_ogt_t LIKE t", ""}, {"CREATE TABLE _t_gho LIKE t", SAME},
           {"ALTER TABLE tp_1_ogt_t ADD a INT", ""},
           {"RENAME TABLE t TO tp_1_del_t, tp_1_ogt_t TO t", ADDED});
}
END_TEST

START_TEST(test_a_cut_over_that_cannot_be_followed_is_refused) {
    EXPECT(MERGED, {"ALTER TABLE _t_gho ADD a INT", SAME}, {GH_OST_SWAP, "refused: did not see"});
    EXPECT("filter: {rules: [d.t]}", {GH_OST_SWAP, "refused: did not see"});
    EXPECT("", {GH_OST_SWAP, SAME});
    EXPECT("", {GH_OST_CREATE, ""}, {"TRUNCATE t", SAME}, {GH_OST_SWAP, "refused: it lacks a change"});
    EXPECT("", {GH_OST_CREATE, ""}, {"CREATE OR REPLACE TABLE t (b INT)", SAME},
           {GH_OST_SWAP, "refused: it lacks"});
    EXPECT("", {PT_CREATE("_t_new"), ""}, {PT_SWAP, "refused: never had the triggers"});
    EXPECT("", {GH_OST_CREATE, ""}, {"RENAME TABLE _t_gho TO kept", "refused: its rows were left out"});
    EXPECT("", {GH_OST_CREATE, ""}, {GH_OST_SWAP, ""},
           {"RENAME TABLE t TO _t_rev_del, _t_del TO t", "refused: its rows were left out"});
}
END_TEST

START_TEST(test_values_that_the_copy_drew_are_flagged) {
    EXPECT("", {GH_OST_CREATE, ""}, {"ALTER TABLE _t_gho ADD a DATETIME DEFAULT (NOW())", ""},
           {"ALTER TABLE _t_gho ADD b INT, MODIFY c TIMESTAMP DEFAULT CURRENT_TIMESTAMP", ""},
           {GH_OST_SWAP, "ALTER TABLE `d`.`t` ADD a DATETIME DEFAULT (NOW()) (unlogged); "
                         "ALTER TABLE `d`.`t` ADD b INT, MODIFY c TIMESTAMP DEFAULT CURRENT_TIMESTAMP"});
}
END_TEST

START_TEST(test_a_newer_or_damaged_record_is_refused) {
    const char *const cases[][2] = {{"\x08\x02", "has format 2"}, {"\x12\x7f", "is damaged"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Pb__Mark checkpoint = PB__MARK__INIT;
        checkpoint.online_ddl = field_of_slice(slice_of_text(cases[i][0]));
        g_autoptr(GError) error = NULL;
        ck_assert_ptr_null(helper_tables_new(&checkpoint, &error));
        assert_contains(error->message, cases[i][1]);
    }
}
END_TEST

UNIT_SUITE(online_ddl, test_gh_ost_comes_down_to_its_alter, test_a_cut_over_in_two_steps_may_be_undone,
           test_only_the_last_attempt_counts_with_all_its_alters, test_pt_is_proven_by_its_triggers,
           test_a_name_alone_makes_no_helper, test_a_copy_made_by_hand_is_replicated_under_gh_osts_name,
           test_a_copy_made_by_hand_never_takes_a_merged_tables_place,
           test_a_cut_over_that_cannot_be_followed_is_refused, test_values_that_the_copy_drew_are_flagged,
           test_a_newer_or_damaged_record_is_refused)
