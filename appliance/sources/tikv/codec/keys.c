#include "appliance/sources/tikv/codec/keys.h"

enum {
    GROUP_BYTES = 8,
    FULL_GROUP = 0xff, /* A group's last byte is this less its padding. */
    META_HASH = 'h',
    META_STRING = 's',
};

void tidb_add_grouped(Buffer *out, Slice bytes) {
    size_t size = 0;
    do {
        uint8_t group[GROUP_BYTES + 1] = {0};
        size = MIN(bytes.size, GROUP_BYTES);
        if (size > 0)
            wire_copy(&bytes, group, size);
        group[GROUP_BYTES] = (uint8_t)(FULL_GROUP - (GROUP_BYTES - size));
        buffer_add(out, group, sizeof group);
    } while (size == GROUP_BYTES);
}

static size_t padding_of(Slice group) {
    return FULL_GROUP - group.data[GROUP_BYTES];
}

bool tidb_take_grouped(Slice *from, Slice *grouped) {
    Slice rest = *from;
    Slice group;
    do {
        if (!wire_take(&rest, GROUP_BYTES + 1, &group) || padding_of(group) > GROUP_BYTES)
            return false;
    } while (padding_of(group) == 0);
    return wire_take(from, from->size - rest.size, grouped);
}

void tidb_add_ungrouped(Buffer *out, Slice grouped) {
    for (Slice group; wire_take(&grouped, GROUP_BYTES + 1, &group);)
        buffer_add(out, group.data, GROUP_BYTES - padding_of(group));
}

void tidb_key_range_free(TidbKeyRange *range) {
    buffer_free(&range->start);
    buffer_free(&range->end);
}

static void add_big_endian(Buffer *out, uint64_t value) {
    uint64_t swapped = GUINT64_TO_BE(value);
    buffer_add(out, &swapped, sizeof swapped);
}

/* The prefix ends in a letter, so raising that cannot carry. */
static TidbKeyRange range_of_prefix(Buffer prefix) {
    TidbKeyRange range = {.start = prefix};
    Slice rest = buffer_slice(&prefix);
    for (uint8_t byte = 0; wire_copy(&rest, &byte, 1);)
        buffer_add_byte(&range.end, byte + (rest.size == 0));
    return range;
}

static TidbKeyRange range_of_key(Buffer key) {
    TidbKeyRange range = {.start = key};
    buffer_add_slice(&range.end, buffer_slice(&key));
    buffer_add_byte(&range.end, 0);
    return range;
}

TidbKeyRange tidb_rows_range(int64_t physical_id) {
    Buffer prefix = {0};
    buffer_add_byte(&prefix, 't');
    add_big_endian(&prefix, (uint64_t)physical_id ^ TIDB_SIGN_BIT);
    buffer_add_text(&prefix, "_r");
    return range_of_prefix(prefix);
}

static Buffer meta_key(const char *name, uint8_t kind) {
    Buffer key = {0};
    buffer_add_byte(&key, 'm');
    tidb_add_grouped(&key, slice_of_text(name));
    add_big_endian(&key, kind);
    return key;
}

TidbKeyRange tidb_hash_range(const char *hash) {
    return range_of_prefix(meta_key(hash, META_HASH));
}

TidbKeyRange tidb_field_range(const char *hash, const char *field) {
    Buffer key = meta_key(hash, META_HASH);
    tidb_add_grouped(&key, slice_of_text(field));
    return range_of_key(key);
}

TidbKeyRange tidb_string_range(const char *name) {
    return range_of_key(meta_key(name, META_STRING));
}

static bool accept_text(Slice *key, const char *text) {
    Slice found;
    return wire_take(key, strlen(text), &found) && slice_equal(found, slice_of_text(text));
}

bool tidb_row_key_read(Slice key, int64_t *physical_id, Slice *handle) {
    uint64_t id = 0;
    if (!accept_text(&key, "t") || !wire_uint_big_endian(&key, sizeof id, &id) || !accept_text(&key, "_r"))
        return false;
    *physical_id = (int64_t)(id ^ TIDB_SIGN_BIT);
    *handle = key;
    return true;
}

bool tidb_field_key_read(Slice key, Buffer *field) {
    Slice grouped;
    uint64_t kind = 0;
    if (!accept_text(&key, "m") || !tidb_take_grouped(&key, &grouped) ||
        !wire_uint_big_endian(&key, sizeof kind, &kind) || kind != META_HASH ||
        !tidb_take_grouped(&key, &grouped))
        return false;
    tidb_add_ungrouped(field, grouped);
    return true;
}
