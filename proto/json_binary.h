/* Reads MySQL's binary JSON and the diffs of a partial update, without allocating. A document is checked
 * as a whole when it is opened, so walking it cannot fail, and yields no more than its size accounts for. */
#pragma once

#include "proto/buffer.h"

#define JSON_DEPTH_MAX 100 /* MySQL's own limit */

typedef enum {
    JSON_NULL,
    JSON_BOOLEAN,
    JSON_INTEGER,
    JSON_UNSIGNED,
    JSON_DOUBLE,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
    JSON_DECIMAL,
    JSON_DATE,
    JSON_TIME,
    JSON_DATETIME,
    JSON_TIMESTAMP,
    JSON_OPAQUE,
} JsonKind;

typedef struct {
    bool is_negative;
    uint16_t year;
    uint8_t month;
    uint8_t day;
    uint16_t hour;
    uint8_t minute;
    uint8_t second;
    uint32_t microsecond;
} JsonTime;

/* Borrows from the document. */
typedef struct {
    JsonKind kind;
    Slice bytes; /* Of a string, a container, a decimal or an opaque value. */
    union {
        bool boolean;
        int64_t integer;
        uint64_t unsigned_integer;
        double real; /* Finite. */
        JsonTime time;
        uint8_t column_type; /* What an opaque value was made from. */
        struct {
            uint8_t precision;
            uint8_t scale;
        } decimal;
        struct {
            uint32_t count;
            uint8_t offset_bytes;
        } container;
    };
} JsonValue;

typedef enum {
    JSON_DIFF_REPLACE,
    JSON_DIFF_INSERT,
    JSON_DIFF_REMOVE,
} JsonDiffOperation;

typedef struct {
    JsonDiffOperation operation;
    Slice path;      /* In MySQL's path syntax; not empty. */
    JsonValue value; /* JSON null for a removal. */
} JsonDiff;

/* An empty document is JSON null. False if it is damaged or too deep. */
bool json_binary_open(Slice document, JsonValue *root);

/* For an array or object of an opened document, and an index below its count. */
JsonValue json_binary_member(const JsonValue *container, uint32_t index);
Slice json_binary_key(const JsonValue *object, uint32_t index);

/* Takes the first diff off the list and opens its value. False if it is damaged. */
bool json_binary_next_diff(Slice *diffs, JsonDiff *out);
