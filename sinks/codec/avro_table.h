/* A table's Avro schemas, and their ids in the registry. */
#pragma once

#include "sinks/codec/avro_column.h"

typedef struct {
    Fields fields;
    GStrv names;
    AvroColumn *columns;
    uint32_t key_id; /* Only if it has a key. */
    uint32_t value_id;
} AvroTable;

/* As CodecOps.table_new and table_free. */
void *avro_table_new(const Codec *codec, const CodecTable *named, GError **error);
void avro_table_free(void *table);
