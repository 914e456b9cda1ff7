#include "appliance/rules/ddl_events.h"
#include "appliance/rules/ddl_plan.h"
#include "appliance/rules/ddl_text.h"
#include "appliance/rules/event_names.h"
#include "tests/unit/rules.h"
#include "tests/unit/unit.h"

enum {
    COLLATION_LATIN1 = 8
};

typedef struct {
    const char *rules;
    const char *routes;
    const char *ignored_event; /* This and the next are for d.a alone. */
    const char *ignored_sql;
    bool passes_on;
} Setup;

/* From a session whose default database is `d`. */
static Pb__Ddl *ddl_of(const char *text) {
    Pb__Ddl session = PB__DDL__INIT;
    session.database = "d";
    session.from_mariadb = true;
    return ddl_in_session_of(&session, slice_of_text(text));
}

static DdlPlan *plan_of(Setup setup, Pb__Ddl *ddl) {
    g_autoptr(Pb__Config) stored =
        config_of(setup.rules ? setup.rules : "", setup.routes ? setup.routes : "");
    Pb__EventFilter filter = PB__EVENT_FILTER__INIT;
    filter.matcher = (char *[]){"d.a"};
    filter.n_matcher = 1;
    filter.ignore_event = (char **)&setup.ignored_event;
    filter.n_ignore_event = setup.ignored_event != NULL;
    filter.ignore_sql = (char **)&setup.ignored_sql;
    filter.n_ignore_sql = setup.ignored_sql != NULL;
    Pb__Config config = *stored;
    config.event_filters = (Pb__EventFilter *[]){&filter};
    config.n_event_filters = 1;
    g_autoptr(Coverage) coverage = coverage_new(&config, NULL);
    g_autoptr(DdlRules) filters = ddl_rules_new(&config, NULL);
    return ddl_plan_new(&(DdlContext){coverage, filters, {1, 1}, !setup.passes_on}, ddl);
}

static void add_statement(GString *all, const Pb__Ddl *ddl) {
    g_autofree char *text = ddl_text_in_utf8(ddl);
    g_string_append_printf(all, "%s%s", all->len == 0 ? "" : "; ", text);
}

static char *describe(const DdlPlan *plan) {
    if (plan != NULL && plan->refusal != NULL)
        return g_strconcat("refused: ", plan->refusal->message, NULL);
    GString *all = g_string_new(plan != NULL && plan->empties_database ? "(empty it)" : "");
    for (guint i = 0; plan != NULL && i < plan->steps->len; i++)
        add_statement(all, plan->steps->pdata[i]);
    if (plan != NULL && plan->runs_routed)
        add_statement(all, plan->routed);
    return g_string_free(all, false);
}

/* NULL expects the text untouched. Of a refusal, only the start is given. */
static void expect(Setup setup, const char *text, const char *expected) {
    g_autoptr(DdlPlan) plan = plan_of(setup, ddl_of(text));
    g_autofree char *outcome = describe(plan);
    if (expected != NULL && g_str_has_prefix(expected, "refused: "))
        assert_contains(outcome, expected);
    else
        ck_assert_str_eq(outcome, expected != NULL ? expected : text);
}

START_TEST(test_only_the_wanted_part_of_a_statement_runs) {
    Setup setup = {.rules = "d.*;!d._*;e.t"};
    expect(setup, "ALTER TABLE a ADD x INT", NULL);
    expect(setup, "ALTER TABLE _x ADD x INT", "");
    expect(setup, "CREATE TABLE _x LIKE a", "");
    expect(setup, "DROP TABLE IF EXISTS _x, a, o.t, e.t /* end */",
           "DROP TABLE IF EXISTS `d`.`a`, `e`.`t` /* end */");
    expect(setup, "RENAME TABLE _x TO _y, a TO b", "RENAME TABLE `d`.`a` TO `d`.`b`");
    expect(setup, "RENAME TABLE a TO _x, b TO a, _x TO b", NULL);
    expect(setup, "RENAME TABLE _x TO a, a TO _y", "");
    expect(setup, "RENAME TABLE a TO o.a", "CREATE DATABASE IF NOT EXISTS `o`; RENAME TABLE a TO o.a");
    expect(setup, "CREATE DATABASE o", "");
    expect(setup, "CREATE PROCEDURE e.p() SELECT 1", "");
    expect(setup, "CREATE PROCEDURE p() SELECT 1", NULL);
    expect(setup, "CREATE TRIGGER g BEFORE INSERT ON _x FOR EACH ROW DO 1", "");
}
END_TEST

