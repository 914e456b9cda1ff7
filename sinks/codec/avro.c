#include "sinks/codec/avro.h"

#include "sinks/codec/avro_options.h"
#include "sinks/codec/avro_table.h"
#include "sinks/codec/ddl_action_number.h"
#include "sinks/codec/json_string.h"

/* A message's first byte. All but the first are TiCDC's own. */
typedef enum {
    FRAME_RECORD,
    FRAME_DDL,
    FRAME_WATERMARK,
    FRAME_DELETE,
} Frame;

static void start_record(Buffer *out, uint32_t schema_id) {
    buffer_add_byte(out, FRAME_RECORD);
    buffer_add(out, &(uint32_t){GUINT32_TO_BE(schema_id)}, sizeof schema_id);
}

static void add_ts_frame(Buffer *out, Frame frame, uint64_t ts) {
    buffer_add_byte(out, frame);
    buffer_add(out, &(uint64_t){GUINT64_TO_BE(ts)}, sizeof ts);
}

static bool add_key(Encoder *encoder, const AvroTable *table, GError **error) {
    const Fields *fields = &table->fields;
    start_record(&encoder->key, table->key_id);
    for (size_t n = 0; n < fields->key_count; n++) {
        size_t i = fields->key[n];
        if (!avro_add_value(encoder, &table->columns[i], &fields->data[i], &fields->old[i], &encoder->key,
                            error))
            return false;
    }
    return true;
}

static bool add_image(Encoder *encoder, const AvroTable *table, const Cell *cells, GError **error) {
    for (size_t i = 0; i < table->fields.count; i++) {
        if (!avro_add_value(encoder, &table->columns[i], &cells[i], &table->fields.old[i], &encoder->out,
                            error))
            return false;
    }
    return true;
}

static bool add_before(Encoder *encoder, const AvroTable *table, RowKind kind, GError **error) {
    avro_add_long(&encoder->out, kind != ROW_INSERT);
    return kind == ROW_INSERT ||
           add_image(encoder, table, kind == ROW_UPDATE ? table->fields.old : table->fields.data, error);
}

static bool add_value(Encoder *encoder, const AvroTable *table, const RowHeader *header, GError **error) {
    static const char operations[] = {[ROW_INSERT] = 'c', [ROW_UPDATE] = 'u', [ROW_DELETE] = 'd'};
    const Codec *codec = encoder->codec;
    bool includes_before = avro_options(codec)->includes_before;
    start_record(&encoder->out, table->value_id);
    if (!add_image(encoder, table, table->fields.data, error) ||
        (includes_before && !add_before(encoder, table, header->kind, error)))
        return false;
    if (includes_before || codec->has_tidb_extension)
        avro_add_bytes(&encoder->out, slice_of(&operations[header->kind], 1));
    if (codec->has_tidb_extension) {
        avro_add_long(&encoder->out, (int64_t)header->position.ts);
        avro_add_long(&encoder->out, header->commit_time_us / 1000);
    }
    return true;
}

static bool add_row(Encoder *encoder, void *prepared, const Row *row, GError **error) {
    AvroTable *table = prepared;
    const AvroOptions *options = avro_options(encoder->codec);
    bool has_key = table->fields.key_count > 0;
    if (!has_key && row->header.kind != ROW_INSERT && !options->includes_before)
        return fail(error,
                    "the table has no key, so an Avro message cannot say which row has changed\n"
                    "hint: Add avro-include-before-value=true to the sink URI, or filter the table out.");
    if (!fields_read_row(&table->fields, row, error) ||
        (encoder->wants_keys && has_key && !add_key(encoder, table, error)))
        return false;
    if (row->header.kind != ROW_DELETE || options->includes_before)
        return add_value(encoder, table, &row->header, error);
    if (options->sends_events)
        add_ts_frame(&encoder->out, FRAME_DELETE, row->header.position.ts);
    return true;
}

static void add_ddl(Encoder *encoder, const DdlEvent *ddl) {
    if (!avro_options(encoder->codec)->sends_events)
        return;
    Buffer *out = &encoder->out;
    buffer_add_byte(out, FRAME_DDL);
    buffer_add_text(out, "{\"query\":");
    json_string_add(out, ddl->sql);
    buffer_printf(out, ",\"type\":%d,\"schema\":", ddl_action_number(ddl));
    json_string_add_mended(out, ddl->database);
    buffer_add_text(out, ",\"table\":");
    json_string_add_mended(out, ddl->table);
    buffer_add_text(out, ",\"commitTs\":");
    buffer_add_uint(out, ddl->ts);
    buffer_add_byte(out, '}');
}

static void add_watermark(Encoder *encoder, const Pb__Mark *mark) {
    if (avro_options(encoder->codec)->sends_events)
        add_ts_frame(&encoder->out, FRAME_WATERMARK, mark->ts);
}

const CodecOps avro_ops = {
    .protocol = "avro",
    .splits_key_changes = true,
    .has_topic_per_table = true,
    .open = avro_options_open,
    .check_options = avro_options_check,
    .free_options = avro_options_free,
    .table_new = avro_table_new,
    .table_free = avro_table_free,
    .add_row = add_row,
    .add_ddl = add_ddl,
    .add_watermark = add_watermark,
};
