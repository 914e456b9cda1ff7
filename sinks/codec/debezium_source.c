#include "sinks/codec/debezium_source.h"

#include "sinks/codec/debezium_options.h"
#include "sinks/codec/json_string.h"

void debezium_add_source_head(Buffer *out, const Codec *codec, const char *database, const char *table) {
    const char *server_name = debezium_options(codec)->server_name;
    buffer_printf(out, "\"source\":{\"version\":\"2.4.0.Final\",\"connector\":\"mysql\",\"name\":\"%s\"",
                  server_name);
    if (codec->has_tidb_extension)
        buffer_printf(out, ",\"cluster_id\":\"%s\"", server_name);
    buffer_add_text(out, ",\"db\":");
    json_string_add_mended(out, database);
    buffer_add_text(out, ",\"sequence\":null,\"table\":");
    if (table == NULL)
        buffer_add_text(out, "null");
    else
        json_string_add_mended(out, table);
}

static void add_number(Buffer *out, const char *key, uint64_t value) {
    buffer_add_text(out, key);
    buffer_add_uint(out, value);
}

/* A tag and a file's name come from the source, so neither is trusted to be text. */
static void add_name(Buffer *out, Slice name) {
    if (g_utf8_validate_len((const char *)name.data, name.size, NULL))
        json_string_add(out, name);
    else
        json_string_add_bytes(out, name);
}

static void add_origin(Buffer *out, const Origin *origin) {
    add_number(out, ",\"server_id\":", origin->header.server_id);
    buffer_add_text(out, ",\"gtid\":");
    if (origin->header.gtid_number == 0) {
        buffer_add_text(out, "null");
    } else {
        json_string_add_bytes(out, origin->gtid_stem);
        out->size--;
        buffer_add_uint(out, origin->header.gtid_number);
        buffer_add_byte(out, '"');
    }
    buffer_add_text(out, ",\"file\":");
    if (!json_string_add_if_plain(out, origin->file))
        add_name(out, origin->file);
    add_number(out, ",\"pos\":", origin->header.offset);
    if (origin->header.thread_id == 0)
        buffer_add_text(out, ",\"thread\":null");
    else
        add_number(out, ",\"thread\":", origin->header.thread_id);
}

void debezium_add_source(Encoder *encoder, const DebeziumSource *source) {
    Buffer *out = &encoder->out;
    buffer_add_slice(out, source->head);
    buffer_add_text(out, ",\"ts_ms\":");
    buffer_add_int(out, source->time_us / 1000);
    buffer_add_text(out, source->is_snapshot ? ",\"snapshot\":\"true\"" : ",\"snapshot\":\"false\"");
    add_origin(out, &source->origin);
    add_number(out, ",\"row\":", source->row_number);
    if (encoder->codec->has_tidb_extension)
        add_number(out, ",\"commit_ts\":", source->ts);
    if (debezium_options(encoder->codec)->includes_start_ts)
        add_number(out, ",\"start_ts\":", source->ts);
    buffer_add_text(out, ",\"query\":null},\"ts_ms\":");
    buffer_add_int(out, encoder->now_ms);
}
