#include "appliance/sources/tikv/schema/schema_store.h"
#include "tests/unit/tidb_sample.h"
#include "tests/unit/unit.h"

#define DATABASE(id, name, more) "{'id':" #id ",'db_name':{'O':'" name "'},'state':5" more "}"
#define TABLE(id, name, more) "{'id':" #id ",'name':{'O':'" name "'},'state':5,'cols':[" ID "]" more "}"
#define FIELD(id, name, type, more)                                                                          \
    "{'id':" #id ",'name':{'O':'" name "'},'state':5,'type':{" type "}" more "}"
#define ID FIELD(1, "id", T_INT, "")
#define WITH(fields) ",'cols':[" ID "," fields "]"
#define PARTITIONED(id)                                                                                      \
    ",'partition':{'enable':true,'type':2,'expr':'id','definitions':[{'id':" #id ",'name':{'O':'p'}}]}"
#define NOW(filler) ",'default':'CURRENT_TIMESTAMP','origin_default':'" filler "'"
#define RUNNING ",'state':1"

enum {
    SHOP = 2,
    CRM = 3
};

static TidbCatalog *catalog;
static SchemaStore *store;
static uint64_t ts; /* Of the transaction that is being written. */
static Pb__Ddl *last;

static char *json_of(const char *text) {
    return g_strdelimit(g_strdup(text), "'", '"');
}

static void write_field(const char *hash, const char *field, const char *definition) {
    g_auto(TidbKeyRange) key = tidb_field_range(hash, field);
    g_autofree char *value = json_of(definition);
    TikvRow row = {.commit_ts = ts, .key = buffer_slice(&key.start), .value = slice_of_text(value)};
    schema_store_add_definition(store, &row);
}

/* In both, an empty definition deletes. */
static void write_database(int id, const char *definition) {
    g_autofree char *field = g_strdup_printf("DB:%d", id);
    write_field("DBs", field, definition);
}

static void write_table(int database_id, int id, const char *definition) {
    g_autofree char *hash = g_strdup_printf("DB:%d", database_id);
    g_autofree char *field = g_strdup_printf("Table:%d", id);
    write_field(hash, field, definition);
}

/* A row of format 2 with the one column 5. */
static void write_job_text(const char *text) {
    g_auto(TidbKeyRange) key = tidb_rows_range(TIDB_JOB_TABLE_ID);
    buffer_add(&key.start, "\x80\0\0\0\0\0\0\1", 8);
    g_auto(Buffer) value = {0};
    uint16_t size = (uint16_t)strlen(text);
    buffer_add(&value, "\x80\0\1\0\0\0\5", 7);
    buffer_add(&value, &size, sizeof size);
    buffer_add_text(&value, text);
    TikvRow row = {.commit_ts = ts, .key = buffer_slice(&key.start), .value = buffer_slice(&value)};
    schema_store_add_job(store, &row);
}

static void write_job(int type, const char *query, const char *more) {
    g_autofree char *text = g_strdup_printf("{'id':7,'state':4,'type':%d,'query':'%s'%s}", type, query, more);
    g_autofree char *json = json_of(text);
    write_job_text(json);
}

static void add_event(SchemaEvent *event, GString *texts) {
    if (event->failed_span != NULL) {
        g_string_append_printf(texts, "%s fails: %s", event->failed_span, buffer_text(&event->content));
        return;
    }
    message_free(last);
    last = pb__ddl__unpack(NULL, event->content.size, event->content.data);
    g_string_append_len(texts, (const char *)last->text.data, (gssize)last->text.len);
}

/* Ends the transaction. Gives its events with semicolons between them, or its refusal. */
static char *commit(void) {
    ck_assert_ptr_null(schema_store_next(store, ts - 1));
    g_autoptr(SchemaChange) change = schema_store_next(store, ts++);
    if (change != NULL && change->refusal != NULL)
        return g_strdup(change->refusal->message);
    GString *texts = g_string_new(NULL);
    for (guint i = 0; change != NULL && i < change->events->len; i++) {
        g_string_append(texts, i == 0 ? "" : "; ");
        add_event(&g_array_index(change->events, SchemaEvent, i), texts);
    }
    return g_string_free(texts, false);
}

static void assert_told(const char *statements) {
    g_autofree char *told = commit();
    ck_assert_str_eq(told, statements);
}

