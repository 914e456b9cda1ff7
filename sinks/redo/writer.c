#include "sinks/redo/writer.h"

enum {
    DELETES_PER_CALL = 100
};

/* Put first, look second; a new writer does the same. So either this sees the new writer, or that one reads
 * this meta. */
static bool publish(ObjectStore *store, const Pb__RedoMeta *meta, GError **error) {
    g_autofree char *key = redo_meta_key(meta->changefeed_id, meta->writer);
    g_auto(Buffer) object = {0};
    redo_meta_pack(meta, &object);
    if (!object_replace(store, key, buffer_slice(&object), error))
        return false;
    g_autoptr(GPtrArray) writers = redo_list_writers(store, meta->changefeed_id, error);
    if (writers == NULL)
        return false;
    if (writers->len == 0 || strcmp(writers->pdata[writers->len - 1], meta->writer) <= 0)
        return true;
    return fail_as(error, RF_ERROR_CONFLICT,
                   "another writer has taken over the redo log in %s\n"
                   "hint: Run this changefeed in one appliance only.",
                   object_store_location(store));
}

static bool has_same_origin(const Pb__RedoMeta *old, const Pb__RedoMeta *empty) {
    return old->resolved->origin == empty->resolved->origin;
}

static bool can_go_on(const Pb__RedoMeta *old, const Pb__RedoMeta *empty) {
    return has_same_origin(old, empty) && g_str_equal(old->rules_digest, empty->rules_digest) &&
           old->start_ts <= empty->checkpoint_ts && empty->checkpoint_ts <= old->resolved->ts;
}

/* `old` may be NULL. */
static Pb__RedoMeta *succeed(ObjectStore *store, const Pb__RedoMeta *old, const Pb__RedoMeta *empty,
                             const char *writer, GError **error) {
    if (old != NULL && !has_same_origin(old, empty) && !g_str_equal(old->target, empty->target)) {
        fail(error,
             "%s has the redo log of another changefeed named %s, which writes to %s\n"
             "hint: Give this one another id or consistent.storage. If the other is gone, delete %s/%s.",
             object_store_location(store), empty->changefeed_id, old->target, object_store_location(store),
             empty->changefeed_id);
        return NULL;
    }
    Pb__RedoMeta meta = *empty;
    meta.writer = (char *)writer;
    if (old != NULL && can_go_on(old, empty)) {
        meta.start_ts = old->start_ts;
        meta.resolved = old->resolved;
        meta.stints = old->stints;
        meta.n_stints = old->n_stints;
    }
    return publish(store, &meta, error) ? message_copy(&meta) : NULL;
}

static bool has_moved(const Pb__RedoMeta *before, const Pb__RedoMeta *after) {
    return after != NULL && (before == NULL || before->resolved->ts != after->resolved->ts ||
                             before->start_ts != after->start_ts);
}

/* The last writer may go on until it sees the new one, so its meta is read once more after that. */
Pb__RedoMeta *redo_claim(ObjectStore *store, const Pb__RedoMeta *empty, GError **error) {
    g_autoptr(Pb__RedoMeta) before = NULL;
    if (!redo_read_meta(store, empty->changefeed_id, NULL, &before, error))
        return NULL;
    g_autofree char *writer = redo_new_writer(before == NULL ? NULL : before->writer);
    g_autoptr(Pb__RedoMeta) meta = succeed(store, before, empty, writer, error);
    g_autoptr(Pb__RedoMeta) after = NULL;
    if (meta == NULL || !redo_read_meta(store, empty->changefeed_id, writer, &after, error))
        return NULL;
    return has_moved(before, after) ? succeed(store, after, empty, writer, error) : g_steal_pointer(&meta);
}

static bool put_segments(ObjectStore *store, const Pb__RedoMeta *meta, RedoFlush *flush, GError **error) {
    g_auto(Buffer) object = {0};
    for (guint i = 0; i < flush->segments->len; i++) {
        const RedoSegment *segment = flush->segments->pdata[i];
        g_autofree char *key = redo_segment_key(meta->changefeed_id, meta->writer, segment->last);
        redo_segment_pack(segment, flush->compresses, &object);
        if (!object_put(store, key, buffer_slice(&object), error))
            return false;
        flush->written_bytes += object.size;
    }
    return true;
}

/* Those that still have segments in the log. `own` takes the place of the writer's earlier one. */
static GPtrArray *stints_after(const Pb__RedoMeta *meta, const RedoFlush *flush, Pb__RedoStint *own) {
    GPtrArray *stints = g_ptr_array_new();
    bool is_longer = flush->segments->len > 0;
    for (size_t i = 0; i < meta->n_stints; i++) {
        bool is_replaced = is_longer && g_str_equal(meta->stints[i]->writer, meta->writer);
        if (!is_replaced && meta->stints[i]->last_ts > flush->start_ts)
            g_ptr_array_add(stints, meta->stints[i]);
    }
    if (is_longer) {
        const RedoSegment *last = flush->segments->pdata[flush->segments->len - 1];
        own->writer = meta->writer;
        own->last_ts = last->last.ts;
        own->last_ordinal = last->last.ordinal;
        g_ptr_array_add(stints, own);
    }
    return stints;
}

Pb__RedoMeta *redo_flush(ObjectStore *store, const Pb__RedoMeta *meta, RedoFlush *flush, GError **error) {
    if (!put_segments(store, meta, flush, error))
        return NULL;
    Pb__RedoStint own = PB__REDO_STINT__INIT;
    g_autoptr(GPtrArray) stints = stints_after(meta, flush, &own);
    Pb__RedoMeta next = *meta;
    next.stints = (Pb__RedoStint **)stints->pdata;
    next.n_stints = stints->len;
    next.resolved = flush->resolved;
    next.checkpoint_ts = flush->checkpoint_ts;
    next.start_ts = MAX(meta->start_ts, flush->start_ts);
    return publish(store, &next, error) ? message_copy(&next) : NULL;
}

/* A later writer's objects are its own affair, and this writer's newest may be in a flush under way. */
static bool is_garbage(const Pb__RedoMeta *meta, const RedoSegmentName *name) {
    int order = strcmp(name->writer, meta->writer);
    return order == 0 ? name->last.ts <= meta->start_ts : order < 0 && !redo_meta_has(meta, name);
}

static bool delete_earlier_metas(ObjectStore *store, const Pb__RedoMeta *meta, GError **error) {
    g_autoptr(GPtrArray) writers = redo_list_writers(store, meta->changefeed_id, error);
    for (guint i = 0; writers != NULL && i < writers->len && strcmp(writers->pdata[i], meta->writer) < 0;
         i++) {
        g_autofree char *key = redo_meta_key(meta->changefeed_id, writers->pdata[i]);
        if (!object_delete(store, key, error))
            return false;
    }
    return writers != NULL;
}

bool redo_collect(ObjectStore *store, const Pb__RedoMeta *meta, bool *has_more, GError **error) {
    *has_more = false;
    if (!delete_earlier_metas(store, meta, error))
        return false;
    g_autoptr(GArray) segments = redo_list_segments(store, meta->changefeed_id, error);
    unsigned deleted = 0;
    for (guint i = 0; segments != NULL && i < segments->len && !*has_more; i++) {
        const RedoSegmentName *name = &g_array_index(segments, RedoSegmentName, i);
        if (!is_garbage(meta, name))
            continue;
        if (!object_delete(store, name->key, error))
            return false;
        *has_more = ++deleted == DELETES_PER_CALL;
    }
    return segments != NULL;
}
