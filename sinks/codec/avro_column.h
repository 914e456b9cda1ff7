/* One column in Avro: its type, and how its values are written. */
#pragma once

#include "sinks/codec/fields.h"

typedef enum {
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_DECIMAL,
    AVRO_BITS,
    AVRO_BYTES,
    /* Strings */
    AVRO_SCALAR,
    AVRO_TEXT,
    AVRO_MEMBERS,
    AVRO_JSON,
    AVRO_VECTOR,
} AvroForm;

typedef struct {
    const Field *field;
    const char *name;
    AvroForm form;
    bool is_optional; /* Its type is a union with null. */
} AvroColumn;

/* Borrows the field and the name. */
AvroColumn avro_column_of(const Field *field, const char *name, const Codec *codec);
/* Appends its field of a record's schema. */
void avro_add_field_schema(Buffer *out, const AvroColumn *column);
/* `old` is what a JSON diff applies to. */
bool avro_add_value(Encoder *encoder, const AvroColumn *column, const Cell *cell, const Cell *old,
                    Buffer *out, GError **error);

static inline void avro_add_long(Buffer *out, int64_t value) {
    const size_t size_max = 10;
    uint8_t *room = buffer_reserve(out, size_max);
    uint64_t zigzag = (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
    size_t size = 0;
    for (; zigzag >= 0x80; zigzag >>= 7)
        room[size++] = (uint8_t)(zigzag | 0x80);
    room[size++] = (uint8_t)zigzag;
    out->size += size;
}

static inline void avro_add_bytes(Buffer *out, Slice bytes) {
    avro_add_long(out, (int64_t)bytes.size);
    buffer_add_slice(out, bytes);
}
