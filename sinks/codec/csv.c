#include "sinks/codec/csv.h"

#include "proto/base64.h"
#include "proto/byte_scan.h"
#include "sinks/codec/column_text.h"
#include "sinks/codec/fields.h"

typedef struct {
    Fields fields;
    Slice delimiter;
    Slice null;
    ByteSet unusual;              /* ASCII text without these bytes goes out as it is. */
    Buffer heads[ROW_DELETE + 1]; /* The operation and the names. */
} CsvTable;

static void free_options(void *options) {
    g_free(((CsvOptions *)options)->null);
    g_free(options);
}

static const char *text_or(Parameters *parameters, const char *name, const char *otherwise) {
    const char *text = parameters_text(parameters, name);
    return text != NULL ? text : otherwise;
}

static bool read_marks(CsvOptions *options, Parameters *parameters, GError **error) {
    const char *delimiter = text_or(parameters, "csv-delimiter", ",");
    const char *quote = text_or(parameters, "csv-quote", "\"");
    options->null = g_strdup(text_or(parameters, "csv-null", "\\N"));
    if (*delimiter == '\0' || strlen(delimiter) >= sizeof options->delimiter || strpbrk(delimiter, "\r\n"))
        return fail(error, "the CSV delimiter cannot be used\nhint: Give 1 to 3 bytes, and no line break.");
    if (strlen(quote) > 1 || strpbrk(quote, "\r\n") || strpbrk(quote, delimiter))
        return fail(error, "the CSV quote cannot be used\nhint: Give none, or one byte that is no line break "
                           "and not in the delimiter.");
    if (strstr(options->null, delimiter) || strpbrk(options->null, "\r\n"))
        return fail(error, "the CSV text for NULL holds the delimiter or a line break\nhint: Give another, "
                           "such as \\N.");
    g_strlcpy(options->delimiter, delimiter, sizeof options->delimiter);
    options->quote = *quote;
    return true;
}

static bool read_options(CsvOptions *options, Parameters *parameters, GError **error) {
    static const char *const encodings[] = {"base64", "hex", NULL};
    unsigned encoding = 0;
    if (!read_marks(options, parameters, error) ||
        !parameters_choice(parameters, "binary-encoding-method", encodings, &encoding, error))
        return false;
    options->is_hex = encoding == 1;
    return parameters_flag(parameters, "include-commit-ts", &options->has_commit_ts, error) &&
           parameters_flag(parameters, "csv-output-old-value", &options->has_old_values, error) &&
           parameters_flag(parameters, "output-field-header", &options->has_header, error);
}

bool csv_skip_parameters(Parameters *parameters, GError **error) {
    CsvOptions options = {0};
    bool is_read = read_options(&options, parameters, error);
    g_free(options.null);
    return is_read;
}

static bool open_codec(Codec *codec, Parameters *parameters, GError **error) {
    if (codec->deletes_only_key)
        return fail(error, "CSV cannot leave columns out of a delete\nhint: Remove "
                           "delete-only-output-handle-key-columns, or use protocol=canal-json.");
    codec->options = g_new0(CsvOptions, 1);
    return read_options(codec->options, parameters, error);
}

static void add_quoted(Buffer *out, char quote, Slice text) {
    buffer_add_byte(out, (uint8_t)quote);
    for (const uint8_t *found = NULL; text.size > 0 && (found = memchr(text.data, quote, text.size));) {
        size_t size = (size_t)(found - text.data) + 1;
        buffer_add(out, text.data, size);
        buffer_add_byte(out, (uint8_t)quote);
        text = slice_of(found + 1, text.size - size);
    }
    buffer_add_slice(out, text);
    buffer_add_byte(out, (uint8_t)quote);
}

/* A delimiter's start at the end of the text is escaped too, since the real one that follows could complete
 * it. */
static void add_escaped(Buffer *out, const char *delimiter, Slice text) {
    size_t delimiter_size = strlen(delimiter);
    size_t escape_until = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (i >= escape_until && byte == (uint8_t)*delimiter &&
            memcmp(text.data + i, delimiter, MIN(delimiter_size, text.size - i)) == 0)
            escape_until = i + delimiter_size;
        if (i < escape_until || byte == '\\' || byte == '\r' || byte == '\n')
            buffer_add_byte(out, '\\');
        if (byte == '\r' || byte == '\n')
            byte = byte == '\r' ? 'r' : 'n';
        buffer_add_byte(out, byte);
    }
}

