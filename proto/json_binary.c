/* A container is its count, its size, an entry for each key, an entry for each value, and then the keys and
 * values, which the entries point to. A partial update leaves holes and can put the values in any order. */
#include "proto/json_binary.h"

#include "proto/decimal.h"

#include <math.h>

enum {
    TYPE_SMALL_OBJECT = 0,
    TYPE_LARGE_OBJECT = 1,
    TYPE_SMALL_ARRAY = 2,
    TYPE_LARGE_ARRAY = 3,
    TYPE_LITERAL = 4,
    TYPE_INT16 = 5,
    TYPE_UINT16 = 6,
    TYPE_INT32 = 7,
    TYPE_UINT32 = 8,
    TYPE_INT64 = 9,
    TYPE_UINT64 = 10,
    TYPE_DOUBLE = 11,
    TYPE_STRING = 12,
    TYPE_OPAQUE = 15,
};

enum {
    LITERAL_NULL,
    LITERAL_TRUE,
    LITERAL_FALSE,
};

enum {
    OPAQUE_TIMESTAMP = 7,
    OPAQUE_DATE = 10,
    OPAQUE_TIME = 11,
    OPAQUE_DATETIME = 12,
    OPAQUE_DECIMAL = 246,
};

enum {
    KEY_LENGTH_BYTES = 2,
    LENGTH_BYTES_MAX = 5,
    DECIMAL_TEXT_BYTES = 128, /* More than any decimal's text. */
};

static const uint8_t fixed_bytes[UINT8_MAX + 1] = {
    [TYPE_LITERAL] = 1, [TYPE_INT16] = 2, [TYPE_UINT16] = 2, [TYPE_INT32] = 4,
    [TYPE_UINT32] = 4,  [TYPE_INT64] = 8, [TYPE_UINT64] = 8, [TYPE_DOUBLE] = 8,
};

static bool is_container(const JsonValue *value) {
    return value->kind == JSON_ARRAY || value->kind == JSON_OBJECT;
}

static size_t key_entry_offset(const JsonValue *container, size_t index) {
    size_t width = container->container.offset_bytes;
    return 2 * width + index * (width + KEY_LENGTH_BYTES);
}

static size_t value_entry_offset(const JsonValue *container, size_t index) {
    size_t key_count = container->kind == JSON_OBJECT ? container->container.count : 0;
    return key_entry_offset(container, key_count) + index * (1 + container->container.offset_bytes);
}

static size_t header_size(const JsonValue *container) {
    return value_entry_offset(container, container->container.count);
}

static bool read_container(uint8_t type, Slice from, JsonValue *out) {
    uint8_t width = type == TYPE_LARGE_OBJECT || type == TYPE_LARGE_ARRAY ? 4 : 2;
    Slice header = from;
    uint64_t count = 0;
    uint64_t size = 0;
    if (!wire_uint(&header, width, &count) || !wire_uint(&header, width, &size) ||
        !wire_take(&from, size, &out->bytes))
        return false;
    out->kind = type == TYPE_SMALL_OBJECT || type == TYPE_LARGE_OBJECT ? JSON_OBJECT : JSON_ARRAY;
    out->container.count = (uint32_t)count;
    out->container.offset_bytes = width;
    return header_size(out) <= size;
}

static bool read_fixed(uint8_t type, Slice from, JsonValue *out) {
    uint64_t raw = 0;
    if (!wire_uint(&from, fixed_bytes[type], &raw))
        return false;
    switch (type) {
    case TYPE_LITERAL:
        out->kind = raw == LITERAL_NULL ? JSON_NULL : JSON_BOOLEAN;
        out->boolean = raw == LITERAL_TRUE;
        return raw <= LITERAL_FALSE;
    case TYPE_DOUBLE:
        out->kind = JSON_DOUBLE;
        memcpy(&out->real, &raw, sizeof raw);
        return isfinite(out->real);
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_INT64:
        out->kind = JSON_INTEGER;
        out->integer = type == TYPE_INT16 ? (int16_t)raw : type == TYPE_INT32 ? (int32_t)raw : (int64_t)raw;
        return true;
    default:
        out->kind = JSON_UNSIGNED;
        out->unsigned_integer = raw;
        return true;
    }
}

/* The length comes first, seven bits to a byte; a set top bit says that more follow. */
static bool read_sized_bytes(Slice from, Slice *out) {
    uint64_t size = 0;
    uint64_t byte = 0;
    for (unsigned i = 0; i < LENGTH_BYTES_MAX && wire_uint(&from, 1, &byte); i++) {
        size |= (byte & 0x7f) << (7 * i);
        if ((byte & 0x80) == 0)
            return wire_take(&from, size, out);
    }
    return false;
}

static bool read_decimal(Slice from, JsonValue *out) {
    out->kind = JSON_DECIMAL;
    if (!wire_copy(&from, &out->decimal.precision, 1) || !wire_copy(&from, &out->decimal.scale, 1))
        return false;
    out->bytes = from;
    uint8_t storage[DECIMAL_TEXT_BYTES];
    Buffer unused_text = {.data = storage, .capacity = sizeof storage};
    return decimal_to_text(&from, out->decimal.precision, out->decimal.scale, &unused_text);
}

/* From the low end: 24 bits of microseconds, 6 of seconds, 6 of minutes, and then the hours of a TIME,
 * or else 5 bits of hours, 5 of days, and the year times 13 plus the month. */
