/* Values that every JSON format writes as the same string. */
#pragma once

#include "sinks/codec/fields.h"
#include "sinks/codec/json_string.h"

static inline bool json_field_add_text(Encoder *encoder, const Field *field, Slice bytes, Buffer *out,
                                       GError **error) {
    if (field->keeps_ascii && json_string_add_if_plain(out, bytes))
        return true;
    Slice text;
    if (!field_text(encoder, field, bytes, &text, error))
        return false;
    json_string_add(out, text);
    return true;
}

static inline bool json_field_add_document(Encoder *encoder, const Field *field, const Cell *cell,
                                           const Cell *old, Buffer *out, GError **error) {
    Slice text;
    if (!field_document(encoder, field, cell, old, &text, error))
        return false;
    json_string_add(out, text);
    return true;
}

/* Every member is followed by a comma, and the closing bracket takes the last one's place. */
static inline void json_close(Buffer *out, char bracket) {
    out->size -= out->data[out->size - 1] == ',';
    buffer_add_byte(out, (uint8_t)bracket);
}
