#include "appliance/config/config.h"
#include "tests/unit/unit.h"

#include <glib/gstdio.h>

static const char toml[] =
    "memory-quota = '256MiB'\n"
    "enable-sync-point = true\n"
    "sync-point-interval = '1m30s'\n"
    "[filter]\n"
    "rules = ['*.*', '!tést.*']\n"
    "ignore-txn-start-ts = [9007199254740993]\n"
    "[[filter.event-filters]]\n"
    "matcher = ['shop.*']\n"
    "ignore-event = ['delete']\n"
    "ignore-insert-value-expr = '''id > 1\n  AND id < 9'''\n"
    "[sink]\n"
    "safe-mode = true\n"
    "mysql-config.worker-count = 4\n"
    "dispatchers = [{matcher = ['*.*']}, {matcher = ['a.*'], target-schema = '2024'}]\n"
    "column-selectors = [{matcher = ['shop.*'], columns = ['*', '!pin']}]\n";

static const char yaml[] = "memory-quota: 256 MiB\n"
                           "enable-sync-point: yes\n"
                           "sync-point-interval: 90s\n"
                           "filter:\n"
                           "  rules: ['*.*', '!tést.*']\n"
                           "  ignore-txn-start-ts: [9007199254740993]\n"
                           "  event-filters:\n"
                           "    - <<: &shop {matcher: [shop.*]}\n"
                           "      ignore-event: [delete]\n"
                           "      ignore-insert-value-expr: |-\n        id > 1\n          AND id < 9\n"
                           "sink:\n"
                           "  mysql-config: {worker-count: 4}\n"
                           "  safe-mode: true\n"
                           "  dispatchers: [{matcher: [a.*], target-schema: 2024}]\n"
                           "  column-selectors: [{<<: *shop, columns: ['*', '!pin']}]\n";

static const char json[] =
    "{\"memory_quota\": 268435456, \"case_sensitive\": false, \"enable_sync_point\": true,"
    " \"sync_point_interval\": 90000000000, \"shard_mode\": \"\", \"strict_optimistic_shard_mode\": false,"
    " \"online_ddl\": false, \"shadow_table_rules\": [], \"trash_table_rules\": [],"
    " \"filter\": {\"rules\": [\"*.*\", \"!tést.*\"], \"ignore_txn_start_ts\": [9007199254740993],"
    " \"event_filters\": [{\"matcher\": [\"shop.*\"], \"ignore_event\": [\"delete\"], \"ignore_sql\": [],"
    " \"ignore_insert_value_expr\": \"id > 1\\n  AND id < 9\", \"ignore_update_old_value_expr\": \"\","
    " \"ignore_update_new_value_expr\": \"\", \"ignore_delete_value_expr\": \"\", \"keep_event\": [],"
    " \"keep_sql\": [], \"stop_event\": [], \"stop_sql\": [], \"binlog_only\": false,"
    " \"tables_only\": false, \"match_both_values\": false, \"allow_missing_columns\": false}]},"
    " \"sink\": {\"dispatchers\": [{\"matcher\": [\"a.*\"], \"target-schema\": \"2024\", \"target-table\": "
    "\"\","
    " \"extract_columns\": [], \"topic\": \"\", \"partition\": \"\", \"index\": \"\", \"columns\": []}],"
    " \"column_selectors\": [{\"matcher\": [\"shop.*\"], \"columns\": [\"*\", \"!pin\"]}],"
    " \"safe_mode\": true, \"mysql_config\": {\"worker_count\": 4}},"
    " \"scheduler\": {\"enable_table_across_nodes\": false, \"only_reuse\": false}}";

static Pb__Config *read_text(const char *text, ConfigFormat format, GPtrArray *warnings, GError **error) {
    return config_read_text("feed", slice_of_text(text), format, warnings, error);
}

static Pb__Config *read_json(const char *text, GPtrArray *warnings, GError **error) {
    json_t *parsed = json_loads(text, JSON_DECODE_ANY, NULL);
    ck_assert_ptr_nonnull(parsed);
    Pb__Config *config = config_from_json(parsed, warnings, error);
    json_decref(parsed);
    return config;
}

/* Frees the configuration. */
static void assert_is_sample(Pb__Config *config) {
    ck_assert_ptr_nonnull(config);
    json_t *written = config_to_json(config);
    g_autofree char *text = json_dumps(written, 0);
    ck_assert_str_eq(text, json);
    ck_assert_uint_eq(config_sync_point_interval_ms(config), 90000);
    json_decref(written);
    message_free(config);
}

