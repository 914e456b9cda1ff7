#include "appliance/migration/repair.h"

#include "appliance/sources/mysql/copy/result_cells.h"
#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/value_sql.h"

#define EXACT_MODE "ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO"

enum {
    STATEMENT_BYTES = 512 << 10,
    IDENTITY_BYTES_MAX = 21,
    IDENTITIES_AT_ONCE_MAX = 50000,
};

typedef struct {
    Db *writer;
    FeedHold *hold;
    TablePair *pair;
    Slice where;
    Buffer statement;
    Buffer image;
    JsonTree tree;
    const char *obstacle;
} Repair;

/* Not strict, since the source may hold what a strict server refuses. Without foreign key checks nothing
 * cascades. */
Db *repair_connect(const DbAddress *target, GError **error) {
    g_autoptr(Db) db = db_connect(target, error);
    if (db == NULL ||
        !db_runf(db, error,
                 "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; SET sql_mode = '" EXACT_MODE
                 "', foreign_key_checks = 0, unique_checks = 1, completion_type = 0, "
                 "group_concat_max_len = 4294967295, lock_wait_timeout = 5, innodb_lock_wait_timeout = 5%s",
                 db->is_mariadb ? ", check_constraint_checks = 0" : ""))
        return NULL;
    return g_steal_pointer(&db);
}

const char *repair_obstacle(const TablePair *pair) {
    const CatalogTable *target = pair->sides[DB_TARGET].table;
    const Endpoints *endpoints = pair->endpoints;
    if ((row_rules_effects(endpoints->rows, pair->database, pair->name) & ROWS_DROP_TRANSACTIONS) != 0)
        return "it would bring in what ignore-txn-start-ts keeps out; take that key out of the configuration "
               "first";
    if (ddl_rules_may_keep_rows(endpoints->ddls, pair->database, pair->name))
        return "an event filter may have kept DDL from removing rows there; take that filter out first";
    if (pair->column_faults->len > 0)
        return "the columns differ; give the target's table the source's";
    if (target->has_triggers)
        return "its triggers on the target would fire; drop them there first";
    if (target->is_versioned)
        return "a table's history cannot be rewritten by row; load it again from mariadb-dump --dump-history";
    return NULL;
}

static bool confirm_hold(const Repair *repair, GError **error) {
    return repair->hold == NULL || feed_hold_confirm(repair->hold, error);
}

/* What a table without transactions is given cannot be taken back, so the hold is confirmed each time. */
static bool flush(Repair *repair, GError **error) {
    if (repair->statement.size == 0)
        return true;
    bool is_final = !repair->pair->sides[DB_TARGET].table->is_transactional;
    bool is_written = (!is_final || confirm_hold(repair, error)) &&
                      db_run(repair->writer, buffer_slice(&repair->statement), error);
    buffer_reset(&repair->statement, (size_t)2 * STATEMENT_BYTES);
    return is_written;
}

/* A sequence has one row, which an INSERT overwrites. */
static bool delete_rows(Repair *repair, const Difference *differences, size_t count, GError **error) {
    TableSide *target = &repair->pair->sides[DB_TARGET];
    bool has_rows = false;
    for (size_t i = 0; i < count; i++)
        has_rows |= differences[i].counts[DB_TARGET] > 0;
    if (!has_rows || target->table->is_sequence)
        return true;
    buffer_printf(&repair->statement, "DELETE FROM %s", target->span);
    differences_add_sql(target, repair->where, differences, count, &repair->statement);
    return flush(repair, error);
}

/* The target's column for one of the source's, or NULL if it is cut or the target generates it. */
static const CatalogColumn *written_column(const TablePair *pair, guint source_index) {
    const CatalogTable *target = pair->sides[DB_TARGET].table;
    const CatalogColumn *source = catalog_column(pair->sides[DB_SOURCE].table, source_index);
    if (table_pair_cuts(pair, source))
        return NULL;
    const CatalogColumn *column = catalog_column(target, (size_t)catalog_find_column(target, source->name));
    return column->is_generated ? NULL : column;
}

