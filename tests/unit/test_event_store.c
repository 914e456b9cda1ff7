#include "store/event_store.h"
#include "tests/unit/rows.h"
#include "tests/unit/unit.h"

#include <ftw.h>
#include <stdio.h>

enum {
    START_TS = 100,
    ANY_BYTES = 1 << 20,
    WRITE_BUFFER_BYTES = 1 << 20,
    FILE_CREATED = 1700000000,
};

static char *folder;
static EventStore *store;
static Hold *hold;
static Stream *stream; /* The one that is written and scanned. */

static Pb__Mark mark_at(uint64_t ts) {
    Pb__Mark mark = PB__MARK__INIT;
    mark.server = "one";
    mark.ts = ts;
    mark.file = "binlog.000001";
    mark.file_created = FILE_CREATED;
    return mark;
}

static void begin(const char *name, Pb__Mark checkpoint) {
    hold = hold_new(store, name, &checkpoint);
    stream = hold_stream(hold);
}

static void turn_to(const char *name) {
    hold = event_store_find_hold(store, name);
    ck_assert_ptr_nonnull(hold);
    stream = hold_stream(hold);
}

static bool serves(Pb__Mark checkpoint) {
    return hold_serves(hold, &checkpoint);
}

static void open_fresh(void) {
    folder = g_dir_make_tmp("ringfeed-store-XXXXXX", NULL);
    store = event_store_open(folder, WRITE_BUFFER_BYTES, NULL);
    begin("feed", mark_at(START_TS));
}

static void reopen(void) {
    ck_assert(event_store_commit(store, NULL));
    event_store_close(store);
    store = event_store_open(folder, WRITE_BUFFER_BYTES, NULL);
    turn_to("feed");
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

/* Scans up to the resolved mark, as the broker would. */
static void expect_all(uint64_t after_ts, const char *payloads) {
    g_autoptr(GString) all = g_string_new(NULL);
    Position horizon = position_end_of(after_ts);
    while (horizon.ts < stream_resolved(stream)->ts) {
        g_autofree char *found = scan(horizon, ANY_BYTES, &horizon);
        ck_assert_ptr_nonnull(found);
        g_string_append(all, found);
    }
    ck_assert_str_eq(all->str, payloads);
}

static void append_mark(Pb__Mark mark) {
    ck_assert(stream_append(stream, slice_of(NULL, 0), &mark, NULL));
}

/* One chunk, and a mark after it. */
static void append_mib(uint64_t ts) {
    g_autofree char *payload = g_strnfill(1 << 20, 'x');
    append("a", ts, ts, payload, ts + 1);
}

static Stream *stream_of(const char *name) {
    return hold_stream(event_store_find_hold(store, name));
}

static void fork_hold(void) {
    g_autoptr(GPtrArray) holds = g_ptr_array_new();
    g_ptr_array_add(holds, hold);
    stream = stream_fork(holds);
}

/* Leaves "feed" and "other" on one stream, at START_TS. */
static void open_shared(void) {
    open_fresh();
    begin("other", mark_at(START_TS));
    stream_join(stream, stream_of("feed"));
    turn_to("feed");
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
    reopen();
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
    horizon = expect_scan(horizon, 1, "");
    assert_position(horizon, 155, UINT64_MAX);
    remove_store();
}
END_TEST

START_TEST(test_spans_are_listed_by_change_and_after_a_reopening) {
    open_fresh();
    append("a", 110, 110, "1", 115);
    append("", 120, 120, "2", 125);
    reopen();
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
    hold_move(hold, 115);
    ck_assert_uint_gt(stream_backlog_bytes(stream), 0);
    reopen();
    expect_scan(position_end_of(115), ANY_BYTES, "2");
    expect_scan(position_end_of(114), ANY_BYTES, NULL);
    hold_move(hold, 125);
    ck_assert_uint_eq(stream_backlog_bytes(stream), 0);
    remove_store();
}
END_TEST

START_TEST(test_a_hold_serves_only_its_own_checkpoints_that_the_stream_covers) {
    open_fresh();
    append("a", 110, 110, "1", 115);
    ck_assert(serves(mark_at(START_TS)) && serves(mark_at(115)));
    ck_assert(!serves(mark_at(START_TS - 1)) && !serves(mark_at(116)));
    Pb__Mark other[] = {mark_at(START_TS), mark_at(START_TS), mark_at(START_TS)};
    other[0].server = "two";
    other[1].ts_base = 1;
    other[2].origin = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(other); i++)
        ck_assert(!serves(other[i]));
    remove_store();
}
END_TEST

START_TEST(test_a_checkpoint_that_skips_gtids_gets_nothing_that_others_have_read) {
    open_shared();
    append("a", 110, 110, "1", 115);
    hold_move(hold, 115);
    Pb__Mark earlier = mark_at(START_TS);
    ck_assert(serves(earlier));
    earlier.skip_gtids = "0-1-7";
    ck_assert(!serves(earlier));
    remove_store();
}
END_TEST

