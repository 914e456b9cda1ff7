/* One column in Debezium's JSON: its schema, and how its values are written. */
#pragma once

#include "sinks/codec/fields.h"

/* A type of Kafka Connect, with the meaning that Debezium gives it. */
typedef enum {
    FORM_BOOLEAN,
    FORM_INT16,
    FORM_INT32,
    FORM_INT64,
    FORM_FLOAT,
    FORM_DOUBLE,
    FORM_NUMBER_TEXT,
    FORM_DECIMAL,
    FORM_BITS,
    FORM_YEAR,
    FORM_DATE,
    FORM_MICRO_TIME,
    FORM_TIMESTAMP,
    FORM_MICRO_TIMESTAMP,
    FORM_ZONED_TIMESTAMP,
    FORM_TEXT,
    FORM_BYTES,
    FORM_BYTES_TEXT,
    FORM_ENUM,
    FORM_SET,
    FORM_JSON,
    FORM_GEOMETRY,
    FORM_POINT,
    FORM_VECTOR,
} DebeziumForm;

typedef struct {
    const Field *field;
    DebeziumForm form;
    Buffer key; /* "name": */
    Buffer schema;
} DebeziumColumn;

void debezium_column_init(DebeziumColumn *column, const Field *field, const Pb__Column *definition,
                          const Codec *codec);
void debezium_column_clear(DebeziumColumn *column);

/* The cell is not absent. `old` is what a JSON diff applies to. */
bool debezium_add_value(Encoder *encoder, const DebeziumColumn *column, const Cell *cell, const Cell *old,
                        Buffer *out, GError **error);
