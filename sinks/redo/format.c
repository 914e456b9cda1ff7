#include "sinks/redo/format.h"

#include "proto/span.h"
#include "proto/typed_chunk.h"

#include <inttypes.h>
#include <isa-l/crc.h>
#include <lz4.h>

#define META_MAGIC "RFREDOMT"
#define SEGMENT_MAGIC "RFREDOSG"

enum {
    MAGIC_BYTES = 8,
    NUMBER_BYTES = 4,
    LZ4_RATIO_MAX = 255,
};

_Static_assert(sizeof(RowHeader) == 40 && sizeof(ChunkHeader) == 40, "another layout is another REDO_FORMAT");

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__RedoSegment, message_free)

static uint32_t checksum_of(Slice bytes) {
    return crc32_gzip_refl(0, bytes.data, bytes.size);
}

static void start_object(const char *magic, const void *head, Buffer *out) {
    uint32_t numbers[] = {REDO_FORMAT, 0, (uint32_t)protobuf_c_message_get_packed_size(head)};
    out->size = 0;
    buffer_add(out, magic, MAGIC_BYTES);
    buffer_add(out, numbers, sizeof numbers);
    message_pack(head, out);
}

static void finish_object(Buffer *out) {
    size_t covered_from = REDO_CHECKSUM_OFFSET + NUMBER_BYTES;
    uint32_t checksum = checksum_of(slice_of(out->data + covered_from, out->size - covered_from));
    memcpy(out->data + REDO_CHECKSUM_OFFSET, &checksum, sizeof checksum);
}

static bool fail_damaged(GError **error, const char *why) {
    return fail(error, "it is damaged: %s", why);
}

/* Leaves the body in `object`. */
static bool open_object(const char *magic, Slice *object, Slice *head, GError **error) {
    Slice found;
    uint64_t format = 0;
    uint64_t checksum = 0;
    if (!wire_take(object, MAGIC_BYTES, &found) || !slice_equal(found, slice_of_text(magic)) ||
        !wire_uint(object, NUMBER_BYTES, &format) || format == 0)
        return fail_damaged(error, "it does not begin as ringfeed's do");
    if (format > REDO_FORMAT)
        return fail(error,
                    "it has format %" PRIu64 ", and this ringfeed reads up to %d\n"
                    "hint: Run the newer ringfeed that wrote it.",
                    format, REDO_FORMAT);
    if (!wire_uint(object, NUMBER_BYTES, &checksum) || checksum != checksum_of(*object))
        return fail_damaged(error, "its checksum is wrong");
    return wire_counted(object, NUMBER_BYTES, head) || fail_damaged(error, "its head is cut short");
}

void redo_meta_pack(const Pb__RedoMeta *meta, Buffer *out) {
    start_object(META_MAGIC, meta, out);
    finish_object(out);
}

Pb__RedoMeta *redo_meta_unpack(Slice object, GError **error) {
    Slice head = {0};
    if (!open_object(META_MAGIC, &object, &head, error))
        return NULL;
    g_autoptr(Pb__RedoMeta) meta = pb__redo_meta__unpack(NULL, head.size, head.data);
    if (meta != NULL && meta->resolved != NULL && meta->start_ts <= meta->resolved->ts)
        return g_steal_pointer(&meta);
    fail_damaged(error, "its head cannot be read");
    return NULL;
}

Position redo_meta_last(const Pb__RedoMeta *meta) {
    Position start = position_end_of(meta->start_ts);
    return meta->n_stints == 0 ? start
                               : position_max(start, redo_stint_last(meta->stints[meta->n_stints - 1]));
}

static void add_compressed(Slice plain, Buffer *out) {
    int room = LZ4_compressBound((int)plain.size);
    char *place = (char *)buffer_reserve(out, (size_t)room);
    out->size += (size_t)LZ4_compress_default((const char *)plain.data, place, (int)plain.size, room);
}

void redo_segment_pack(const RedoSegment *segment, bool compresses, Buffer *out) {
    Pb__RedoSegment head = PB__REDO_SEGMENT__INIT;
    head.after_ts = segment->after.ts;
    head.after_ordinal = segment->after.ordinal;
    head.last_ts = segment->last.ts;
    head.last_ordinal = segment->last.ordinal;
    head.plain_size = segment->chunks.size;
    if (compresses && head.plain_size <= LZ4_MAX_INPUT_SIZE)
        head.compression = PB__REDO_SEGMENT__COMPRESSION__LZ4;
    start_object(SEGMENT_MAGIC, &head, out);
    if (head.compression == PB__REDO_SEGMENT__COMPRESSION__LZ4)
        add_compressed(buffer_slice(&segment->chunks), out);
    else
        buffer_add_slice(out, buffer_slice(&segment->chunks));
    finish_object(out);
}

