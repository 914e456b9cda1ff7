#include "sinks/mysql/collision.h"

#include "sinks/mysql/key_values.h"
#include "sinks/mysql/plan_keys.h"
#include "sinks/mysql/row_sql.h"
#include "sinks/mysql/shards.h"

#define MEND_COLLISION                                                                                       \
    "hint: Keys must be unique across the shards. Give the target's key a column that tells them apart, "    \
    "such as a route's extract column, and copy the data again; or leave one of the shards out."

enum {
    PROBE_KEYS_MAX = 250,
    STAGED_KEYS_MAX = 100,
    NAMED_SHARDS_MAX = 8,
    MOVE_WAIT_US = 5 * G_USEC_PER_SEC,
};

static char *name_others(Session *session, const SinkTable *table) {
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) others = shard_list_others(session, table, &cause);
    if (others == NULL || others->len == 0)
        return g_strdup("the other shards");
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < MIN(others->len, NAMED_SHARDS_MAX); i++)
        g_string_append_printf(names, "%s%s", i == 0 ? "" : ", ", (const char *)others->pdata[i]);
    if (others->len > NAMED_SHARDS_MAX)
        g_string_append_printf(names, " and %u more", others->len - NAMED_SHARDS_MAX);
    return g_string_free(names, false);
}

static bool find_rival(Session *session, const SinkTable *table, const GArray *keys, Rival *rival,
                       GError **error) {
    const SinkHelp *help = session->sink->sink.help;
    if (help->find_rival(help, table, keys, rival, error))
        return true;
    g_autofree char *own = help->name_shard(help, table);
    g_autofree char *others = name_others(session, table);
    g_prefix_error(error,
                   "%s writes the key (%s), which %s has already, and %s could not be asked for it: ", own,
                   g_array_index(keys, KeyValue, 0).shown, table->target, others);
    return false;
}

/* False if the sources could not be asked, or one has the key. */
static bool check_rivals(Session *session, const SinkTable *table, const GArray *keys, GError **error) {
    const SinkHelp *help = session->sink->sink.help;
    Rival rival = {0};
    if (help == NULL || keys->len == 0)
        return true;
    if (!find_rival(session, table, keys, &rival, error))
        return false;
    g_autofree char *own = help->name_shard(help, table);
    g_autofree char *other = rival.shard;
    return other == NULL || fail(error, "both %s and %s have the key (%s) of %s\n" MEND_COLLISION, own, other,
                                 rival.key->shown, table->target);
}

/* An update's new image leaves out what it does not change. NULL if the rows do not show this part. */
static const Cell *cell_of(const Plan *plan, const CatalogColumn *column, const Cell *cells,
                           const Cell *old) {
    int index = plan_source_index(plan, column);
    if (index < 0)
        return NULL;
    const Cell *cell = cells[index].kind == CELL_ABSENT && old != NULL ? &old[index] : &cells[index];
    return cell->kind == CELL_ABSENT || cell->kind == CELL_NULL || cell->kind >= CELL_JSON ? NULL : cell;
}

/* Fills `condition` anew, and adds to `shown` unless that is NULL. `literal` is room to work in. False if the
 * image has no value that could collide. */
static bool spell_key(const Plan *plan, const CatalogKey *key, const Cell *cells, const Cell *old,
                      Buffer *literal, Buffer *condition, Buffer *shown) {
    condition->size = 0;
    for (guint part = 0; part < key->columns->len; part++) {
        const CatalogColumn *column = key_part_column(plan->catalog, key, part);
        const Cell *cell = cell_of(plan, column, cells, old);
        if (cell == NULL)
            return false;
        literal->size = 0;
        value_sql_add_comparable(literal, &plan->columns[plan_source_index(plan, column)].format, cell, NULL);
        buffer_add_text(condition, part == 0 ? "" : " AND ");
        key_part_add_equality(condition, plan->catalog, key, part, "", buffer_slice(literal));
        if (shown != NULL)
            key_part_add_shown(shown, column,
                               cell->kind >= CELL_DECIMAL ? cell->bytes : buffer_slice(literal));
    }
    return !key->has_expression;
}

/* The look at the target for one key. */
typedef struct {
    Db *db;
    Plan *plan;
    const CatalogKey *key;
    bool is_for_removals; /* It looks for the rows that go, whatever they hold. */
    GStringChunk *texts;
    GHashTable *seen; /* Only a value's first change says what the target should hold under it. */
    Buffer literal;
    Buffer condition;
    Buffer rows;
    unsigned count;
    GArray *suspects;
} Probe;

static bool probe_flush(Probe *probe, GError **error) {
    bool is_done = probe->count == 0 || key_values_read(probe->db, probe->plan->catalog, probe->key,
                                                        buffer_slice(&probe->rows), probe->suspects, error);
    probe->rows.size = 0;
    probe->count = 0;
    return is_done;
}

