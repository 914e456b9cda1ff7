#include "appliance/sources/mysql/cutter.h"

#include "appliance/sources/mysql/table_map.h"
#include "proto/chunk.h"
#include "proto/span.h"

enum {
    BATCH_BYTES = 256 << 10, /* Once mounted, a chunk must still fit into one scan. */
    BATCH_KEEP_BYTES = 4 * BATCH_BYTES,
    BATCH_TRANSACTIONS = 10000, /* So that marks also come while every row is left out. */
    KNOWN_TABLES_MAX = 4096,
};

typedef struct {
    uint64_t id;
    uint64_t serial; /* Differs for each map, even under one id. */
    char *span;      /* NULL for a table that is not replicated. */
    Buffer map;
} KnownTable;

typedef struct {
    char *span;
    uint64_t map_serial; /* Of the last map in the payload. */
    uint64_t origin_serial;
    Position first;
    Position last;
    Buffer payload;
} OpenChunk;

struct Cutter {
    const StreamOutput *output;
    GHashTable *tables; /* KnownTable by id. */
    uint64_t last_serial;
    Buffer origin; /* The common part, packed. */
    Buffer next_origin;
    uint64_t origin_serial;
    GHashTable *chunks; /* OpenChunk by span. */
    Buffer batch;
    size_t gathered_bytes; /* Since the last batch. */
    size_t unmarked_bytes; /* Since the last mark. */
    size_t unmarked_transactions;
    bool is_mid_transaction; /* Still so after a failure, when no mark may follow. */
};

static void known_table_free(void *data) {
    KnownTable *table = data;
    g_free(table->span);
    buffer_free(&table->map);
    g_free(table);
}

static void open_chunk_free(void *data) {
    OpenChunk *chunk = data;
    g_free(chunk->span);
    buffer_free(&chunk->payload);
    g_free(chunk);
}

Cutter *cutter_new(const StreamOutput *output) {
    Cutter *cutter = g_new0(Cutter, 1);
    cutter->output = output;
    cutter->tables = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, known_table_free);
    cutter->chunks = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, open_chunk_free);
    return cutter;
}

void cutter_free(Cutter *cutter) {
    g_hash_table_unref(cutter->tables);
    g_hash_table_unref(cutter->chunks);
    buffer_free(&cutter->batch);
    buffer_free(&cutter->origin);
    buffer_free(&cutter->next_origin);
    g_free(cutter);
}

bool cutter_is_full(const Cutter *cutter) {
    return cutter->unmarked_bytes >= BATCH_BYTES || cutter->unmarked_transactions >= BATCH_TRANSACTIONS;
}

static gboolean close_chunk(void *span, void *value, void *batch) {
    const OpenChunk *chunk = value;
    chunk_append(batch, span, CHUNK_BINLOG_ROWS, chunk->first, chunk->last, buffer_slice(&chunk->payload));
    return true;
}

/* Every open chunk goes at once, so no chunk ever holds rows from both sides of a mark. */
bool cutter_flush(Cutter *cutter, const Pb__Mark *resolved, GError **error) {
    if (resolved != NULL && cutter->is_mid_transaction)
        return fail(error, "a transaction was cut short");
    g_hash_table_foreach_remove(cutter->chunks, close_chunk, &cutter->batch);
    bool is_wanted = cutter->output->deliver(cutter->output->context, buffer_slice(&cutter->batch), resolved);
    buffer_reset(&cutter->batch, BATCH_KEEP_BYTES);
    cutter->gathered_bytes = 0;
    if (resolved != NULL) {
        cutter->unmarked_bytes = 0;
        cutter->unmarked_transactions = 0;
    }
    return is_wanted || fail(error, "the stream is no longer wanted");
}

static bool learn_table(Cutter *cutter, uint64_t id, Slice map, GError **error) {
    const KnownTable *known = g_hash_table_lookup(cutter->tables, &id);
    if (known != NULL && slice_equal(buffer_slice(&known->map), map))
        return true;
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    Slice rest = map;
    if (!table_map_read_names(&rest, &database, &name))
        return fail_damaged(error, "a table map");
    KnownTable *table = g_new0(KnownTable, 1);
    table->id = id;
    table->serial = ++cutter->last_serial;
    table->span = database_is_internal(database) ? NULL : span_name(database, name);
    buffer_add_slice(&table->map, map);
    g_hash_table_replace(cutter->tables, &table->id, table);
    return true;
}

