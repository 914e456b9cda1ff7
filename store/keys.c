#include "store/keys.h"

enum {
    CHUNK_TAG = 'c'
};

static void write_prefix(Buffer *out, uint8_t tag, uint32_t stream) {
    uint32_t number = GUINT32_TO_BE(stream);
    out->size = 0;
    buffer_add_byte(out, tag);
    buffer_add(out, &number, sizeof number);
}

static bool read_prefix(Slice *bytes, uint8_t tag, uint32_t *stream) {
    uint64_t found = 0;
    uint64_t number = 0;
    if (!wire_uint(bytes, 1, &found) || found != tag || !wire_uint_big_endian(bytes, sizeof *stream, &number))
        return false;
    *stream = (uint32_t)number;
    return true;
}

void chunk_key_write(Buffer *out, ChunkKey key) {
    uint64_t position[] = {GUINT64_TO_BE(key.last.ts), GUINT64_TO_BE(key.last.ordinal)};
    write_prefix(out, CHUNK_TAG, key.stream);
    buffer_add(out, key.span, strlen(key.span) + 1);
    buffer_add(out, position, sizeof position);
}

bool chunk_key_read(Slice bytes, ChunkKey *key) {
    Slice span;
    if (!read_prefix(&bytes, CHUNK_TAG, &key->stream) || bytes.size <= sizeof(Position) ||
        !wire_take(&bytes, bytes.size - sizeof(Position), &span) || span.data[span.size - 1] != '\0')
        return false;
    key->span = (const char *)span.data;
    return wire_uint_big_endian(&bytes, 8, &key->last.ts) &&
           wire_uint_big_endian(&bytes, 8, &key->last.ordinal);
}

void stream_key_write(Buffer *out, uint32_t stream) {
    write_prefix(out, KEY_STREAMS[0], stream);
}

bool stream_key_read(Slice bytes, uint32_t *stream) {
    return read_prefix(&bytes, KEY_STREAMS[0], stream) && bytes.size == 0;
}
