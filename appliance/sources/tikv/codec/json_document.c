/* TiDB's containers are MySQL's large ones, and most scalars are the same. But MySQL orders an object's keys
 * by length first, and keeps dates and times as opaque values. */
#include "appliance/sources/tikv/codec/json_document.h"

#include "appliance/sources/tikv/codec/varint.h"
#include "proto/json_binary.h"

#include <stdlib.h>

enum {
    TYPE_OBJECT = 1,
    TYPE_ARRAY = 3,
    TYPE_LITERAL = 4,
    TYPE_INT = 9,
    TYPE_UINT = 10,
    TYPE_DOUBLE = 11,
    TYPE_STRING = 12,
    TYPE_OPAQUE = 13,
    TYPE_DATE = 14,
    TYPE_DATETIME = 15,
    TYPE_TIMESTAMP = 16,
    TYPE_TIME = 17,
};

enum {
    MYSQL_TYPE_OPAQUE = 15,
    OPAQUE_TIMESTAMP = 7,
    OPAQUE_DATE = 10,
    OPAQUE_TIME = 11,
    OPAQUE_DATETIME = 12,
};

enum {
    WORD_BYTES = 4,
    HEAD_BYTES = 2 * WORD_BYTES, /* The count and the size. */
    KEY_ENTRY_BYTES = WORD_BYTES + 2,
    VALUE_ENTRY_BYTES = 1 + WORD_BYTES,
    GROWTH_MAX = 2,
};

typedef struct {
    Buffer *members; /* A stack: the Members of each open container. */
    Buffer *out;
    size_t size_limit; /* Entries that share a value could otherwise make the result grow without end. */
} Converter;

typedef struct {
    Slice key;
    Slice value;
    uint8_t type;
} Member;

static bool take_value(uint8_t type, Slice *from, Slice *value) {
    Slice rest = *from;
    uint64_t size = 0;
    switch (type) {
    case TYPE_OBJECT:
    case TYPE_ARRAY:
        return wire_skip(&rest, WORD_BYTES) && wire_uint(&rest, WORD_BYTES, &size) && size >= HEAD_BYTES &&
               wire_take(from, size, value);
    case TYPE_LITERAL:
        return wire_take(from, 1, value);
    case TYPE_STRING:
    case TYPE_OPAQUE:
        return wire_skip(&rest, type == TYPE_OPAQUE) && varint_take(&rest, &size) && wire_skip(&rest, size) &&
               wire_take(from, from->size - rest.size, value);
    case TYPE_TIME:
        return wire_take(from, sizeof(int64_t) + WORD_BYTES, value);
    default:
        return type >= TYPE_INT && type <= TYPE_TIMESTAMP && wire_take(from, sizeof(uint64_t), value);
    }
}

bool tidb_json_take(Slice *from, Slice *document) {
    Slice rest = *from;
    Slice value;
    uint8_t type = 0;
    return wire_copy(&rest, &type, 1) && take_value(type, &rest, &value) &&
           wire_take(from, from->size - rest.size, document);
}

static uint8_t mysql_type_of(uint8_t type) {
    return type >= TYPE_OPAQUE ? MYSQL_TYPE_OPAQUE : type;
}

/* From the top: 14 bits of year, 4 of month, 22 of day and clock as MySQL has them, 20 of microseconds. */
static uint64_t pack_date(uint64_t stored) {
    uint64_t months = (stored >> 50) * 13 + (stored >> 46 & 15);
    uint64_t day_and_clock = stored >> 24 & 0x3fffff;
    return months << 46 | day_and_clock << 24 | (stored >> 4 & 0xfffff);
}

static uint64_t pack_time(uint64_t nanoseconds) {
    bool is_negative = (int64_t)nanoseconds < 0;
    uint64_t microseconds = (is_negative ? -nanoseconds : nanoseconds) / 1000;
    uint64_t seconds = microseconds / G_USEC_PER_SEC;
    uint64_t clock = seconds / 3600 << 12 | seconds / 60 % 60 << 6 | seconds % 60;
    uint64_t packed = clock << 24 | microseconds % G_USEC_PER_SEC;
    return is_negative ? -packed : packed;
}

static void add_temporal(Buffer *out, uint8_t type, Slice value) {
    static const uint8_t opaque_types[] = {[TYPE_DATE] = OPAQUE_DATE,
                                           [TYPE_DATETIME] = OPAQUE_DATETIME,
                                           [TYPE_TIMESTAMP] = OPAQUE_TIMESTAMP,
                                           [TYPE_TIME] = OPAQUE_TIME};
    uint64_t stored = 0;
    wire_uint(&value, sizeof stored, &stored);
    uint64_t packed = type == TYPE_TIME ? pack_time(stored) : pack_date(stored);
    buffer_add_byte(out, opaque_types[type]);
    buffer_add_byte(out, sizeof packed);
    buffer_add(out, &packed, sizeof packed);
}

