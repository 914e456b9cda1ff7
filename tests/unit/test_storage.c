#include "sinks/storage/layout.h"
#include "sinks/storage/outbox.h"
#include "sinks/storage/versions.h"
#include "tests/unit/scratch_folder.h"
#include "tests/unit/unit.h"

static StorageSettings settings;

static bool use_uri(const char *uri, GError **error) {
    storage_settings_clear(&settings);
    return storage_settings_read(&settings, &(Pb__Changefeed){.sink_uri = (char *)uri}, error);
}

static void use_scratch(void) {
    g_autofree char *uri = scratch_uri_new("?protocol=csv&date-separator=none&file-index-digit=1");
    ck_assert(use_uri(uri, NULL));
}

static Pb__Table *table_with(const char *column_name) {
    Pb__Column column = PB__COLUMN__INIT;
    column.name = (char *)column_name;
    column.type = PB__COLUMN__TYPE__VARCHAR;
    column.collation = 8; /* latin1 */
    Pb__Table table = PB__TABLE__INIT;
    table.columns = (Pb__Column *[]){&column};
    table.n_columns = 1;
    return message_copy(&table);
}

START_TEST(test_bad_settings_are_refused) {
    static const char *const cases[][2] = {
        {"", "names no protocol"},
        {"protocol=avro", "csv, canal-json"},
        {"protocol=csv&csv-delimiter=abcd", "delimiter"},
        {"protocol=csv&csv-delimiter=%0A", "delimiter"},
        {"protocol=canal-json&csv-quote=,", "quote"},
        {"protocol=csv&csv-null=a,b", "NULL"},
        {"protocol=csv&delete-only-output-handle-key-columns=true", "cannot leave columns out"},
        {"protocol=csv&terminator=;", "terminator"},
        {"protocol=csv&file-size=big", "file-size"},
        {"protocol=csv&date-separator=month&file-expiration-days=1", "date-separator"},
        {"protocol=csv&use-table-id-as-path=true", "no lasting ids"},
        {"protocol=csv&region=x", "unknown parameter"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *uri = g_strconcat("file:///a?", cases[i][0], NULL);
        g_autoptr(GError) error = NULL;
        ck_assert(!use_uri(uri, &error));
        assert_contains(error->message, cases[i][1]);
    }
}
END_TEST

START_TEST(test_numbers_are_clamped_and_each_source_has_a_folder) {
    Pb__Changefeed definition = {.sink_uri = "file:///a/?protocol=csv&file-size=1&flush-interval=1h",
                                 .leg = &(Pb__Leg){.source_id = "../b"}};
    storage_settings_clear(&settings);
    ck_assert(storage_settings_read(&settings, &definition, NULL));
    ck_assert_uint_eq(settings.file_size, 1024);
    ck_assert_uint_eq(settings.flush_interval_ms, 600000);
    ck_assert_str_eq(object_store_location(settings.store), "file:///a/%2E.%2Fb");
}
END_TEST

START_TEST(test_the_date_is_that_of_the_time_zone) {
    ck_assert(use_uri("file:///a?protocol=csv&time-zone=-05:00", NULL));
    g_autofree char *date = layout_date(&settings, 3600);
    ck_assert_str_eq(date, "1969-12-31");
}
END_TEST

static void assert_record(const char *options, const char *latin1, const char *wanted) {
    g_autofree char *uri = g_strconcat("file:///a?protocol=csv", options, NULL);
    ck_assert(use_uri(uri, NULL));
    g_autoptr(Pb__Table) definition = table_with("c");
    g_auto(Buffer) image = {0};
    cell_add_bytes(&image, CELL_BYTES, slice_of_text(latin1));
    Encoder encoder = {.codec = settings.codec};
    void *table = csv_ops.table_new(settings.codec, &(CodecTable){"d", "t", NULL, definition}, NULL);
    ck_assert(csv_ops.add_row(&encoder, table, &(Row){.after = buffer_slice(&image)}, NULL));
    ck_assert_str_eq(buffer_text(&encoder.out), wanted);
    csv_ops.table_free(table);
    encoder_clear(&encoder);
}

START_TEST(test_csv_text_is_quoted_or_escaped) {
    assert_record("", "", "\"I\",\"t\",\"d\",\"\"");
    assert_record("", "\"\xe9\"\n\\N", "\"I\",\"t\",\"d\",\"\"\"é\"\"\n\\N\"");
    assert_record("&csv-quote='", "'\"", "'I','t','d','''\"'");
    assert_record("&csv-quote=", "\\N,\r\n", "I,t,d,\\\\N\\,\\r\\n");
    assert_record("&csv-quote=&csv-delimiter=||", "a|b||c|", "I||t||d||a|b\\|\\|c\\|");
}
END_TEST

START_TEST(test_the_crc_of_a_database_is_that_of_ticdc) {
    ck_assert_uint_eq(schema_file_crc(&(SchemaFile){.database = "schema1", .table = ""}), 3233644819);
}
END_TEST

static RowVersion version_at(uint64_t ts, const char *column, bool are_copied) {
    g_autoptr(Pb__Table) definition = table_with(column);
    RowVersion version = {0};
    SchemaFile file = {"d", "t", .definition = definition};
    ck_assert(versions_for_rows(settings.store, file, ts, are_copied, &version, NULL));
    return version;
}

static void add_ddl(uint64_t version, const char *query) {
    SchemaFile file = {"d", "t", version, .query = slice_of_text(query)};
    ck_assert(versions_add_ddl(settings.store, file, NULL));
}

START_TEST(test_a_replay_finds_its_versions_again) {
    use_scratch();
    for (int round = 0; round < 2; round++) {
        ck_assert_uint_eq(version_at(1000, "a", false).number, 1000);
        ck_assert_uint_eq(version_at(2000, "a", false).number, 1000);
        add_ddl(3000, "one");
        add_ddl(3000, "two");
        ck_assert_uint_eq(version_at(3000, "a", false).number, 3002);
        ck_assert_uint_eq(version_at(4000, "changed without a DDL", false).number, 4000);
    }
    ck_assert_uint_eq(version_at(2000, "a", false).next, 3000);
    ck_assert(scratch_remove(settings.store));
}
END_TEST

START_TEST(test_a_copy_never_takes_a_version_beyond_its_snapshot) {
    use_scratch();
    add_ddl(1000, "rename");
    for (uint64_t wanted = 1002; wanted <= 1004; wanted += 2) {
        ck_assert(versions_clear(settings.store, "d", "t", 1005, NULL));
        ck_assert_uint_eq(version_at(1005, "a", true).number, wanted);
    }
    g_autoptr(GError) error = NULL;
    ck_assert(!versions_clear(settings.store, "d", "t", 1005, &error) && error_is(error, RF_ERROR_PASSING));
    ck_assert(scratch_remove(settings.store));
}
END_TEST

static uint64_t stored_bytes(void) {
    g_autoptr(GArray) objects = object_list(settings.store, "", NULL);
    uint64_t bytes = 0;
    for (guint i = 0; i < objects->len; i++) {
        const ObjectInfo *object = &g_array_index(objects, ObjectInfo, i);
        bytes += g_str_has_suffix(object->key, ".csv") ? object->size : 0;
    }
    return bytes;
}

START_TEST(test_many_tables_share_the_memory_limit) {
    use_scratch();
    static const uint8_t records[100000];
    Journal *journal = journal_new("unused");
    Outbox *outbox = outbox_new(&settings, journal);
    for (uint64_t count = 1; count <= 30; count++) {
        g_autofree char *folder = g_strdup_printf("d/t%d/", (int)(count % 15));
        ck_assert(outbox_add(outbox, &(Destination){folder, .version = 1}, slice_of(records, sizeof records),
                             NULL));
        ck_assert_uint_le((count - 1) * sizeof records, stored_bytes() + settings.memory_limit);
    }
    ck_assert(outbox_flush(outbox, NULL, NULL));
    ck_assert_uint_eq(stored_bytes(), 30 * sizeof records);
    outbox_free(outbox);
    journal_free(journal);
    ck_assert(scratch_remove(settings.store));
}
END_TEST

START_TEST(test_a_large_file_keeps_every_byte) {
    use_scratch();
    settings.memory_limit = 64 << 20;
    Journal *journal = journal_new("unused");
    Outbox *outbox = outbox_new(&settings, journal);
    g_auto(Buffer) wanted = {0};
    while (wanted.size < 3 << 20) {
        size_t start = wanted.size;
        for (int i = 0; i < 9999; i++)
            buffer_add_uint(&wanted, wanted.size);
        Slice records = slice_of(wanted.data + start, wanted.size - start);
        ck_assert(outbox_add(outbox, &(Destination){"d/t/", .version = 1}, records, NULL));
    }
    ck_assert(outbox_flush(outbox, NULL, NULL));
    g_auto(Buffer) stored = {0};
    bool is_found = false;
    ck_assert(object_get(settings.store, "d/t/1/CDC000001.csv", SIZE_MAX, &stored, &is_found, NULL));
    ck_assert(slice_equal(buffer_slice(&stored), buffer_slice(&wanted)));
    outbox_free(outbox);
    journal_free(journal);
    ck_assert(scratch_remove(settings.store));
}
END_TEST

START_TEST(test_progress_waits_for_its_file_and_a_failure_lasts) {
    use_scratch();
    Journal *journal = journal_new("unused");
    journal_move(journal, "t", &(Progress){.copy = COPY_FRESH});
    Outbox *outbox = outbox_new(&settings, journal);
    ck_assert(object_put(settings.store, "d", slice_of_text("in the way"), NULL));
    ck_assert(outbox_add(outbox, &(Destination){"d/t/", .version = 1}, slice_of_text("row"), NULL));
    outbox_add_progress(outbox, "d/t/", "t", &(Progress){.copy = COPY_DONE});
    ck_assert(!outbox_flush(outbox, "d/t/", NULL));
    ck_assert(!outbox_add(outbox, &(Destination){"e/t/", .version = 1}, slice_of_text("row"), NULL));
    outbox_add_progress(outbox, "d/t/", "t", &(Progress){.copy = COPY_DONE});
    ck_assert(journal_is_copying(journal));
    outbox_free(outbox);
    journal_free(journal);
    ck_assert(scratch_remove(settings.store));
}
END_TEST

UNIT_SUITE(storage, test_bad_settings_are_refused, test_numbers_are_clamped_and_each_source_has_a_folder,
           test_the_date_is_that_of_the_time_zone, test_csv_text_is_quoted_or_escaped,
           test_the_crc_of_a_database_is_that_of_ticdc, test_a_replay_finds_its_versions_again,
           test_a_copy_never_takes_a_version_beyond_its_snapshot, test_many_tables_share_the_memory_limit,
           test_a_large_file_keeps_every_byte, test_progress_waits_for_its_file_and_a_failure_lasts)
