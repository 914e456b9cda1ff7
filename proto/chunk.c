#include "proto/chunk.h"

void chunk_append(Buffer *out, const char *span, ChunkFormat format, Position first, Position last,
                  Slice payload) {
    ChunkHeader header = {
        .first = first,
        .last = last,
        .payload_size = (uint32_t)payload.size,
        .span_size = (uint16_t)(strlen(span) + 1),
        .format = format,
    };
    buffer_add(out, &header, sizeof header);
    buffer_add(out, span, header.span_size);
    buffer_add_slice(out, payload);
}

bool chunk_next(Slice *chunks, Chunk *out) {
    Slice rest = *chunks;
    Slice span;
    if (!wire_copy(&rest, &out->header, sizeof out->header) ||
        !wire_take(&rest, out->header.span_size, &span))
        return false;
    if (span.size == 0 || span.data[span.size - 1] != '\0')
        return false;
    out->span = (const char *)span.data;
    return wire_take(&rest, out->header.payload_size, &out->payload) &&
           wire_take(chunks, chunks->size - rest.size, &out->whole);
}
