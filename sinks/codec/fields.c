#include "sinks/codec/fields.h"

#include "proto/float_text.h"
#include "proto/json_patch.h"
#include "proto/json_text.h"
#include "proto/utf8.h"
#include "sinks/codec/column_text.h"

#define DIFF_HINT                                                                                            \
    "hint: Set binlog_row_value_options='' on the source, and start a new changefeed after that."

enum {
    COLLATION_UTF8MB4 = 45
};

static bool fail_text(const Field *field, const char *charset, GError **error) {
    g_autofree char *what = g_strconcat("column ", field->name, NULL);
    return codec_fail_invalid_text(error, what, charset);
}

/* Members that are not text in any character set are taken for UTF-8, as the servers show them. */
static void read_members(Field *field, const Pb__Column *column) {
    const Charset *charset = charset_of_collation(column->collation);
    if (charset == NULL || column->collation == COLLATION_BINARY)
        charset = charset_of_collation(COLLATION_UTF8MB4);
    field->member_count = column->n_members;
    field->members = g_new0(Buffer, column->n_members);
    for (size_t i = 0; i < column->n_members; i++) {
        if (!charset_decode(charset_decoder(charset), slice_of_field(column->members[i]), &field->members[i]))
            field->members_misread_as = charset_name(charset);
    }
}

static bool field_init(Field *field, const Pb__Column *column, GError **error) {
    *field = (Field){
        .name = g_utf8_make_valid(column->name, -1),
        .type = column->type,
        .length = column->length,
        .scale = column->scale,
        .is_unsigned = column->is_unsigned,
        .is_nullable = column->nullable,
    };
    const Charset *charset = charset_of_collation(column->collation);
    if ((unsigned)column->type > PB__COLUMN__TYPE__VECTOR || (column_is_text(column) && charset == NULL))
        return fail(error,
                    "column %s has a type or collation (%u) that is not known\n"
                    "hint: Upgrade ringfeed to a version that knows this server.",
                    field->name, column->collation);
    if (column_is_text(column)) {
        field->charset = charset;
        field->decoder = charset_decoder(charset);
        field->keeps_ascii = charset_keeps_ascii(charset);
    }
    read_members(field, column);
    return true;
}

static bool fail_definition(GError **error) {
    return fail(error, "a row does not fit its table's definition\nhint: Report this fault.");
}

bool fields_init(Fields *fields, const Pb__Table *definition, GError **error) {
    *fields = (Fields){
        .count = definition->n_columns,
        .all = g_new0(Field, definition->n_columns),
        .key_count = definition->n_primary_key,
        .key = g_memdup2(definition->primary_key, definition->n_primary_key * sizeof *fields->key),
        .old = g_new0(Cell, definition->n_columns),
        .data = g_new0(Cell, definition->n_columns),
    };
    for (size_t i = 0; i < fields->count; i++) {
        if (!field_init(&fields->all[i], definition->columns[i], error))
            return false;
    }
    for (size_t i = 0; i < fields->key_count; i++) {
        if (fields->key[i] >= fields->count)
            return fail_definition(error);
        fields->all[fields->key[i]].is_key = true;
    }
    return true;
}

void fields_clear(Fields *fields) {
    for (size_t i = 0; i < fields->count; i++) {
        Field *field = &fields->all[i];
        for (size_t n = 0; n < field->member_count; n++)
            buffer_free(&field->members[n]);
        g_free(field->members);
        g_free(field->name);
    }
    g_free(fields->all);
    g_free(fields->key);
    g_free(fields->old);
    g_free(fields->data);
}

/* A column that a partial after image lacks was not changed, so the before image may have its value. */
static bool read_both_images(Fields *fields, const Row *row) {
    if (!image_read(row->before, fields->old, fields->count) ||
        !image_read(row->after, fields->data, fields->count))
        return false;
    for (size_t i = 0; i < fields->count; i++) {
        const Cell *cell = &fields->data[i];
        if (cell->kind == CELL_ABSENT || (cell->kind == CELL_JSON_DIFF && cell->bytes.size == 0))
            fields->data[i] = fields->old[i];
    }
    return true;
}

static bool read_images(Fields *fields, const Row *row) {
    if (row->header.kind == ROW_DELETE)
        return image_read(row->before, fields->data, fields->count);
    if (row->header.kind == ROW_INSERT && row->before.size == 0)
        return image_read(row->after, fields->data, fields->count);
    return read_both_images(fields, row);
}

bool fields_read_row(Fields *fields, const Row *row, GError **error) {
    return (row->header.kind <= ROW_DELETE && read_images(fields, row)) || fail_definition(error);
}