static void assert_told_part(const char *part) {
    g_autofree char *told = commit();
    assert_contains(told, part);
}

static void assert_refused(const char *cause) {
    g_autofree char *told = commit();
    assert_contains(told, cause);
    assert_contains(told, "\nhint: ");
}

/* With shop.a, shop.b and crm.c, whose ids are 10, 11 and 12. */
static void start(void) {
    g_clear_pointer(&store, schema_store_free);
    g_clear_pointer(&catalog, tidb_catalog_free);
    catalog = tidb_catalog_new();
    g_autoptr(TidbTable) jobs =
        sample_tidb_table(COLUMNS({5, "'Tp':251" BINARY, "'name':{'O':'job_meta'}"}), "'id':281474976710654");
    jobs->database_id = 1;
    tidb_catalog_put_table(catalog, jobs);
    store = schema_store_new(catalog, NULL);
    ck_assert_ptr_nonnull(store);
    ts = 100;
    write_table(CRM, 12, TABLE(12, "c", ""));
    write_table(SHOP, 11, TABLE(11, "b", ""));
    write_table(SHOP, 10, TABLE(10, "a", ""));
    write_database(CRM, DATABASE(3, "crm", ""));
    write_database(SHOP, DATABASE(2, "shop", ""));
    assert_told_part("CREATE DATABASE IF NOT EXISTS `crm`; CREATE TABLE `shop`.`a` (");
}

START_TEST(test_repeats_counters_and_internal_tables_tell_nothing) {
    start();
    write_field("DB:2", "TID:10", "30000");
    write_database(1, DATABASE(1, "mysql", ""));
    write_table(1, 20, TABLE(20, "stats", ""));
    assert_told("");
    for (int i = 0; i < 2; i++) {
        write_table(SHOP, 10, "");
        write_table(SHOP, 13, TABLE(13, "a", ""));
        write_job(TIDB_JOB_TRUNCATE_TABLE, "truncate A", "");
    }
    assert_told("TRUNCATE TABLE `shop`.`a`");
}
END_TEST

START_TEST(test_a_drop_counts_where_users_see_it) {
    start();
    write_table(SHOP, 10, TABLE(10, "a", ",'state':2"));
    assert_told("DROP TABLE `shop`.`a`");
    write_table(SHOP, 10, "");
    assert_told("");
    write_database(SHOP, DATABASE(2, "shop", ",'state':2"));
    assert_told("DROP DATABASE `shop`");
    ck_assert_ptr_null(tidb_catalog_table(catalog, 11));
    write_database(SHOP, "");
    write_table(SHOP, 11, "");
    write_database(CRM, DATABASE(3, "crm", ",'charset':'ascii','collate':'ascii_bin'"));
    assert_told_part("ALTER DATABASE `crm` ");
}
END_TEST

START_TEST(test_renames_are_put_in_an_order_that_works) {
    start();
    write_table(SHOP, 10, TABLE(10, "b", ""));
    write_table(CRM, 11, TABLE(11, "old", ""));
    write_table(SHOP, 11, "");
    assert_told("RENAME TABLE `shop`.`b` TO `crm`.`old`, `shop`.`a` TO `shop`.`b`");
    write_table(CRM, 11, TABLE(11, "c", ""));
    write_table(CRM, 12, TABLE(12, "old", ""));
    assert_told("RENAME TABLE `crm`.`old` TO `crm`.`ringfeed_swap_11`, `crm`.`c` TO `crm`.`old`, "
                "`crm`.`ringfeed_swap_11` TO `crm`.`c`");
    ck_assert_int_eq(tidb_catalog_find(catalog, "`crm`.`c`")->id, 11);
    ck_assert_int_eq(tidb_catalog_find(catalog, "`crm`.`old`")->id, 12);
}
END_TEST

START_TEST(test_a_replaced_view_is_dropped_first) {
    start();
    write_table(SHOP, 20, TABLE(20, "v", ",'view':{'view_select':'SELECT 1'}"));
    assert_told_part("VIEW `shop`.`v` (`id`) AS SELECT 1");
    write_table(SHOP, 20, "");
    write_table(SHOP, 21, TABLE(21, "v", ",'view':{'view_select':'SELECT 2'}"));
    assert_told_part("DROP VIEW `shop`.`v`; CREATE ");
    ck_assert_int_eq(last->kind, PB__DDL__KIND__VIEW);
}
END_TEST

