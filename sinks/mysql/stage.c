#include "sinks/mysql/stage.h"

#include "proto/span.h"
#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/collision.h"
#include "sinks/mysql/column_fit.h"
#include "sinks/mysql/meta.h"

#include <inttypes.h>

/* Numbers the stage's rows, with or without a key. */
#define NUMBER "`ringfeed row`"

enum {
    HASH_DIGITS = 16,
    MERGE_ROWS = 10000,
    MERGE_LARGE_ROWS = 1000, /* Of a table with columns that can be of any size. */
};

static char *hash_of(const char *text) {
    char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    hash[HASH_DIGITS] = '\0';
    return hash;
}

char *stage_name(const MysqlSink *sink, const SinkTable *table) {
    g_autofree char *changefeed = hash_of(sink->changefeed);
    g_autofree char *span = hash_of(table->span);
    return g_strdup_printf("`ringfeed_meta`.`stage_%s_%s`", changefeed, span);
}

bool stage_drop_all(Db *db, const char *changefeed, GError **error) {
    g_autofree char *hash = hash_of(changefeed);
    g_autoptr(DbRows) rows = db_query(db, error, "SHOW TABLES FROM ringfeed_meta LIKE 'stage_%s_%%'", hash);
    for (MYSQL_ROW row = NULL; rows != NULL && (row = mysql_fetch_row(rows)) != NULL;) {
        g_autofree char *name = quote_name(row[0]);
        if (!db_runf(db, error, "DROP TABLE IF EXISTS ringfeed_meta.%s", name))
            return false;
    }
    return rows != NULL;
}

static void add_name(Buffer *list, const char *name) {
    g_autofree char *quoted = quote_name(name);
    buffer_printf(list, "%s%s", list->size == 0 ? "" : ",", quoted);
}

/* It has the shard's columns with the target's types and defaults, and no index but the shard's own key. */
static bool create(Session *session, const ProgressMove *move, const char *stage, Slice definition,
                   GError **error) {
    Plan *plan = plan_for(session, move->table, definition, false, error); /* Checks that they fit. */
    if (plan == NULL)
        return false;
    g_autoptr(Pb__Table) table = pb__table__unpack(NULL, definition.size, definition.data);
    g_auto(Buffer) columns = {0};
    for (size_t i = 0; i < table->n_columns; i++)
        add_name(&columns, table->columns[i]->name);
    g_auto(Buffer) key = {0};
    const SinkHelp *help = session->sink->sink.help;
    for (size_t i = 0; move->to.copy == COPY_RANGES && i < table->n_primary_key; i++) {
        const char *name = table->columns[table->primary_key[i]]->name;
        if (help == NULL || !help->adds_column(help, move->table, name))
            add_name(&key, name);
    }
    return session_queue_mode(session, false, false, error) && batch_finish(session->batch, error) &&
           db_runf(session->db, error,
                   "CREATE TABLE %s (" NUMBER " BIGINT UNSIGNED NOT NULL AUTO_INCREMENT, PRIMARY KEY (%s)%s) "
                   "ENGINE=InnoDB SELECT %s FROM %s LIMIT 0",
                   stage, key.size > 0 ? buffer_text(&key) : NUMBER, key.size > 0 ? ", KEY (" NUMBER ")" : "",
                   buffer_text(&columns), move->table->target);
}

static Slice definition_in(const Window *window, const SinkTable *table) {
    for (guint i = 0; i < window->runs->len; i++) {
        const RunTable *first = g_array_index(window->runs, RowRun, i).tables;
        if (first->table == table)
            return first->definition;
    }
    return slice_of(NULL, 0);
}

/* The statements go singly, so that a client which has died can never put an empty stage in place of its
 * successor's. */
static bool renew(Session *session, const Window *window, const ProgressMove *move, GError **error) {
    g_autofree char *stage = stage_name(session->sink, move->table);
    Slice definition = definition_in(window, move->table);
    plans_forget(move->table);
    return db_runf(session->db, error, "DROP TABLE IF EXISTS %s", stage) &&
           (!stage_takes(move) || definition.size == 0 || create(session, move, stage, definition, error));
}

bool stage_renew(Session *session, Window *window, GError **error) {
    for (guint i = 0; i < window->moves->len; i++) {
        const ProgressMove *move = &g_array_index(window->moves, ProgressMove, i);
        if (move->clears && move->table->is_shared && !renew(session, window, move, error)) {
            window_blame(window, move->table, 0);
            return false;
        }
    }
    return true;
}

typedef struct {
    Session *session;
    Window *window;
    ProgressMove *move;
    const char *stage;
    CatalogTable *from;
    CatalogTable *into;
    char *rows; /* The condition for those that go now. */
} Merge;

static void merge_clear(Merge *merge) {
    g_clear_pointer(&merge->from, catalog_table_free);
    g_clear_pointer(&merge->into, catalog_table_free);
    g_free(merge->rows);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Merge, merge_clear)

