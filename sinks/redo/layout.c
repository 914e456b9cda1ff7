#include "sinks/redo/layout.h"

#include <inttypes.h>

#define HEX "[0-9a-f]{16}"
#define WRITER HEX "-[0-9a-f]{8}"
#define ID "[A-Za-z0-9-]+"

enum {
    HEX_BYTES = 17, /* With its hyphen. */
    META_BYTES_MAX = 64 << 20,
    READ_TRIES = 3,
};

/* The clock keeps the names rising even where a log has been deleted. */
char *redo_new_writer(const char *newest) {
    uint64_t least = newest == NULL ? 0 : g_ascii_strtoull(newest, NULL, 16) + 1;
    return g_strdup_printf("%016" PRIx64 "-%08x", MAX(least, (uint64_t)g_get_real_time()), g_random_int());
}

char *redo_meta_key(const char *changefeed_id, const char *writer) {
    return g_strdup_printf("%s/meta/%s", changefeed_id, writer);
}

char *redo_segment_key(const char *changefeed_id, const char *writer, Position last) {
    return g_strdup_printf("%s/rows/%016" PRIx64 "-%016" PRIx64 "-%s", changefeed_id, last.ts, last.ordinal,
                           writer);
}

/* The keys that are `prefix` and then `pattern`, without the prefix. */
static GPtrArray *list_names(ObjectStore *store, const char *prefix, const char *pattern, GError **error) {
    g_autoptr(GArray) objects = object_list(store, prefix, error);
    if (objects == NULL)
        return NULL;
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < objects->len; i++) {
        const char *name = g_array_index(objects, ObjectInfo, i).key + strlen(prefix);
        if (g_regex_match(regex, name, 0, NULL))
            g_ptr_array_add(names, g_strdup(name));
    }
    return names;
}

GPtrArray *redo_list_changefeeds(ObjectStore *store, GError **error) {
    g_autoptr(GPtrArray) metas = list_names(store, "", ID "/meta/" WRITER "\\z", error);
    if (metas == NULL)
        return NULL;
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < metas->len; i++) {
        char *id = g_strdelimit(metas->pdata[i], "/", '\0');
        if (ids->len == 0 || !g_str_equal(id, ids->pdata[ids->len - 1]))
            g_ptr_array_add(ids, g_strdup(id));
    }
    return ids;
}

GPtrArray *redo_list_writers(ObjectStore *store, const char *changefeed_id, GError **error) {
    g_autofree char *prefix = redo_meta_key(changefeed_id, "");
    return list_names(store, prefix, WRITER "\\z", error);
}

static void segment_name_clear(void *name) {
    g_free(((RedoSegmentName *)name)->key);
}

GArray *redo_list_segments(ObjectStore *store, const char *changefeed_id, GError **error) {
    g_autofree char *prefix = g_strconcat(changefeed_id, "/rows/", NULL);
    g_autoptr(GPtrArray) names = list_names(store, prefix, HEX "-" HEX "-" WRITER "\\z", error);
    if (names == NULL)
        return NULL;
    GArray *segments = g_array_sized_new(false, false, sizeof(RedoSegmentName), names->len);
    g_array_set_clear_func(segments, segment_name_clear);
    for (guint i = 0; i < names->len; i++) {
        RedoSegmentName segment = {.key = g_strconcat(prefix, names->pdata[i], NULL)};
        const char *ts = segment.key + strlen(prefix);
        const char *ordinal = ts + HEX_BYTES;
        segment.last = (Position){g_ascii_strtoull(ts, NULL, 16), g_ascii_strtoull(ordinal, NULL, 16)};
        segment.writer = ordinal + HEX_BYTES;
        g_array_append_val(segments, segment);
    }
    return segments;
}

bool redo_meta_has(const Pb__RedoMeta *meta, const RedoSegmentName *name) {
    for (size_t i = 0; i < meta->n_stints; i++) {
        if (g_str_equal(meta->stints[i]->writer, name->writer))
            return name->last.ts > meta->start_ts &&
                   !position_before(redo_stint_last(meta->stints[i]), name->last);
    }
    return false;
}

static bool read_meta_of(ObjectStore *store, const char *changefeed_id, const char *writer,
                         Pb__RedoMeta **meta, GError **error) {
    g_autofree char *key = redo_meta_key(changefeed_id, writer);
    g_auto(Buffer) object = {0};
    bool is_found = false;
    if (!object_get(store, key, META_BYTES_MAX, &object, &is_found, error))
        return false;
    if (!is_found || (*meta = redo_meta_unpack(buffer_slice(&object), error)) != NULL)
        return true;
    g_prefix_error(error, "could not read %s/%s: ", object_store_location(store), key);
    error_add_hint(error,
                   "Put back a copy of it. Or delete the changefeed's folder in that storage: a running "
                   "changefeed then begins a new log.");
    return false;
}

static const char *greatest_below(const GPtrArray *writers, const char *below) {
    for (guint i = writers->len; i > 0; i--) {
        if (below == NULL || strcmp(writers->pdata[i - 1], below) < 0)
            return writers->pdata[i - 1];
    }
    return NULL;
}

/* A new writer deletes its predecessor's meta, perhaps between the listing and the reading. */
bool redo_read_meta(ObjectStore *store, const char *changefeed_id, const char *below, Pb__RedoMeta **meta,
                    GError **error) {
    for (int i = 0; i < READ_TRIES; i++) {
        g_autoptr(GPtrArray) writers = redo_list_writers(store, changefeed_id, error);
        const char *writer = writers == NULL ? NULL : greatest_below(writers, below);
        if (writer == NULL)
            return writers != NULL;
        if (!read_meta_of(store, changefeed_id, writer, meta, error))
            return false;
        if (*meta != NULL)
            return true;
    }
    return fail_as(error, RF_ERROR_PASSING,
                   "%s lists a redo log's meta that it does not have\nhint: Try again in a moment.",
                   object_store_location(store));
}

static bool erase_segments(ObjectStore *store, const char *changefeed_id, GError **error) {
    g_autoptr(GArray) segments = redo_list_segments(store, changefeed_id, error);
    for (guint i = 0; segments != NULL && i < segments->len; i++) {
        if (!object_delete(store, g_array_index(segments, RedoSegmentName, i).key, error))
            return false;
    }
    return segments != NULL;
}

static bool erase_metas(ObjectStore *store, const char *changefeed_id, GError **error) {
    g_autoptr(GPtrArray) writers = redo_list_writers(store, changefeed_id, error);
    for (guint i = 0; writers != NULL && i < writers->len; i++) {
        g_autofree char *key = redo_meta_key(changefeed_id, writers->pdata[i]);
        if (!object_delete(store, key, error))
            return false;
    }
    return writers != NULL;
}

bool redo_erase(ObjectStore *store, const char *changefeed_id, const char *target, GError **error) {
    g_autoptr(Pb__RedoMeta) meta = NULL;
    if (!redo_read_meta(store, changefeed_id, NULL, &meta, error))
        return false;
    if (meta != NULL && !g_str_equal(meta->target, target))
        return true;
    return erase_segments(store, changefeed_id, error) && erase_metas(store, changefeed_id, error);
}
