/* Turns a scalar of a JSON document, as MySQL prints it, back into its binary form. */
#pragma once

#include "proto/buffer.h"

/* The type bytes of MySQL's binary JSON. */
typedef enum {
    STORED_SMALL_OBJECT = 0,
    STORED_LARGE_OBJECT = 1,
    STORED_SMALL_ARRAY = 2,
    STORED_LARGE_ARRAY = 3,
    STORED_LITERAL = 4,
    STORED_INT16 = 5,
    STORED_UINT16 = 6,
    STORED_INT32 = 7,
    STORED_UINT32 = 8,
    STORED_INT64 = 9,
    STORED_UINT64 = 10,
    STORED_DOUBLE = 11,
    STORED_STRING = 12,
    STORED_OPAQUE = 15,
} StoredType;

/* Appends the value without its type byte. `type_name` is what JSON_TYPE says of it, and may be empty where
 * the text tells. False if the two do not go together. */
bool json_leaf_encode(Slice text, Slice type_name, StoredType *type, Buffer *out);

/* Appends what a quoted string stands for. */
bool json_leaf_unquote(Slice text, Buffer *out);
