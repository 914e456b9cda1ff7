#include "proto/typed_chunk.h"
#include "sinks/redo/reader.h"
#include "sinks/redo/settings.h"
#include "sinks/redo/writer.h"
#include "tests/unit/rows.h"
#include "tests/unit/unit.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>

#define ID "feed"
#define SPAN "`d`.`t`"

static char *folder;
static ObjectStore *store;

static void open_store(void) {
    folder = g_dir_make_tmp("ringfeed-redo-test-XXXXXX", NULL);
    g_autofree char *uri = g_strconcat("file://", folder, NULL);
    store = object_store_open(uri, "storage", NULL);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void close_store(void) {
    object_store_free(store);
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    g_free(folder);
}

/* One row for each ts from after_ts + 1 to last_ts. */
static RedoSegment segment_of(uint64_t after_ts, uint64_t last_ts) {
    Pb__Column column = PB__COLUMN__INIT;
    Pb__Table table = PB__TABLE__INIT;
    table.columns = &(Pb__Column *){&column};
    table.n_columns = 1;
    g_auto(Buffer) definition = {0};
    g_auto(Buffer) rows = {0};
    message_pack(&table, &definition);
    for (uint64_t ts = after_ts + 1; ts <= last_ts; ts++)
        add_row(&rows, (Position){ts, 1}, NULL, &(int64_t){7}, 1);
    RedoSegment segment = {.after = {after_ts, 1}, .last = {last_ts, 1}};
    typed_chunk_append(&segment.chunks, SPAN, (TypedRows){buffer_slice(&definition), buffer_slice(&rows)});
    return segment;
}

typedef struct {
    uint64_t checkpoint_ts;
    uint64_t origin;
    char *sink_uri;
    char *rule;
} Claim;

static Pb__RedoMeta *claim(Claim claim, GError **error) {
    Pb__Config config = PB__CONFIG__INIT;
    config.rules = &claim.rule;
    config.n_rules = claim.rule != NULL;
    Pb__Changefeed definition = PB__CHANGEFEED__INIT;
    definition.id = ID;
    definition.sink_uri = claim.sink_uri != NULL ? claim.sink_uri : "mysql://feed@one/";
    definition.config = &config;
    Pb__Mark checkpoint = PB__MARK__INIT;
    checkpoint.ts = claim.checkpoint_ts;
    checkpoint.origin = claim.origin;
    checkpoint.file = "binlog.000001";
    g_autoptr(Pb__RedoMeta) empty = redo_empty_meta(&definition, &checkpoint);
    return redo_claim(store, empty, error);
}

typedef struct {
    uint64_t last_ts;
    uint64_t resolved_ts;
    uint64_t start_ts;
} Step;

/* Logs one segment, and moves *meta on. */
static bool flush(Pb__RedoMeta **meta, Step step, GError **error) {
    RedoSegment segment = segment_of(redo_meta_last(*meta).ts, step.last_ts);
    g_autoptr(GPtrArray) segments = g_ptr_array_new();
    g_ptr_array_add(segments, &segment);
    Pb__Mark resolved = *(*meta)->resolved;
    resolved.ts = step.resolved_ts;
    RedoFlush work = {.segments = segments, .resolved = &resolved, .start_ts = step.start_ts};
    g_autoptr(Pb__RedoMeta) next = redo_flush(store, *meta, &work, error);
    buffer_free(&segment.chunks);
    if (next != NULL)
        message_replace(meta, next);
    return next != NULL;
}

static bool note_rows(Slice chunks, void *text) {
    TypedRows typed;
    for (Chunk chunk; chunk_next(&chunks, &chunk) && typed_chunk_open(&chunk, &typed);) {
        for (Row row; row_next(&typed.rows, &row);)
            g_string_append_printf(text, "%" PRIu64 " ", row.header.position.ts);
    }
    return true;
}

/* `wanted` is the ts of each row, or a part of the error. */
static void expect_read(uint64_t after_ts, const char *wanted) {
    g_autoptr(Pb__RedoMeta) meta = NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    if (redo_read_meta(store, ID, NULL, &meta, &error) &&
        redo_read(store, meta, after_ts, note_rows, text, &error))
        ck_assert_str_eq(text->str, wanted);
    else
        assert_contains(error->message, wanted);
}

static guint count_objects(void) {
    g_autoptr(GArray) objects = object_list(store, "", NULL);
    return objects->len;
}

static void collect(const Pb__RedoMeta *meta) {
    bool has_more = true;
    ck_assert(redo_collect(store, meta, &has_more, NULL));
    ck_assert(!has_more);
}

START_TEST(test_a_read_gives_the_rows_between_the_checkpoint_and_the_resolved_mark) {
    open_store();
    g_autoptr(Pb__RedoMeta) meta = claim((Claim){.checkpoint_ts = 10}, NULL);
    expect_read(10, "");
    ck_assert(flush(&meta, (Step){13, 12, 0}, NULL));
    expect_read(10, "11 12 ");
    ck_assert(flush(&meta, (Step){16, 15, 0}, NULL));
    expect_read(11, "12 13 14 15 ");
    expect_read(15, "");
    close_store();
}
END_TEST

START_TEST(test_a_missing_segment_is_found_wherever_it_lay) {
    for (uint64_t lost_ts = 11; lost_ts <= 13; lost_ts++) {
        open_store();
        g_autoptr(Pb__RedoMeta) meta = claim((Claim){.checkpoint_ts = 10}, NULL);
        for (uint64_t ts = 11; ts <= 13; ts++)
            ck_assert(flush(&meta, (Step){ts, ts, 0}, NULL));
        g_autofree char *key = redo_segment_key(ID, meta->writer, (Position){lost_ts, 1});
        ck_assert(object_delete(store, key, NULL));
        expect_read(10, "a segment is missing");
        expect_read(13, "");
        close_store();
    }
}
END_TEST

START_TEST(test_a_writer_that_should_be_dead_is_fenced_and_spoils_nothing) {
    open_store();
    g_autoptr(Pb__RedoMeta) old = claim((Claim){.checkpoint_ts = 10}, NULL);
    ck_assert(flush(&old, (Step){12, 12, 0}, NULL));
    g_autoptr(Pb__RedoMeta) new = claim((Claim){.checkpoint_ts = 11}, NULL);
    ck_assert_uint_eq(new->resolved->ts, 12);
    ck_assert(flush(&new, (Step){15, 15, 0}, NULL));
    g_autoptr(GError) error = NULL;
    ck_assert(!flush(&old, (Step){14, 14, 0}, &error));
    ck_assert(error_is(error, RF_ERROR_CONFLICT));
    collect(old);
    expect_read(10, "11 12 13 14 15 ");

    ck_assert_uint_eq(count_objects(), 5);
    collect(new);
    ck_assert_uint_eq(count_objects(), 3);
    expect_read(10, "11 12 13 14 15 ");
    ck_assert(flush(&new, (Step){16, 16, 14}, NULL));
    collect(new);
    ck_assert_uint_eq(count_objects(), 3);
    ck_assert_uint_eq(new->n_stints, 1);
    expect_read(14, "15 16 ");
    close_store();
}
END_TEST

START_TEST(test_a_log_that_cannot_go_on_is_begun_anew) {
    const Claim claims[] = {{.checkpoint_ts = 9},
                            {.checkpoint_ts = 13},
                            {.checkpoint_ts = 11, .origin = 2},
                            {.checkpoint_ts = 11, .rule = "d.*"}};
    for (size_t i = 0; i < G_N_ELEMENTS(claims); i++) {
        open_store();
        g_autoptr(Pb__RedoMeta) old = claim((Claim){.checkpoint_ts = 10}, NULL);
        ck_assert(flush(&old, (Step){12, 12, 0}, NULL));
        g_autoptr(Pb__RedoMeta) new = claim(claims[i], NULL);
        ck_assert_uint_eq(new->start_ts, claims[i].checkpoint_ts);
        ck_assert_uint_eq(new->resolved->ts, claims[i].checkpoint_ts);
        collect(new);
        ck_assert_uint_eq(count_objects(), 1);
        close_store();
    }
}
END_TEST

START_TEST(test_the_log_of_a_namesake_is_left_alone) {
    open_store();
    g_autoptr(Pb__RedoMeta) first = claim((Claim){.checkpoint_ts = 10}, NULL);
    ck_assert(flush(&first, (Step){11, 11, 0}, NULL));
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(
        claim((Claim){.checkpoint_ts = 10, .origin = 2, .sink_uri = "mysql://feed@two/"}, &error));
    assert_contains(error->message, "another changefeed named feed, which writes to one:3306");
    ck_assert(redo_erase(store, ID, "two:3306", NULL));
    expect_read(10, "11 ");

    g_autoptr(Pb__RedoMeta) moved =
        claim((Claim){.checkpoint_ts = 10, .sink_uri = "mysql://feed@two/"}, NULL);
    ck_assert_uint_eq(moved->resolved->ts, 11);
    ck_assert(redo_erase(store, ID, "two:3306", NULL));
    ck_assert_uint_eq(count_objects(), 0);
    close_store();
}
END_TEST

static void expect_refused(Slice object, const char *words) {
    g_autoptr(GError) error = NULL;
    RedoSegment segment = {0};
    ck_assert(!redo_segment_unpack(object, &segment, &error));
    assert_contains(error->message, words);
    buffer_free(&segment.chunks);
}

START_TEST(test_every_cut_and_every_changed_byte_is_refused) {
    RedoSegment segment = segment_of(10, 15);
    for (int compresses = 0; compresses <= 1; compresses++) {
        g_auto(Buffer) object = {0};
        redo_segment_pack(&segment, compresses, &object);
        ck_assert(compresses == (object.size < segment.chunks.size));
        RedoSegment read = {0};
        ck_assert(redo_segment_unpack(buffer_slice(&object), &read, NULL));
        ck_assert(slice_equal(buffer_slice(&read.chunks), buffer_slice(&segment.chunks)));
        buffer_free(&read.chunks);
        for (size_t i = 0; i < object.size; i++) {
            bool is_format = i >= 8 && i < REDO_CHECKSUM_OFFSET;
            expect_refused(slice_of(object.data, i), "it is damaged");
            object.data[i] ^= 2;
            expect_refused(buffer_slice(&object), is_format ? "Run the newer ringfeed" : "it is damaged");
            object.data[i] ^= 2;
        }
    }
    buffer_free(&segment.chunks);
}
END_TEST

UNIT_SUITE(redo_log, test_a_read_gives_the_rows_between_the_checkpoint_and_the_resolved_mark,
           test_a_missing_segment_is_found_wherever_it_lay,
           test_a_writer_that_should_be_dead_is_fenced_and_spoils_nothing,
           test_a_log_that_cannot_go_on_is_begun_anew, test_the_log_of_a_namesake_is_left_alone,
           test_every_cut_and_every_changed_byte_is_refused)