static bool add_mismatch(Buffer *sql, const Plan *plan, const Cell *cells, GError **error) {
    buffer_add_text(sql, " AND (TRUE");
    for (size_t i = 0; i < plan->column_count; i++) {
        if (!plan->columns[i].is_written || cells[i].kind == CELL_ABSENT)
            continue;
        buffer_add_text(sql, " AND ");
        if (!value_sql_add_exact_match(sql, &plan->columns[i].format, &cells[i], error))
            return false;
    }
    buffer_add_text(sql, ") IS NOT TRUE");
    return true;
}

/* A row that is just as the change found it on the source is the shard's own. */
static bool probe_image(Probe *probe, const Cell *cells, const Cell *old, GError **error) {
    const Plan *plan = probe->plan;
    if (!spell_key(plan, probe->key, cells, old, &probe->literal, &probe->condition, NULL) ||
        g_hash_table_contains(probe->seen, buffer_text(&probe->condition)))
        return true;
    g_hash_table_add(probe->seen, g_string_chunk_insert(probe->texts, buffer_text(&probe->condition)));
    if (probe->count++ == 0)
        buffer_printf(&probe->rows, "%s t WHERE ", plan->target);
    else
        buffer_add_text(&probe->rows, " OR ");
    buffer_add_slice(&probe->rows, buffer_slice(&probe->condition));
    if (cells == plan->before && !probe->is_for_removals && !add_mismatch(&probe->rows, plan, cells, error))
        return false;
    bool is_full = probe->count == PROBE_KEYS_MAX || probe->rows.size > probe->db->max_packet_bytes / 8;
    return !is_full || probe_flush(probe, error);
}

/* The plan holds the row. */
static bool removes_row(const Plan *plan, const Row *row) {
    return row->header.kind == ROW_DELETE ||
           (row->header.kind == ROW_UPDATE && row_sql_changes_identity(plan));
}

static bool probe_change(Probe *probe, const Change *change, GError **error) {
    Plan *plan = probe->plan;
    Row row = change_row(change);
    const Cell *old = row.header.kind == ROW_INSERT ? NULL : plan->before;
    if (!row_sql_read(plan, &row, error))
        return false;
    if (probe->is_for_removals)
        return !removes_row(plan, &row) || probe_image(probe, old, NULL, error);
    return (old == NULL || probe_image(probe, old, NULL, error)) &&
           (row.header.kind == ROW_DELETE || probe_image(probe, plan->after, old, error));
}

static bool probe_key(Probe probe, const Change *changes, size_t count, GError **error) {
    const size_t chunk_bytes = 16 << 10;
    probe.texts = g_string_chunk_new(chunk_bytes);
    probe.seen = g_hash_table_new(g_str_hash, g_str_equal);
    bool is_done = true;
    for (size_t i = 0; is_done && i < count; i++)
        is_done = probe_change(&probe, &changes[i], error);
    is_done = is_done && probe_flush(&probe, error);
    g_hash_table_unref(probe.seen);
    g_string_chunk_free(probe.texts);
    buffer_free(&probe.literal);
    buffer_free(&probe.condition);
    buffer_free(&probe.rows);
    return is_done;
}

static bool check_overwritten(Session *session, Db *db, const Change *changes, size_t count, GError **error) {
    Plan *plan = changes->plan;
    g_autoptr(GArray) suspects = key_values_new();
    for (guint i = 0; i < plan->catalog->unique_keys->len; i++) {
        Probe probe = {
            .db = db, .plan = plan, .key = plan->catalog->unique_keys->pdata[i], .suspects = suspects};
        if (probe.key->has_expression)
            return fail(
                error,
                "%s has a unique key on an expression, under which overwriting could remove another "
                "shard's row unseen\nhint: Put that key on a generated column, or do without safe-mode "
                "and filters that drop this table's changes.",
                plan->target);
        if (!probe_key(probe, changes, count, error))
            return false;
    }
    return suspects->len == 0 || (check_rivals(session, plan->table, suspects, error) &&
                                  shard_note_overwriter(session, plan->table, error));
}

/* Shards keep no order among themselves. So the insert of a row that has moved may have overwritten it before
 * this delete, with the very values that the delete expects. */
