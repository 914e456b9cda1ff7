#include "sinks/mysql/compactor.h"
#include "tests/unit/rows.h"
#include "tests/unit/unit.h"

enum {
    KEY,
    UNIQUE,
    VALUE,
    COLUMNS
};
enum {
    KEYS = 12
};

static const uint8_t uses[COLUMNS] = {COLUMN_IN_IDENTITY, COLUMN_IN_OTHER_UNIQUE_KEY, 0};

/* A table that refuses what a server would. */
typedef struct {
    bool has[KEYS];
    int64_t rows[KEYS][COLUMNS];
} Table;

static bool table_insert(Table *table, const int64_t *row) {
    for (int key = 0; key < KEYS; key++) {
        if (table->has[key] && (key == row[KEY] || table->rows[key][UNIQUE] == row[UNIQUE]))
            return false;
    }
    table->has[row[KEY]] = true;
    memcpy(table->rows[row[KEY]], row, sizeof table->rows[0]);
    return true;
}

static bool table_delete(Table *table, int64_t key) {
    bool had = table->has[key];
    table->has[key] = false;
    memset(table->rows[key], 0, sizeof table->rows[0]);
    return had;
}

/* Tries a random insert, update or delete, and logs it if the table takes it. */
static void change_at_random(Table *table, GRand *dice, Buffer *log) {
    int key = g_rand_int_range(dice, 0, KEYS);
    Table changed = *table;
    const int64_t *before = table_delete(&changed, key) ? table->rows[key] : NULL;
    int64_t after[COLUMNS] = {g_rand_boolean(dice) ? key : g_rand_int_range(dice, 0, KEYS),
                              g_rand_int_range(dice, 0, KEYS), g_rand_int(dice)};
    if (before != NULL && g_rand_boolean(dice))
        after[UNIQUE] = before[UNIQUE];
    bool deletes = before != NULL && g_rand_int_range(dice, 0, 4) == 0;
    if (!deletes && !table_insert(&changed, after))
        return;
    add_row(log, (Position){1, log->size}, before, deletes ? NULL : after, COLUMNS);
    *table = changed;
}

static void read_integers(Slice image, int64_t *row) {
    Cell cells[COLUMNS] = {0};
    ck_assert(image_read(image, cells, COLUMNS));
    for (int i = 0; i < COLUMNS; i++)
        row[i] = cells[i].as_int;
}

static void apply_effect(Table *table, const NetEffect *effect) {
    int64_t row[COLUMNS];
    for (guint i = 0; i < effect->deletes->len; i++) {
        read_integers(((const NetChange *)effect->deletes->pdata[i])->before, row);
        ck_assert(table_delete(table, row[KEY]));
    }
    for (guint i = 0; i < effect->updates->len; i++) {
        read_integers(((const NetChange *)effect->updates->pdata[i])->after, row);
        ck_assert(table_delete(table, row[KEY]) && table_insert(table, row));
    }
    for (guint i = 0; i < effect->inserts->len; i++) {
        read_integers(((const NetChange *)effect->inserts->pdata[i])->after, row);
        ck_assert(table_insert(table, row));
    }
}

static bool compact(Compactor *compactor, const Buffer *log) {
    compactor_begin(compactor, (RowShape){COLUMNS, uses});
    Row row;
    for (Slice rows = buffer_slice(log); row_next(&rows, &row);) {
        if (!compactor_add(compactor, &row))
            return false;
    }
    return true;
}

START_TEST(test_the_net_effect_equals_serial_apply) {
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    Compactor *compactor = compactor_new();
    Table source = {0};
    Table target = {0};
    for (int window = 0; window < 2000; window++) {
        g_auto(Buffer) log = {0};
        for (int left = g_rand_int_range(dice, 1, 40); left > 0; left--)
            change_at_random(&source, dice, &log);
        ck_assert(compact(compactor, &log));
        apply_effect(&target, compactor_finish(compactor, false));
        ck_assert_mem_eq(source.has, target.has, sizeof source.has);
        ck_assert_mem_eq(source.rows, target.rows, sizeof source.rows);
    }
    compactor_free(compactor);
}
END_TEST

START_TEST(test_many_updates_become_one_for_each_row_in_key_order) {
    g_auto(Buffer) log = {0};
    for (int64_t step = 0; step < 3000; step++) {
        int64_t key = 500 - step % 1000;
        add_row(&log, (Position){1, 1}, (int64_t[]){key, key, step - 1000}, (int64_t[]){key, key, step},
                COLUMNS);
    }
    Compactor *compactor = compactor_new();
    ck_assert(compact(compactor, &log));
    const NetEffect *effect = compactor_finish(compactor, false);
    ck_assert_uint_eq(effect->deletes->len + effect->inserts->len, 0);
    ck_assert_uint_eq(effect->updates->len, 1000);
    int64_t first[COLUMNS];
    read_integers(((const NetChange *)effect->updates->pdata[0])->after, first);
    ck_assert_int_eq(first[KEY], -499);
    ck_assert_int_eq(first[VALUE], 2999);
    compactor_free(compactor);
}
END_TEST

START_TEST(test_a_short_lived_row_is_deleted_only_when_overwriting) {
    const int64_t row[COLUMNS] = {1, 1, 1};
    g_auto(Buffer) log = {0};
    add_row(&log, (Position){1, 1}, NULL, row, COLUMNS);
    add_row(&log, (Position){1, 2}, row, NULL, COLUMNS);
    Compactor *compactor = compactor_new();
    ck_assert(compact(compactor, &log));
    ck_assert_uint_eq(compactor_finish(compactor, false)->deletes->len, 0);
    ck_assert_uint_eq(compactor_finish(compactor, true)->deletes->len, 1);
    add_row(&log, (Position){1, 3}, row, NULL, COLUMNS);
    ck_assert(!compact(compactor, &log));
    compactor_free(compactor);
}
END_TEST

UNIT_SUITE(compactor, test_the_net_effect_equals_serial_apply,
           test_many_updates_become_one_for_each_row_in_key_order,
           test_a_short_lived_row_is_deleted_only_when_overwriting)