static bool collide_alike(const CatalogColumn *source, const CatalogColumn *target) {
    return g_str_equal(source->name, target->name) && g_str_equal(source->data_type, target->data_type) &&
           g_strcmp0(source->collation, target->collation) == 0 && source->length == target->length &&
           source->scale == target->scale && source->is_unsigned == target->is_unsigned &&
           !target->is_generated;
}

static bool is_same_key(const TablePair *pair, const CatalogKey *source, const CatalogKey *target) {
    if (source->has_expression || target->has_expression || target->has_prefix ||
        source->columns->len != target->columns->len)
        return false;
    for (guint i = 0; i < source->columns->len; i++) {
        const CatalogColumn *column =
            catalog_column(pair->sides[DB_SOURCE].table, g_array_index(source->columns, guint, i));
        if (table_pair_cuts(pair, column) ||
            !collide_alike(column, catalog_column(pair->sides[DB_TARGET].table,
                                                  g_array_index(target->columns, guint, i))))
            return false;
    }
    return true;
}

static bool source_has_key(const TablePair *pair, const CatalogKey *target) {
    const GPtrArray *keys = pair->sides[DB_SOURCE].table->unique_keys;
    for (guint i = 0; i < keys->len; i++) {
        if (is_same_key(pair, keys->pdata[i], target))
            return true;
    }
    return false;
}

/* A row that REPLACE pushes out for one of the source's unique keys cannot be the source's either, and is
 * found in its turn. Under any other key it may be a good row. */
static bool may_replace(const TablePair *pair) {
    const CatalogTable *target = pair->sides[DB_TARGET].table;
    for (guint i = 0; i < target->unique_keys->len; i++) {
        if (!source_has_key(pair, target->unique_keys->pdata[i]))
            return false;
    }
    return !target->is_sequence;
}

static void start_insert(Repair *repair) {
    const TablePair *pair = repair->pair;
    const char *verb = may_replace(pair) ? "REPLACE" : "INSERT";
    buffer_printf(&repair->statement, "%s INTO %s (", verb, pair->sides[DB_TARGET].span);
    const char *separator = "";
    for (guint i = 0; i < pair->sides[DB_SOURCE].table->columns->len; i++) {
        const CatalogColumn *column = written_column(pair, i);
        if (column == NULL)
            continue;
        buffer_printf(&repair->statement, "%s%s", separator, column->quoted_name);
        separator = ",";
    }
    buffer_add_text(&repair->statement, ") VALUES ");
}

static bool add_values(Repair *repair, GError **error) {
    const CatalogTable *source = repair->pair->sides[DB_SOURCE].table;
    Slice image = buffer_slice(&repair->image);
    const char *separator = "";
    Cell cell = {0};
    buffer_add_byte(&repair->statement, '(');
    for (guint i = 0; cell_next(&image, &cell); i++) {
        const CatalogColumn *column = written_column(repair->pair, i);
        if (column == NULL)
            continue;
        ValueFormat format = value_format(column, catalog_column(source, i)->charset);
        buffer_add_text(&repair->statement, separator);
        if (!value_sql_add(&repair->statement, &format, &cell, error))
            return false;
        separator = ",";
    }
    buffer_add_byte(&repair->statement, ')');
    return true;
}

static bool insert_row(Repair *repair, MYSQL_ROW row, const unsigned long *sizes, GError **error) {
    buffer_reset(&repair->image, STATEMENT_BYTES);
    if (!result_cells_add_image(repair->pair->sides[DB_SOURCE].table, row, sizes, &repair->tree,
                                &repair->image, error))
        return false;
    if (repair->statement.size + repair->image.size > STATEMENT_BYTES && !flush(repair, error))
        return false;
    if (repair->statement.size == 0)
        start_insert(repair);
    else
        buffer_add_byte(&repair->statement, ',');
    return add_values(repair, error);
}

