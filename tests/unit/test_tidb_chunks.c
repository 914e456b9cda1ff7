#include "appliance/sources/mount.h"
#include "appliance/sources/tikv/chunk_writer.h"
#include "tests/unit/hex.h"
#include "tests/unit/image_text.h"
#include "tests/unit/rows.h"
#include "tests/unit/tidb_sample.h"
#include "tests/unit/unit.h"

/* Two columns of one byte each. */
#define VALUES(first, second) "800002000000010201000200" first second
#define TWO_COLUMNS COLUMNS(COLUMN(1, T_INT), COLUMN(2, T_INT))

static TikvChunkWriter *writer;
static Mounter *mounter;
static RowCursor *cursor;
static Buffer chunks;
static Buffer text;

static void set_up(void) {
    writer = tikv_chunk_writer_new();
    mounter = mounter_new();
    cursor = row_cursor_new(mounter);
}

/* The row is valid until the next call. An empty `value` makes it a delete. */
static TikvRow row_of(const char *old_value, const char *value) {
    static Buffer parts[3];
    return (TikvRow){.is_delete = value[0] == '\0',
                     .key = bytes_of_hex(&parts[0], SAMPLE_KEY),
                     .old_value = bytes_of_hex(&parts[1], old_value),
                     .value = bytes_of_hex(&parts[2], value)};
}

static void add(const TidbTable *table, uint64_t ts, const char *old_value, const char *value) {
    TikvRow row = row_of(old_value, value);
    tikv_chunk_writer_add(writer, table, &row, (Position){ts, 1});
}

static Chunk flush_chunk_of(const char *span) {
    tikv_chunk_writer_flush(writer, &chunks);
    ck_assert_uint_eq(tikv_chunk_writer_size(writer), 0);
    Slice rest = buffer_slice(&chunks);
    Chunk chunk;
    do
        ck_assert(chunk_next(&rest, &chunk));
    while (!g_str_equal(chunk.span, span));
    return chunk;
}

/* Each row as its ts and its images, and then any error. */
static const char *mount_after(const Chunk *chunk, uint64_t ts) {
    g_autoptr(GError) error = NULL;
    g_auto(Buffer) rows = {0};
    bool is_sound = row_cursor_open(cursor, chunk, position_end_of(ts), &error);
    while (is_sound && !position_equal(row_cursor_position(cursor), POSITION_MAX))
        is_sound = row_cursor_mount(cursor, 0, &rows, &error);
    text.size = 0;
    Slice rest = buffer_slice(&rows);
    for (Row row; row_next(&rest, &row);) {
        buffer_add_uint(&text, row.header.position.ts);
        buffer_printf(&text, "%c ", "IUD"[row.header.kind]);
        add_image_text(row.before, &text);
        buffer_add_text(&text, ">");
        add_image_text(row.after, &text);
        buffer_add_text(&text, "; ");
    }
    buffer_add_text(&text, is_sound ? "" : error->message);
    return buffer_text(&text);
}

START_TEST(test_rows_are_mounted_by_their_version_from_any_position) {
    set_up();
    g_autoptr(TidbTable) narrow = sample_tidb_table(COLUMNS(COLUMN(1, T_INT)), NULL);
    g_autoptr(TidbTable) wide = sample_tidb_table(TWO_COLUMNS, NULL);
    g_autoptr(TidbTable) other = sample_tidb_table(TWO_COLUMNS, "'name':{'O':'other'}");
    add(narrow, 10, "", VALUES("01", "02"));
    add(other, 11, "", VALUES("08", "09"));
    add(wide, 12, VALUES("01", "02"), VALUES("01", "03"));
    add(wide, 13, VALUES("01", "03"), "");
    add(wide, 14, "", "");
    ck_assert_uint_gt(tikv_chunk_writer_size(writer), 0);
    Chunk chunk = flush_chunk_of("`shop`.`t`");
    assert_position(chunk.header.first, 10, 1);
    assert_position(chunk.header.last, 13, 1);
    ck_assert_str_eq(mount_after(&chunk, 9), "10I >1; 12U 1|2>1|3; 13D 1|3>; ");
    ck_assert_str_eq(mount_after(&chunk, 12), "13D 1|3>; ");
    ck_assert_str_eq(mount_after(&chunk, 13), "");
    chunk = flush_chunk_of("`shop`.`other`");
    ck_assert_str_eq(mount_after(&chunk, 9), "11I >8|9; ");
}
END_TEST

