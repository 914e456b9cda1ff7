#include "sinks/mysql/causality.h"
#include "sinks/mysql/compactor.h"
#include "tests/unit/rows.h"
#include "tests/unit/unit.h"

enum {
    KEY,  /* The primary key, without regard to case or trailing spaces. */
    NAME, /* Unique in its first PREFIX characters, also without regard to an accent. May be NULL. */
    VALUE,
    COLUMNS
};
enum {
    PREFIX = 3,
    TEXT_MAX = 8,
    ROWS_MAX = 200,
    LANES = 4,
};

static const uint8_t uses[COLUMNS] = {COLUMN_IN_IDENTITY, COLUMN_IN_OTHER_UNIQUE_KEY, 0};
static const UniqueKey keys[] = {
    {(UniquePart[]){{KEY, 0, MATCH_CASELESS}}, 1, false},
    {(UniquePart[]){{NAME, PREFIX, MATCH_CASELESS}}, 1, false},
};
static const TableKeys table_keys = {{COLUMNS, uses}, keys, G_N_ELEMENTS(keys)};

/* In Latin-1. An empty name stands for NULL. */
typedef struct {
    char key[TEXT_MAX];
    char name[TEXT_MAX];
    int64_t value;
} Record;

/* A table that refuses what a server would. */
typedef struct {
    Record rows[ROWS_MAX];
    size_t count;
} Table;

static int letter_at(const char *text, size_t index) {
    if (index >= strlen(text))
        return ' ';
    return text[index] == '\xe4' ? 'a' : g_ascii_tolower(text[index]);
}

static bool collate_equal(const char *a, const char *b, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (letter_at(a, i) != letter_at(b, i))
            return false;
    }
    return true;
}

static bool table_insert(Table *table, const Record *row) {
    for (size_t i = 0; i < table->count; i++) {
        const Record *other = &table->rows[i];
        bool are_named = row->name[0] != '\0' && other->name[0] != '\0';
        if (collate_equal(row->key, other->key, TEXT_MAX) ||
            (are_named && collate_equal(row->name, other->name, PREFIX)))
            return false;
    }
    if (table->count == ROWS_MAX)
        return false;
    table->rows[table->count++] = *row;
    return true;
}

static bool table_delete(Table *table, const Record *row) {
    for (size_t i = 0; i < table->count; i++) {
        if (memcmp(&table->rows[i], row, sizeof *row) == 0) {
            table->rows[i] = table->rows[--table->count];
            return true;
        }
    }
    return false;
}

static void add_record(Buffer *out, const Record *row) {
    if (row == NULL)
        return;
    cell_add_bytes(out, CELL_BYTES, slice_of_text(row->key));
    if (row->name[0] == '\0')
        buffer_add_byte(out, CELL_NULL);
    else
        cell_add_bytes(out, CELL_BYTES, slice_of_text(row->name));
    cell_add_number(out, CELL_INT, (uint64_t)row->value);
}

static void log_change(Buffer *log, const Record *before, const Record *after) {
    RowKind changed = after == NULL ? ROW_DELETE : ROW_UPDATE;
    size_t start = row_start(log);
    add_record(log, before);
    size_t after_start = log->size;
    add_record(log, after);
    row_finish(log, start, after_start, (RowHeader){.kind = before == NULL ? ROW_INSERT : changed});
}

static Record record_of(Slice image) {
    Cell cells[COLUMNS] = {0};
    ck_assert(image_read(image, cells, COLUMNS));
    Record row = {.value = cells[VALUE].as_int};
    wire_copy(&cells[KEY].bytes, row.key, cells[KEY].bytes.size);
    if (cells[NAME].kind != CELL_NULL)
        wire_copy(&cells[NAME].bytes, row.name, cells[NAME].bytes.size);
    return row;
}

static void draw_text(char *text, const char *letters, int length, GRand *dice) {
    memset(text, 0, TEXT_MAX);
    for (int i = 0; i < length; i++)
        text[i] = letters[g_rand_int_range(dice, 0, (gint32)strlen(letters))];
}