START_TEST(test_what_needs_an_unwanted_table_is_refused) {
    Setup setup = {.rules = "d.*;!d._*"};
    expect(setup, "RENAME TABLE a TO _old, _new TO a", "refused: it renames `d`.`_new`");
    expect(setup, "ALTER TABLE _new RENAME a", "refused: it renames `d`.`_new`");
    expect(setup, "ALTER TABLE a EXCHANGE PARTITION p WITH TABLE _x", "refused: it moves rows");
    expect(setup, "ALTER TABLE _x EXCHANGE PARTITION p WITH TABLE a", "refused: it moves rows");
    expect(setup, "CREATE TABLE a (LIKE _x)", "refused: it takes its definition");
    expect(setup, "CREATE TABLESPACE s", "refused: ringfeed cannot tell");
    setup.passes_on = true;
    expect(setup, "RENAME TABLE a TO _old, _new TO a", NULL);
    expect(setup, "DROP DATABASE d", NULL);
}
END_TEST

START_TEST(test_a_database_with_room_for_strangers_is_never_simply_dropped) {
    Setup setup = {.rules = "d.*;e.t;f.*", .routes = "f.*>g."};
    expect(setup, "DROP DATABASE d", NULL);
    expect(setup, "DROP DATABASE e", "(empty it)");
    expect(setup, "DROP DATABASE f", "(empty it)");
    expect(setup, "CREATE DATABASE f CHARSET latin1", "CREATE DATABASE IF NOT EXISTS `g` CHARSET latin1");
    expect(setup, "CREATE OR REPLACE DATABASE e", "(empty it); CREATE DATABASE IF NOT EXISTS `e`");
    expect((Setup){.routes = "f.*>DW."}, "DROP DATABASE dw", "(empty it)");
}
END_TEST

START_TEST(test_routes_rename_in_every_place) {
    Setup setup = {.routes = "d.a>dw.f`act;d.*>d2."};
    expect(setup, "ALTER TABLE b ADD FOREIGN KEY (x) REFERENCES a (x) COMMENT 'a'",
           "ALTER TABLE `d2`.`b` ADD FOREIGN KEY (x) REFERENCES `dw`.`f``act` (x) COMMENT 'a'");
    expect(setup, "CREATE TABLE d . a LIKE`b`",
           "CREATE DATABASE IF NOT EXISTS `dw`; CREATE TABLE `dw`.`f``act` LIKE`d2`.`b`");
    expect(setup, "CREATE DATABASE d CHARSET gbk",
           "CREATE DATABASE IF NOT EXISTS `dw` CHARSET gbk; CREATE DATABASE IF NOT EXISTS `d2` CHARSET gbk");
    expect(setup, "RENAME TABLE b TO o.b", "RENAME TABLE `d2`.`b` TO `o`.`b`");
    expect(setup, "ALTER DATABASE CHARSET latin1", "ALTER DATABASE `d2` CHARSET latin1");
    expect(setup, "DROP FUNCTION a", "DROP FUNCTION `d2`.`a`");
    expect(setup, "CREATE TRIGGER g AFTER DELETE ON d.a FOR EACH ROW DO 1",
           "CREATE TRIGGER `dw`.`g` AFTER DELETE ON `dw`.`f``act` FOR EACH ROW DO 1");
    expect((Setup){.routes = "o.*>p."}, "ALTER TABLE b ADD x INT", NULL);
}
END_TEST