START_TEST(test_each_chunk_can_be_read_alone_and_equal_definitions_are_shared) {
    set_up();
    g_autoptr(TidbTable) table = sample_tidb_table(TWO_COLUMNS, NULL);
    const uint8_t *definitions[2];
    for (uint64_t i = 0; i < 2; i++) {
        chunks.size = 0;
        add(table, 10 + i, "", VALUES("01", "02"));
        Chunk chunk = flush_chunk_of(table->span);
        ck_assert(row_cursor_open(cursor, &chunk, position_end_of(9), NULL));
        definitions[i] = row_cursor_definition(cursor).data;
        ck_assert(slice_equal(row_cursor_key(cursor), row_of("", "").key));
        ck_assert(row_cursor_skip(cursor, NULL));
        ck_assert(position_equal(row_cursor_position(cursor), POSITION_MAX));
    }
    ck_assert_ptr_eq(definitions[0], definitions[1]);
}
END_TEST

START_TEST(test_a_fault_stands_at_its_row) {
    set_up();
    g_autoptr(TidbTable) sound = sample_tidb_table(TWO_COLUMNS, NULL);
    g_autoptr(TidbTable) unknown = sample_tidb_table(COLUMNS(COLUMN(1, "'Tp':255")), NULL);
    add(sound, 10, "", VALUES("01", "02"));
    add(unknown, 11, "", VALUES("01", "02"));
    add(sound, 12, VALUES("01", "02"), "80");
    add(sound, 13, "", VALUES("03", "04"));
    Chunk chunk = flush_chunk_of(sound->span);
    const char *mounted = mount_after(&chunk, 9);
    assert_contains(mounted, "10I >1|2; could not read the definition of `shop`.`t`");
    assert_position(row_cursor_position(cursor), 11, 1);
    ck_assert(g_str_has_prefix(mount_after(&chunk, 11), "could not read the values"));
    assert_position(row_cursor_position(cursor), 12, 1);
    ck_assert_str_eq(mount_after(&chunk, 12), "13I >3|4; ");
}
END_TEST

START_TEST(test_a_damaged_or_newer_chunk_is_refused) {
    set_up();
    g_autoptr(TidbTable) table = sample_tidb_table(TWO_COLUMNS, NULL);
    add(table, 10, "", VALUES("01", "02"));
    Chunk chunk = flush_chunk_of(table->span);
    while (chunk.payload.size-- > 0) {
        const char *mounted = mount_after(&chunk, 9);
        assert_contains(mounted, "is damaged\nhint: ");
    }
    chunk.payload = slice_of_text("\2 rows");
    const char *mounted = mount_after(&chunk, 9);
    assert_contains(mounted, "in format 2");
}
END_TEST

static bool changes_unique_key(const TidbTable *table, const char *value) {
    TikvRow row = row_of(VALUES("01", "02"), value);
    return tikv_chunk_writer_changes_unique_key(writer, table, &row);
}

START_TEST(test_a_unique_key_changes_with_its_columns_and_with_what_they_are_made_from) {
    set_up();
    const SampleColumn *columns =
        COLUMNS(COLUMN(1, T_INT), COLUMN(2, T_INT),
                {3, T_INT, "'generated_expr_string':'`c2` + 1','dependences':{'c2':{}}"});
    g_autoptr(TidbTable) plain = sample_tidb_table(columns, "'index_info':[{" INDEX_ON("k", PART(0)) "}]");
    g_autoptr(TidbTable) unique =
        sample_tidb_table(columns, "'index_info':[{" INDEX_ON("k", PART(0)) ",'is_unique':true}]");
    g_autoptr(TidbTable) generated =
        sample_tidb_table(columns, "'index_info':[{" INDEX_ON("k", PART(2)) ",'is_unique':true}]");
    ck_assert(!changes_unique_key(plain, VALUES("05", "02")));
    ck_assert(changes_unique_key(unique, VALUES("05", "02")));
    ck_assert(!changes_unique_key(unique, VALUES("01", "05")));
    ck_assert(!changes_unique_key(unique, "0802080208040804")); /* The same values, in format 1. */
    ck_assert(!changes_unique_key(generated, VALUES("05", "02")));
    ck_assert(changes_unique_key(generated, VALUES("01", "05")));
}
END_TEST

UNIT_SUITE(tidb_chunks, test_rows_are_mounted_by_their_version_from_any_position,
           test_each_chunk_can_be_read_alone_and_equal_definitions_are_shared, test_a_fault_stands_at_its_row,
           test_a_damaged_or_newer_chunk_is_refused,
           test_a_unique_key_changes_with_its_columns_and_with_what_they_are_made_from)