/* Tries a random insert, update or delete, and logs it if the table takes it. */
static void change_at_random(Table *table, const char *letters, GRand *dice, Buffer *log) {
    bool inserts = table->count == 0 || g_rand_int_range(dice, 0, 3) == 0;
    Record before = inserts ? (Record){0} : table->rows[g_rand_int_range(dice, 0, (gint32)table->count)];
    Record after = before;
    after.value = g_rand_int(dice);
    if (inserts || g_rand_int_range(dice, 0, 3) == 0)
        draw_text(after.key, letters, g_rand_int_range(dice, 3, 5), dice);
    if (inserts || g_rand_boolean(dice))
        draw_text(after.name, letters, g_rand_int_range(dice, 0, 6), dice);
    bool deletes = !inserts && g_rand_int_range(dice, 0, 4) == 0;
    if (!inserts)
        table_delete(table, &before);
    if (deletes || table_insert(table, &after))
        log_change(log, inserts ? NULL : &before, deletes ? NULL : &after);
    else if (!inserts)
        table_insert(table, &before);
}

static void apply_change(Table *table, Slice before, Slice after) {
    if (before.size > 0) {
        Record row = record_of(before);
        ck_assert(table_delete(table, &row));
    }
    if (after.size > 0) {
        Record row = record_of(after);
        ck_assert(table_insert(table, &row));
    }
}

static void apply_compacted(Table *table, const GArray *rows) {
    Compactor *compactor = compactor_new();
    compactor_begin(compactor, table_keys.shape);
    for (guint i = 0; i < rows->len; i++)
        ck_assert(compactor_add(compactor, &g_array_index(rows, Row, i)));
    const NetEffect *effect = compactor_finish(compactor, false);
    const GPtrArray *lists[] = {effect->deletes, effect->updates, effect->inserts};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (guint i = 0; i < lists[list]->len; i++) {
            const NetChange *change = lists[list]->pdata[i];
            apply_change(table, lists[list] == effect->inserts ? (Slice){0} : change->before,
                         lists[list] == effect->deletes ? (Slice){0} : change->after);
        }
    }
    compactor_free(compactor);
}

/* Returns how many independent sets the log has. */
static size_t analyse(Causality *causality, TableKeys table, const Buffer *log) {
    causality_begin(causality, table);
    Row row;
    for (Slice rows = buffer_slice(log); row_next(&rows, &row);)
        ck_assert(causality_add(causality, &row));
    return causality_finish(causality);
}

/* Some lanes commit, in any order. After a crash the rows of the others come again, one by one. */
static void apply_in_lanes(Table *table, const Buffer *log, const uint8_t *lanes, GRand *dice) {
    bool has_committed[LANES] = {false};
    Row row;
    for (int tries = g_rand_int_range(dice, 0, 3 * LANES); tries > 0; tries--) {
        int lane = g_rand_int_range(dice, 0, LANES);
        g_autoptr(GArray) own = g_array_new(false, false, sizeof row);
        const uint8_t *next = lanes;
        for (Slice rows = buffer_slice(log); !has_committed[lane] && row_next(&rows, &row); next++) {
            if (*next == lane)
                g_array_append_val(own, row);
        }
        apply_compacted(table, own);
        has_committed[lane] = true;
    }
    for (Slice rows = buffer_slice(log); row_next(&rows, &row); lanes++) {
        if (!has_committed[*lanes])
            apply_change(table, row.before, row.after);
    }
}

/* Returns the mean number of independent sets in a window. */
static size_t check_against_serial_apply(const char *letters) {
    const size_t windows = 400;
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    Causality *causality = causality_new();
    Table source = {0};
    Table target = {0};
    size_t set_count = 0;
    for (size_t window = 0; window < windows; window++) {
        g_auto(Buffer) log = {0};
        for (int left = g_rand_int_range(dice, 1, 120); left > 0; left--)
            change_at_random(&source, letters, dice, &log);
        set_count += analyse(causality, table_keys, &log);
        apply_in_lanes(&target, &log, causality_lanes(causality, LANES), dice);
        Table rest = target;
        for (size_t i = 0; i < source.count; i++)
            ck_assert(table_delete(&rest, &source.rows[i]));
        ck_assert_uint_eq(rest.count, 0);
    }
    causality_free(causality);
    return set_count / windows;
}

START_TEST(test_lanes_in_any_order_equal_serial_apply) {
    ck_assert_uint_gt(check_against_serial_apply("abcdABCD "), 8);
}
END_TEST

