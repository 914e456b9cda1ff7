#include "sinks/codec/debezium.h"

#include "sinks/codec/debezium_column.h"
#include "sinks/codec/debezium_options.h"
#include "sinks/codec/debezium_schema.h"
#include "sinks/codec/debezium_source.h"
#include "sinks/codec/json_field.h"

typedef struct {
    Fields fields;
    DebeziumColumn *columns;
    /* Each up to the payload's first member */
    Buffer key_head;
    Buffer value_head;
    Buffer source_head;
} DebeziumTable;

/* If this returns true, the caller appends a schema. start_payload follows in either case. */
static bool start_message(Buffer *out, const Codec *codec) {
    bool has_schema = !debezium_options(codec)->disables_schema;
    buffer_add_text(out, has_schema ? "{\"schema\":" : "{");
    return has_schema;
}

static void start_payload(Buffer *out, const Codec *codec) {
    buffer_add_text(out, debezium_options(codec)->disables_schema ? "\"payload\":{" : ",\"payload\":{");
}

static void table_free(void *data) {
    DebeziumTable *table = data;
    for (size_t i = 0; i < table->fields.count; i++)
        debezium_column_clear(&table->columns[i]);
    g_free(table->columns);
    fields_clear(&table->fields);
    buffer_free(&table->key_head);
    buffer_free(&table->value_head);
    buffer_free(&table->source_head);
    g_free(table);
}

static void list_schema(Buffer *list, const DebeziumColumn *column) {
    if (list->size > 0)
        buffer_add_byte(list, ',');
    buffer_add_slice(list, buffer_slice(&column->schema));
}

static void make_heads(DebeziumTable *table, const Codec *codec, const CodecTable *named) {
    g_auto(Buffer) key_columns = {0};
    for (size_t i = 0; i < table->fields.key_count; i++)
        list_schema(&key_columns, &table->columns[table->fields.key[i]]);
    if (start_message(&table->key_head, codec))
        debezium_add_key_schema(&table->key_head, codec, named, buffer_slice(&key_columns));
    start_payload(&table->key_head, codec);

    g_auto(Buffer) columns = {0};
    for (size_t i = 0; i < table->fields.count; i++)
        list_schema(&columns, &table->columns[i]);
    if (start_message(&table->value_head, codec))
        debezium_add_row_schema(&table->value_head, codec, named, buffer_slice(&columns));
    start_payload(&table->value_head, codec);

    debezium_add_source_head(&table->source_head, codec, named->database, named->name);
}

static void *table_new(const Codec *codec, const CodecTable *named, GError **error) {
    const Pb__Table *definition = named->definition;
    DebeziumTable *table = g_new0(DebeziumTable, 1);
    table->columns = g_new0(DebeziumColumn, definition->n_columns);
    if (!fields_init(&table->fields, definition, error)) {
        table_free(table);
        return NULL;
    }
    for (size_t i = 0; i < table->fields.count; i++)
        debezium_column_init(&table->columns[i], &table->fields.all[i], definition->columns[i], codec);
    make_heads(table, codec, named);
    return table;
}

static bool add_member(Encoder *encoder, const DebeziumTable *table, const Cell *cells, size_t index,
                       Buffer *out, GError **error) {
    if (cells[index].kind == CELL_ABSENT)
        return true;
    const DebeziumColumn *column = &table->columns[index];
    buffer_add_slice(out, buffer_slice(&column->key));
    if (!debezium_add_value(encoder, column, &cells[index], &table->fields.old[index], out, error))
        return false;
    buffer_add_byte(out, ',');
    return true;
}

static bool add_key(Encoder *encoder, const DebeziumTable *table, GError **error) {
    const Fields *fields = &table->fields;
    buffer_add_slice(&encoder->key, buffer_slice(&table->key_head));
    for (size_t i = 0; i < fields->key_count; i++) {
        if (!add_member(encoder, table, fields->data, fields->key[i], &encoder->key, error))
            return false;
    }
    json_close(&encoder->key, '}');
    buffer_add_byte(&encoder->key, '}');
    return true;
}

/* `cells` is NULL for an image that the change does not have. */
static bool add_image(Encoder *encoder, const DebeziumTable *table, const char *key, const Cell *cells,
                      GError **error) {
    Buffer *out = &encoder->out;
    buffer_add_text(out, key);
    if (cells == NULL) {
        buffer_add_text(out, "null,");
        return true;
    }
    buffer_add_byte(out, '{');
    for (size_t i = 0; i < table->fields.count; i++) {
        if (!add_member(encoder, table, cells, i, out, error))
            return false;
    }
    json_close(out, '}');
    buffer_add_byte(out, ',');
    return true;
}

static bool add_images(Encoder *encoder, const DebeziumTable *table, RowKind kind, GError **error) {
    const Fields *fields = &table->fields;
    const Cell *befores[] = {[ROW_INSERT] = NULL, [ROW_UPDATE] = fields->old, [ROW_DELETE] = fields->data};
    bool has_before = kind != ROW_UPDATE || debezium_options(encoder->codec)->outputs_old_value;
    return (!has_before || add_image(encoder, table, "\"before\":", befores[kind], error)) &&
           add_image(encoder, table, "\"after\":", kind == ROW_DELETE ? NULL : fields->data, error);
}

static void end_operation(Buffer *out, char operation) {
    buffer_add_text(out, ",\"op\":\"");
    buffer_add_byte(out, (uint8_t)operation);
    buffer_add_text(out, "\",\"transaction\":null}}");
}

