#include "appliance/sources/tikv/feed/txn_matcher.h"
#include "appliance/sources/tikv/rpc/fields.h"
#include "tests/unit/unit.h"

#include <inttypes.h>

enum {
    AFTER_TS = 10
};

static TxnMatcher matcher;
static Buffer taken;

static bool take(G_GNUC_UNUSED void *context, const TikvRow *row, G_GNUC_UNUSED GError **error) {
    buffer_printf(&taken, "%" PRIu64 " %s ", row->commit_ts, row->is_delete ? "delete" : "put");
    buffer_add_slice(&taken, row->key);
    buffer_add_byte(&taken, ':');
    buffer_add_slice(&taken, row->old_value);
    buffer_add_byte(&taken, '>');
    buffer_add_slice(&taken, row->value);
    buffer_add_byte(&taken, ';');
    return true;
}

/* A NULL value makes a delete. */
static Tikv__Entry entry_of(Tikv__EntryType type, uint64_t start_ts, uint64_t commit_ts, const char *key,
                            const char *old_value, const char *value) {
    Tikv__Entry entry = TIKV__ENTRY__INIT;
    entry.type = type;
    entry.start_ts = start_ts;
    entry.commit_ts = commit_ts;
    entry.operation = value == NULL ? TIKV__OPERATION__DELETE : TIKV__OPERATION__PUT;
    entry.key = field_of(slice_of_text(key));
    entry.old_value = field_of(slice_of_text(old_value));
    entry.value = field_of(slice_of_text(value == NULL ? "" : value));
    return entry;
}

static bool try_add(Tikv__Entry entry, GError **error) {
    return txn_matcher_add(&matcher, &entry, &(MatchOutput){take, NULL}, error);
}

static void add(Tikv__Entry entry) {
    ck_assert(try_add(entry, NULL));
}

static void prewrite(uint64_t start_ts, const char *key, const char *old_value, const char *value) {
    add(entry_of(TIKV__ENTRY_TYPE__PREWRITE, start_ts, 0, key, old_value, value));
}

static void commit(uint64_t start_ts, uint64_t commit_ts, const char *key) {
    add(entry_of(TIKV__ENTRY_TYPE__COMMIT, start_ts, commit_ts, key, "", ""));
}

static void roll_back(uint64_t start_ts, const char *key) {
    add(entry_of(TIKV__ENTRY_TYPE__ROLLBACK, start_ts, 0, key, "", ""));
}

static void initialize(void) {
    add(entry_of(TIKV__ENTRY_TYPE__INITIALIZED, 0, 0, "", "", ""));
}

static void begin(void) {
    txn_matcher_forget(&matcher);
    matcher = txn_matcher_after(AFTER_TS);
    taken.size = 0;
}

#define assert_taken(rows) ck_assert_str_eq(buffer_text(&taken), rows)

START_TEST(test_only_committed_prewrites_become_rows) {
    begin();
    initialize();
    prewrite(11, "a", "", "lost");
    roll_back(11, "a");
    roll_back(11, "never prewritten");
    prewrite(12, "a", "1", "2");
    prewrite(12, "a", "1", ""); /* A heartbeat. */
    prewrite(12, "b", "3", NULL);
    assert_taken("");
    commit(12, 13, "a");
    add(entry_of(TIKV__ENTRY_TYPE__COMMIT, 12, 13, "b", "", NULL));
    add(entry_of(TIKV__ENTRY_TYPE__COMMITTED, 14, 15, "c", "", "4"));
    assert_taken("13 put a:1>2;13 delete b:3>;15 put c:>4;");
    ck_assert_uint_eq(matcher.bytes, 0);
    ck_assert(!txn_matcher_resolve(&matcher, 20));
    ck_assert(!txn_matcher_resolve(&matcher, 19));
    ck_assert_uint_eq(matcher.resolved_ts, 20);
}
END_TEST

START_TEST(test_live_entries_may_overtake_the_scan) {
    begin();
    prewrite(11, "a", "", ""); /* A heartbeat, before the scan has come to its lock. */
    commit(11, 12, "a");
    roll_back(13, "b");
    commit(14, 15, "c");
    prewrite(16, "d", "", "live");
    commit(16, 17, "d");
    prewrite(11, "a", "1", "2");
    prewrite(13, "b", "", "lost");
    add(entry_of(TIKV__ENTRY_TYPE__COMMITTED, 14, 15, "c", "", "scanned"));
    txn_matcher_resolve(&matcher, 30);
    ck_assert_uint_eq(matcher.resolved_ts, AFTER_TS);
    initialize();
    assert_taken("17 put d:>live;15 put c:>scanned;12 put a:1>2;");
    ck_assert_uint_eq(matcher.bytes, 0);
    ck_assert(!txn_matcher_resolve(&matcher, 30));
}
END_TEST