static bool expand_body(const Pb__RedoSegment *head, Slice body, Buffer *out) {
    out->size = 0;
    if (head->compression == PB__REDO_SEGMENT__COMPRESSION__NONE) {
        buffer_add_slice(out, body);
        return head->plain_size == body.size;
    }
    if (head->compression != PB__REDO_SEGMENT__COMPRESSION__LZ4 || body.size > INT_MAX ||
        head->plain_size > MIN(body.size * LZ4_RATIO_MAX, LZ4_MAX_INPUT_SIZE))
        return false;
    char *place = (char *)buffer_reserve(out, head->plain_size);
    int size = LZ4_decompress_safe((const char *)body.data, place, (int)body.size, (int)head->plain_size);
    out->size = (size_t)MAX(size, 0);
    return size == (int)head->plain_size;
}

static bool has_cells(Slice image, size_t count) {
    size_t found = 0;
    for (Cell cell; cell_next(&image, &cell);)
        found++;
    return image.size == 0 && found == count;
}

static bool is_sound_row(const Row *row, size_t column_count) {
    return row->header.kind <= ROW_DELETE &&
           has_cells(row->before, row->header.kind == ROW_INSERT ? 0 : column_count) &&
           has_cells(row->after, row->header.kind == ROW_DELETE ? 0 : column_count);
}

static bool is_sound_table(const Pb__Table *table) {
    for (size_t i = 0; i < table->n_primary_key; i++) {
        if (table->primary_key[i] >= table->n_columns)
            return false;
    }
    return true;
}

static bool has_sound_rows(const Chunk *chunk) {
    TypedRows typed;
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    if (!typed_chunk_open(chunk, &typed) || !span_split(chunk->span, &database, &name))
        return false;
    g_autoptr(Pb__Table) table = pb__table__unpack(NULL, typed.definition.size, typed.definition.data);
    if (table == NULL || !is_sound_table(table))
        return false;
    Position reached = position_previous(chunk->header.first);
    while (typed.rows.size > 0) {
        Row row;
        if (!row_next(&typed.rows, &row) || !position_before(reached, row.header.position) ||
            !is_sound_row(&row, table->n_columns))
            return false;
        reached = row.header.position;
    }
    return position_equal(reached, chunk->header.last);
}

static bool has_sound_ddl(const Chunk *chunk) {
    g_autoptr(Pb__Ddl) ddl = pb__ddl__unpack(NULL, chunk->payload.size, chunk->payload.data);
    return ddl != NULL && g_str_equal(chunk->span, SPAN_DDL) &&
           position_equal(chunk->header.first, chunk->header.last);
}

static bool has_sound_chunks(const RedoSegment *segment) {
    for (Slice chunks = buffer_slice(&segment->chunks); chunks.size > 0;) {
        Chunk chunk;
        if (!chunk_next(&chunks, &chunk) || !position_before(segment->after, chunk.header.first) ||
            position_before(segment->last, chunk.header.last) ||
            !(chunk.header.format == CHUNK_DDL ? has_sound_ddl(&chunk) : has_sound_rows(&chunk)))
            return false;
    }
    return true;
}

bool redo_segment_unpack(Slice object, RedoSegment *out, GError **error) {
    Slice packed = {0};
    if (!open_object(SEGMENT_MAGIC, &object, &packed, error))
        return false;
    g_autoptr(Pb__RedoSegment) head = pb__redo_segment__unpack(NULL, packed.size, packed.data);
    if (head == NULL)
        return fail_damaged(error, "its head cannot be read");
    out->after = (Position){head->after_ts, head->after_ordinal};
    out->last = (Position){head->last_ts, head->last_ordinal};
    return (expand_body(head, object, &out->chunks) && has_sound_chunks(out)) ||
           fail_damaged(error, "its rows cannot be read");
}

void redo_segment_select(const RedoSegment *segment, Position after, Position last, Buffer *out) {
    Chunk chunk;
    for (Slice chunks = buffer_slice(&segment->chunks); chunk_next(&chunks, &chunk);) {
        TypedRows typed;
        if (position_before(after, chunk.header.first) && !position_before(last, chunk.header.last)) {
            buffer_add_slice(out, chunk.whole);
        } else if (typed_chunk_open(&chunk, &typed)) {
            rows_take_until(&typed.rows, after);
            typed_chunk_append(out, chunk.span,
                               (TypedRows){typed.definition, rows_take_until(&typed.rows, last)});
        }
    }
}
