#include "appliance/migration/table_pair.h"

#include "appliance/migration/row_digest.h"
#include "appliance/sources/mysql/copy/key_range.h"
#include "appliance/sources/mysql/copy/result_cells.h"
#include "proto/span.h"

#include <inttypes.h>

enum {
    SHOWN_COLUMNS_MAX = 8,
    WARNING_PACKET_OVERFLOW = 1301,
};

void table_pair_free(TablePair *pair) {
    for (TableSide *side = pair->sides; side < pair->sides + SIDE_COUNT; side++) {
        g_clear_pointer(&side->key, table_key_free);
        g_clear_pointer(&side->table, catalog_table_free);
        g_free(side->span);
        g_free(side->from);
        buffer_free(&side->digest);
        buffer_free(&side->identity);
        buffer_free(&side->documents);
    }
    g_ptr_array_unref(pair->more_shards);
    g_array_unref(pair->extracted);
    g_ptr_array_unref(pair->shown_columns);
    g_string_free(pair->column_faults, true);
    g_free(pair->database);
    g_free(pair->name);
    g_free(pair);
}

static bool read_side(TableSide *side, Db *db, const char *span, GError **error) {
    side->db = db;
    side->span = g_strdup(span);
    side->table = catalog_read_table(db, span, error);
    if (side->table == NULL)
        return false;
    side->key = table_key_read(db, span, side->table, error);
    /* The writers of a table without transactions wait for the snapshot, so it must not wait for them. */
    side->select = side->table->is_transactional ? "SELECT " : "SELECT HIGH_PRIORITY ";
    side->from = g_strdup_printf("%s%s AS " RESULT_TABLE_ALIAS, span,
                                 side->table->is_versioned ? " FOR SYSTEM_TIME ALL" : "");
    return side->key != NULL;
}

bool table_pair_cuts(const TablePair *pair, const CatalogColumn *column) {
    return !row_rules_keep_column(pair->endpoints->rows, pair->database, pair->name, column->name);
}

static const CatalogColumn *counterpart(const TablePair *pair, DbSide side, const CatalogColumn *column) {
    const CatalogTable *other = pair->sides[side == DB_SOURCE ? DB_TARGET : DB_SOURCE].table;
    int index = catalog_find_column(other, column->name);
    return index < 0 || table_pair_cuts(pair, column) ? NULL : catalog_column(other, (size_t)index);
}

static bool is_extracted(const TablePair *pair, const CatalogColumn *column) {
    for (guint i = 0; i < pair->extracted->len; i++) {
        if (g_ascii_strcasecmp(g_array_index(pair->extracted, Extracted, i).column, column->name) == 0)
            return true;
    }
    return false;
}

static void note_lone_columns(TablePair *pair, DbSide side) {
    const CatalogTable *table = pair->sides[side].table;
    for (guint i = 0; i < table->columns->len; i++) {
        const CatalogColumn *column = catalog_column(table, i);
        if (table_pair_cuts(pair, column))
            pair->cut_columns += side == DB_SOURCE;
        else if (counterpart(pair, side, column) == NULL && !is_extracted(pair, column))
            g_string_append_printf(pair->column_faults, "%sonly the %s has the column %s",
                                   pair->column_faults->len == 0 ? "" : "; ",
                                   side == DB_SOURCE ? "source" : "target", column->quoted_name);
    }
}

/* The source's key columns, or NULL unless the target has them all. */
static GPtrArray *shared_key(const TablePair *pair) {
    const TableKey *key = pair->sides[DB_SOURCE].key;
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (guint i = 0; i < key->parts->len; i++) {
        const CatalogColumn *column = table_key_part(key, i)->column;
        if (counterpart(pair, DB_SOURCE, column) == NULL)
            return NULL;
        g_ptr_array_add(columns, (void *)column);
    }
    return columns->len == 0 ? NULL : g_steal_pointer(&columns);
}

/* A virtual column follows from the rest, or from the query's session. A stored one keeps what its writer's
 * session made of it, such as a date in that time zone. */
static bool is_derived(const CatalogColumn *source, const CatalogColumn *target) {
    return source->is_generated && target->is_generated && !(source->is_stored && target->is_stored);
}

static GPtrArray *plan_values(TablePair *pair) {
    const CatalogTable *table = pair->sides[DB_SOURCE].table;
    GPtrArray *digested = g_ptr_array_new();
    for (guint i = 0; i < table->columns->len; i++) {
        const CatalogColumn *column = catalog_column(table, i);
        const CatalogColumn *target = counterpart(pair, DB_SOURCE, column);
        if (target == NULL || is_derived(column, target))
            continue;
        if (!needs_document_digest(column, target)) {
            g_ptr_array_add(digested, (void *)column);
            continue;
        }
        for (DbSide side = 0; side < (DbSide)SIDE_COUNT; side++)
            buffer_printf(&pair->sides[side].documents, ",CONVERT(%s USING utf8mb4)", column->quoted_name);
    }
    return digested;
}

