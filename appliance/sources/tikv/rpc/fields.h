/* Between protobuf-c's fields and the project's own types. */
#pragma once

#include "proto/message.h"

static inline Slice field_slice(ProtobufCBinaryData field) {
    return slice_of(field.data, field.len);
}

static inline ProtobufCBinaryData field_of(Slice slice) {
    return (ProtobufCBinaryData){.len = slice.size, .data = (uint8_t *)slice.data};
}

/* Where a message keeps its field 1, which in every call to PD or TiKV is a header of some kind. */
static inline void **header_field(ProtobufCMessage *message) {
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field(message->descriptor, 1);
    return (void **)((char *)message + field->offset);
}

/* A server's words, made short and fit for a message. The caller frees them. */
static inline char *remote_text(Slice text) {
    const size_t bytes_max = 300;
    g_autofree char *cut =
        g_strndup(text.size == 0 ? "" : (const char *)text.data, MIN(text.size, bytes_max));
    return g_strescape(cut, "\"");
}
