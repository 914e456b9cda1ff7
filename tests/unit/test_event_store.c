#include "store/event_store.h"
#include "tests/unit/rows.h"
#include "tests/unit/unit.h"

#include <ftw.h>
#include <stdio.h>

enum {
    START_TS = 100,
    ANY_BYTES = 1 << 20,
};

static char *folder;
static EventStore *store;
static Stream *stream;

static Pb__Mark mark_at(uint64_t ts) {
    Pb__Mark mark = PB__MARK__INIT;
    mark.server = "one";
    mark.ts = ts;
    return mark;
}

/* Returns whether the stream had to be made anew. */
static bool subscribe(Pb__Mark checkpoint) {
    bool is_new = false;
    stream = event_store_stream(store, "feed", &checkpoint, &is_new, NULL);
    ck_assert_ptr_nonnull(stream);
    return is_new;
}

static void open_fresh(void) {
    folder = g_dir_make_tmp("ringfeed-store-XXXXXX", NULL);
    store = event_store_open(folder, NULL);
    ck_assert(subscribe(mark_at(START_TS)));
}

static void reopen(uint64_t checkpoint_ts) {
    event_store_close(store);
    store = event_store_open(folder, NULL);
    ck_assert(!subscribe(mark_at(checkpoint_ts)));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_store(void) {
    event_store_close(store);
    nftw(folder, remove_entry, 4, FTW_DEPTH);
}

/* `resolved_ts` is 0 for none. */
static void append(const char *span, uint64_t first_ts, uint64_t last_ts, const char *payload,
                   uint64_t resolved_ts) {
    g_auto(Buffer) chunks = {0};
    chunk_append(&chunks, span, CHUNK_DDL, (Position){first_ts, 1}, (Position){last_ts, 9},
                 slice_of_text(payload));
    Pb__Mark resolved = mark_at(resolved_ts);
    ck_assert(stream_append(stream, buffer_slice(&chunks), resolved_ts == 0 ? NULL : &resolved, NULL));
}

/* Scans the spans "a" and "b", and joins the payloads. NULL on an error. */
static char *scan(Position after, uint64_t limit_bytes, Position *horizon) {
    g_auto(SpanList) spans = {0};
    span_list_add(&spans, "a", after);
    span_list_add(&spans, "b", after);
    Pb__Scan request = {.until_ts = UINT64_MAX, .limit_bytes = limit_bytes};
    request.after = span_list_field(&spans, &request.n_after);
    g_auto(Buffer) chunks = {0};
    if (!stream_scan(stream, &request, &chunks, horizon, NULL))
        return NULL;
    g_auto(Buffer) payloads = {0};
    Chunk chunk;
    for (Slice rest = buffer_slice(&chunks); chunk_next(&rest, &chunk);)
        buffer_add_slice(&payloads, chunk.payload);
    return g_strdup(buffer_text(&payloads));
}

static Position expect_scan(Position after, uint64_t limit_bytes, const char *payloads) {
    Position horizon = {0, 0};
    g_autofree char *found = scan(after, limit_bytes, &horizon);
    ck_assert_pstr_eq(found, payloads);
    return horizon;
}

START_TEST(test_chunks_show_once_resolved_ts_covers_them) {
    open_fresh();
    append("a", 110, 110, "1", 115);
    append("ab", 116, 116, "x", 117);
    append("a", 120, 120, "2", 0);
    ck_assert_uint_eq(expect_scan(position_end_of(START_TS), ANY_BYTES, "1").ts, 117);
    append("b", 120, 120, "3", 125);
    expect_scan(position_end_of(START_TS), ANY_BYTES, "123");
    expect_scan((Position){110, 8}, ANY_BYTES, "123");
    expect_scan((Position){110, 9}, ANY_BYTES, "23");
    remove_store();
}
END_TEST

START_TEST(test_resuming_deletes_all_above_resolved_ts) {
    open_fresh();
    append("a", 110, 110, "1", 115);
    append("a", 120, 130, "torn", 0);
    reopen(START_TS);
    ck_assert_uint_eq(stream_resolved(stream)->ts, 115);
    ck_assert(stream_rewind(stream, NULL));
    append("a", 120, 125, "2", 135);
    expect_scan(position_end_of(START_TS), ANY_BYTES, "12");
    remove_store();
}
END_TEST

START_TEST(test_a_short_scan_holds_every_row_up_to_its_horizon) {
    open_fresh();
    append("a", 110, 120, "1", 0);
    append("b", 115, 125, "2", 0);
    append("a", 130, 140, "3", 0);
    append("b", 145, 150, "4", 155);
    Position horizon = expect_scan(position_end_of(START_TS), 1, "12");
    assert_position(horizon, 120, 9);
    horizon = expect_scan(horizon, 1, "2");
    assert_position(horizon, 125, 9);
    horizon = expect_scan(horizon, 1, "3");
    horizon = expect_scan(horizon, 1, "4");
    assert_position(horizon, 155, UINT64_MAX);
    remove_store();
}
END_TEST

START_TEST(test_spans_are_listed_by_change_and_after_a_reopening) {
    open_fresh();
    append("a", 110, 110, "1", 115);
    append("", 120, 120, "2", 125);
    reopen(START_TS);
    g_auto(SpanList) all = {0};
    g_auto(SpanList) changed = {0};
    size_t count = 0;
    stream_list_spans(stream, 110, &all);
    const Pb__SpanPosition *only = span_list_field(&all, &count)[0];
    ck_assert_uint_eq(count, 1);
    ck_assert_str_eq(only->span, "");
    append("b", 130, 131, "3", 135);
    stream_list_changed_spans(stream, &changed);
    only = span_list_field(&changed, &count)[0];
    ck_assert_uint_eq(count, 1);
    ck_assert_uint_eq(only->ts, 131);
    remove_store();
}
END_TEST

START_TEST(test_a_scan_below_the_floor_is_an_error) {
    open_fresh();
    append("a", 110, 110, "1", 115);
    append("a", 120, 120, "2", 125);
    ck_assert(stream_raise_floor(stream, 115, NULL));
    reopen(115);
    expect_scan(position_end_of(115), ANY_BYTES, "2");
    expect_scan(position_end_of(114), ANY_BYTES, NULL);
    ck_assert_uint_gt(stream_backlog_bytes(stream), 0);
    ck_assert(stream_raise_floor(stream, 125, NULL));
    ck_assert_uint_eq(stream_backlog_bytes(stream), 0);
    remove_store();
}
END_TEST

START_TEST(test_a_stream_serves_only_checkpoints_that_it_covers) {
    open_fresh();
    append("a", 110, 110, "1", 115);
    ck_assert(!subscribe(mark_at(115)));
    ck_assert(subscribe(mark_at(116)));
    ck_assert(subscribe(mark_at(START_TS)));
    expect_scan(position_end_of(START_TS), ANY_BYTES, "");
    Pb__Mark elsewhere = mark_at(START_TS);
    elsewhere.server = "two";
    ck_assert(subscribe(elsewhere));
    remove_store();
}
END_TEST

UNIT_SUITE(event_store, test_chunks_show_once_resolved_ts_covers_them,
           test_resuming_deletes_all_above_resolved_ts, test_a_short_scan_holds_every_row_up_to_its_horizon,
           test_spans_are_listed_by_change_and_after_a_reopening, test_a_scan_below_the_floor_is_an_error,
           test_a_stream_serves_only_checkpoints_that_it_covers)
