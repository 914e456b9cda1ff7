#include "sinks/codec/canal_json.h"

#include "sinks/codec/canal_column.h"
#include "sinks/codec/json_string.h"

typedef struct {
    size_t column_count;
    CanalColumn *columns;
    Cell *old_cells;
    Cell *data_cells;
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

/* Every member is followed by a comma, and the closing brace takes the last one's place. */
static void close_object(Buffer *out) {
    out->size -= out->data[out->size - 1] == ',';
    buffer_add_byte(out, '}');
}

static void add_types(Buffer *out, const CanalTable *table) {
    buffer_add_text(out, ",\"sql\":\"\",\"sqlType\":{");
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->data_cells[i].kind == CELL_ABSENT)
            continue;
        buffer_add_slice(out, buffer_slice(&table->columns[i].key));
        buffer_add_int(out, canal_sql_type(&table->columns[i], &table->data_cells[i]));
        buffer_add_byte(out, ',');
    }
    close_object(out);
    buffer_add_text(out, ",\"mysqlType\":{");
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->data_cells[i].kind == CELL_ABSENT)
            continue;
        buffer_add_slice(out, buffer_slice(&table->columns[i].key));
        buffer_add_slice(out, buffer_slice(&table->columns[i].mysql_type));
        buffer_add_byte(out, ',');
    }
    close_object(out);
}

static void table_free(void *data) {
    CanalTable *table = data;
    for (size_t i = 0; i < table->column_count; i++)
        canal_column_clear(&table->columns[i]);
    g_free(table->columns);
    g_free(table->old_cells);
    g_free(table->data_cells);
    buffer_free(&table->head);
    buffer_free(&table->usual_types);
    buffer_free(&table->times);
    g_free(table);
}

static void *table_new(const Codec *codec, const char *database, const char *name,
                       const Pb__Table *definition, GError **error) {
    CanalTable *table = g_new0(CanalTable, 1);
    table->column_count = definition->n_columns;
    table->columns = g_new0(CanalColumn, table->column_count);
    table->old_cells = g_new0(Cell, table->column_count);
    table->data_cells = g_new0(Cell, table->column_count);
    for (size_t i = 0; i < table->column_count; i++) {
        if (!canal_column_init(&table->columns[i], definition->columns[i], codec, error)) {
            table_free(table);
            return NULL;
        }
        table->data_cells[i].kind = CELL_NULL;
        table->columns[i].is_in_deletes = !codec->deletes_only_key || definition->n_primary_key == 0;
    }
    for (size_t i = 0; i < definition->n_primary_key; i++)
        table->columns[definition->primary_key[i]].is_in_deletes = true;
    add_names(&table->head, database, name);
    add_key_names(&table->head, definition);
    buffer_add_text(&table->head, ",\"isDdl\":false,\"type\":");
    add_types(&table->usual_types, table);
    return table;
}

static bool read_delete(CanalTable *table, const Row *row) {
    if (!image_read(row->before, table->data_cells, table->column_count))
        return false;
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].is_in_deletes)
            table->data_cells[i].kind = CELL_ABSENT;
    }
    return true;
}

/* A column that a partial after image lacks was not changed, so the before image may have its value. */
static bool read_update(CanalTable *table, const Row *row) {
    if (!image_read(row->before, table->old_cells, table->column_count) ||
        !image_read(row->after, table->data_cells, table->column_count))
        return false;
    for (size_t i = 0; i < table->column_count; i++) {
        const Cell *cell = &table->data_cells[i];
        if (cell->kind == CELL_ABSENT || (cell->kind == CELL_JSON_DIFF && cell->bytes.size == 0))
            table->data_cells[i] = table->old_cells[i];
    }
    return true;
}

static bool read_cells(CanalTable *table, const Row *row) {
    if (row->header.kind == ROW_INSERT)
        return image_read(row->after, table->data_cells, table->column_count);
    if (row->header.kind == ROW_UPDATE)
        return read_update(table, row);
    return row->header.kind == ROW_DELETE && read_delete(table, row);
}

static bool has_usual_types(const CanalTable *table) {
    for (size_t i = 0; i < table->column_count; i++) {
        const Cell *cell = &table->data_cells[i];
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
    for (size_t i = 0; i < table->column_count; i++) {
        if (cells[i].kind == CELL_ABSENT ||
            (unless_in != NULL && slice_equal(cells[i].whole, unless_in[i].whole)))
            continue;
        buffer_add_slice(out, buffer_slice(&table->columns[i].key));
        if (!canal_add_value(encoder, &table->columns[i], &cells[i], &table->old_cells[i], error))
            return false;
        buffer_add_byte(out, ',');
    }
    close_object(out);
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

static void close_message(Encoder *encoder, const char *ts_key, uint64_t ts) {
    Buffer *out = &encoder->out;
    if (encoder->codec->has_tidb_extension) {
        buffer_add_text(out, ",\"_tidb\":{");
        buffer_add_text(out, ts_key);
        buffer_add_uint(out, ts);
        buffer_add_byte(out, '}');
    }
    buffer_add_byte(out, '}');
}

static bool add_row(Encoder *encoder, void *prepared, const Row *row, GError **error) {
    CanalTable *table = prepared;
    if (!read_cells(table, row))
        return fail(error, "a row does not fit its table's definition\nhint: Report this fault.");
    add_row_head(encoder, table, &row->header);
    buffer_add_text(&encoder->out, ",\"old\":");
    const Cell *unless_in = encoder->codec->only_updated_columns ? table->data_cells : NULL;
    if (row->header.kind != ROW_UPDATE)
        buffer_add_text(&encoder->out, "null");
    else if (!add_image(encoder, table, table->old_cells, unless_in, error))
        return false;
    buffer_add_text(&encoder->out, ",\"data\":");
    if (!add_image(encoder, table, table->data_cells, NULL, error))
        return false;
    close_message(encoder, "\"commitTs\":", row->header.position.ts);
    return true;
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
    close_message(encoder, "\"commitTs\":", ddl->ts);
}

static void add_watermark(Encoder *encoder, const Pb__Mark *mark) {
    if (!encoder->codec->has_tidb_extension)
        return;
    add_names(&encoder->out, "", "");
    buffer_add_text(&encoder->out, ",\"pkNames\":null,\"isDdl\":false,\"type\":\"TIDB_WATERMARK\"");
    add_rowless_fields(encoder, mark->as_of_us, slice_of_text(""));
    close_message(encoder, "\"watermarkTs\":", mark->ts);
}

const CodecOps canal_json_ops = {
    .protocol = "canal-json",
    .table_new = table_new,
    .table_free = table_free,
    .add_row = add_row,
    .add_ddl = add_ddl,
    .add_watermark = add_watermark,
};
