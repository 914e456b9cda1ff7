#include "store/keys.h"

static bool read_prefix(Slice *bytes, KeyTag tag, uint32_t *number) {
    uint64_t found = 0;
    uint64_t wide = 0;
    if (!wire_uint(bytes, 1, &found) || found != tag || !wire_uint_big_endian(bytes, sizeof *number, &wide))
        return false;
    *number = (uint32_t)wide;
    return true;
}

void named_key_write(Buffer *out, KeyTag tag, const char *name) {
    out->size = 0;
    buffer_add_byte(out, tag);
    buffer_add_text(out, name);
}

void numbered_key_write(Buffer *out, KeyTag tag, uint32_t number) {
    uint32_t sortable = GUINT32_TO_BE(number);
    out->size = 0;
    buffer_add_byte(out, tag);
    buffer_add(out, &sortable, sizeof sortable);
}

bool numbered_key_read(Slice bytes, KeyTag tag, uint32_t *number) {
    return read_prefix(&bytes, tag, number) && bytes.size == 0;
}

void chunk_key_write(Buffer *out, ChunkKey key) {
    uint64_t position[] = {GUINT64_TO_BE(key.last.ts), GUINT64_TO_BE(key.last.ordinal)};
    numbered_key_write(out, KEY_CHUNK, key.extent);
    buffer_add(out, key.span, strlen(key.span) + 1);
    buffer_add(out, position, sizeof position);
}

bool chunk_key_read(Slice bytes, ChunkKey *key) {
    Slice span;
    if (!read_prefix(&bytes, KEY_CHUNK, &key->extent) || bytes.size <= sizeof(Position) ||
        !wire_take(&bytes, bytes.size - sizeof(Position), &span) || span.data[span.size - 1] != '\0')
        return false;
    key->span = (const char *)span.data;
    return wire_uint_big_endian(&bytes, 8, &key->last.ts) &&
           wire_uint_big_endian(&bytes, 8, &key->last.ordinal);
}

void size_key_write(Buffer *out, uint32_t extent, uint64_t ts) {
    uint64_t sortable = GUINT64_TO_BE(ts);
    numbered_key_write(out, KEY_SIZE, extent);
    buffer_add(out, &sortable, sizeof sortable);
}

bool size_key_read(Slice bytes, uint32_t *extent, uint64_t *ts) {
    return read_prefix(&bytes, KEY_SIZE, extent) && wire_uint_big_endian(&bytes, 8, ts) && bytes.size == 0;
}
