#include "sinks/redo/reader.h"

#include "proto/binlog_ts.h"

#define RESTORE_HINT "Put back a copy of it, then run this again. Without it the log cannot be applied."

/* One row can take a gigabyte in each of its images. */
#define SEGMENT_BYTES_MAX ((size_t)UINT32_MAX)

typedef struct {
    ObjectStore *store;
    const Pb__RedoMeta *meta;
    Position reached; /* Every row up to here has been visited. */
    Buffer object;
    RedoSegment segment;
} Reader;

static void reader_clear(Reader *reader) {
    buffer_free(&reader->object);
    buffer_free(&reader->segment.chunks);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

static bool fail_missing(const Reader *reader, GError **error) {
    g_autofree char *place = binlog_ts_describe(reader->meta->resolved, position_next(reader->reached).ts);
    return fail(error,
                "a segment is missing from %s/%s/rows, with the changes from %s on\nhint: " RESTORE_HINT,
                object_store_location(reader->store), reader->meta->changefeed_id, place);
}

static bool unpack_segment(Reader *reader, const RedoSegmentName *name, GError **error) {
    return redo_segment_unpack(buffer_slice(&reader->object), &reader->segment, error) &&
           (position_equal(reader->segment.last, name->last) || fail(error, "it holds another segment"));
}

static bool load_segment(Reader *reader, const RedoSegmentName *name, GError **error) {
    bool is_found = false;
    if (!object_get(reader->store, name->key, SEGMENT_BYTES_MAX, &reader->object, &is_found, error))
        return false;
    if (is_found && !unpack_segment(reader, name, error)) {
        g_prefix_error(error, "could not read %s/%s: ", object_store_location(reader->store), name->key);
        error_add_hint(error, RESTORE_HINT);
        return false;
    }
    return (is_found && !position_before(reader->reached, reader->segment.after)) ||
           fail_missing(reader, error);
}

bool redo_read(ObjectStore *store, const Pb__RedoMeta *meta, uint64_t after_ts, RedoVisitor visit, void *data,
               GError **error) {
    g_autoptr(GArray) names = redo_list_segments(store, meta->changefeed_id, error);
    if (names == NULL)
        return false;
    g_auto(Reader) reader = {.store = store, .meta = meta, .reached = position_end_of(after_ts)};
    Position end = position_min(redo_meta_last(meta), position_end_of(meta->resolved->ts));
    for (guint i = 0; i < names->len && position_before(reader.reached, end); i++) {
        const RedoSegmentName *name = &g_array_index(names, RedoSegmentName, i);
        if (!redo_meta_has(meta, name) || !position_before(reader.reached, name->last))
            continue;
        if (!load_segment(&reader, name, error))
            return false;
        reader.object.size = 0;
        redo_segment_select(&reader.segment, reader.reached, end, &reader.object);
        reader.reached = name->last;
        if (!visit(buffer_slice(&reader.object), data))
            return false;
    }
    return !position_before(reader.reached, end) || fail_missing(&reader, error);
}