static unsigned rows_at_once(const CatalogTable *table) {
    for (guint i = 0; i < table->columns->len; i++) {
        Pb__Column__Type type = catalog_column(table, i)->type;
        if (type == PB__COLUMN__TYPE__BLOB || type >= PB__COLUMN__TYPE__JSON)
            return MERGE_LARGE_ROWS;
    }
    return MERGE_ROWS;
}

/* The cursor is the number of the last row that has gone, in digits. */
static bool choose_rows(Merge *merge, GError **error) {
    Progress *to = &merge->move->to;
    gsize size = 0;
    const char *cursor = to->cursor == NULL ? NULL : g_bytes_get_data(to->cursor, &size);
    g_autofree char *digits = g_strndup(cursor, size);
    uint64_t after = db_number(digits);
    unsigned limit = rows_at_once(merge->from);
    g_autoptr(DbRows) rows =
        db_query(merge->session->db, error,
                 "SELECT COUNT(*), MAX(n) FROM (SELECT " NUMBER " n FROM %s WHERE " NUMBER " > %" PRIu64
                 " ORDER BY 1 LIMIT %u) numbers",
                 merge->stage, after, limit);
    if (rows == NULL)
        return false;
    MYSQL_ROW row = mysql_fetch_row(rows);
    merge->rows =
        g_strdup_printf("s." NUMBER " > %" PRIu64 " AND s." NUMBER " <= %" PRIu64, after, db_number(row[1]));
    g_clear_pointer(&to->cursor, g_bytes_unref);
    if (db_number(row[0]) < limit)
        to->copy = COPY_DONE;
    else
        to->cursor = g_bytes_new(row[1], strlen(row[1]));
    return true;
}

/* Returns whether all types are the same. Other shards may have widened the target since the stage was made.
 */
static bool list_columns(const Merge *merge, Buffer *names, Buffer *values) {
    bool are_same = true;
    for (guint i = 0; i < merge->into->columns->len; i++) {
        const CatalogColumn *column = catalog_column(merge->into, i);
        int index = catalog_find_column(merge->from, column->name);
        const char *filler = column_filler(column);
        if (column->is_generated || (index < 0 && filler == NULL))
            continue;
        add_name(names, column->name);
        buffer_add_text(values, values->size == 0 ? "" : ",");
        if (index < 0) {
            buffer_add_text(values, filler);
            continue;
        }
        const CatalogColumn *staged = catalog_column(merge->from, (size_t)index);
        are_same &= g_str_equal(staged->declaration, column->declaration) &&
                    g_strcmp0(staged->charset, column->charset) == 0 && staged->nullable == column->nullable;
        /* By name, an ENUM's error member would turn into an empty one. */
        bool has_members = column->type == PB__COLUMN__TYPE__ENUM || column->type == PB__COLUMN__TYPE__SET;
        buffer_printf(values, has_members ? "CAST(s.%s AS UNSIGNED)" : "s.%s", staged->quoted_name);
    }
    return are_same;
}

static bool insert_rows(const Merge *merge, GError **error) {
    Session *session = merge->session;
    g_auto(Buffer) names = {0};
    g_auto(Buffer) values = {0};
    bool is_strict = !list_columns(merge, &names, &values);
    return session_queue_mode(session, is_strict, false, error) &&
           meta_queue_moves(session, merge->window, merge->window->moves, error) &&
           batch_finish(session->batch, error) &&
           db_runf(session->db, error, "INSERT INTO %s (%s) SELECT %s FROM %s s WHERE %s",
                   merge->move->table->target, buffer_text(&names), buffer_text(&values), merge->stage,
                   merge->rows);
}

static bool read_tables(Merge *merge, GError **error) {
    Db *db = merge->session->db;
    merge->from = catalog_read_table(db, merge->stage, error);
    if (merge->from == NULL && db_errno(db) == DB_ERROR_NO_TABLE)
        error_add_hint(error, "It held the shard's rows on their way. Copy the data again, under a new "
                              "--changefeed-id and into an empty table.");
    merge->into = merge->from == NULL ? NULL : catalog_read_table(db, merge->move->table->target, error);
    return merge->into != NULL;
}

bool stage_merge(Session *session, Window *window, ProgressMove *move, GError **error) {
    Db *db = session->db;
    g_autofree char *stage = stage_name(session->sink, move->table);
    g_auto(Merge) merge = {.session = session, .window = window, .move = move, .stage = stage};
    if (!db_runf(db, error, "BEGIN") || !read_tables(&merge, error) || !choose_rows(&merge, error))
        return false;
    if (!insert_rows(&merge, error)) {
        if (error_is(*error, RF_ERROR_CONFLICT))
            collision_explain_staged(session, move->table, merge.into, merge.from, stage, merge.rows, error);
        return false;
    }
    if (!db_runf(db, error, "COMMIT"))
        return false;
    window->is_written = true;
    g_autoptr(GError) cause = NULL;
    if (move->to.copy == COPY_DONE && !db_runf(db, &cause, "DROP TABLE %s", stage))
        g_warning("%s is no longer needed, but could not be dropped: %s", stage, cause->message);
    return true;
}