START_TEST(test_the_three_formats_mean_the_same) {
    assert_is_sample(read_text(toml, CONFIG_TOML, NULL, NULL));
    assert_is_sample(read_text(yaml, CONFIG_YAML, NULL, NULL));
    assert_is_sample(read_json(json, NULL, NULL));
}
END_TEST

START_TEST(test_files_saved_on_windows) {
    for (ConfigFormat format = CONFIG_TOML; format <= CONFIG_YAML; format++) {
        g_autoptr(GString) text = g_string_new(format == CONFIG_TOML ? toml : yaml);
        g_string_replace(text, "\n", "\r\n", 0);
        g_string_prepend(text, "\xEF\xBB\xBF");
        assert_is_sample(read_text(text->str, format, NULL, NULL));
        gsize size = 0;
        g_autofree char *wide = g_convert(text->str, -1, "UTF-16LE", "UTF-8", NULL, &size, NULL);
        assert_is_sample(config_read_text("feed", slice_of(wide, size), format, NULL, NULL));
    }
}
END_TEST

static void assert_refused(const char *text, ConfigFormat format, const char *start) {
    g_autoptr(GError) error = NULL;
    ck_assert_msg(read_text(text, format, NULL, &error) == NULL, "%.80s is accepted", text);
    ck_assert_msg(g_str_has_prefix(error->message, start), "%s", error->message);
    assert_contains(error->message, "\nhint: ");
}