START_TEST(test_a_new_name_is_spelled_in_the_clients_character_set) {
    Pb__Ddl *ddl = ddl_of("ALTER TABLE a COMMENT '\xe9'");
    ddl->client_collation = COLLATION_LATIN1;
    g_autoptr(DdlPlan) unspellable = plan_of((Setup){.routes = "d.a>.表"}, message_copy(ddl));
    assert_contains(unspellable->refusal->message, "latin1");
    g_autoptr(DdlPlan) plan = plan_of((Setup){.routes = "d.a>.ü"}, ddl);
    ck_assert(slice_equal(slice_of_field(plan->routed->text),
                          slice_of_text("ALTER TABLE `d`.`\xfc` COMMENT '\xe9'")));
    ck_assert_str_eq(plan->routed->names[0]->table, "ü");
}
END_TEST

START_TEST(test_a_views_query_is_routed_and_filtered) {
    Setup setup = {.rules = "d.*;!d.x", .routes = "d.a>e.z;d.*>e."};
    expect(
        setup,
        "CREATE VIEW v AS SELECT a.n, d.a.m, d.b.m, d.f(1), EXTRACT(DAY FROM x) FROM (a, d.b) JOIN a y ON 1",
        "CREATE VIEW `e`.`v` AS SELECT a.n, `a`.m, `e`.`b`.m, `e`.`f`(1), EXTRACT(DAY FROM x) "
        "FROM (`e`.`z` `a`, `e`.`b`) JOIN `e`.`z` y ON 1");
    expect(
        setup,
        "CREATE VIEW v AS WITH x AS (SELECT 1 FROM b) SELECT (SELECT 1 FROM a AS q), x FROM x ORDER BY 1, x",
        "CREATE VIEW `e`.`v` AS WITH x AS (SELECT 1 FROM `e`.`b`) SELECT (SELECT 1 FROM `e`.`z` AS q), x "
        "FROM x ORDER BY 1, x");
    expect(setup, "CREATE VIEW v AS SELECT 1 FROM b USE INDEX FOR ORDER BY (i), x", "");
    expect(setup, "ALTER VIEW v AS SELECT 1 FROM x", "DROP VIEW IF EXISTS `e`.`v`");
    expect(setup, "DROP VIEW v, x", "DROP VIEW IF EXISTS `e`.`v`");
}
END_TEST

START_TEST(test_event_filters_ignore_by_kind_or_text) {
    expect((Setup){.ignored_event = "drop table"}, "DROP TABLE a, b", "DROP TABLE `d`.`b`");
    expect((Setup){.ignored_event = "drop table"}, "TRUNCATE a", NULL);
    expect((Setup){.ignored_event = "ALL DDL"}, "TRUNCATE a", "");
    expect((Setup){.ignored_event = "drop column"}, "ALTER TABLE a DROP x, DROP COLUMN y, LOCK=NONE", "");
    expect((Setup){.ignored_event = "drop column"}, "ALTER TABLE a DROP x, ADD y INT",
           "ALTER TABLE a ADD y INT");
    expect((Setup){.ignored_event = "alter table"}, "ALTER TABLE a DROP x, ADD y INT", "");
    expect((Setup){.ignored_sql = "^alter.*secret"}, "ALTER TABLE a\nADD Secret INT", "");
    expect((Setup){.ignored_sql = "^alter.*secret"}, "ALTER TABLE b ADD secret INT", NULL);
}
END_TEST

