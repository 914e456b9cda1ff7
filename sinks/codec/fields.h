/* A table's columns and the cells of one row, with all that any format needs to read their values.
 * A slice that a function here gives may lie in Encoder.scratch, so it lasts until the next such call. */
#pragma once

#include "proto/charset_decoder.h"
#include "sinks/codec/codec.h"

typedef struct {
    char *name;
    Pb__Column__Type type;
    uint32_t length;
    uint32_t scale;
    bool is_unsigned;
    bool is_nullable;
    bool is_key;
    /* For text only: else `charset` is NULL. */
    const Charset *charset;
    const CharsetDecoder *decoder;
    bool keeps_ascii;
    /* For ENUM and SET, in UTF-8 */
    Buffer *members;
    size_t member_count;
    const char *members_misread_as; /* The character set in which some member is no text; else NULL. */
} Field;

typedef struct {
    size_t count;
    Field *all;
    size_t key_count;
    uint32_t *key; /* Indexes, in the key's order. */
    /* Set by fields_read_row */
    Cell *old;  /* The row before an update. Also what a JSON diff in `data` applies to. */
    Cell *data; /* The new row, or the deleted one. */
} Fields;

/* Clear it even if this fails. */
bool fields_init(Fields *fields, const Pb__Table *definition, GError **error);
void fields_clear(Fields *fields);

/* A cell stays CELL_ABSENT only if neither image has it. */
bool fields_read_row(Fields *fields, const Row *row, GError **error);
/* Makes all cells but the key's absent. */
void fields_keep_key(Fields *fields);

/* The value of a text column, in UTF-8. */
bool field_text(Encoder *encoder, const Field *field, Slice bytes, Slice *text, GError **error);
/* A CELL_JSON, or a CELL_JSON_DIFF applied to `old`, as MySQL prints it. */
bool field_document(Encoder *encoder, const Field *field, const Cell *cell, const Cell *old, Slice *text,
                    GError **error);
/* The name of an ENUM's value, or those of a SET's with commas between. */
bool field_members(Encoder *encoder, const Field *field, uint64_t value, Slice *text, GError **error);
/* Appends a number or a time as text that needs no escapes. A TIMESTAMP is in the codec's zone. */
void field_add_scalar(const Codec *codec, const Field *field, const Cell *cell, Buffer *out);

/* Says that the column holds what its type does not allow. Returns false. */
bool field_fail_value(const Field *field, GError **error);