static void count(Cutter *cutter, size_t bytes) {
    cutter->gathered_bytes += bytes;
    cutter->unmarked_bytes += bytes;
}

static void add_entry(Cutter *cutter, OpenChunk *chunk, ChunkEntry entry, EntryKind kind, Slice bytes) {
    entry.kind = kind;
    entry.size = (uint32_t)bytes.size;
    buffer_add(&chunk->payload, &entry, sizeof entry);
    buffer_add_slice(&chunk->payload, bytes);
    count(cutter, sizeof entry + bytes.size);
}

static bool add_rows(Cutter *cutter, uint64_t table_id, ChunkEntry entry, Slice rows, GError **error) {
    const KnownTable *table = g_hash_table_lookup(cutter->tables, &table_id);
    if (table == NULL)
        return fail_damaged(error, "a rows event has no table map, so its transaction");
    if (table->span == NULL)
        return true;
    OpenChunk *chunk = g_hash_table_lookup(cutter->chunks, table->span);
    if (chunk == NULL) {
        chunk = g_new0(OpenChunk, 1);
        chunk->span = g_strdup(table->span);
        chunk->first = entry_row_position(&entry, 0);
        g_hash_table_insert(cutter->chunks, chunk->span, chunk);
    }
    if (chunk->origin_serial != cutter->origin_serial)
        add_entry(cutter, chunk, entry, ENTRY_ORIGIN, buffer_slice(&cutter->origin));
    if (chunk->map_serial != table->serial)
        add_entry(cutter, chunk, entry, ENTRY_TABLE_MAP, buffer_slice(&table->map));
    add_entry(cutter, chunk, entry, ENTRY_ROWS, rows);
    chunk->map_serial = table->serial;
    chunk->origin_serial = cutter->origin_serial;
    chunk->last = entry_row_position(&entry, UINT32_MAX);
    return true;
}

static bool add_record(Cutter *cutter, const Commit *commit, Slice record, ChunkEntry *entry,
                       GError **error) {
    PendingHeader header = {0};
    wire_copy(&record, &header, sizeof header);
    if (header.kind == PENDING_TABLE_MAP)
        return learn_table(cutter, header.table_id, record, error);
    entry->event_number++;
    entry->row_kind = header.row_kind;
    entry->flags = header.flags;
    entry->event_distance = commit->is_of_xa ? 0 : header.event_distance;
    if (header.kind == PENDING_ROWS)
        return add_rows(cutter, header.table_id, *entry, record, error);
    Position position = entry_row_position(entry, 0);
    chunk_append(&cutter->batch, SPAN_DDL, CHUNK_DDL, position, position, record);
    count(cutter, record.size);
    return true;
}

static void learn_origin(Cutter *cutter, const Commit *commit) {
    Origin common = origin_common_part(commit->origin, commit->ts);
    cutter->next_origin.size = 0;
    origin_pack(&common, &cutter->next_origin);
    if (slice_equal(buffer_slice(&cutter->origin), buffer_slice(&cutter->next_origin)))
        return;
    cutter->origin.size = 0;
    origin_pack(&common, &cutter->origin);
    cutter->origin_serial++;
}

bool cutter_add_transaction(Cutter *cutter, Spool *spool, const Commit *commit, GError **error) {
    if (g_hash_table_size(cutter->tables) > KNOWN_TABLES_MAX)
        g_hash_table_remove_all(cutter->tables);
    cutter->unmarked_transactions++;
    cutter->is_mid_transaction = true;
    learn_origin(cutter, commit);
    ChunkEntry entry = {.ts = commit->ts,
                        .commit_time_us = commit->time_us,
                        .gtid_low_bits = (uint32_t)commit->origin.header.gtid_number,
                        .thread_id = commit->origin.header.thread_id};
    for (uint64_t offset = 0; offset < spool_size(spool);) {
        Slice record = {0};
        if (cutter->gathered_bytes >= 2 * (size_t)BATCH_BYTES && !cutter_flush(cutter, NULL, error))
            return false;
        if (!spool_read(spool, &offset, &record, error) || !add_record(cutter, commit, record, &entry, error))
            return false;
    }
    cutter->is_mid_transaction = false;
    return true;
}