static bool add_row(Encoder *encoder, void *prepared, const Row *row, GError **error) {
    static const char operations[] = {[ROW_INSERT] = 'c', [ROW_UPDATE] = 'u', [ROW_DELETE] = 'd'};
    DebeziumTable *table = prepared;
    const RowHeader *header = &row->header;
    bool has_key = table->fields.key_count > 0;
    if (!fields_read_row(&table->fields, row, error) ||
        (encoder->wants_keys && has_key && !add_key(encoder, table, error)))
        return false;
    if (header->kind == ROW_DELETE && encoder->codec->deletes_only_key && has_key)
        fields_keep_key(&table->fields);
    buffer_add_slice(&encoder->out, buffer_slice(&table->value_head));
    if (!add_images(encoder, table, header->kind, error))
        return false;
    bool is_copied = (header->flags & ROW_COPIED) != 0;
    DebeziumSource source = {
        .head = buffer_slice(&table->source_head),
        .origin = origin_read(row->origin),
        .ts = header->position.ts,
        .time_us = header->commit_time_us,
        .row_number = is_copied ? 0 : (uint32_t)header->position.ordinal,
        .is_snapshot = is_copied,
    };
    debezium_add_source(encoder, &source);
    end_operation(&encoder->out, (char)(is_copied ? 'r' : operations[header->kind]));
    return true;
}

static void start_event(Buffer *out, const Codec *codec, void (*add_schema)(Buffer *, const Codec *)) {
    if (start_message(out, codec))
        add_schema(out, codec);
    start_payload(out, codec);
}

/* NULL if the statement changes no table's definition. */
static const char *change_type(const DdlEvent *ddl) {
    switch (ddl->action) {
    case DDL_CREATE_TABLE:
        return "CREATE";
    case DDL_DROP_TABLE:
        return "DROP";
    case DDL_OTHER:
    case DDL_TRUNCATE_TABLE:
        return NULL;
    default:
        return "ALTER";
    }
}

static void add_table_change(Buffer *out, const DdlEvent *ddl) {
    if (change_type(ddl) == NULL)
        return;
    g_auto(Buffer) id = {0};
    if (ddl->old_table != NULL)
        buffer_printf(&id, "\"%s\".\"%s\",", ddl->old_database, ddl->old_table);
    buffer_printf(&id, "\"%s\".\"%s\"", ddl->database, ddl->table);
    buffer_printf(out, "{\"type\":\"%s\",\"id\":", change_type(ddl));
    json_string_add_mended(out, buffer_text(&id));
    buffer_add_text(out, ",\"table\":null}");
}

static void add_ddl(Encoder *encoder, const DdlEvent *ddl) {
    if (!debezium_options(encoder->codec)->includes_schema_changes)
        return;
    if (encoder->wants_keys) {
        start_event(&encoder->key, encoder->codec, debezium_add_ddl_key_schema);
        buffer_add_text(&encoder->key, "\"databaseName\":");
        json_string_add_mended(&encoder->key, ddl->database);
        buffer_add_text(&encoder->key, "}}");
    }
    g_auto(Buffer) head = {0};
    debezium_add_source_head(&head, encoder->codec, ddl->database, ddl->table[0] == '\0' ? NULL : ddl->table);
    DebeziumSource source = {.head = buffer_slice(&head), .ts = ddl->ts, .time_us = ddl->time_us};
    Slice origin = ddl->whole == NULL ? slice_of(NULL, 0) : slice_of_field(ddl->whole->origin);
    source.origin = origin_read(origin);
    source.is_snapshot = origin.size == 0;

    Buffer *out = &encoder->out;
    start_event(out, encoder->codec, debezium_add_ddl_schema);
    debezium_add_source(encoder, &source);
    buffer_add_text(out, ",\"databaseName\":");
    json_string_add_mended(out, ddl->database);
    buffer_add_text(out, ",\"schemaName\":null,\"ddl\":");
    json_string_add(out, ddl->sql);
    buffer_add_text(out, ",\"tableChanges\":[");
    add_table_change(out, ddl);
    buffer_add_text(out, "]}}");
}

static void add_watermark(Encoder *encoder, const Pb__Mark *mark) {
    if (!encoder->codec->has_tidb_extension)
        return;
    if (encoder->wants_keys) {
        start_event(&encoder->key, encoder->codec, debezium_add_watermark_key_schema);
        buffer_add_text(&encoder->key, "}}");
    }
    g_auto(Buffer) head = {0};
    debezium_add_source_head(&head, encoder->codec, "", "");
    DebeziumSource source = {
        .head = buffer_slice(&head),
        .origin = {.header.offset = mark->offset, .file = slice_of_text(mark->file)},
        .ts = mark->ts,
        .time_us = mark->as_of_us,
    };
    start_event(&encoder->out, encoder->codec, debezium_add_watermark_schema);
    debezium_add_source(encoder, &source);
    end_operation(&encoder->out, 'm');
}

const CodecOps debezium_ops = {
    .protocol = "debezium",
    .is_text = true,
    .splits_key_changes = true,
    .wants_origins = true,
    .open = debezium_options_open,
    .free_options = debezium_options_free,
    .table_new = table_new,
    .table_free = table_free,
    .add_row = add_row,
    .add_ddl = add_ddl,
    .add_watermark = add_watermark,
};