static bool read_time(JsonKind kind, Slice from, JsonValue *out) {
    uint64_t packed = 0;
    if (!wire_uint(&from, 8, &packed))
        return false;
    bool is_negative = (int64_t)packed < 0;
    if (is_negative)
        packed = -packed;
    uint64_t hour = kind == JSON_TIME ? packed >> 36 : packed >> 36 & 31;
    uint64_t months = kind == JSON_TIME ? 0 : packed >> 46;
    out->kind = kind;
    out->time = (JsonTime){
        .is_negative = is_negative,
        .year = (uint16_t)(months / 13),
        .month = (uint8_t)(months % 13),
        .day = kind == JSON_TIME ? 0 : packed >> 41 & 31,
        .hour = (uint16_t)hour,
        .minute = packed >> 30 & 63,
        .second = packed >> 24 & 63,
        .microsecond = packed & 0xffffff,
    };
    if (out->time.minute > 59 || out->time.second > 59 || out->time.microsecond >= G_USEC_PER_SEC)
        return false;
    return kind == JSON_TIME ? hour <= 838 : !is_negative && hour <= 23 && out->time.year <= 9999;
}

static bool read_opaque(Slice from, JsonValue *out) {
    uint8_t column_type = 0;
    if (!wire_copy(&from, &column_type, 1) || !read_sized_bytes(from, &out->bytes))
        return false;
    switch (column_type) {
    case OPAQUE_DECIMAL:
        return read_decimal(out->bytes, out);
    case OPAQUE_DATE:
        return read_time(JSON_DATE, out->bytes, out);
    case OPAQUE_TIME:
        return read_time(JSON_TIME, out->bytes, out);
    case OPAQUE_DATETIME:
        return read_time(JSON_DATETIME, out->bytes, out);
    case OPAQUE_TIMESTAMP:
        return read_time(JSON_TIMESTAMP, out->bytes, out);
    default:
        out->kind = JSON_OPAQUE;
        out->column_type = column_type;
        return true;
    }
}

static bool read_value(uint8_t type, Slice from, JsonValue *out) {
    *out = (JsonValue){0};
    if (type <= TYPE_LARGE_ARRAY)
        return read_container(type, from, out);
    if (fixed_bytes[type] != 0)
        return read_fixed(type, from, out);
    if (type == TYPE_OPAQUE)
        return read_opaque(from, out);
    out->kind = JSON_STRING;
    return type == TYPE_STRING && read_sized_bytes(from, &out->bytes);
}

/* Follows the offset at the start of `entry`. */
static bool follow_offset(const JsonValue *container, Slice *entry, Slice *out) {
    uint64_t offset = 0;
    *out = container->bytes;
    return wire_uint(entry, container->container.offset_bytes, &offset) && offset >= header_size(container) &&
           wire_skip(out, offset);
}

static bool read_member(const JsonValue *container, uint32_t index, JsonValue *out) {
    Slice entry = container->bytes;
    uint8_t type = 0;
    if (!wire_skip(&entry, value_entry_offset(container, index)) || !wire_copy(&entry, &type, 1))
        return false;
    bool is_inlined = fixed_bytes[type] != 0 && fixed_bytes[type] <= container->container.offset_bytes;
    Slice stored = entry;
    return (is_inlined || follow_offset(container, &entry, &stored)) && read_value(type, stored, out);
}

static bool read_key(const JsonValue *object, uint32_t index, Slice *out) {
    Slice entry = object->bytes;
    Slice stored;
    uint64_t size = 0;
    return wire_skip(&entry, key_entry_offset(object, index)) && follow_offset(object, &entry, &stored) &&
           wire_uint(&entry, KEY_LENGTH_BYTES, &size) && wire_take(&stored, size, out);
}

/* Everything visited is paid for from `unspent`, which starts as the whole document. Parts that do not
 * overlap always fit; entries that share a value, and so could multiply the output, soon use it up. */
static bool check_value(const JsonValue *value, unsigned depth, Slice *unspent) {
    if (!is_container(value))
        return wire_skip(unspent, value->bytes.size);
    if (depth == JSON_DEPTH_MAX || !wire_skip(unspent, header_size(value)))
        return false;
    for (uint32_t i = 0; i < value->container.count; i++) {
        Slice key;
        JsonValue member;
        if (value->kind == JSON_OBJECT && (!read_key(value, i, &key) || !wire_skip(unspent, key.size)))
            return false;
        if (!read_member(value, i, &member) || !check_value(&member, depth + 1, unspent))
            return false;
    }
    return true;
}

bool json_binary_open(Slice document, JsonValue *root) {
    uint8_t type = 0;
    if (!wire_copy(&document, &type, 1)) {
        *root = (JsonValue){.kind = JSON_NULL};
        return true;
    }
    return read_value(type, document, root) && check_value(root, 0, &document);
}

JsonValue json_binary_member(const JsonValue *container, uint32_t index) {
    JsonValue member;
    if (index >= container->container.count || !read_member(container, index, &member))
        g_assert_not_reached();
    return member;
}

Slice json_binary_key(const JsonValue *object, uint32_t index) {
    Slice key;
    if (index >= object->container.count || !read_key(object, index, &key))
        g_assert_not_reached();
    return key;
}

bool json_binary_next_diff(Slice *diffs, JsonDiff *out) {
    Slice rest = *diffs;
    uint64_t operation = 0;
    Slice value = {0};
    if (!wire_uint(&rest, 1, &operation) || operation > JSON_DIFF_REMOVE ||
        !wire_packed_bytes(&rest, &out->path) || out->path.size == 0)
        return false;
    if (operation != JSON_DIFF_REMOVE && !wire_packed_bytes(&rest, &value))
        return false;
    if (!json_binary_open(value, &out->value))
        return false;
    out->operation = (JsonDiffOperation)operation;
    *diffs = rest;
    return true;
}