START_TEST(test_so_they_do_where_other_bytes_may_be_equal) {
    ck_assert_uint_gt(check_against_serial_apply("abcdAB\xe4 "), 1);
}
END_TEST

START_TEST(test_lanes_are_even_ranges_of_keys) {
    const int64_t row_count = 4000;
    const UniqueKey key = {(UniquePart[]){{0, 0, MATCH_BYTES}}, 1, false};
    g_auto(Buffer) log = {0};
    for (int64_t i = 0; i < row_count; i++)
        add_row(&log, (Position){1, 1}, NULL, (int64_t[]){i - 1000}, 1);
    for (int i = 0; i < 10000; i++) /* One hot row weighs no more than any other. */
        add_row(&log, (Position){2, 1}, (int64_t[]){0}, (int64_t[]){0}, 1);
    Causality *causality = causality_new();
    ck_assert_uint_eq(analyse(causality, (TableKeys){{1, uses}, &key, 1}, &log), row_count);
    const uint8_t *lanes = causality_lanes(causality, LANES);
    for (int64_t i = 0; i < row_count; i += 100)
        ck_assert_int_eq(lanes[i + 50], i * LANES / row_count);
    causality_free(causality);
}
END_TEST

static size_t sets_when_passing(UniquePart part, bool is_hidden, const char *freed, const char *taken) {
    const UniqueKey key = {&part, 1, is_hidden};
    Record leaving = {.key = "1"};
    Record coming = {.key = "2"};
    g_strlcpy(leaving.name, freed, TEXT_MAX);
    g_strlcpy(coming.name, taken, TEXT_MAX);
    g_auto(Buffer) log = {0};
    log_change(&log, &leaving, NULL);
    log_change(&log, NULL, &coming);
    Causality *causality = causality_new();
    size_t count = analyse(causality, (TableKeys){{COLUMNS, uses}, &key, 1}, &log);
    causality_free(causality);
    return count;
}

START_TEST(test_what_counts_as_the_same_value) {
    ck_assert_uint_eq(sets_when_passing((UniquePart){NAME, 0, MATCH_BYTES}, false, "a", "A"), 2);
    ck_assert_uint_eq(sets_when_passing((UniquePart){NAME, 0, MATCH_BYTES}, false, "a", "a  "), 1);
    ck_assert_uint_eq(sets_when_passing((UniquePart){NAME, 2, MATCH_BYTES}, false, "abc", "abd"), 1);
    ck_assert_uint_eq(sets_when_passing((UniquePart){NAME, 0, MATCH_CASELESS}, false, "a", "b"), 2);
    ck_assert_uint_eq(sets_when_passing((UniquePart){NAME, 0, MATCH_CASELESS}, false, "ss", "\xdf"), 1);
    ck_assert_uint_eq(sets_when_passing((UniquePart){NAME, 0, MATCH_UNKNOWN}, false, "i", "j"), 1);
    ck_assert_uint_eq(sets_when_passing((UniquePart){NAME, 0, MATCH_UNKNOWN}, false, "", ""), 2);
    ck_assert_uint_eq(sets_when_passing((UniquePart){VALUE, 0, MATCH_BYTES}, true, "a", "b"), 1);
}
END_TEST

START_TEST(test_only_plain_collations_are_folded) {
    ck_assert_int_eq(key_match_of(NULL), MATCH_BYTES);
    ck_assert_int_eq(key_match_of("utf16_bin"), MATCH_BYTES);
    ck_assert_int_eq(key_match_of("utf8mb4_0900_ai_ci"), MATCH_CASELESS);
    ck_assert_int_eq(key_match_of("latin1_swedish_ci"), MATCH_CASELESS);
    ck_assert_int_eq(key_match_of("utf8mb4_la_0900_ai_ci"), MATCH_UNKNOWN);
    ck_assert_int_eq(key_match_of("utf8mb4_roman_ci"), MATCH_UNKNOWN);
    ck_assert_int_eq(key_match_of("ucs2_general_ci"), MATCH_UNKNOWN);
}
END_TEST

UNIT_SUITE(causality, test_lanes_in_any_order_equal_serial_apply,
           test_so_they_do_where_other_bytes_may_be_equal, test_lanes_are_even_ranges_of_keys,
           test_what_counts_as_the_same_value, test_only_plain_collations_are_folded)