START_TEST(test_a_hold_remembers_its_uri) {
    open_fresh();
    ck_assert(!hold_admits(hold, "mysql://a:right@db/"));
    hold_admit(hold, "mysql://a:right@db/");
    reopen();
    ck_assert(hold_admits(hold, "mysql://a:right@db/"));
    ck_assert(!hold_admits(hold, "mysql://a:wrong@db/"));
    remove_store();
}
END_TEST

START_TEST(test_the_oldest_hold_keeps_the_rows_across_a_reopening) {
    open_shared();
    for (uint64_t ts = 110; ts <= 140; ts += 10)
        append_mib(ts);
    hold_move(hold, 131);
    reopen();
    ck_assert_uint_eq(hold_bytes(hold) >> 20, 1);
    ck_assert_uint_eq(event_store_backlog_bytes(store) >> 20, 4);
    hold_release(event_store_find_hold(store, "other"));
    ck_assert_uint_eq(event_store_backlog_bytes(store) >> 20, 1);
    expect_scan(position_end_of(130), ANY_BYTES, NULL);
    remove_store();
}
END_TEST

START_TEST(test_a_new_stream_never_finds_the_rows_of_an_ended_one) {
    open_fresh();
    append("a", 110, 110, "old", 115);
    hold_release(hold);
    ck_assert(event_store_commit(store, NULL));
    event_store_close(store);
    store = event_store_open(folder, WRITE_BUFFER_BYTES, NULL);
    begin("feed", mark_at(START_TS));
    append("a", 120, 120, "new", 125);
    expect_all(START_TS, "new");
    remove_store();
}
END_TEST

START_TEST(test_an_earlier_stream_joins_where_the_stored_range_begins) {
    open_fresh();
    begin("later", mark_at(130));
    append("a", 135, 135, "3", 140);
    append("b", 145, 145, "4", 150);
    turn_to("feed");
    append("b", 110, 110, "1", 115);
    ck_assert(!stream_may_join(stream, stream_of("later")));
    append("a", 120, 135, "2", 140); /* The broker takes only its rows up to the horizon, 130. */
    ck_assert(stream_may_join(stream, stream_of("later")));
    ck_assert(!stream_may_join(stream_of("later"), stream));
    stream_join(stream, stream_of("later"));
    turn_to("feed");
    ck_assert_uint_eq(expect_scan(position_end_of(START_TS), ANY_BYTES, "12").ts, 130);
    expect_all(START_TS, "1234");
    reopen();
    ck_assert_ptr_eq(stream, stream_of("later"));
    expect_all(START_TS, "1234");
    hold_move(hold, 130);
    reopen();
    expect_all(130, "34");
    remove_store();
}
END_TEST

START_TEST(test_a_hold_moves_to_a_narrower_stream_with_its_past) {
    open_fresh();
    append("a", 110, 110, "1", 115);
    Pb__Mark start = mark_at(START_TS);
    hold_new_on(stream, "wide", &start);
    begin("pending", mark_at(115));
    Pb__Scope scope = PB__SCOPE__INIT;
    scope.rules = (char *[]){"d.a"};
    scope.n_rules = 1;
    stream_set_scope(stream, &scope);
    append("a", 120, 120, "2", 130);
    turn_to("feed");
    append("a", 120, 120, "2", 0);
    append("b", 122, 122, "x", 125);
    hold_move_to(hold, stream_of("pending"));
    hold_release(event_store_find_hold(store, "pending"));
    append("b", 127, 127, "y", 135);
    reopen();
    ck_assert_str_eq(stream_scope(stream)->rules[0], "d.a");
    expect_all(START_TS, "12");
    turn_to("wide");
    ck_assert_ptr_null(stream_scope(stream));
    expect_all(115, "2xy");
    remove_store();
}
END_TEST

static bool may_join(Pb__Mark end) {
    begin("guest", end);
    bool may = stream_may_join(stream, stream_of("feed"));
    hold_release(hold);
    return may;
}

START_TEST(test_only_streams_of_the_same_log_join) {
    open_fresh();
    Pb__Mark next_file = mark_at(200);
    next_file.file = "binlog.000002";
    append_mark(next_file);
    reopen();
    ck_assert(may_join(mark_at(START_TS)) && may_join(mark_at(150)) && may_join(next_file));
    Pb__Mark other[] = {mark_at(150), mark_at(150), mark_at(150), mark_at(150), mark_at(99), mark_at(201)};
    other[0].server = "two";
    other[1].ts_base = 1;
    other[2].file_created = FILE_CREATED + 1;
    other[3].file_created = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(other); i++)
        ck_assert_msg(!may_join(other[i]), "mark %zu", i);
    remove_store();
}
END_TEST

START_TEST(test_a_stream_joins_none_that_missed_its_prepared_transaction) {
    open_fresh();
    append_mark(mark_at(200));
    Pb__Mark prepared = mark_at(150);
    prepared.reread_ts = START_TS + 1;
    ck_assert(may_join(prepared));
    prepared.reread_ts = START_TS;
    ck_assert(!may_join(prepared));
    remove_store();
}
END_TEST