void fields_keep_key(Fields *fields) {
    for (size_t i = 0; i < fields->count; i++) {
        if (!fields->all[i].is_key)
            fields->old[i].kind = fields->data[i].kind = CELL_ABSENT;
    }
}

bool field_fail_value(const Field *field, GError **error) {
    return fail(error,
                "column %s holds a value that its type does not allow\n"
                "hint: Mend the row on the source, and start a new changefeed after that.",
                field->name);
}

bool field_text(Encoder *encoder, const Field *field, Slice bytes, Slice *text, GError **error) {
    *text = bytes;
    if (charset_is_utf8(field->charset) && utf8_is_valid(bytes))
        return true;
    encoder->scratch.size = 0;
    if (!charset_decode(field->decoder, bytes, &encoder->scratch) && !encoder->codec->replaces_invalid_text)
        return fail_text(field, charset_name(field->charset), error);
    *text = buffer_slice(&encoder->scratch);
    return true;
}

static bool print_document(const Field *field, const Cell *cell, const Cell *old, Buffer *out,
                           GError **error) {
    bool is_diff = cell->kind == CELL_JSON_DIFF;
    if (is_diff && old->kind != CELL_JSON)
        return fail(error, "column %s was logged as a JSON diff, without the old document\n" DIFF_HINT,
                    field->name);
    JsonValue root;
    if (!json_binary_open(is_diff ? old->bytes : cell->bytes, &root))
        return field_fail_value(field, error);
    if (!is_diff || cell->bytes.size == 0) {
        json_text_add(&root, out);
        return true;
    }
    return json_patch_add_text(&root, cell->bytes, out) ||
           fail(error, "a JSON diff of column %s does not fit the old document\n" DIFF_HINT, field->name);
}

bool field_document(Encoder *encoder, const Field *field, const Cell *cell, const Cell *old, Slice *text,
                    GError **error) {
    Buffer *scratch = &encoder->scratch;
    scratch->size = 0;
    if (!print_document(field, cell, old, scratch, error))
        return false;
    if (!utf8_is_valid(buffer_slice(scratch))) {
        if (!encoder->codec->replaces_invalid_text)
            return fail_text(field, "utf8mb4", error);
        g_autofree char *mended = g_utf8_make_valid(buffer_text(scratch), -1);
        scratch->size = 0;
        buffer_add_text(scratch, mended);
    }
    *text = buffer_slice(scratch);
    return true;
}

static bool find_members(Encoder *encoder, const Field *field, uint64_t value, Slice *text, GError **error) {
    if (field->type == PB__COLUMN__TYPE__ENUM) {
        if (value > field->member_count)
            return field_fail_value(field, error);
        *text = value == 0 ? slice_of_text("") : buffer_slice(&field->members[value - 1]);
        return true;
    }
    Buffer *names = &encoder->scratch;
    names->size = 0;
    for (size_t i = 0; value != 0; i++, value >>= 1) {
        if (i >= field->member_count)
            return field_fail_value(field, error);
        if ((value & 1) == 0)
            continue;
        if (names->size > 0) /* Like the servers, which put no comma after an empty first member. */
            buffer_add_byte(names, ',');
        buffer_add_slice(names, buffer_slice(&field->members[i]));
    }
    *text = buffer_slice(names);
    return true;
}

bool field_members(Encoder *encoder, const Field *field, uint64_t value, Slice *text, GError **error) {
    static const char replacement[] = "\xef\xbf\xbd";
    if (!find_members(encoder, field, value, text, error))
        return false;
    bool is_misread = field->members_misread_as != NULL && text->size > 0 &&
                      memmem(text->data, text->size, replacement, sizeof replacement - 1) != NULL;
    return !is_misread || encoder->codec->replaces_invalid_text ||
           fail_text(field, field->members_misread_as, error);
}

void field_add_scalar(const Codec *codec, const Field *field, const Cell *cell, Buffer *out) {
    if (cell->kind == CELL_INT)
        buffer_add_int(out, cell->as_int);
    else if (cell->kind == CELL_UINT)
        buffer_add_uint(out, cell->as_uint);
    else if (cell->kind == CELL_DOUBLE && field->type == PB__COLUMN__TYPE__FLOAT)
        float_text_add_plain(float_digits_of_float((float)cell->as_double), out);
    else if (cell->kind == CELL_DOUBLE)
        float_text_add_plain(float_digits_of_double(cell->as_double), out);
    else if (field->type == PB__COLUMN__TYPE__TIMESTAMP && codec->time_zone != NULL)
        column_add_local_time(out, cell->bytes, codec->time_zone);
    else
        buffer_add_slice(out, cell->bytes);
}
