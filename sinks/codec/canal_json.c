#include "sinks/codec/canal_json.h"

#include "sinks/codec/canal_column.h"
#include "sinks/codec/json_field.h"

typedef struct {
    Fields fields;
    CanalColumn *columns;
    Buffer head;        /* The message up to its type. */
    Buffer usual_types; /* For a whole row without a large unsigned value. */
    Buffer times;       /* Of the last row, which the next mostly shares. */
    int64_t commit_ms;
    int64_t now_ms;
} CanalTable;

static void add_names(Buffer *out, const char *database, const char *table) {
    buffer_add_text(out, "{\"id\":0,\"database\":");
    json_string_add_mended(out, database);
    buffer_add_text(out, ",\"table\":");
    json_string_add_mended(out, table);
}

static void add_key_names(Buffer *out, const Pb__Table *definition) {
    buffer_add_text(out, ",\"pkNames\":");
    for (size_t i = 0; i < definition->n_primary_key; i++) {
        buffer_add_byte(out, i == 0 ? '[' : ',');
        json_string_add_mended(out, definition->columns[definition->primary_key[i]]->name);
    }
    buffer_add_text(out, definition->n_primary_key > 0 ? "]" : "null");
}

static void add_times(Buffer *out, int64_t commit_ms, int64_t now_ms) {
    buffer_add_text(out, ",\"es\":");
    buffer_add_int(out, commit_ms);
    buffer_add_text(out, ",\"ts\":");
    buffer_add_int(out, now_ms);
}

static void add_types(Buffer *out, const CanalTable *table) {
    buffer_add_text(out, ",\"sql\":\"\",\"sqlType\":{");
    for (size_t i = 0; i < table->fields.count; i++) {
        if (table->fields.data[i].kind == CELL_ABSENT)
            continue;
        buffer_add_slice(out, buffer_slice(&table->columns[i].key));
        buffer_add_int(out, canal_sql_type(&table->columns[i], &table->fields.data[i]));
        buffer_add_byte(out, ',');
    }
    json_close(out, '}');
    buffer_add_text(out, ",\"mysqlType\":{");
    for (size_t i = 0; i < table->fields.count; i++) {
        if (table->fields.data[i].kind == CELL_ABSENT)
            continue;
        buffer_add_slice(out, buffer_slice(&table->columns[i].key));
        buffer_add_slice(out, buffer_slice(&table->columns[i].mysql_type));
        buffer_add_byte(out, ',');
    }
    json_close(out, '}');
}

static void table_free(void *data) {
    CanalTable *table = data;
    for (size_t i = 0; i < table->fields.count; i++)
        canal_column_clear(&table->columns[i]);
    g_free(table->columns);
    fields_clear(&table->fields);
    buffer_free(&table->head);
    buffer_free(&table->usual_types);
    buffer_free(&table->times);
    g_free(table);
}

static void *table_new(const Codec *codec, const CodecTable *named, GError **error) {
    const Pb__Table *definition = named->definition;
    CanalTable *table = g_new0(CanalTable, 1);
    table->columns = g_new0(CanalColumn, definition->n_columns);
    if (!fields_init(&table->fields, definition, error)) {
        table_free(table);
        return NULL;
    }
    for (size_t i = 0; i < table->fields.count; i++) {
        canal_column_init(&table->columns[i], &table->fields.all[i], definition->columns[i], codec);
        table->fields.data[i].kind = CELL_NULL;
    }
    add_names(&table->head, named->database, named->name);
    add_key_names(&table->head, definition);
    buffer_add_text(&table->head, ",\"isDdl\":false,\"type\":");
    add_types(&table->usual_types, table);
    return table;
}

static bool has_usual_types(const CanalTable *table) {
    for (size_t i = 0; i < table->fields.count; i++) {
        const Cell *cell = &table->fields.data[i];
        if (cell->kind == CELL_ABSENT ||
            canal_sql_type(&table->columns[i], cell) != table->columns[i].sql_type)
            return false;
    }
    return true;
}

/* Leaves out the cells that equal those of `unless_in`, which may be NULL. */
static bool add_image(Encoder *encoder, const CanalTable *table, const Cell *cells, const Cell *unless_in,
                      GError **error) {
    Buffer *out = &encoder->out;
    buffer_add_text(out, "[{");
    for (size_t i = 0; i < table->fields.count; i++) {
        if (cells[i].kind == CELL_ABSENT ||
            (unless_in != NULL && slice_equal(cells[i].whole, unless_in[i].whole)))
            continue;
        buffer_add_slice(out, buffer_slice(&table->columns[i].key));
        if (!canal_add_value(encoder, &table->columns[i], &cells[i], &table->fields.old[i], error))
            return false;
        buffer_add_byte(out, ',');
    }
    json_close(out, '}');
    buffer_add_byte(out, ']');
    return true;
}

static void add_row_head(Encoder *encoder, CanalTable *table, const RowHeader *header) {
    static const char kinds[][sizeof "\"INSERT\""] = {
        [ROW_INSERT] = "\"INSERT\"", [ROW_UPDATE] = "\"UPDATE\"", [ROW_DELETE] = "\"DELETE\""};
    int64_t commit_ms = header->commit_time_us / 1000;
    if (table->times.size == 0 || commit_ms != table->commit_ms || encoder->now_ms != table->now_ms) {
        table->commit_ms = commit_ms;
        table->now_ms = encoder->now_ms;
        table->times.size = 0;
        add_times(&table->times, commit_ms, encoder->now_ms);
    }
    Buffer *out = &encoder->out;
    buffer_add_slice(out, buffer_slice(&table->head));
    buffer_add(out, kinds[header->kind], sizeof *kinds - 1);
    buffer_add_slice(out, buffer_slice(&table->times));
    if (has_usual_types(table))
        buffer_add_slice(out, buffer_slice(&table->usual_types));
    else
        add_types(out, table);
}

