#include "proto/typed_chunk.h"

void typed_chunk_append(Buffer *out, const char *span, TypedRows typed) {
    if (typed.rows.size == 0)
        return;
    ChunkHeader header = {
        .first = POSITION_MAX,
        .payload_size = (uint32_t)(sizeof(uint32_t) + typed.definition.size + typed.rows.size),
        .span_size = (uint16_t)(strlen(span) + 1),
        .format = CHUNK_TYPED_ROWS,
    };
    Row row;
    for (Slice rows = typed.rows; row_next(&rows, &row);) {
        header.first = position_min(header.first, row.header.position);
        header.last = row.header.position;
    }
    buffer_add(out, &header, sizeof header);
    buffer_add(out, span, header.span_size);
    buffer_add_counted(out, typed.definition);
    buffer_add_slice(out, typed.rows);
}

bool typed_chunk_open(const Chunk *chunk, TypedRows *out) {
    Slice payload = chunk->payload;
    if (chunk->header.format != CHUNK_TYPED_ROWS ||
        !wire_counted(&payload, sizeof(uint32_t), &out->definition))
        return false;
    out->rows = payload;
    return true;
}

Slice rows_take_until(Slice *rows, Position last) {
    Slice all = *rows;
    Slice rest = all;
    for (Row row; row_next(&rest, &row) && !position_before(last, row.header.position);)
        *rows = rest;
    return slice_of(all.data, all.size - rows->size);
}