START_TEST(test_a_job_is_told_once_with_the_true_names) {
    start();
    write_table(SHOP, 10, TABLE(10, "a", PARTITIONED(30)));
    write_job(71, "alter table A partition by hash (id)", RUNNING ",'sql_mode':2097156");
    assert_told("alter table `shop`.`a` partition by hash (id)");
    ck_assert_uint_eq(last->sql_mode & 2097156, 4); /* ANSI_QUOTES, but not STRICT_TRANS_TABLES */
    write_table(SHOP, 10, "");
    write_table(SHOP, 14, TABLE(14, "a", PARTITIONED(30) ",'comment':'later'"));
    write_job(71, "alter table A partition by hash (id)", "");
    assert_told("");

    write_table(SHOP, 14, TABLE(14, "a", PARTITIONED(12) ",'comment':'later'"));
    write_table(CRM, 12, "");
    write_table(CRM, 30, TABLE(30, "c", ""));
    write_job(42, "ALTER TABLE a EXCHANGE PARTITION p WITH TABLE CRM.c", "");
    assert_told("ALTER TABLE `shop`.`a` EXCHANGE PARTITION p WITH TABLE `crm`.`c`");
    ck_assert_str_eq(last->database, "shop");
}
END_TEST

START_TEST(test_a_character_set_that_is_named_alone_gets_its_collation) {
    static const char *const cases[][2] = {
        {"MODIFY X TEXT CHARSET utf8mb4 NULL", "MODIFY X TEXT CHARSET utf8mb4 COLLATE utf8mb4_bin NULL"},
        {"CHANGE COLUMN id `x` CHAR(2) CHARACTER SET `utf8mb4`, CHARSET = ascii",
         "CHANGE COLUMN id `x` CHAR(2) CHARACTER SET `utf8mb4` COLLATE utf8mb4_bin, CHARSET = ascii COLLATE "
         "ascii_bin"},
        {"ADD (y DECIMAL(3,1), x TEXT CHARSET utf8mb4), CONVERT TO CHARSET ascii;",
         "ADD (y DECIMAL(3,1), x TEXT CHARSET utf8mb4 COLLATE utf8mb4_bin), CONVERT TO CHARSET ascii COLLATE "
         "ascii_bin"},
        {"MODIFY id INT AFTER charset, MODIFY x TEXT CHAR SET utf8mb4",
         "MODIFY id INT AFTER charset, MODIFY x TEXT CHAR SET utf8mb4 COLLATE utf8mb4_bin"},
        {"MODIFY x TEXT CHARSET utf8mb4 NULL COLLATE utf8mb4_bin", NULL},
        {"MODIFY x TEXT BINARY CHARSET utf8mb4", NULL},
        {"MODIFY x TEXT AS (CAST(id AS CHAR CHARSET ascii))", NULL},
        {"RENAME COLUMN charset TO x", NULL},
        {"MODIFY x TEXT CHARSET", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        start();
        write_table(SHOP, 10, TABLE(10, "a", ",'collate':'ascii_bin'" WITH(FIELD(2, "x", T_TEXT, ""))));
        g_autofree char *query = g_strconcat("ALTER TABLE a ", cases[i][0], NULL);
        write_job(61, query, "");
        g_autofree char *wanted = g_strconcat("ALTER TABLE `shop`.`a` ", cases[i][cases[i][1] != NULL], NULL);
        assert_told(wanted);
    }
}
END_TEST

START_TEST(test_both_ends_of_an_import_and_a_restored_table_fail) {
    start();
    write_table(SHOP, 10, TABLE(10, "a", ",'mode':1"));
    assert_refused("`shop`.`a` is loaded by IMPORT INTO");
    write_table(SHOP, 10, TABLE(10, "a", ""));
    assert_refused("`shop`.`a` is loaded by IMPORT INTO");
    write_table(SHOP, 20, TABLE(20, "restored", ",'mode':2"));
    assert_refused("`shop`.`restored` fails");
}
END_TEST

START_TEST(test_a_change_of_times_runs_in_the_time_and_zone_of_its_job) {
    start();
    const char *in_the_east = ",'reorg_meta':{'location':{'name':'UTC','offset':19800}}";
    write_table(SHOP, 10, TABLE(10, "a", WITH(FIELD(2, "at", T_DATETIME, NOW("1970-01-02 00:00:01.5")))));
    write_job(61, "ALTER TABLE a ADD at DATETIME DEFAULT NOW(), FORCE", in_the_east);
    assert_told_part("ADD at");
    ck_assert_int_eq(last->time_us, 86401500000);
    ck_assert_str_eq(last->time_zone, "+00:00");
    ck_assert(!last->fills_unlogged_values);

    write_table(SHOP, 10, TABLE(10, "a", WITH(FIELD(3, "at", T_TIMESTAMP, ""))));
    write_job(12, "ALTER TABLE a MODIFY at TIMESTAMP", in_the_east);
    assert_told_part("MODIFY at");
    ck_assert_str_eq(last->time_zone, "+05:30");

    write_table(SHOP, 11,
                TABLE(11, "b",
                      WITH(FIELD(2, "x", T_DATETIME, NOW("2020-01-01 08:00:00")) "," FIELD(
                          3, "y", T_TIMESTAMP, NOW("2020-01-01 00:00:00")))));
    write_job(61, "ALTER TABLE b ADD x DATETIME DEFAULT NOW(), ADD y TIMESTAMP DEFAULT NOW()", "");
    assert_told_part("ADD x");
    ck_assert(last->fills_unlogged_values);
}
END_TEST

START_TEST(test_a_change_without_a_statement_fails_only_its_table) {
    start();
    write_table(SHOP, 10, TABLE(10, "a", ",'comment':'1'"));
    assert_refused("`shop`.`a` fails: could not follow the DDL at the ts 101: the definition of");
    write_table(SHOP, 10, TABLE(10, "a", ",'comment':'2'"));
    write_job(17, "ALTER TABLE a FORCE", ",'state':3");
    assert_refused("rolled back");
    write_table(SHOP, 10, TABLE(10, "a", ",'comment':'3'"));
    write_job(39, "ADMIN REPAIR TABLE a CREATE TABLE a (id INT)", "");
    assert_refused("cannot place");
    write_table(SHOP, 10, TABLE(10, "a", WITH(FIELD(2, "x", "'Tp':99", ""))));
    write_job(61, "ALTER TABLE a ADD x NOVELTY", "");
    assert_refused("`shop`.`a` fails");

    write_table(SHOP, 20, TABLE(20, "strange", WITH(FIELD(2, "x", "'Tp':99", ""))));
    write_table(CRM, 21, TABLE(21, "d", ""));
    g_autofree char *told = commit();
    assert_contains(told, "`shop`.`strange` fails");
    assert_contains(told, "; CREATE TABLE `crm`.`d`");
}
END_TEST

START_TEST(test_a_flashback_that_has_begun_ends_the_changes) {
    start();
    write_job(TIDB_JOB_FLASHBACK_CLUSTER, "", RUNNING ",'schema_state':1");
    assert_told("");
    write_job(TIDB_JOB_FLASHBACK_CLUSTER, "", RUNNING ",'schema_state':2");
    assert_refused("FLASHBACK CLUSTER");
    write_table(SHOP, 11, "");
    assert_told("");
}
END_TEST

START_TEST(test_damaged_records_are_refused) {
    start();
    write_table(SHOP, 10, "{'id':");
    assert_refused("not a JSON object");
    start();
    write_table(SHOP, 10, TABLE(11, "a", ""));
    assert_refused("another id");
    start();
    write_job_text("[");
    assert_refused("a DDL job");
}
END_TEST

UNIT_SUITE(tidb_ddl, test_repeats_counters_and_internal_tables_tell_nothing,
           test_a_drop_counts_where_users_see_it, test_renames_are_put_in_an_order_that_works,
           test_a_replaced_view_is_dropped_first, test_a_job_is_told_once_with_the_true_names,
           test_a_change_of_times_runs_in_the_time_and_zone_of_its_job,
           test_a_change_without_a_statement_fails_only_its_table, test_damaged_records_are_refused,
           test_a_character_set_that_is_named_alone_gets_its_collation,
           test_both_ends_of_an_import_and_a_restored_table_fail,
           test_a_flashback_that_has_begun_ends_the_changes)