/* `remarks` are further members of `_tidb`, each with a comma before it. */
static void close_message(Encoder *encoder, const char *ts_key, uint64_t ts, Slice remarks) {
    Buffer *out = &encoder->out;
    if (encoder->codec->has_tidb_extension || remarks.size > 0) {
        buffer_add_text(out, ",\"_tidb\":{");
        buffer_add_text(out, ts_key);
        buffer_add_uint(out, ts);
        buffer_add_slice(out, remarks);
        buffer_add_byte(out, '}');
    }
    buffer_add_byte(out, '}');
}

static bool add_cells(Encoder *encoder, CanalTable *table, const RowHeader *header, Slice remarks,
                      GError **error) {
    add_row_head(encoder, table, header);
    buffer_add_text(&encoder->out, ",\"old\":");
    const Cell *unless_in = encoder->codec->only_updated_columns ? table->fields.data : NULL;
    if (header->kind != ROW_UPDATE)
        buffer_add_text(&encoder->out, "null");
    else if (!add_image(encoder, table, table->fields.old, unless_in, error))
        return false;
    buffer_add_text(&encoder->out, ",\"data\":");
    if (!add_image(encoder, table, table->fields.data, NULL, error))
        return false;
    close_message(encoder, "\"commitTs\":", header->position.ts, remarks);
    return true;
}

static bool add_row(Encoder *encoder, void *prepared, const Row *row, GError **error) {
    CanalTable *table = prepared;
    if (!fields_read_row(&table->fields, row, error))
        return false;
    if (row->header.kind == ROW_DELETE && encoder->codec->deletes_only_key && table->fields.key_count > 0)
        fields_keep_key(&table->fields);
    return add_cells(encoder, table, &row->header, slice_of(NULL, 0), error);
}

static bool add_key_only(Encoder *encoder, void *prepared, const Row *row, const char *claim_location,
                         GError **error) {
    CanalTable *table = prepared;
    if (claim_location == NULL && table->fields.key_count == 0)
        return fail(error, "a row is too large for a message, and its table has no key to send instead\n"
                           "hint: Give the table a primary key, or set large-message-handle-option to "
                           "claim-check.");
    if (!fields_read_row(&table->fields, row, error))
        return false;
    fields_keep_key(&table->fields);
    g_auto(Buffer) remarks = {0};
    buffer_add_text(&remarks,
                    claim_location == NULL ? ",\"onlyHandleKey\":true" : ",\"claimCheckLocation\":");
    if (claim_location != NULL)
        json_string_add_mended(&remarks, claim_location);
    return add_cells(encoder, table, &row->header, buffer_slice(&remarks), error);
}

/* What a DDL and a watermark have in common, from the times on. */
static void add_rowless_fields(Encoder *encoder, int64_t time_us, Slice sql) {
    add_times(&encoder->out, time_us / 1000, encoder->now_ms);
    buffer_add_text(&encoder->out, ",\"sql\":");
    json_string_add(&encoder->out, sql);
    buffer_add_text(&encoder->out, ",\"sqlType\":null,\"mysqlType\":null,\"data\":null,\"old\":null");
}

static void add_ddl(Encoder *encoder, const DdlEvent *ddl) {
    static const char *const types[] = {
        [DDL_OTHER] = "QUERY",         [DDL_CREATE_TABLE] = "CREATE",
        [DDL_DROP_TABLE] = "ERASE",    [DDL_TRUNCATE_TABLE] = "TRUNCATE",
        [DDL_RENAME_TABLE] = "RENAME", [DDL_ALTER_TABLE] = "ALTER",
        [DDL_ADD_KEY] = "CINDEX",      [DDL_DROP_KEY] = "DINDEX",
    };
    add_names(&encoder->out, ddl->database, ddl->table);
    buffer_printf(&encoder->out, ",\"pkNames\":null,\"isDdl\":true,\"type\":\"%s\"", types[ddl->action]);
    add_rowless_fields(encoder, ddl->time_us, ddl->sql);
    close_message(encoder, "\"commitTs\":", ddl->ts, slice_of(NULL, 0));
}

static void add_watermark(Encoder *encoder, const Pb__Mark *mark) {
    if (!encoder->codec->has_tidb_extension)
        return;
    add_names(&encoder->out, "", "");
    buffer_add_text(&encoder->out, ",\"pkNames\":null,\"isDdl\":false,\"type\":\"TIDB_WATERMARK\"");
    add_rowless_fields(encoder, mark->as_of_us, slice_of_text(""));
    close_message(encoder, "\"watermarkTs\":", mark->ts, slice_of(NULL, 0));
}

const CodecOps canal_json_ops = {
    .protocol = "canal-json",
    .is_text = true,
    .sends_ddl_once = true,
    .table_new = table_new,
    .table_free = table_free,
    .add_row = add_row,
    .add_key_only = add_key_only,
    .add_ddl = add_ddl,
    .add_watermark = add_watermark,
};