static bool copy_rows(Repair *repair, const Difference *differences, size_t count, GError **error) {
    TableSide *source = &repair->pair->sides[DB_SOURCE];
    g_auto(Buffer) sql = {0};
    buffer_add_text(&sql, source->select);
    result_cells_add_sql(source->table, source->db->is_mariadb, &sql);
    buffer_printf(&sql, " FROM %s", source->from);
    differences_add_sql(source, repair->where, differences, count, &sql);
    g_autoptr(DbRows) rows = table_side_stream(source, buffer_slice(&sql), error);
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        if (!insert_row(repair, row, mysql_fetch_lengths(rows), error))
            return false;
    }
    return db_errno(source->db) == 0 ? flush(repair, error) : db_fail(source->db, error);
}

static bool excuse_duplicate(Repair *repair, GError **error) {
    unsigned number = db_errno(repair->writer);
    if (number != DB_ERROR_DUPLICATE_KEY && number != DB_ERROR_DUPLICATE_NAMED_KEY)
        return false;
    g_clear_error(error);
    repair->obstacle = "a row collides with another under a unique key of the target; give the table the "
                       "source's keys, or delete the row in the way";
    return true;
}

/* The session is not strict, so the target may have altered what it was given. Only the writer sees that. */
static bool check_written(Repair *repair, const Difference *differences, size_t count, GError **error) {
    TableSide *target = &repair->pair->sides[DB_TARGET];
    Db *reader = target->db;
    bool remain = false;
    target->db = repair->writer;
    bool is_compared =
        differences_compare_again(repair->pair, repair->where, differences, count, &remain, error);
    target->db = reader;
    if (remain)
        repair->obstacle =
            "the target does not keep the source's values; give it the source's column types. A "
            "stored generated column must be computed again there, in its writer's time zone";
    return is_compared;
}

static bool rewrite(Repair *repair, const Difference *differences, size_t count, GError **error) {
    if (!delete_rows(repair, differences, count, error) || !copy_rows(repair, differences, count, error))
        return excuse_duplicate(repair, error);
    return check_written(repair, differences, count, error);
}

/* Should the hold lapse just after it is confirmed, the changefeed waits for these rows' locks. */
static bool repair_some(Repair *repair, const Difference *differences, size_t count, GError **error) {
    if (!db_runf(repair->writer, error, "BEGIN") || !rewrite(repair, differences, count, error))
        return false;
    if (repair->obstacle != NULL)
        return db_runf(repair->writer, error, "ROLLBACK");
    return confirm_hold(repair, error) && db_runf(repair->writer, error, "COMMIT");
}

bool repair_rows(Db *writer, FeedHold *hold, TablePair *pair, Slice where, const GArray *differences,
                 const char **obstacle, GError **error) {
    /* Writing a sequence waits for every transaction that has read it, and it has no snapshots anyway. */
    const TableSide *target = &pair->sides[DB_TARGET];
    if (target->table->is_sequence && !db_runf(target->db, error, "ROLLBACK"))
        return false;
    Repair repair = {.writer = writer, .hold = hold, .pair = pair, .where = where};
    uint64_t packet_bytes = MIN(writer->max_packet_bytes, pair->sides[DB_SOURCE].db->max_packet_bytes);
    size_t at_once = CLAMP(packet_bytes / 2 / IDENTITY_BYTES_MAX, 1, IDENTITIES_AT_ONCE_MAX);
    bool is_repaired = true;
    for (size_t first = 0; is_repaired && repair.obstacle == NULL && first < differences->len;
         first += at_once)
        is_repaired = repair_some(&repair, &g_array_index(differences, Difference, first),
                                  MIN(at_once, differences->len - first), error);
    *obstacle = repair.obstacle;
    buffer_free(&repair.statement);
    buffer_free(&repair.image);
    json_tree_free(&repair.tree);
    return is_repaired;
}