/* The target's columns, or on the source the values that they should have. */
static void add_extracted_digest(const TablePair *pair, DbSide side, Buffer *sql) {
    buffer_add_text(sql, "^CAST(CONV(LEFT(SHA2(CONCAT_WS(',',''");
    for (guint i = 0; i < pair->extracted->len; i++) {
        const Extracted *extracted = &g_array_index(pair->extracted, Extracted, i);
        g_autofree char *name = quote_name(extracted->column);
        if (side == DB_TARGET && catalog_find_column(pair->sides[side].table, extracted->column) >= 0) {
            buffer_printf(sql, ",HEX(CONVERT(%s USING utf8mb4))", name);
        } else if (side == DB_SOURCE) {
            buffer_add_text(sql, ",'");
            for (const char *byte = extracted->value; *byte != '\0'; byte++)
                buffer_printf(sql, "%02X", (uint8_t)*byte);
            buffer_add_byte(sql, '\'');
        }
    }
    buffer_add_text(sql, "),256),16),16,10) AS UNSIGNED)");
}

/* Shards may have their columns in different orders. */
static int by_column_name(const void *left, const void *right) {
    return g_ascii_strcasecmp(((const ColumnPair *)left)->own->name, ((const ColumnPair *)right)->own->name);
}

static void add_digest(const TablePair *pair, DbSide side, const GPtrArray *source_columns, Buffer *sql) {
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(ColumnPair));
    for (guint i = 0; i < source_columns->len; i++) {
        const CatalogColumn *source = source_columns->pdata[i];
        const CatalogColumn *target = counterpart(pair, DB_SOURCE, source);
        ColumnPair column = side == DB_SOURCE ? (ColumnPair){source, target} : (ColumnPair){target, source};
        g_array_append_val(columns, column);
    }
    g_array_sort(columns, by_column_name);
    buffer_add_byte(sql, '(');
    row_digest_add_sql(columns,
                       pair->sides[DB_SOURCE].db->is_mariadb != pair->sides[DB_TARGET].db->is_mariadb, sql);
    if (pair->extracted->len > 0)
        add_extracted_digest(pair, side, sql);
    buffer_add_byte(sql, ')');
}

static bool sort_alike(const KeyPart *source, const KeyPart *target) {
    return g_str_equal(source->column->name, target->column->name) &&
           g_str_equal(source->column->data_type, target->column->data_type) &&
           g_strcmp0(source->column->collation, target->column->collation) == 0 &&
           source->is_descending == target->is_descending && source->last_value == target->last_value;
}

static bool page_alike(const TableKey *source, const TableKey *target) {
    if (!source->can_page || !target->can_page || source->parts->len != target->parts->len)
        return false;
    for (guint i = 0; i < source->parts->len; i++) {
        if (!sort_alike(table_key_part(source, i), table_key_part(target, i)))
            return false;
    }
    return true;
}

static void plan(TablePair *pair) {
    g_autoptr(GPtrArray) values = plan_values(pair);
    g_autoptr(GPtrArray) key = shared_key(pair);
    const GPtrArray *identity = key != NULL ? key : values;
    pair->has_key = key != NULL;
    pair->can_page = pair->has_key && page_alike(pair->sides[DB_SOURCE].key, pair->sides[DB_TARGET].key);
    for (DbSide side = 0; side < (DbSide)SIDE_COUNT; side++) {
        note_lone_columns(pair, side);
        add_digest(pair, side, values, &pair->sides[side].digest);
        add_digest(pair, side, identity, &pair->sides[side].identity);
    }
    for (guint i = 0; i < identity->len && (pair->has_key || i < SHOWN_COLUMNS_MAX); i++)
        g_ptr_array_add(pair->shown_columns, identity->pdata[i]);
}

TablePair *table_pair_read(const Endpoints *endpoints, Db *source, Db *target, const char *span,
                           GError **error) {
    TablePair *pair = g_new0(TablePair, 1);
    g_autofree char *target_span = table_rules_route_span(endpoints->tables, span);
    pair->endpoints = endpoints;
    span_split(span, &pair->database, &pair->name);
    pair->shown_columns = g_ptr_array_new();
    pair->column_faults = g_string_new(NULL);
    pair->extracted = row_rules_extracted(endpoints->rows, pair->database, pair->name);
    pair->more_shards = g_ptr_array_new_with_free_func((GDestroyNotify)table_pair_free);
    if (!read_side(&pair->sides[DB_SOURCE], source, span, error) ||
        !read_side(&pair->sides[DB_TARGET], target, target_span, error)) {
        table_pair_free(pair);
        return NULL;
    }
    plan(pair);
    return pair;
}

