#include "appliance/changefeed/definition.h"
#include "appliance/config/config.h"
#include "appliance/config/task.h"
#include "appliance/rules/ddl_rules.h"
#include "appliance/rules/ddl_text.h"
#include "appliance/rules/table_rules.h"
#include "tests/unit/unit.h"

#include <glib/gstdio.h>

#define TARGET "target-database: {host: db, user: u}\n"
#define HEAD "name: t\ntask-mode: all\n" TARGET
/* The instance is on line 4, and the rest begins on line 5. */
#define TASK(instance, rest) HEAD "mysql-instances: [{source-id: a, " instance "}]\n" rest
#define SOURCE "source-id: a\nfrom: {host: s, user: u}\n"
#define LIST(keys) TASK("block-allow-list: l", "block-allow-list: {l: {" keys "}}")
#define FILTER(keys) TASK("filter-rules: [f]", "filters: {f: {schema-pattern: d, " keys "}}")

static Pb__Changefeed *read_files(const char *task, const char *source, GPtrArray *warnings, GError **error) {
    g_autofree char *folder = g_dir_make_tmp("task-XXXXXX", NULL);
    g_autofree char *task_path = g_build_filename(folder, "task.yaml", NULL);
    g_autofree char *source_path = g_build_filename(folder, "a.yaml", NULL);
    ck_assert(g_file_set_contents_full(task_path, task, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    ck_assert(g_file_set_contents_full(source_path, source, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    Pb__Changefeed *definition =
        config_read_task(task_path, (const char *[]){source_path, NULL}, warnings, error);
    g_remove(task_path);
    g_remove(source_path);
    g_rmdir(folder);
    return definition;
}

static Pb__Changefeed *definition_of(const char *task, const char *source) {
    g_autoptr(GError) error = NULL;
    Pb__Changefeed *definition = read_files(task, source, NULL, &error);
    ck_assert_msg(definition != NULL, "%s", error == NULL ? "" : error->message);
    return definition;
}

/* As it comes out of the API, which must be as it went in. */
static Pb__Config *config_of(const char *task, const char *source) {
    g_autoptr(Pb__Changefeed) definition = definition_of(task, source);
    json_auto_t *json = config_to_json(definition->sources[0]->config);
    Pb__Config *config = config_from_json(json, NULL, NULL);
    g_auto(Buffer) before = {0};
    g_auto(Buffer) after = {0};
    message_pack(definition->sources[0]->config, &before);
    message_pack(config, &after);
    ck_assert(slice_equal(buffer_slice(&before), buffer_slice(&after)));
    return config;
}

static TableRules *rules_of(const char *task) {
    g_autoptr(Pb__Config) config = config_of(task, SOURCE);
    return table_rules_new(config, NULL);
}

START_TEST(test_the_servers_and_the_settings_are_read) {
    g_autoptr(Pb__Changefeed) definition =
        definition_of("name: my_task\ntask-mode: full\nis-sharding: true\n"
                      "target-database: {host: '::1', port: 4000, user: 'a@b', password: 'p/?#%', security: "
                      "{ssl-ca: /c a.pem}}\n"
                      "syncers: {usual: &usual {worker-count: 4}, safe: {<<: *usual, safe-mode: true}}\n"
                      "mysql-instances: [{source-id: a, syncer-config-name: safe}]",
                      "source-id: a\ncase-sensitive: true\nfrom: {host: s, user: u, password: 0123}");
    ck_assert_str_eq(definition->id, "my-task");
    ck_assert_int_eq(definition->mode, PB__CHANGEFEED__MODE__FULL);
    ck_assert_str_eq(definition->sink_uri, "mysql://a%40b:p%2F%3F%23%25@[::1]:4000/?ssl-ca=/c%20a.pem");
    ck_assert_str_eq(definition->sources[0]->uri, "mysql://u:0123@s:3306/");
    const Pb__Config *config = definition->sources[0]->config;
    ck_assert_str_eq(config->shard_mode, "pessimistic");
    ck_assert(config->online_ddl && config->case_sensitive && !definition->config->case_sensitive);
    g_autofree char *uri = config_sink_uri(config, "mysql://db/", NULL);
    assert_contains(uri, "worker-count=4");
    assert_contains(uri, "safe-mode=true");
}
END_TEST

START_TEST(test_any_name_gives_an_id) {
    g_autoptr(Pb__Changefeed) definition =
        definition_of("name: 订单\ntask-mode: all\n" TARGET "mysql-instances: [{source-id: a}]", SOURCE);
    ck_assert_str_eq(definition->id, "task-3d5436ea");
}
END_TEST

START_TEST(test_meta_gives_the_start) {
    static const char *const cases[][3] = {
        {"{binlog-name: b.000002, binlog-pos: 77, binlog-gtid: 0-1-5}", "false", "b.000002:77"},
        {"{binlog-name: b.000002, binlog-pos: 77, binlog-gtid: 0-1-5}", "true", "0-1-5"},
        {"{binlog-name: b.000002}", "true", "b.000002:4"},
        {"{binlog-gtid: 0-1-5}", "false", "0-1-5"},
        {"~", "false", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *task = g_strdup_printf("name: t\ntask-mode: incremental\n" TARGET
                                                "mysql-instances: [{source-id: a, meta: %s}]",
                                                cases[i][0]);
        g_autofree char *source = g_strdup_printf(SOURCE "enable-gtid: %s", cases[i][1]);
        g_autoptr(Pb__Changefeed) definition = definition_of(task, source);
        ck_assert_str_eq(definition->sources[0]->start_at, cases[i][2]);
    }
}
END_TEST

START_TEST(test_a_block_allow_list_takes_what_dm_takes) {
    static const char *const tables[][2] = {
        {"a1", "x"}, {"a1", "y"}, {"A2", "x"}, {"b-/", "x"}, {"b-/", "y"}};
    static const char *const cases[][2] = {
        {TASK("", ""), "11111"},
        {LIST("do-dbs: ['a*'], ignore-dbs: [a1]"), "11100"},
        {LIST("ignore-dbs: ['a?']"), "00011"},
        {LIST("do-dbs: ['a[!1]', b-/]"), "00111"},
        {LIST("do-dbs: ['~-/']"), "00011"},
        {LIST("ignore-tables: [{db-name: '*', tbl-name: x}]"), "01001"},
        {LIST("do-tables: [{db-name: '*', tbl-name: x}], ignore-tables: [{db-name: a1, tbl-name: '*'}]"),
         "10110"},
        {LIST("do-dbs: [a, 'a[2-3]', '~-/$'], do-tables: [{db-name: '~.', tbl-name: x}]"), "00110"},
        {LIST("ignore-dbs: [a1], do-tables: [{db-name: '*', tbl-name: '~^y$'}]"), "00001"},
        {LIST("do-dbs: ['a*']") "\ncase-sensitive: true", "11000"},
        {TASK("black-white-list: l", "black-white-list: {l: {do-dbs: [a1]}}"), "11000"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(TableRules) rules = rules_of(cases[i][0]);
        char taken[G_N_ELEMENTS(tables) + 1] = {0};
        for (size_t n = 0; n < G_N_ELEMENTS(tables); n++)
            taken[n] = table_rules_want_table(rules, tables[n][0], tables[n][1]) ? '1' : '0';
        ck_assert_msg(g_str_equal(taken, cases[i][1]), "%s takes %s", cases[i][0], taken);
    }
}
END_TEST

START_TEST(test_a_route_for_tables_wins_and_extracts) {
    g_autoptr(TableRules) rules = rules_of(TASK(
        "route-rules: [whole, orders]",
        "routes:\n"
        "  whole: {schema-pattern: shop_1, target-schema: shop}\n"
        "  orders:\n"
        "    {schema-pattern: 'shop_*', table-pattern: '~^o_\\d+$', target-schema: all, target-table: o,\n"
        "     extract-source: {source-regexp: '(.)-(.)', target-column: c},\n"
        "     extract-schema: {schema-regexp: 'none(.)', target-column: b},\n"
        "     extract-table: {table-regexp: 'o_(.*)', target-column: a}}"));
    g_autofree char *shard = table_rules_route_span(rules, "`shop_1`.`o_07`");
    g_autofree char *other = table_rules_route_span(rules, "`shop_1`.`o_x`");
    ck_assert_str_eq(shard, "`all`.`o`");
    ck_assert_str_eq(other, "`shop`.`o_x`");
    ck_assert(table_rules_merge_into(rules, shard) && !table_rules_merge_into(rules, other));
    g_autoptr(GArray) columns = table_rules_extract(rules, "x-y", "shop_1", "o_07");
    static const char *const wanted[][2] = {{"a", "07"}, {"b", ""}, {"c", "xy"}};
    ck_assert_uint_eq(columns->len, G_N_ELEMENTS(wanted));
    for (guint i = 0; i < columns->len; i++) {
        ck_assert_str_eq(g_array_index(columns, Extracted, i).column, wanted[i][0]);
        ck_assert_str_eq(g_array_index(columns, Extracted, i).value, wanted[i][1]);
    }
}
END_TEST

/* K for kept, I for ignored, S for a stop. */
static char verdict_on(const DdlRules *rules, const char *text) {
    Pb__Ddl session = PB__DDL__INIT;
    session.database = "d";
    g_autoptr(Pb__Ddl) ddl = ddl_in_session_of(&session, slice_of_text(text));
    if (ddl_rules_judge(rules, ddl, "d", ddl->names[0]->table) != DDL_KEPT)
        return 'I';
    return ddl_rules_stop_at(rules, ddl, "d", ddl->names[0]->table) ? 'S' : 'K';
}

START_TEST(test_filters_ignore_keep_or_stop) {
    static const char *const statements[] = {"CREATE DATABASE d",
                                             "TRUNCATE t",
                                             "ALTER TABLE t ADD x INT",
                                             "ALTER TABLE t CHANGE x y INT",
                                             "ALTER TABLE t CHANGE x X TINYINT",
                                             "DROP TABLE u"};
    static const char *const cases[][3] = {
        {FILTER("events: [all], action: Ignore"), "", "IIIIII"},
        {FILTER("table-pattern: t, events: [all ddl], action: Ignore"), "", "KIIIIK"},
        {FILTER("table-pattern: t, events: [all dml, add column], action: Do"), "", "KIKIIK"},
        {FILTER("events: [all], sql-pattern: ['^create', 'add x'], action: Do"), "", "KIKIII"},
        {FILTER("sql-pattern: ['^create'], action: Do"), "", "IIIIII"},
        {FILTER("events: [rename column], sql-pattern: [^drop], action: Error"), "", "KKKSKS"},
        {FILTER("events: [incompatible ddl changes], action: Error"), "", "KSKSSS"},
        {FILTER("events: [value range decrease], action: Ignore"), "", "KKKSSK"},
        {FILTER("events: [all ddl], action: Error"),
         "filters: [{schema-pattern: '*', table-pattern: 't*', events: [truncate table], action: Ignore}]",
         "SISSSS"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *source = g_strconcat(SOURCE, cases[i][1], NULL);
        g_autoptr(Pb__Config) config = config_of(cases[i][0], source);
        g_autoptr(DdlRules) rules = ddl_rules_new(config, NULL);
        char verdicts[G_N_ELEMENTS(statements) + 1] = {0};
        for (size_t n = 0; n < G_N_ELEMENTS(statements); n++)
            verdicts[n] = verdict_on(rules, statements[n]);
        ck_assert_msg(g_str_equal(verdicts, cases[i][2]), "%s gives %s", cases[i][0], verdicts);
    }
}
END_TEST

START_TEST(test_what_has_no_effect_gets_a_warning) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Pb__Changefeed) definition =
        read_files(TASK("syncer-config-name: s, meta: {binlog-name: b}",
                        "syncers: {s: {batch: 100}}\nroutes: {r: {schema-pattern: a, target-schema: b}}"),
                   SOURCE "enable-relay: true", warnings, NULL);
    static const char *const wanted[] = {
        "task.yaml:5: syncers.s.batch has no effect", "a.yaml:3: enable-relay has no effect",
        "task.yaml:4: meta has no effect", "task.yaml:6: \"r\" under routes has no effect"};
    ck_assert_ptr_nonnull(definition);
    ck_assert_uint_eq(warnings->len, G_N_ELEMENTS(wanted));
    for (guint i = 0; i < warnings->len; i++)
        assert_contains((char *)warnings->pdata[i], wanted[i]);
}
END_TEST

START_TEST(test_mistakes_are_refused_with_their_line) {
    static const char *const cases[][3] = {
        {TASK("", "shard_mode: x"), SOURCE,
         "task.yaml:5: unknown key \"shard_mode\"\nhint: Did you mean \"shard-mode\"?"},
        {TASK("", "loaders: {l: {pool: 1}}"), SOURCE, ":5: unknown key \"pool\" in loaders.l"},
        {TASK("", ""), SOURCE "purge: {expire: 1}", "a.yaml:3: unknown key \"expire\" in purge"},
        {SOURCE, SOURCE, "It belongs in a source's file"},
        {"", SOURCE, "expected a section, but found nothing"},
        {HEAD, SOURCE, "the file has no \"mysql-instances\""},
        {TASK("", "name: again"), SOURCE, ":5: name is given twice"},
        {TASK("", "shard-mode: optimist"), SOURCE, ":5: shard-mode: \"optimist\" is not one of"},
        {TASK("", "strict-optimistic-shard-mode: true"), SOURCE, ":5: strict-optimistic-shard-mode is for"},
        {TASK("route-rules: [order]", "routes: {orders: {schema-pattern: a, target-schema: b}}"), SOURCE,
         ":4: nothing under routes is called \"order\"\nhint: Did you mean \"orders\"?"},
        {TASK("route-rules: [r]", "routes: {r: }"), SOURCE, ":5: routes.r has no \"schema-pattern\""},
        {TASK("route-rules: [r]", "routes: {r: {schema-pattern: a, target-schema: mysql}}"), SOURCE,
         ":4: a route leads"},
        {TASK("route-rules: r", ""), SOURCE, "expected a list"},
        {TASK("filter-rules: [f]", ""), SOURCE, "nothing under filters"},
        {TASK("block-allow-list: l", ""), SOURCE, "nothing under block-allow-list"},
        {TASK("loader-config-name: l", ""), SOURCE, "nothing under loaders"},
        {TASK("}, {source-id: b", ""), SOURCE, ":4: the source-id \"b\" is in none of the sources' files"},
        {TASK("}, {source-id: a", ""), SOURCE, "is listed twice"},
        {TASK("mydumper: {where: id < 5}", ""), SOURCE, "the dump's where picks rows"},
        {TASK("", "column-mappings: {m: {a: b}}"), SOURCE, "column-mappings cannot be used"},
        {TASK("", "shadow-table-rules: [_gho$]"), SOURCE, "does not have exactly one group"},
        {FILTER("events: [trunkate table], action: Ignore"), SOURCE, "Did you mean \"truncate table\"?"},
        {FILTER("events: [all]"), SOURCE, "has no \"action\""},
        {LIST("do-dbs: ['~(']"), SOURCE, "is not a valid pattern"},
        {LIST("do-dbs: ['']"), SOURCE, "is not a valid pattern"},
        {TASK("", ""), "source-id: a\nfrom: {host: 's:3306', user: u}", "from.host is not a host's name"},
        {TASK("", ""), "source-id: a\nfrom: {host: s, user: u, password: 'c2VjcmV0c2VjcmV0MTIzNEBhYmM='}",
         "a.yaml:2: from.password is encrypted"},
        {TASK("", ""), "source-id: a\nfrom:\n  password: *c2VjcmV0", "a.yaml:3: YAML takes"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert_msg(read_files(cases[i][0], cases[i][1], NULL, &error) == NULL, "%s passes", cases[i][0]);
        assert_contains(error->message, cases[i][2]);
        assert_contains(error->message, "\nhint: ");
        ck_assert_ptr_null(strstr(error->message, "c2VjcmV0"));
    }
}
END_TEST

UNIT_SUITE(task, test_any_name_gives_an_id, test_the_servers_and_the_settings_are_read,
           test_meta_gives_the_start, test_a_block_allow_list_takes_what_dm_takes,
           test_a_route_for_tables_wins_and_extracts, test_filters_ignore_keep_or_stop,
           test_what_has_no_effect_gets_a_warning, test_mistakes_are_refused_with_their_line)
