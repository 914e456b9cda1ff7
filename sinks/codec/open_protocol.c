#include "sinks/codec/open_protocol.h"

#include "sinks/codec/ddl_action_number.h"
#include "sinks/codec/open_protocol_column.h"

typedef struct {
    bool has_old_values;
} OpenOptions;

typedef struct {
    Fields fields;
    Buffer *heads; /* Each column, up to its value. */
    Buffer names;
} OpenTable;

static bool read_options(Codec *codec, Parameters *parameters, GError **error) {
    OpenOptions *options = g_new(OpenOptions, 1);
    *options = (OpenOptions){.has_old_values = true};
    codec->options = options;
    return parameters_flag(parameters, "open-output-old-value", &options->has_old_values, error);
}

static void add_names(Buffer *out, const char *database, const char *table) {
    buffer_add_text(out, ",\"scm\":");
    json_string_add_mended(out, database);
    buffer_add_text(out, ",\"tbl\":");
    json_string_add_mended(out, table);
}

static void table_free(void *data) {
    OpenTable *table = data;
    for (size_t i = 0; table->heads != NULL && i < table->fields.count; i++)
        buffer_free(&table->heads[i]);
    g_free(table->heads);
    fields_clear(&table->fields);
    buffer_free(&table->names);
    g_free(table);
}

static void *table_new(const Codec *codec, const CodecTable *given, GError **error) {
    (void)codec;
    OpenTable *table = g_new0(OpenTable, 1);
    if (!fields_init(&table->fields, given->definition, error)) {
        table_free(table);
        return NULL;
    }
    table->heads = g_new0(Buffer, table->fields.count);
    for (size_t i = 0; i < table->fields.count; i++)
        open_column_add_head(&table->heads[i], &table->fields.all[i], table->fields.key_count);
    add_names(&table->names, given->database, given->name);
    return table;
}

static void begin_key(Buffer *key, uint64_t ts) {
    buffer_add_text(key, "{\"ts\":");
    buffer_add_uint(key, ts);
}

/* Leaves out the cells that equal those of `unless_in`, which may be NULL. */
static bool add_image(Encoder *encoder, const OpenTable *table, const Cell *cells, const Cell *unless_in,
                      GError **error) {
    const Fields *fields = &table->fields;
    buffer_add_byte(&encoder->out, '{');
    for (size_t i = 0; i < fields->count; i++) {
        if (cells[i].kind == CELL_ABSENT ||
            (unless_in != NULL && slice_equal(cells[i].whole, unless_in[i].whole)))
            continue;
        buffer_add_slice(&encoder->out, buffer_slice(&table->heads[i]));
        if (!open_column_add_value(encoder, &fields->all[i], &cells[i], &fields->old[i], error))
            return false;
        buffer_add_text(&encoder->out, "},");
    }
    json_close(&encoder->out, '}');
    return true;
}

static bool add_value(Encoder *encoder, const OpenTable *table, RowKind kind, GError **error) {
    const OpenOptions *options = encoder->codec->options;
    buffer_add_text(&encoder->out, kind == ROW_DELETE ? "{\"d\":" : "{\"u\":");
    if (!add_image(encoder, table, table->fields.data, NULL, error))
        return false;
    if (kind == ROW_UPDATE && options->has_old_values) {
        const Cell *unless_in = encoder->codec->only_updated_columns ? table->fields.data : NULL;
        buffer_add_text(&encoder->out, ",\"p\":");
        if (!add_image(encoder, table, table->fields.old, unless_in, error))
            return false;
    }
    buffer_add_byte(&encoder->out, '}');
    return true;
}

/* Without its closing brace. */
static void add_row_key(Encoder *encoder, const OpenTable *table, const Row *row) {
    begin_key(&encoder->key, row->header.position.ts);
    buffer_add_slice(&encoder->key, buffer_slice(&table->names));
    buffer_add_text(&encoder->key, ",\"t\":1");
}

static bool add_row(Encoder *encoder, void *prepared, const Row *row, GError **error) {
    OpenTable *table = prepared;
    if (!fields_read_row(&table->fields, row, error))
        return false;
    if (row->header.kind == ROW_DELETE && encoder->codec->deletes_only_key && table->fields.key_count > 0)
        fields_keep_key(&table->fields);
    add_row_key(encoder, table, row);
    buffer_add_byte(&encoder->key, '}');
    return add_value(encoder, table, row->header.kind, error);
}

static bool add_key_only(Encoder *encoder, void *prepared, const Row *row, const char *claim_location,
                         GError **error) {
    OpenTable *table = prepared;
    if (table->fields.key_count == 0 && claim_location == NULL)
        return fail(error, "a row is too large for a message, and its table has no key to stand for it\n"
                           "hint: Set large-message-handle-option to claim-check, or allow larger messages.");
    if (!fields_read_row(&table->fields, row, error))
        return false;
    fields_keep_key(&table->fields);
    add_row_key(encoder, table, row);
    if (claim_location == NULL) {
        buffer_add_text(&encoder->key, ",\"ohk\":true");
    } else {
        buffer_add_text(&encoder->key, ",\"ccl\":");
        json_string_add_mended(&encoder->key, claim_location);
    }
    buffer_add_byte(&encoder->key, '}');
    return add_value(encoder, table, row->header.kind, error);
}

static void add_ddl(Encoder *encoder, const DdlEvent *ddl) {
    begin_key(&encoder->key, ddl->ts);
    add_names(&encoder->key, ddl->database, ddl->table);
    buffer_add_text(&encoder->key, ",\"t\":2}");
    buffer_add_text(&encoder->out, "{\"q\":");
    json_string_add(&encoder->out, ddl->sql);
    buffer_printf(&encoder->out, ",\"t\":%d}", ddl_action_number(ddl));
}

static void add_watermark(Encoder *encoder, const Pb__Mark *mark) {
    begin_key(&encoder->key, mark->ts);
    buffer_add_text(&encoder->key, ",\"t\":3}");
}

const CodecOps open_protocol_ops = {
    .protocol = "open-protocol",
    .is_text = true,
    .is_batched = true,
    .open = read_options,
    .free_options = g_free,
    .table_new = table_new,
    .table_free = table_free,
    .add_row = add_row,
    .add_key_only = add_key_only,
    .add_ddl = add_ddl,
    .add_watermark = add_watermark,
};