bool table_pair_add_shard(TablePair *pair, TablePair *shard) {
    g_ptr_array_add(pair->more_shards, shard);
    pair->can_page &= shard->can_page;
    if (pair->column_faults->len == 0)
        g_string_append(pair->column_faults, shard->column_faults->str);
    TableSide *own = &pair->sides[DB_TARGET];
    TableSide *other = &shard->sides[DB_TARGET];
    return g_str_equal(buffer_text(&own->digest), buffer_text(&other->digest)) &&
           g_str_equal(buffer_text(&own->identity), buffer_text(&other->identity)) &&
           g_str_equal(buffer_text(&own->documents), buffer_text(&other->documents));
}

char *table_pair_signature(TablePair *pair) {
    const TableKey *key = pair->sides[DB_SOURCE].key;
    GString *signature = g_string_new(NULL);
    for (guint i = 0; pair->can_page && i < key->parts->len; i++) {
        const KeyPart *part = table_key_part(key, i);
        g_string_append_printf(
            signature, "%s %s %s %d,", part->column->quoted_name, part->column->declaration,
            part->column->collation == NULL ? "" : part->column->collation, part->is_descending);
    }
    return g_string_free(signature, false);
}

static bool send_query(Db *db, const Buffer *sql, GError **error) {
    return mysql_send_query(db->mysql, (const char *)sql->data, sql->size) == 0 || db_fail(db, error);
}

static DbRows *receive_rows(Db *db, GError **error) {
    DbRows *rows = mysql_read_query_result(db->mysql) == 0 ? mysql_store_result(db->mysql) : NULL;
    if (rows == NULL)
        db_fail(db, error);
    return rows;
}

bool table_side_require_whole_values(const TableSide *side, GError **error) {
    if (mysql_warning_count(side->db->mysql) == 0)
        return true;
    g_autoptr(DbRows) rows = db_query(side->db, error, "SHOW WARNINGS");
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        if (db_number(row[1]) == WARNING_PACKET_OVERFLOW)
            return fail(
                error,
                "a value is larger than max_allowed_packet on %s, which then cannot digest it\nhint: Run "
                "SET GLOBAL max_allowed_packet = 1073741824 there, and verify again.",
                side->db->address->label);
    }
    return true;
}

bool table_pair_query(TablePair *pair, const Buffer sql[SIDE_COUNT], DbRows *results[SIDE_COUNT],
                      GError **error) {
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        if (!send_query(pair->sides[side].db, &sql[side], error))
            return false;
    }
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        results[side] = receive_rows(pair->sides[side].db, error);
        if (results[side] == NULL || !table_side_require_whole_values(&pair->sides[side], error))
            return false;
    }
    return true;
}

/* A row of just the key's columns is a cursor. Of a merged table, only the target knows how the rows lie. */
static bool find_chunk_end(TablePair *pair, Slice cursor, uint64_t row_limit, Buffer *end, GError **error) {
    const TableSide *side = &pair->sides[pair->more_shards->len > 0 ? DB_TARGET : DB_SOURCE];
    CatalogTable key_columns = {.columns = pair->shown_columns};
    g_auto(Buffer) sql = {0};
    buffer_add_text(&sql, side->select);
    result_cells_add_sql(&key_columns, side->db->is_mariadb, &sql);
    buffer_printf(&sql, " FROM %s", side->from);
    key_range_add_sql(side->key, cursor, 1, &sql);
    buffer_printf(&sql, " OFFSET %" PRIu64, row_limit - 1);
    g_autoptr(DbRows) rows = send_query(side->db, &sql, error) ? receive_rows(side->db, error) : NULL;
    if (rows == NULL)
        return false;
    MYSQL_ROW row = mysql_fetch_row(rows);
    return row == NULL ||
           result_cells_add_image(&key_columns, row, mysql_fetch_lengths(rows), NULL, end, error);
}

/* The first and the last chunk are open-ended, so that they take in whatever else the target has. */
bool table_pair_next_chunk(TablePair *pair, Slice cursor, uint64_t row_limit, Buffer *where, Buffer *end,
                           GError **error) {
    const TableKey *key = pair->sides[DB_SOURCE].key;
    if (pair->can_page && !find_chunk_end(pair, cursor, row_limit, end, error))
        return false;
    buffer_add_text(where, "TRUE");
    if (cursor.size > 0) {
        buffer_add_text(where, " AND ");
        key_range_add_after(key, cursor, where);
    }
    if (end->size > 0) {
        buffer_add_text(where, " AND NOT ");
        key_range_add_after(key, buffer_slice(end), where);
    }
    return true;
}

DbRows *table_side_stream(const TableSide *side, Slice sql, GError **error) {
    MYSQL *mysql = side->db->mysql;
    DbRows *rows =
        mysql_real_query(mysql, (const char *)sql.data, sql.size) == 0 ? mysql_use_result(mysql) : NULL;
    if (rows == NULL)
        db_fail(side->db, error);
    return rows;
}