static bool read_key(Slice container, Slice *entries, Slice *key) {
    uint64_t offset = 0;
    uint64_t size = 0;
    return wire_uint(entries, WORD_BYTES, &offset) && wire_uint(entries, 2, &size) &&
           wire_skip(&container, offset) && wire_take(&container, size, key);
}

static bool read_member(Slice container, Slice *entries, Member *member) {
    Slice word;
    uint64_t offset = 0;
    if (!wire_copy(entries, &member->type, 1) || !wire_take(entries, WORD_BYTES, &word))
        return false;
    if (member->type == TYPE_LITERAL)
        return take_value(member->type, &word, &member->value);
    return wire_uint(&word, WORD_BYTES, &offset) && wire_skip(&container, offset) &&
           take_value(member->type, &container, &member->value);
}

static int compare_keys(const void *first, const void *second) {
    Slice a = ((const Member *)first)->key;
    Slice b = ((const Member *)second)->key;
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    return memcmp(a.data, b.data, a.size);
}

static bool push_members(Converter *converter, Slice container, bool is_object, uint64_t *count) {
    Slice entries = container;
    Slice keys;
    if (!wire_uint(&entries, WORD_BYTES, count) || !wire_skip(&entries, WORD_BYTES) ||
        !wire_take(&entries, is_object ? *count * KEY_ENTRY_BYTES : 0, &keys))
        return false;
    size_t first = converter->members->size;
    for (uint64_t i = 0; i < *count; i++) {
        Member member = {0};
        if ((is_object && !read_key(container, &keys, &member.key)) ||
            !read_member(container, &entries, &member))
            return false;
        buffer_add(converter->members, &member, sizeof member);
    }
    if (is_object && *count > 1)
        qsort(converter->members->data + first, *count, sizeof(Member), compare_keys);
    return true;
}

static Member member_at(const Converter *converter, size_t first, size_t index) {
    return ((const Member *)(const void *)(converter->members->data + first))[index];
}

static void put_word(Buffer *out, size_t at, size_t value) {
    uint32_t word = (uint32_t)value;
    memcpy(out->data + at, &word, sizeof word);
}

static bool add_value(Converter *converter, uint8_t type, Slice value, unsigned depth);

static bool add_container(Converter *converter, Slice container, bool is_object, unsigned depth) {
    Buffer *out = converter->out;
    size_t first = converter->members->size;
    uint64_t count = 0;
    if (depth == JSON_DEPTH_MAX || !push_members(converter, container, is_object, &count))
        return false;
    size_t key_count = is_object ? count : 0;
    size_t head_size = HEAD_BYTES + key_count * KEY_ENTRY_BYTES + count * VALUE_ENTRY_BYTES;
    size_t start = out->size;
    size_t entry = start + HEAD_BYTES;
    buffer_reserve(out, head_size);
    out->size += head_size;
    for (size_t i = 0; i < key_count && out->size <= converter->size_limit; i++, entry += KEY_ENTRY_BYTES) {
        Slice key = member_at(converter, first, i).key;
        put_word(out, entry, out->size - start);
        memcpy(out->data + entry + WORD_BYTES, &key.size, 2);
        buffer_add_slice(out, key);
    }
    for (size_t i = 0; i < count; i++, entry += VALUE_ENTRY_BYTES) {
        Member member = member_at(converter, first, i);
        bool is_inlined = member.type == TYPE_LITERAL;
        out->data[entry] = mysql_type_of(member.type);
        put_word(out, entry + 1, is_inlined ? member.value.data[0] : out->size - start);
        if (!is_inlined && !add_value(converter, member.type, member.value, depth + 1))
            return false;
    }
    put_word(out, start, count);
    put_word(out, start + WORD_BYTES, out->size - start);
    converter->members->size = first;
    return true;
}

static bool add_value(Converter *converter, uint8_t type, Slice value, unsigned depth) {
    if (type >= TYPE_DATE)
        add_temporal(converter->out, type, value);
    else if (type >= TYPE_LITERAL)
        buffer_add_slice(converter->out, value);
    else if (!add_container(converter, value, type == TYPE_OBJECT, depth))
        return false;
    return converter->out->size <= converter->size_limit;
}

bool tidb_json_convert(Slice document, Buffer *scratch, Buffer *out) {
    size_t start = out->size;
    Converter converter = {.members = scratch, .out = out, .size_limit = start + GROWTH_MAX * document.size};
    uint8_t type = 0;
    Slice value;
    if (!wire_copy(&document, &type, 1) || !take_value(type, &document, &value) || document.size > 0)
        return false;
    scratch->size = 0;
    buffer_add_byte(out, mysql_type_of(type));
    JsonValue root;
    return add_value(&converter, type, value, 0) &&
           json_binary_open(slice_of(out->data + start, out->size - start), &root);
}