START_TEST(test_ignored_clauses_are_cut_out) {
    static const char *const cases[][2] = {
        {"ALTER TABLE a ADD x INT, DROP y", "ALTER TABLE a ADD x INT"},
        {"ALTER TABLE a DROP y,DROP z , ADD x ENUM(',', ', DROP y')",
         "ALTER TABLE a ADD x ENUM(',', ', DROP y')"},
        {"ALTER TABLE a ADD KEY (x, z) -- , no\n, DROP `y,`, LOCK=NONE, DROP z, FORCE # end",
         "ALTER TABLE a ADD KEY (x, z), LOCK=NONE, FORCE # end"},
        {"ALTER TABLE a NOWAIT DROP y, ORDER BY x, z", "ALTER TABLE a NOWAIT ORDER BY x, z"},
        {"ALTER TABLE a DROP y, RENAME b", "ALTER TABLE a RENAME b"},
        {"ALTER TABLE a ADD x INT /*!50100 , DROP y */", "refused: an event filter ignores some"},
        {"ALTER TABLE b ADD x INT, DROP y", NULL},
    };
    Setup setup = {.ignored_event = "drop column"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect(setup, cases[i][0], cases[i][1]);
    expect((Setup){.ignored_event = "rename table"}, "ALTER TABLE a DROP y, RENAME b",
           "refused: an event filter ignores some");
    g_autoptr(DdlPlan) plan = plan_of(setup, ddl_of(cases[0][0]));
    ck_assert((plan->cut_events & EVENT_BIT(EVENT_DROP_COLUMN)) != 0);
    ck_assert((plan->cut_events & EVENT_BIT(EVENT_ADD_COLUMN)) == 0);
}
END_TEST

START_TEST(test_each_clause_has_its_event) {
    static const char *const cases[][2] = {
        {"ALTER TABLE t ADD (x INT, y INT)", "add column"},
        {"ALTER TABLE t ADD CONSTRAINT c UNIQUE (x, y)", "add index"},
        {"CREATE UNIQUE INDEX i ON t (x)", "create index"},
        {"DROP INDEX i ON t", "drop index"},
        {"ALTER TABLE t ADD CONSTRAINT PRIMARY KEY (x)", "add primary key"},
        {"ALTER TABLE t DROP FOREIGN KEY k", "drop foreign key"},
        {"ALTER TABLE t DROP `index`", "drop column"},
        {"ALTER TABLE t WAIT 5 CHANGE x X INT", "modify column"},
        {"ALTER TABLE t ALTER x SET DEFAULT 1", "set default value"},
        {"ALTER TABLE t DROP PARTITION p0, p1", "drop table partition"},
        {"/*!40000 ALTER TABLE t RENAME TO u */", "rename table"},
        {"ALTER TABLE t DEFAULT CHARSET = latin1", "modify table charset and collate"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Pb__Ddl) ddl = ddl_of(cases[i][0]);
        EventSet expected =
            event_names_parse(cases[i][1]) | EVENT_BIT(EVENT_ANY_DDL) | EVENT_BIT(EVENT_ALTER_TABLE);
        ck_assert_msg(ddl_events(ddl) == expected, "%s", cases[i][0]);
    }
}
END_TEST

static char *replace_with(const char *text) {
    g_autoptr(DdlPlan) plan =
        plan_of((Setup){.rules = "d.a", .routes = "d.*>e."}, ddl_of("RENAME TABLE x TO a"));
    Pb__DdlOverride override = PB__DDL_OVERRIDE__INIT;
    override.replacements = (ProtobufCBinaryData[]){field_of_slice(slice_of_text(text))};
    override.n_replacements = 1;
    ddl_plan_override(plan, &override);
    ck_assert_str_eq(((const Pb__Ddl *)plan->steps->pdata[0])->database, "e");
    return describe(plan);
}

START_TEST(test_a_replacement_is_one_statement_in_the_routed_session) {
    g_autofree char *one = replace_with("ALTER TABLE a COMMENT ';';");
    ck_assert_str_eq(one, "ALTER TABLE a COMMENT ';'");
    g_autofree char *two = replace_with("TRUNCATE a; TRUNCATE b");
    assert_contains(two, "not exactly one statement");
}
END_TEST

UNIT_SUITE(ddl_plan, test_only_the_wanted_part_of_a_statement_runs,
           test_what_needs_an_unwanted_table_is_refused,
           test_a_database_with_room_for_strangers_is_never_simply_dropped, test_routes_rename_in_every_place,
           test_a_new_name_is_spelled_in_the_clients_character_set, test_a_views_query_is_routed_and_filtered,
           test_event_filters_ignore_by_kind_or_text, test_ignored_clauses_are_cut_out,
           test_each_clause_has_its_event, test_a_replacement_is_one_statement_in_the_routed_session)