static void add_string(Buffer *out, const CsvOptions *options, Slice text) {
    if (options->quote != '\0')
        add_quoted(out, options->quote, text);
    else
        add_escaped(out, options->delimiter, text);
}

static void add_name(Buffer *out, const CsvOptions *options, const char *name) {
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    add_string(out, options, slice_of_text(valid));
}

/* A name is quoted only if it has to be. */
static void add_heading(Buffer *out, const CsvOptions *options, const char *name) {
    const char special[] = {*options->delimiter, '\r', '\n', '\\', options->quote, '\0'};
    if (strpbrk(name, special) == NULL && g_utf8_validate(name, -1, NULL))
        buffer_add_text(out, name);
    else
        add_name(out, options, name);
    buffer_add_text(out, options->delimiter);
}

void csv_add_header(const CsvOptions *options, const Pb__Table *definition, Buffer *out) {
    add_heading(out, options, "ticdc-meta$operation");
    add_heading(out, options, "ticdc-meta$table");
    add_heading(out, options, "ticdc-meta$schema");
    if (options->has_commit_ts)
        add_heading(out, options, "ticdc-meta$commit-ts");
    if (options->has_old_values)
        add_heading(out, options, "ticdc-meta$is-update");
    for (size_t i = 0; i < definition->n_columns; i++)
        add_heading(out, options, definition->columns[i]->name);
    out->size -= strlen(options->delimiter);
}

static void table_free(void *data) {
    CsvTable *table = data;
    fields_clear(&table->fields);
    for (size_t i = 0; i < G_N_ELEMENTS(table->heads); i++)
        buffer_free(&table->heads[i]);
    g_free(table);
}

static void *table_new(const Codec *codec, const CodecTable *named, GError **error) {
    static const char *const operations[] = {[ROW_INSERT] = "I", [ROW_UPDATE] = "U", [ROW_DELETE] = "D"};
    const CsvOptions *options = codec->options;
    CsvTable *table = g_new0(CsvTable, 1);
    if (!fields_init(&table->fields, named->definition, error)) {
        table_free(table);
        return NULL;
    }
    table->delimiter = slice_of_text(options->delimiter);
    table->null = slice_of_text(options->null);
    table->unusual = (ByteSet){{(uint8_t)*options->delimiter, '\\', '\r', '\n'}, .has_high = true};
    if (options->quote != '\0')
        memset(table->unusual.bytes, options->quote, sizeof table->unusual.bytes);
    for (size_t kind = 0; kind < G_N_ELEMENTS(operations); kind++) {
        Buffer *head = &table->heads[kind];
        add_name(head, options, operations[kind]);
        buffer_add_slice(head, table->delimiter);
        add_name(head, options, named->name);
        buffer_add_slice(head, table->delimiter);
        add_name(head, options, named->database);
    }
    return table;
}

static void add_hex(Buffer *out, Slice bytes) {
    static const char digits[] = "0123456789abcdef";
    uint8_t *room = buffer_reserve(out, 2 * bytes.size);
    for (size_t i = 0; i < bytes.size; i++) {
        room[2 * i] = (uint8_t)digits[bytes.data[i] >> 4];
        room[2 * i + 1] = (uint8_t)digits[bytes.data[i] & 0xf];
    }
    out->size += 2 * bytes.size;
}

/* For a decimal, a time, a vector or binary data. */
static bool print_value(Encoder *encoder, const Field *field, const Cell *cell, Slice *text, GError **error) {
    const CsvOptions *options = encoder->codec->options;
    Buffer *scratch = &encoder->scratch;
    scratch->size = 0;
    bool is_printed = true;
    if (cell->kind != CELL_BYTES)
        field_add_scalar(encoder->codec, field, cell, scratch);
    else if (field->type == PB__COLUMN__TYPE__VECTOR)
        is_printed = column_add_vector(scratch, cell->bytes);
    else if (options->is_hex)
        add_hex(scratch, cell->bytes);
    else
        base64_add(scratch, cell->bytes);
    *text = buffer_slice(scratch);
    return is_printed || field_fail_value(field, error);
}