static bool check_removed(Session *session, Db *db, const Change *changes, size_t count, GError **error) {
    Plan *plan = changes->plan;
    const SinkHelp *help = session->sink->sink.help;
    bool is_contested = false;
    if (help == NULL || plan->identity_size == 0)
        return true;
    if (!shard_find_other_overwriter(session, db, plan->table, &is_contested, error))
        return false;
    g_autoptr(GArray) keys = key_values_new();
    Probe probe = {.db = db,
                   .plan = plan,
                   .key = catalog_identity(plan->catalog),
                   .is_for_removals = true,
                   .suspects = keys};
    Rival rival = {0};
    if ((is_contested && !probe_key(probe, changes, count, error)) ||
        (keys->len > 0 && !find_rival(session, plan->table, keys, &rival, error)))
        return false;
    if (rival.shard == NULL)
        return true;
    g_autofree char *other = rival.shard;
    g_autofree char *own = help->name_shard(help, plan->table);
    return fail(
        error,
        "%s deletes the row (%s) of %s, but %s has that key now, and may have written its own row over it\n"
        "hint: Rows must not move between shards under safe-mode or filters that drop changes. Delete the "
        "row on the target and start again with safe-mode=true. Once it has caught up, insert the row by "
        "hand if it is missing.",
        own, rival.key->shown, plan->target, other);
}

bool collision_check(const Writer *writer, Db *db, const Change *changes, size_t count, GError **error) {
    return check_removed(writer->session, db, changes, count, error) &&
           (!writer_overwrites(writer, changes->plan) ||
            check_overwritten(writer->session, db, changes, count, error));
}

static void explain(Session *session, const SinkTable *table, const GArray *keys, GError **error) {
    g_autoptr(GError) cause = g_steal_pointer(error);
    if (!check_rivals(session, table, keys, error))
        return;
    const char *key = keys->len == 0 ? NULL : g_array_index(keys, KeyValue, 0).condition;
    if (key == NULL || session->sink->sink.help == NULL)
        fail(error, "%s; ringfeed cannot ask the other shards of %s for that key\n" MEND_COLLISION,
             cause->message, table->target);
    else if (table_doubts_for_us(table, key) < MOVE_WAIT_US)
        fail_as(error, RF_ERROR_LOCKED, "%s", cause->message);
    else
        fail(
            error,
            "%s, and no other shard of %s has that key any more\n"
            "hint: If the row has moved between shards, start again: its delete is on its way. If it is left "
            "from a shard that was emptied or dropped, or from an earlier changefeed, delete it on the "
            "target "
            "first.",
            cause->message, table->target);
}

static void add_new_keys(const Change *change, GArray *keys) {
    Plan *plan = change->plan;
    Row row = change_row(change);
    if (row.header.kind == ROW_DELETE || !row_sql_read(plan, &row, NULL))
        return;
    const Cell *old = row.header.kind == ROW_INSERT ? NULL : plan->before;
    g_auto(Buffer) literal = {0};
    g_auto(Buffer) condition = {0};
    g_auto(Buffer) shown = {0};
    for (guint i = 0; i < plan->catalog->unique_keys->len; i++) {
        shown.size = 0;
        if (!spell_key(plan, plan->catalog->unique_keys->pdata[i], plan->after, old, &literal, &condition,
                       &shown))
            continue;
        KeyValue value = {g_strdup(buffer_text(&condition)), g_strdup(buffer_text(&shown))};
        g_array_append_val(keys, value);
    }
}

void collision_explain(Session *session, const SinkTable *table, const Change *changes, size_t count,
                       GError **error) {
    g_autoptr(GArray) keys = key_values_new();
    for (size_t i = 0; i < count; i++) {
        if (changes[i].plan->table == table)
            add_new_keys(&changes[i], keys);
    }
    explain(session, table, keys, error);
}

/* False if the stage lacks a part. */
static bool add_join(Buffer *sql, const CatalogTable *into, const CatalogKey *key, const CatalogTable *from) {
    for (guint part = 0; part < key->columns->len; part++) {
        const CatalogColumn *column = key_part_column(into, key, part);
        g_autofree char *staged = g_strconcat("s.", column->quoted_name, NULL);
        if (catalog_find_column(from, column->name) < 0)
            return false;
        buffer_add_text(sql, part == 0 ? " ON " : " AND ");
        key_part_add_equality(sql, into, key, part, "t.", slice_of_text(staged));
    }
    return !key->has_expression;
}

void collision_explain_staged(Session *session, const SinkTable *table, const CatalogTable *into,
                              const CatalogTable *from, const char *stage, const char *rows, GError **error) {
    g_autoptr(GArray) keys = key_values_new();
    g_autoptr(GError) failure = NULL;
    for (guint i = 0; failure == NULL && i < into->unique_keys->len; i++) {
        const CatalogKey *key = into->unique_keys->pdata[i];
        g_auto(Buffer) sql = {0};
        buffer_printf(&sql, "%s s JOIN %s t", stage, table->target);
        if (!add_join(&sql, into, key, from))
            continue;
        buffer_printf(&sql, " WHERE %s LIMIT %d", rows, STAGED_KEYS_MAX);
        key_values_read(session->db, into, key, buffer_slice(&sql), keys, &failure);
    }
    if (failure == NULL) {
        explain(session, table, keys, error);
        return;
    }
    g_clear_error(error);
    g_propagate_error(error, g_steal_pointer(&failure));
}