START_TEST(test_a_mistake_is_refused_with_its_line_and_the_nearest_name) {
    static const char *const cases[][2] = {
        {"\n[filter]\nrulse = []", "feed:3: unknown key \"rulse\" in filter\nhint: Did you mean \"rules\"?"},
        {"memory_quota = 1", "feed:1: unknown key \"memory_quota\"\nhint: Did you mean \"memory-quota\"?"},
        {"[sink]\nmemory-quota = 1",
         "feed:2: unknown key \"memory-quota\" in sink\nhint: It belongs at the top"},
        {"[scheduler]\nforce-slpit = true",
         "feed:2: unknown key \"force-slpit\" in scheduler\nhint: Did you mean \"force-split\"?"},
        {"filter.do-dbs = ['a']", "feed:1: unknown key \"do-dbs\" in filter\nhint: Write it as filter.rules"},
        {"z = 1\na = 1", "feed:1: unknown key \"z\""},
        {"\"\\u001b[2J\" = 1", "feed:1: unknown key \"\\u001B[2J\""},
        {"memory-quota = '1 parsec'", "feed:1: memory-quota: expected a size, but found \"1 parsec\""},
        {"memory-quota = -1", "feed:1: memory-quota: expected a size"},
        {"memory-quota = 256", "feed:1: memory-quota: 256 is too little"},
        {"\nmemory-quota = 256MiB", "feed:2: this is not valid TOML"},
        {"sync-point-interval = 600", "feed:1: sync-point-interval: 600 is too little"},
        {"sync-point-interval = '10 minutes'", "feed:1: sync-point-interval: expected a time"},
        {"force-replicate = 'maybe'", "feed:1: force-replicate: expected true or false"},
        {"sink.transaction-atomicity = 'tabel'", "feed:1: sink.transaction-atomicity: \"tabel\" is not one "
                                                 "of none, table, global\nhint: Did you mean \"table\"?"},
        {"filter.rules = 'a.b'", "feed:1: filter.rules: expected a list, but found a text"},
        {"filter.rules = [\n'a.b',\n'nodot']", "feed:3: filter.rules: "},
        {"filter.rules = ['@list']", "feed:1: filter.rules: "},
        {"filter.rules = [\"a.b\\u0000\"]", "feed:1: a NUL"},
        {"[filter.event-filters]", "feed:1: filter.event-filters: expected a list, but found a section"},
        {"\n[[filter.event-filters]]", "feed:2: filter.event-filters has no \"matcher\""},
        {"[[filter.event-filters]]\nignore-event = ['drop tabel']",
         "feed:2: filter.event-filters.ignore-event: no event is called \"drop tabel\"\nhint: Did you mean "
         "\"drop table\"?"},
        {"[[filter.event-filters]]\nignore-sql = ['(']", "feed:2: filter.event-filters.ignore-sql: "},
        {"[[filter.event-filters]]\nignore-delete-value-expr = 'a >'",
         "feed:2: filter.event-filters.ignore-delete-value-expr: expected a column"},
        {"[[sink.dispatchers]]\ntarget-table = '{tabel}'", "feed:2: sink.dispatchers.target-table: "},
        {"\n# \xe9", "feed:2: this is not UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], CONFIG_TOML, cases[i][1]);
}
END_TEST

START_TEST(test_yaml_traps_are_refused) {
    assert_refused("filter:\n  rules:\n  - !test.*", CONFIG_YAML,
                   "feed:3: YAML takes a word that starts with !");
    assert_refused("filter:\n  rules:\n  - *.*", CONFIG_YAML, "feed:3: this is not valid YAML");
    assert_refused("filter: {}\nfilter: {}", CONFIG_YAML, "feed:2: filter is given twice");
    assert_refused("filter: {}\n---\nsink: {}", CONFIG_YAML, "feed:2: a second document");
    assert_refused("filter: &a [*a]", CONFIG_YAML,
                   "feed:1: YAML takes a word that starts with * for an alias");
    assert_refused("- a", CONFIG_YAML, "feed:1: expected a section");
    assert_refused("sink:\n  dispatchers:\n  - target-table: {table}", CONFIG_YAML,
                   "feed:3: sink.dispatchers.target-table: expected a text");
}
END_TEST

START_TEST(test_limits_hold) {
    g_autoptr(GString) aliases = g_string_new("k0: &k0 [x, x]\n");
    for (int i = 1; i < 12; i++)
        g_string_append_printf(aliases, "k%1$d: &k%1$d [*k%2$d, *k%2$d, *k%2$d, *k%2$d, *k%2$d, *k%2$d]\n", i,
                               i - 1);
    assert_refused(aliases->str, CONFIG_YAML, "feed:1: the configuration holds too much");
    g_autofree char *brackets = g_strnfill(100000, '[');
    g_autofree char *nested = g_strconcat("a = ", brackets, NULL);
    assert_refused(brackets, CONFIG_YAML, "feed:1: values are nested");
    assert_refused(nested, CONFIG_TOML, "feed:1: this is not valid TOML");
    g_autoptr(GString) dotted = g_string_new(NULL);
    for (int i = 0; i < 200000; i++)
        g_string_append(dotted, "'='.");
    assert_refused(g_string_append(dotted, "a = 1")->str, CONFIG_TOML, "feed:1: a key has too many parts");
    g_string_append(g_string_prepend(dotted, "a = { b = \"\"\"\nx\"y\"\"\"\", "), " }");
    assert_refused(dotted->str, CONFIG_TOML, "feed:2: a key has too many parts");
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(config_read_file("/dev/zero", NULL, &error));
    assert_contains(error->message, "larger than 1 MiB");
}
END_TEST

START_TEST(test_a_key_without_effect_is_warned_of_and_not_kept) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Pb__Config) config =
        read_text("force-replicate = true\n[sink.pulsar-config]\nbasic-password = 'secret'\nsend-timeout = 1",
                  CONFIG_TOML, warnings, NULL);
    ck_assert_uint_eq(protobuf_c_message_get_packed_size(&config->base), 0);
    ck_assert_uint_eq(warnings->len, 3);
    assert_contains((char *)warnings->pdata[0],
                    "feed:1: force-replicate has no effect in ringfeed: tables without");
    ck_assert_str_eq(warnings->pdata[1],
                     "feed:3: sink.pulsar-config.basic-password has no effect in ringfeed");
}
END_TEST

START_TEST(test_files_for_older_ticdc_releases_pass_with_warnings) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Pb__Config) config =
        read_text("[cyclic-replication]\nenable = false\nfilter-replica-ids = [4, 5]\n"
                  "[scheduler]\ntype = 'table-number'\npolling-time = -1\n"
                  "[sink]\nprotocol = 'maxwell'\ndispatchers = [{matcher = ['a.*'], index-name = 'i'}]",
                  CONFIG_TOML, warnings, NULL);
    ck_assert_ptr_nonnull(config);
    ck_assert_uint_eq(warnings->len, 4);
}
END_TEST