static bool has_members(const Field *field) {
    return field->type == PB__COLUMN__TYPE__ENUM || field->type == PB__COLUMN__TYPE__SET;
}

static bool text_of(Encoder *encoder, const Fields *fields, size_t index, Slice *text, GError **error) {
    const Field *field = &fields->all[index];
    const Cell *cell = &fields->data[index];
    if (cell->kind == CELL_JSON || cell->kind == CELL_JSON_DIFF)
        return field_document(encoder, field, cell, &fields->old[index], text, error);
    if (cell->kind == CELL_BYTES && field->charset != NULL)
        return field_text(encoder, field, cell->bytes, text, error);
    if (cell->kind == CELL_UINT)
        return field_members(encoder, field, cell->as_uint, text, error);
    return print_value(encoder, field, cell, text, error);
}

static void add_usual_text(Buffer *out, char quote, Slice text) {
    if (quote != '\0')
        buffer_add_byte(out, (uint8_t)quote);
    buffer_add_slice(out, text);
    if (quote != '\0')
        buffer_add_byte(out, (uint8_t)quote);
}

static bool add_value(Encoder *encoder, const CsvTable *table, size_t index, GError **error) {
    const CsvOptions *options = encoder->codec->options;
    const Field *field = &table->fields.all[index];
    const Cell *cell = &table->fields.data[index];
    Buffer *out = &encoder->out;
    Slice text;
    if (cell->kind <= CELL_NULL)
        buffer_add_slice(out, table->null);
    else if (cell->kind <= CELL_DOUBLE && !(cell->kind == CELL_UINT && has_members(field)))
        field_add_scalar(encoder->codec, field, cell, out);
    else if (cell->kind == CELL_BYTES && field->keeps_ascii &&
             byte_scan(cell->bytes, &table->unusual) == cell->bytes.size)
        add_usual_text(out, options->quote, cell->bytes);
    else if (text_of(encoder, &table->fields, index, &text, error))
        add_string(out, options, text);
    else
        return false;
    return true;
}

/* A delete can do with its key. Elsewhere a gap would be read as NULL. */
static bool check_whole(const Fields *fields, const Row *row, GError **error) {
    bool may_lack = row->header.kind != ROW_DELETE && (row->header.flags & ROW_PARTIAL) != 0;
    for (size_t i = 0; may_lack && i < fields->count; i++) {
        if (fields->data[i].kind == CELL_ABSENT)
            return fail(error,
                        "column %s was not logged, and CSV cannot leave it out\nhint: Set "
                        "binlog_row_image=FULL on the source and start a new changefeed after that, or use "
                        "protocol=canal-json.",
                        fields->all[i].name);
    }
    return true;
}

static bool add_row(Encoder *encoder, void *prepared, const Row *row, GError **error) {
    const CsvOptions *options = encoder->codec->options;
    CsvTable *table = prepared;
    Buffer *out = &encoder->out;
    if (!fields_read_row(&table->fields, row, error) || !check_whole(&table->fields, row, error))
        return false;
    buffer_add_slice(out, buffer_slice(&table->heads[row->header.kind]));
    if (options->has_commit_ts) {
        buffer_add_slice(out, table->delimiter);
        buffer_add_uint(out, row->header.position.ts);
    }
    if (options->has_old_values) {
        buffer_add_slice(out, table->delimiter);
        buffer_add_text(out, row->before.size > 0 && row->after.size > 0 ? "true" : "false");
    }
    for (size_t i = 0; i < table->fields.count; i++) {
        buffer_add_slice(out, table->delimiter);
        if (!add_value(encoder, table, i, error))
            return false;
    }
    return true;
}

static void add_no_ddl(Encoder *encoder, const DdlEvent *ddl) {
    (void)encoder;
    (void)ddl;
}

static void add_no_watermark(Encoder *encoder, const Pb__Mark *mark) {
    (void)encoder;
    (void)mark;
}

const CodecOps csv_ops = {
    .protocol = "csv",
    .splits_key_changes = true,
    .open = open_codec,
    .free_options = free_options,
    .table_new = table_new,
    .table_free = table_free,
    .add_row = add_row,
    .add_ddl = add_no_ddl,
    .add_watermark = add_no_watermark,
};
