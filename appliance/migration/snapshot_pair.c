#include "appliance/migration/snapshot_pair.h"

#include "appliance/sources/mysql/copy/copy_session.h"
#include "sinks/mysql/client/catalog.h"

enum {
    LOCK_WAIT_S = 1
};

static Db *open_session(const DbAddress *address, GError **error) {
    g_autoptr(Db) db = db_connect(address, error);
    return db != NULL && copy_session_set_up(db, LOCK_WAIT_S, error) ? g_steal_pointer(&db) : NULL;
}

bool snapshot_pair_connect(SnapshotPair *pair, GError **error) {
    if (pair->target != NULL)
        return true;
    pair->guard = open_session(pair->endpoints->source, error);
    pair->source = pair->guard == NULL ? NULL : open_session(pair->endpoints->source, error);
    pair->target = pair->source == NULL ? NULL : open_session(pair->endpoints->target, error);
    return pair->target != NULL;
}

static void forget_snapshots(SnapshotPair *pair) {
    g_clear_pointer(&pair->hold, feed_hold_free);
    g_clear_pointer(&pair->on_source, g_hash_table_unref);
    g_clear_pointer(&pair->on_target, g_hash_table_unref);
    snapshot_clear(&pair->snapshot);
}

void snapshot_pair_disconnect(SnapshotPair *pair) {
    g_clear_pointer(&pair->guard, db_close);
    g_clear_pointer(&pair->source, db_close);
    g_clear_pointer(&pair->target, db_close);
    forget_snapshots(pair);
}

static bool begin_on_source(SnapshotPair *pair, char **spans, size_t count, GError **error) {
    g_autofree Pb__CopyTable *tables = g_new(Pb__CopyTable, count);
    g_autoptr(GPtrArray) pointers = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        pb__copy_table__init(&tables[i]);
        tables[i].span = spans[i];
        g_ptr_array_add(pointers, &tables[i]);
    }
    Pb__Mark origin = PB__MARK__INIT;
    Pb__CopyRead request = PB__COPY_READ__INIT;
    request.checkpoint = &origin;
    request.tables = (Pb__CopyTable **)pointers->pdata;
    request.n_tables = count;
    pair->snapshot = (Snapshot){.guard = pair->guard, .reader = pair->source};
    if (!snapshot_begin(&pair->snapshot, &request, error))
        return false;
    pair->on_source = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < pair->snapshot.tables->len; i++)
        g_hash_table_add(pair->on_source, ((Pb__CopyTable *)pair->snapshot.tables->pdata[i])->span);
    g_ptr_array_set_size(pair->snapshot.tables, 0); /* They are about to be freed. */
    return true;
}

/* Opening a table keeps DDL away from it until the snapshot ends. */
static bool open_on_target(SnapshotPair *pair, char *span, bool *has_snapshots, GError **error) {
    g_autofree char *target_span = table_rules_route_span(pair->endpoints->tables, span);
    g_autoptr(CatalogTable) table = catalog_read_table(pair->target, target_span, error);
    if (table == NULL && !copy_session_found_nothing(pair->target))
        return false;
    g_clear_error(error);
    if (table != NULL && !table->is_view) {
        g_hash_table_add(pair->on_target, span);
        *has_snapshots &= table->is_transactional;
    }
    return true;
}

static bool begin_on_target(SnapshotPair *pair, char **spans, size_t count, bool *has_snapshots,
                            GError **error) {
    pair->on_target = g_hash_table_new(g_str_hash, g_str_equal);
    if (!db_runf(pair->target, error, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!open_on_target(pair, spans[i], has_snapshots, error))
            return false;
    }
    return true;
}

/* The changefeed catches up before the source's snapshot, so that no lock there lasts as long as its lag. */
static bool take_hold(SnapshotPair *pair, GError **error) {
    pair->hold = feed_hold_take(pair->endpoints, error);
    return pair->hold != NULL && feed_hold_catch_up(pair->hold, pair->source, error);
}

bool snapshot_pair_release_hold(SnapshotPair *pair, GError **error) {
    g_autoptr(FeedHold) hold = g_steal_pointer(&pair->hold);
    return hold == NULL || feed_hold_release(hold, error);
}

bool snapshot_pair_begin(SnapshotPair *pair, char **spans, size_t count, bool keeps_hold, GError **error) {
    bool has_snapshots = true;
    if (!pair->endpoints->has_appliance)
        return begin_on_source(pair, spans, count, error) &&
               begin_on_target(pair, spans, count, &has_snapshots, error);
    if (!take_hold(pair, error) || !begin_on_source(pair, spans, count, error) ||
        !feed_hold_reach(pair->hold, pair->snapshot.file, pair->snapshot.offset, error) ||
        !begin_on_target(pair, spans, count, &has_snapshots, error))
        return false;
    if (has_snapshots && !keeps_hold)
        return snapshot_pair_release_hold(pair, error);
    feed_hold_keep(pair->hold);
    return true;
}

/* A guard that has lost its connection has lost its locks too. */
bool snapshot_pair_confirm(SnapshotPair *pair, GError **error) {
    for (; pair != NULL; pair = pair->fellow) {
        if ((pair->snapshot.holds_writers && !db_runf(pair->guard, error, "DO 0")) ||
            (pair->hold != NULL && !feed_hold_confirm(pair->hold, error)))
            return false;
    }
    return true;
}

bool snapshot_pair_end(SnapshotPair *pair, GError **error) {
    bool has_ended = snapshot_end(&pair->snapshot, error) && db_runf(pair->target, error, "ROLLBACK");
    forget_snapshots(pair);
    return has_ended;
}
