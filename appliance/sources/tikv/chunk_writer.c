#include "appliance/sources/tikv/chunk_writer.h"

#include "appliance/sources/tikv/chunk_format.h"
#include "appliance/sources/tikv/schema/layout.h"
#include "proto/chunk.h"
#include "proto/row.h"

enum {
    VERSIONS_MAX = 4096
};

/* What has been made of one version of a table. One of the last two is NULL. */
typedef struct {
    TidbTable *table;
    TidbDecoder *decoder;
    GError *fault;
} Version;

typedef struct {
    const Version *version; /* Of the last row. */
    Position first;
    Position last;
    Buffer payload;
} OpenChunk;

struct TikvChunkWriter {
    GHashTable *versions; /* By their table's address. */
    GHashTable *chunks;   /* By a span that is borrowed from `versions`. */
    size_t size;
};

static void version_free(void *data) {
    Version *version = data;
    tidb_table_unref(version->table);
    g_clear_pointer(&version->decoder, tidb_decoder_free);
    g_clear_error(&version->fault);
    g_free(version);
}

static void open_chunk_free(void *data) {
    OpenChunk *chunk = data;
    buffer_free(&chunk->payload);
    g_free(chunk);
}

TikvChunkWriter *tikv_chunk_writer_new(void) {
    TikvChunkWriter *writer = g_new0(TikvChunkWriter, 1);
    writer->versions = g_hash_table_new_full(NULL, NULL, NULL, version_free);
    writer->chunks = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, open_chunk_free);
    return writer;
}

void tikv_chunk_writer_free(TikvChunkWriter *writer) {
    g_hash_table_unref(writer->chunks);
    g_hash_table_unref(writer->versions);
    g_free(writer);
}

static const Version *version_of(TikvChunkWriter *writer, const TidbTable *table) {
    Version *version = g_hash_table_lookup(writer->versions, table);
    if (version != NULL)
        return version;
    version = g_new0(Version, 1);
    version->table = tidb_table_ref(table);
    version->decoder = tidb_table_decoder(table, &version->fault);
    g_hash_table_insert(writer->versions, version->table, version);
    return version;
}

bool tikv_chunk_writer_changes_unique_key(TikvChunkWriter *writer, const TidbTable *table,
                                          const TikvRow *update) {
    TidbDecoder *decoder = version_of(writer, table)->decoder;
    return decoder != NULL &&
           tidb_decoder_unique_differs(decoder, update->key, update->old_value, update->value);
}

static OpenChunk *chunk_of(TikvChunkWriter *writer, char *span, Position position) {
    OpenChunk *chunk = g_hash_table_lookup(writer->chunks, span);
    if (chunk != NULL)
        return chunk;
    chunk = g_new0(OpenChunk, 1);
    chunk->first = position;
    buffer_add_byte(&chunk->payload, TIKV_CHUNK_VERSION);
    g_hash_table_insert(writer->chunks, span, chunk);
    return chunk;
}

static void add_entry(Buffer *payload, TikvEntry entry, const TikvRow *parts) {
    entry.key_size = (uint32_t)parts->key.size;
    entry.value_size = (uint32_t)parts->value.size;
    entry.old_value_size = (uint32_t)parts->old_value.size;
    buffer_add(payload, &entry, sizeof entry);
    buffer_add_slice(payload, parts->key);
    buffer_add_slice(payload, parts->value);
    buffer_add_slice(payload, parts->old_value);
}

static void add_version(OpenChunk *chunk, const Version *version, Position position) {
    bool is_sound = version->decoder != NULL;
    Slice value = is_sound ? tidb_decoder_layout(version->decoder) : slice_of_text(version->fault->message);
    add_entry(&chunk->payload,
              (TikvEntry){.position = position, .kind = is_sound ? TIKV_ENTRY_LAYOUT : TIKV_ENTRY_FAULT},
              &(TikvRow){.value = value});
    chunk->version = version;
}

static RowKind kind_of(const TikvRow *row) {
    if (row->is_delete)
        return ROW_DELETE;
    return row->old_value.size == 0 ? ROW_INSERT : ROW_UPDATE;
}

void tikv_chunk_writer_add(TikvChunkWriter *writer, const TidbTable *table, const TikvRow *row,
                           Position position) {
    if (row->is_delete && row->old_value.size == 0) /* The row lived only inside its transaction. */
        return;
    const Version *version = version_of(writer, table);
    OpenChunk *chunk = chunk_of(writer, version->table->span, position);
    size_t size_before = chunk->payload.size;
    if (chunk->version != version)
        add_version(chunk, version, position);
    add_entry(&chunk->payload,
              (TikvEntry){.position = position, .kind = TIKV_ENTRY_ROW, .row_kind = kind_of(row)}, row);
    chunk->last = position;
    writer->size += chunk->payload.size - size_before;
}

size_t tikv_chunk_writer_size(const TikvChunkWriter *writer) {
    return writer->size;
}

static gboolean close_chunk(void *span, void *value, void *chunks) {
    const OpenChunk *chunk = value;
    chunk_append(chunks, span, CHUNK_TIKV_ROWS, chunk->first, chunk->last, buffer_slice(&chunk->payload));
    return true;
}

void tikv_chunk_writer_flush(TikvChunkWriter *writer, Buffer *chunks) {
    g_hash_table_foreach_remove(writer->chunks, close_chunk, chunks);
    writer->size = 0;
    if (g_hash_table_size(writer->versions) > VERSIONS_MAX)
        g_hash_table_remove_all(writer->versions);
}
