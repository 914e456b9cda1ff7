/* Forking and joining streams, and the proof that two of them have the same rows. */
#include "proto/tso.h"
#include "store/internal.h"

typedef Pb__StreamRecord__File File;

static bool is_in_file(const Pb__Mark *mark, const File *file) {
    return mark->file_created == file->created && g_str_equal(mark->file, file->name);
}

bool stream_note_mark(Stream *stream, const Pb__Mark *mark) {
    bool ends_skipping = stream->complete_from_ts == UINT64_MAX && mark->skip_gtids[0] == '\0';
    if (ends_skipping)
        stream->complete_from_ts = mark->ts;
    GPtrArray *files = stream->files;
    if (mark->file_created == 0 || (files->len > 0 && is_in_file(mark, files->pdata[files->len - 1])))
        return ends_skipping;
    File file = PB__STREAM_RECORD__FILE__INIT;
    file.name = mark->file;
    file.created = mark->file_created;
    file.entered_ts = mark->ts;
    g_ptr_array_add(files, message_copy(&file));
    return true;
}

/* After a reset, the log has files of the old names and marks of the old ts. Only their age differs. */
static bool has_been_in_file(const Stream *stream, const Pb__Mark *mark) {
    for (guint i = 0; i < stream->files->len; i++) {
        if (is_in_file(mark, stream->files->pdata[i]))
            return true;
    }
    return false;
}

static bool skips_nothing(const Stream *stream) {
    return stream->complete_from_ts <= stream->floor_ts;
}

bool stream_continues(const Stream *ahead, const Pb__Mark *end) {
    if (end->ts < ahead->floor_ts || end->ts > ahead->resolved->ts)
        return false;
    bool same_numbering =
        g_str_equal(end->server, ahead->resolved->server) && end->ts_base == ahead->resolved->ts_base;
    bool knows_prepared = end->reread_ts == 0 || end->reread_ts >= ahead->read_from_ts;
    return same_numbering && knows_prepared && end->skip_gtids[0] == '\0' && skips_nothing(ahead) &&
           (mark_is_tso(end) || has_been_in_file(ahead, end));
}

bool stream_may_join(const Stream *stream, const Stream *ahead) {
    return skips_nothing(stream) && stream_continues(ahead, stream->resolved);
}

static void lend_legs(const Stream *from, Stream *to, uint64_t until_ts) {
    guint count = 0;
    for (; count < from->legs->len && stream_leg_floor(from, count) < until_ts; count++) {
        const Leg *leg = stream_leg(from, count);
        if (leg->extent == stream_leg(to, count)->extent)
            break; /* A fork has come back, and this extent has the rest. */
        Leg lent = {extent_use(to->store, leg->extent->number), MIN(leg->until_ts, until_ts)};
        g_array_insert_val(to->legs, count, lent);
    }
}

static void lend_files(const Stream *from, Stream *to) {
    const File *first_own = to->files->len == 0 ? NULL : to->files->pdata[0];
    for (guint i = 0; i < from->files->len; i++) {
        const File *file = from->files->pdata[i];
        if (first_own != NULL && file->entered_ts >= first_own->entered_ts)
            break;
        g_ptr_array_insert(to->files, (gint)i, message_copy(file));
    }
}

static void lend_spans(const Stream *from, Stream *to) {
    GHashTableIter spans;
    void *value = NULL;
    g_hash_table_iter_init(&spans, from->spans);
    while (g_hash_table_iter_next(&spans, NULL, &value)) {
        const StoredSpan *span = value;
        if (span->resolved_ts <= from->floor_ts)
            continue;
        StoredSpan *own = stream_span(to, span->name);
        own->resolved_ts = MAX(own->resolved_ts, span->resolved_ts);
    }
}

/* Puts what `from` has up to `until_ts` before what `to` has. */
static void lend_past(const Stream *from, Stream *to, uint64_t until_ts) {
    lend_legs(from, to, until_ts);
    lend_files(from, to);
    lend_spans(from, to);
    to->complete_from_ts = MIN(to->complete_from_ts, from->complete_from_ts);
    to->read_from_ts = MIN(to->read_from_ts, from->read_from_ts);
    stream_put_record(to);
}

Stream *stream_fork(const GPtrArray *holds) {
    Stream *stream = hold_stream(holds->pdata[0]);
    Stream *fork = stream_begin(stream->store, stream->resolved);
    fork->scope = message_copy(stream->scope);
    lend_past(stream, fork, stream->resolved->ts);
    for (guint i = 0; i < holds->len; i++)
        hold_hand_over(holds->pdata[i], fork);
    stream_follow_holds(fork);
    stream_follow_holds(stream);
    return fork;
}

void stream_join(Stream *stream, Stream *ahead) {
    lend_past(stream, ahead, ahead->floor_ts);
    while (stream->holds->len > 0)
        hold_hand_over(stream->holds->pdata[0], ahead);
    stream_follow_holds(ahead);
    stream_delete(stream);
}

void hold_move_to(Hold *hold, Stream *ahead) {
    Stream *stream = hold->stream;
    if (stream->holds->len == 1) {
        stream_join(stream, ahead);
        return;
    }
    lend_past(stream, ahead, ahead->floor_ts);
    hold_hand_over(hold, ahead);
    stream_follow_holds(ahead);
    stream_follow_holds(stream);
}
