/* The `source` member of a Debezium message, which says where a change comes from. */
#pragma once

#include "proto/origin.h"
#include "sinks/codec/codec.h"

typedef struct {
    Slice head; /* From debezium_add_source_head. */
    Origin origin;
    uint64_t ts;
    int64_t time_us;
    uint32_t row_number; /* Within its event. */
    bool is_snapshot;
} DebeziumSource;

/* Appends what all messages about one table have in common. `table` is NULL for a database. */
void debezium_add_source_head(Buffer *out, const Codec *codec, const char *database, const char *table);
/* Appends the member, and then the message's own time. */
void debezium_add_source(Encoder *encoder, const DebeziumSource *source);