START_TEST(test_the_latest_generation_wins) {
    begin();
    Tikv__Entry flush = entry_of(TIKV__ENTRY_TYPE__PREWRITE, 11, 0, "a", "", "first");
    flush.generation = 1;
    add(flush);
    commit(11, 12, "a");
    Tikv__Entry later = entry_of(TIKV__ENTRY_TYPE__PREWRITE, 11, 0, "a", "", "second");
    later.generation = 2;
    add(later);
    add(flush);
    initialize();
    assert_taken("12 put a:>second;");
}
END_TEST

START_TEST(test_flushes_of_unknown_order_are_read_again) {
    begin();
    prewrite(11, "a", "", "second");
    prewrite(11, "a", "", "third");
    prewrite(11, "a", "", "first"); /* The scan's. */
    prewrite(11, "a", "", "first");
    initialize();
    commit(11, 15, "a");
    assert_taken("");
    ck_assert(txn_matcher_resolve(&matcher, 20));
    ck_assert_uint_eq(matcher.resolved_ts, 14);
}
END_TEST

START_TEST(test_a_flush_after_the_scan_is_the_latest) {
    begin();
    prewrite(11, "a", "", "second");
    prewrite(11, "a", "", "first");
    prewrite(11, "b", "", "same");
    prewrite(11, "b", "", "same");
    initialize();
    prewrite(11, "a", "", "third");
    commit(11, 15, "a");
    commit(11, 15, "b");
    assert_taken("15 put a:>third;15 put b:>same;");
    ck_assert(!txn_matcher_resolve(&matcher, 20));
}
END_TEST

START_TEST(test_a_commit_from_before_the_start_is_dropped) {
    begin();
    prewrite(5, "a", "", "1");
    initialize();
    commit(5, AFTER_TS, "a");
    commit(5, AFTER_TS, "never prewritten");
    assert_taken("");
    ck_assert_uint_eq(matcher.bytes, 0);
    ck_assert(!txn_matcher_resolve(&matcher, 20));
}
END_TEST

START_TEST(test_what_is_forgotten_holds_resolved_ts_and_is_read_again) {
    begin();
    initialize();
    prewrite(11, "a", "", "1");
    txn_matcher_forget(&matcher);
    prewrite(11, "b", "", "2");
    ck_assert_uint_eq(matcher.bytes, 0);
    commit(11, 20, "a");
    ck_assert(!txn_matcher_resolve(&matcher, 11));
    commit(11, 20, "b");
    ck_assert(txn_matcher_resolve(&matcher, 30));
    ck_assert_uint_eq(matcher.resolved_ts, 19);
    assert_taken("");
}
END_TEST

START_TEST(test_a_forgotten_early_commit_is_read_again) {
    begin();
    commit(11, 15, "a");
    txn_matcher_forget(&matcher);
    prewrite(11, "a", "", "1");
    initialize();
    ck_assert(txn_matcher_resolve(&matcher, 15));
    ck_assert_uint_eq(matcher.resolved_ts, 14);
}
END_TEST

START_TEST(test_a_commit_without_a_value_is_read_again) {
    begin();
    initialize();
    prewrite(11, "a", "", "");
    commit(11, 18, "a");
    commit(12, 19, "never prewritten");
    ck_assert(txn_matcher_resolve(&matcher, 30));
    ck_assert_uint_eq(matcher.resolved_ts, 17);
    assert_taken("");
}
END_TEST

START_TEST(test_a_commit_at_resolved_ts_is_fatal) {
    begin();
    initialize();
    txn_matcher_resolve(&matcher, 20);
    g_autoptr(GError) error = NULL;
    ck_assert(!try_add(entry_of(TIKV__ENTRY_TYPE__COMMITTED, 11, 20, "a", "", "1"), &error));
    ck_assert(error_is(error, RF_ERROR_FATAL));
    assert_contains(error->message, "at TSO 20 after it had resolved up to 20");
}
END_TEST

UNIT_SUITE(txn_matcher, test_only_committed_prewrites_become_rows, test_live_entries_may_overtake_the_scan,
           test_the_latest_generation_wins, test_flushes_of_unknown_order_are_read_again,
           test_a_flush_after_the_scan_is_the_latest, test_a_commit_from_before_the_start_is_dropped,
           test_what_is_forgotten_holds_resolved_ts_and_is_read_again,
           test_a_forgotten_early_commit_is_read_again, test_a_commit_without_a_value_is_read_again,
           test_a_commit_at_resolved_ts_is_fatal)