START_TEST(test_json_takes_what_ticdc_writes_and_names_the_place_of_a_mistake) {
    g_autoptr(Pb__Config) config =
        read_json("{\"memory_quota\": 0, \"consistent\": null, \"sync_point_interval\": \"10m0s\", "
                  "\"filter\": {\"rules\": null}, \"sink\": {\"protocol\": \"\", \"file_index_width\": 20}}",
                  NULL, NULL);
    ck_assert_uint_eq(config->sync_point_interval_ms, 600000);
    ck_assert_uint_eq(config_sync_point_interval_ms(config), 0);
    ck_assert_uint_eq(config->n_sink_options, 1); /* The width, but no empty protocol. */
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(
        read_json("{\"filter\": {\"event_filters\": [{\"ignore_events\": []}]}}", NULL, &error));
    ck_assert_str_eq(error->message, "replica_config: unknown key \"ignore_events\" in "
                                     "filter.event_filters[0]\nhint: Did you mean \"ignore_event\"?");
}
END_TEST

START_TEST(test_sink_options_go_into_the_uri_unless_it_has_them) {
    g_autoptr(Pb__Config) config =
        read_text("sink: {safe-mode: true, protocol: canal-json, mysql-config: {ssl-ca: '/a&b c'}}",
                  CONFIG_YAML, NULL, NULL);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *plain = config_sink_uri(config, "mysql://u@h/", warnings);
    g_autofree char *given = config_sink_uri(config, "mysql://u@h/?safe-mode=false", NULL);
    g_autofree char *other = config_sink_uri(config, "stdout://", NULL);
    ck_assert_str_eq(plain, "mysql://u@h/?ssl-ca=/a%26b%20c&safe-mode=true");
    ck_assert_str_eq(given, "mysql://u@h/?safe-mode=false&ssl-ca=/a%26b%20c");
    ck_assert_str_eq(other, "stdout://?protocol=canal-json");
    ck_assert_uint_eq(warnings->len, 1);
    ck_assert_str_eq(warnings->pdata[0], "sink.protocol has no effect on a mysql:// sink");
}
END_TEST

START_TEST(test_an_empty_file_and_a_no_break_space_are_pointed_out) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    message_free(config_read_file("/dev/null", warnings, NULL));
    ck_assert_str_eq(warnings->pdata[0], "/dev/null sets nothing, so every table is taken");
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp("ringfeed-config-XXXXXX", &path, NULL), NULL);
    g_file_set_contents(path, "\ncase-sensitive\u00a0= true", -1, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(config_read_file(path, NULL, &error));
    g_remove(path);
    assert_contains(error->message, "Line 2 has a no-break space");
}
END_TEST

START_TEST(test_rules_are_imported_from_beside_the_file) {
    g_autofree char *folder = g_dir_make_tmp("ringfeed-config-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "feed", NULL);
    g_autofree char *list = g_build_filename(folder, "list", NULL);
    g_file_set_contents(path, "# no ending\nfilter:\n  rules: [a.b, '@list', e.f]", -1, NULL);
    g_file_set_contents(list, "\xEF\xBB\xBF# note\r\n c.* \r\n\r\n!c.d", -1, NULL);
    g_autoptr(Pb__Config) config = config_read_file(path, NULL, NULL);
    g_file_set_contents(list, "# nothing", -1, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(config_read_file(path, NULL, &error));
    ck_assert(g_remove(path) == 0 && g_remove(list) == 0 && g_remove(folder) == 0);
    ck_assert_uint_eq(config->n_rules, 4);
    ck_assert_str_eq(config->rules[1], "c.*");
    ck_assert_str_eq(config->rules[2], "!c.d");
    assert_contains(error->message, "feed:3: the imported file holds no rule");
}
END_TEST

UNIT_SUITE(config, test_the_three_formats_mean_the_same, test_files_saved_on_windows,
           test_a_mistake_is_refused_with_its_line_and_the_nearest_name, test_yaml_traps_are_refused,
           test_limits_hold, test_an_empty_file_and_a_no_break_space_are_pointed_out,
           test_a_key_without_effect_is_warned_of_and_not_kept,
           test_files_for_older_ticdc_releases_pass_with_warnings,
           test_json_takes_what_ticdc_writes_and_names_the_place_of_a_mistake,
           test_sink_options_go_into_the_uri_unless_it_has_them, test_rules_are_imported_from_beside_the_file)