START_TEST(test_a_stream_that_skipped_gtids_joins_once_its_hold_has_passed_them) {
    open_fresh();
    append_mark(mark_at(200));
    Pb__Mark start = mark_at(START_TS);
    start.skip_gtids = "0-1-7";
    begin("skipper", start);
    ck_assert(!stream_may_join(stream, stream_of("feed")));
    append_mark(mark_at(200));
    ck_assert(!stream_may_join(stream, stream_of("feed")) && !stream_may_join(stream_of("feed"), stream));
    hold_move(hold, 200);
    ck_assert(stream_may_join(stream, stream_of("feed")));
    remove_store();
}
END_TEST

START_TEST(test_a_fork_has_the_past_but_not_the_future) {
    open_shared();
    append("a", 110, 110, "1", 115);
    append("a", 120, 120, "2", 0);
    fork_hold();
    append("a", 120, 120, "x", 125);
    turn_to("other");
    append("b", 120, 120, "3", 125);
    reopen();
    expect_all(START_TS, "1x");
    turn_to("other");
    expect_all(START_TS, "123");
    hold_release(hold);
    reopen();
    expect_all(START_TS, "1x");
    remove_store();
}
END_TEST

START_TEST(test_a_fork_that_stands_still_keeps_only_the_past) {
    open_shared();
    append_mib(110);
    fork_hold();
    ck_assert_uint_eq(event_store_backlog_bytes(store) >> 20, 1);
    turn_to("other");
    append_mib(120);
    append_mib(130);
    hold_move(hold, 131);
    ck_assert_uint_eq(event_store_backlog_bytes(store) >> 20, 1);
    remove_store();
}
END_TEST

START_TEST(test_a_fork_that_comes_back_is_counted_once) {
    open_shared();
    append_mib(110);
    append_mib(120);
    hold_move(event_store_find_hold(store, "other"), 111);
    fork_hold();
    ck_assert(stream_may_join(stream, stream_of("other")));
    stream_join(stream, stream_of("other"));
    ck_assert_uint_eq(hold_bytes(hold) >> 20, 2);
    remove_store();
}
END_TEST

static void collect_until_below(uint64_t bytes) {
    while (event_store_disk_bytes(store) >= bytes) {
        event_store_flush(store);
        ck_assert(event_store_collect_garbage(store, 1, NULL));
        g_usleep(10 * G_TIME_SPAN_MILLISECOND);
    }
}

START_TEST(test_the_disk_is_reclaimed_but_not_what_a_fork_needs) {
    open_shared();
    append("b", 105, 105, "kept", 106);
    fork_hold();
    turn_to("other");
    for (uint64_t ts = 110; ts < 190; ts += 10)
        append_mib(ts);
    hold_release(hold);
    collect_until_below(2 << 20);
    reopen();
    expect_all(START_TS, "kept");
    remove_store();
}
END_TEST

START_TEST(test_spans_are_forgotten_once_every_hold_has_passed_them) {
    open_fresh();
    append("gone", 105, 105, "", 106);
    append("a", 110, 110, "passed", 115);
    append("b", 120, 120, "1", 125);
    append("a", 130, 130, "2", 0);
    g_auto(SpanList) changed = {0};
    stream_list_changed_spans(stream, &changed);
    hold_move(hold, 115);
    ck_assert(event_store_collect_garbage(store, UINT64_MAX, NULL));
    append_mark(mark_at(135));
    g_auto(SpanList) all = {0};
    size_t count = 0;
    stream_list_spans(stream, 0, &all);
    span_list_field(&all, &count);
    ck_assert_uint_eq(count, 2);
    expect_all(115, "12");
    remove_store();
}
END_TEST

UNIT_SUITE(event_store, test_chunks_show_once_resolved_ts_covers_them,
           test_resuming_deletes_all_above_resolved_ts, test_a_short_scan_holds_every_row_up_to_its_horizon,
           test_spans_are_listed_by_change_and_after_a_reopening, test_a_scan_below_the_floor_is_an_error,
           test_a_hold_serves_only_its_own_checkpoints_that_the_stream_covers,
           test_a_checkpoint_that_skips_gtids_gets_nothing_that_others_have_read,
           test_a_hold_remembers_its_uri, test_the_oldest_hold_keeps_the_rows_across_a_reopening,
           test_a_new_stream_never_finds_the_rows_of_an_ended_one,
           test_an_earlier_stream_joins_where_the_stored_range_begins, test_only_streams_of_the_same_log_join,
           test_a_hold_moves_to_a_narrower_stream_with_its_past,
           test_a_stream_joins_none_that_missed_its_prepared_transaction,
           test_a_stream_that_skipped_gtids_joins_once_its_hold_has_passed_them,
           test_a_fork_has_the_past_but_not_the_future, test_a_fork_that_stands_still_keeps_only_the_past,
           test_a_fork_that_comes_back_is_counted_once, test_the_disk_is_reclaimed_but_not_what_a_fork_needs,
           test_spans_are_forgotten_once_every_hold_has_passed_them)
