/* A stored value with its wrapping taken off. What it means depends on its column. */
#pragma once

#include "proto/message.h"

typedef enum {
    DATUM_MISSING,
    DATUM_NULL,
    DATUM_INTEGER, /* Its 64 bits, signed or not. */
    DATUM_REAL,
    DATUM_BYTES,
    DATUM_GROUPED_BYTES,
    DATUM_DECIMAL, /* Precision, scale and digits. */
    DATUM_JSON,
    DATUM_VECTOR, /* Only the floats. */
} DatumKind;

typedef struct {
    DatumKind kind;
    uint64_t bits; /* Of an integer or a double. */
    Slice bytes;
} Datum;

/* Takes a value that begins with its type, as in a key or a row of format 1. */
bool datum_take(Slice *from, Datum *out);
/* Reads a value from a row of format 2, where only the column tells the type. */
bool datum_read_untagged(Slice bytes, const Pb__Column *column, Datum *out);
