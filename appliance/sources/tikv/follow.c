/* Joins a cluster's rows and its changes of schema into one stream in ts order. At one ts the rows come
 * first, and are read by the definitions from before it. */
#include "appliance/sources/tikv/chunk_writer.h"
#include "appliance/sources/tikv/codec/keys.h"
#include "appliance/sources/tikv/fault_chunk.h"
#include "appliance/sources/tikv/locate.h"
#include "appliance/sources/tikv/schema/schema_store.h"
#include "appliance/sources/tikv/schema/snapshot.h"
#include "appliance/sources/tikv/table_feeds.h"
#include "appliance/sources/tikv/tikv.h"
#include "proto/chunk.h"
#include "proto/span.h"
#include "proto/tso.h"

enum {
    BATCH_BYTES = 256 << 10, /* Once mounted, a chunk must still fit into one scan. */
    BATCH_KEEP_BYTES = 4 * BATCH_BYTES,
    /* Only a delivery tells that the stream is no longer wanted, so one is made even while a lock holds it.
     */
    SILENCE_MAX_MS = 500,
};

typedef struct {
    const StreamOutput *output;
    uint64_t cluster_id;
    RegionFeed *feed;
    Sorter *sorter;
    TableFeeds *tables;
    SchemaStore *schema;
    const FeedRange *definitions;
    const FeedRange *jobs;
    GQueue changes; /* SchemaChanges that the rows have yet to reach. */

    TikvChunkWriter *writer;
    Buffer batch;
    uint64_t row_ts; /* Of the last row. */
    size_t unmarked_bytes;
    uint64_t marked_ts;
    int64_t marked_at_us;
} Stream;

static size_t gathered_bytes(const Stream *stream) {
    return stream->batch.size + tikv_chunk_writer_size(stream->writer);
}

/* Every open chunk goes at once, so no chunk ever holds rows from both sides of a mark. */
static bool deliver(Stream *stream, const Pb__Mark *resolved, GError **error) {
    tikv_chunk_writer_flush(stream->writer, &stream->batch);
    stream->unmarked_bytes += stream->batch.size;
    bool is_wanted = stream->output->deliver(stream->output->context, buffer_slice(&stream->batch), resolved);
    buffer_reset(&stream->batch, BATCH_KEEP_BYTES);
    return is_wanted || fail(error, "the stream is no longer wanted");
}

static bool deliver_through(Stream *stream, uint64_t ts, GError **error) {
    g_autoptr(Pb__Mark) mark = tso_mark(stream->cluster_id, ts);
    if (!deliver(stream, mark, error))
        return false;
    stream->unmarked_bytes = 0;
    stream->marked_ts = ts;
    stream->marked_at_us = g_get_monotonic_time();
    return true;
}

/* A mark can only lie between two commits, so a large transaction goes in fragments without one. */
static bool make_room(Stream *stream, uint64_t next_ts, GError **error) {
    if (next_ts > stream->row_ts && stream->unmarked_bytes + gathered_bytes(stream) >= BATCH_BYTES)
        return deliver_through(stream, next_ts - 1, error);
    return gathered_bytes(stream) < 2 * (size_t)BATCH_BYTES || deliver(stream, NULL, error);
}

static bool changes_unique_key(void *context, const TikvRow *update) {
    Stream *stream = context;
    const TidbTable *table = table_feeds_owner(stream->tables, update->key);
    return table != NULL && tikv_chunk_writer_changes_unique_key(stream->writer, table, update);
}

static bool take_sorted(void *context, const TikvRow *row, Position position, GError **error) {
    Stream *stream = context;
    const TidbTable *table = table_feeds_owner(stream->tables, row->key);
    if (table == NULL)
        return true;
    if (!make_room(stream, position.ts, error))
        return false;
    stream->row_ts = position.ts;
    ledger_add(&stream->output->cells->read_bytes, row->key.size + row->value.size + row->old_value.size);
    tikv_chunk_writer_add(stream->writer, table, row, position);
    return true;
}

static bool release_rows(Stream *stream, uint64_t ts, GError **error) {
    SorterOutput output = {.changes_unique_key = changes_unique_key, .take = take_sorted, .context = stream};
    return sorter_release(stream->sorter, ts, &output, error);
}

static bool stop_before(Stream *stream, const SchemaChange *change, GError **error) {
    if (release_rows(stream, change->ts - 1, error) && deliver_through(stream, change->ts - 1, error))
        g_propagate_error(error, g_error_copy(change->refusal));
    return false;
}

static void add_event(Stream *stream, const SchemaEvent *event, Position position) {
    Slice content = buffer_slice(&event->content);
    if (event->failed_span == NULL)
        chunk_append(&stream->batch, SPAN_DDL, CHUNK_DDL, position, position, content);
    else
        tikv_fault_chunk_append(&stream->batch, event->failed_span, position, content);
}

static bool pass_change(Stream *stream, const SchemaChange *change, GError **error) {
    if (!release_rows(stream, change->ts, error))
        return false;
    tikv_chunk_writer_flush(stream->writer, &stream->batch); /* A span's chunks must come in order. */
    for (guint i = 0; i < change->events->len; i++)
        add_event(stream, &g_array_index(change->events, SchemaEvent, i), sorter_ddl_position(change->ts, i));
    for (guint i = 0; i < change->diffs->len; i++) {
        const SchemaDiff *diff = change->diffs->pdata[i];
        table_feeds_replace(stream->tables, diff->before, diff->after, change->ts);
    }
    return deliver_through(stream, change->ts, error);
}

static void learn_changes(Stream *stream, uint64_t schema_ts) {
    for (SchemaChange *change = NULL; (change = schema_store_next(stream->schema, schema_ts)) != NULL;) {
        for (guint i = 0; i < change->diffs->len; i++)
            table_feeds_open(stream->tables, ((const SchemaDiff *)change->diffs->pdata[i])->after,
                             change->ts);
        g_queue_push_tail(&stream->changes, change);
    }
}

static bool pass_reached_changes(Stream *stream, GError **error) {
    for (const SchemaChange *next = NULL; (next = g_queue_peek_head(&stream->changes)) != NULL;) {
        if (table_feeds_resolved_ts(stream->tables) < next->ts)
            break;
        if (next->refusal != NULL)
            return stop_before(stream, next, error);
        if (!pass_change(stream, next, error))
            return false;
        schema_change_free(g_queue_pop_head(&stream->changes));
    }
    return true;
}

static bool advance(Stream *stream, GError **error) {
    uint64_t schema_ts =
        MIN(feed_range_resolved_ts(stream->definitions), feed_range_resolved_ts(stream->jobs));
    learn_changes(stream, schema_ts);
    if (!pass_reached_changes(stream, error))
        return false;
    uint64_t rows_ts = table_feeds_resolved_ts(stream->tables);
    uint64_t ts = MIN(schema_ts, rows_ts);
    int64_t silence_ms = (g_get_monotonic_time() - stream->marked_at_us) / G_TIME_SPAN_MILLISECOND;
    if (ts == stream->marked_ts && silence_ms < SILENCE_MAX_MS)
        return true;
    return release_rows(stream, ts, error) && deliver_through(stream, ts, error);
}

static bool take_definition(void *schema, const TikvRow *row, G_GNUC_UNUSED GError **error) {
    schema_store_add_definition(schema, row);
    return true;
}

static bool take_job(void *schema, const TikvRow *row, G_GNUC_UNUSED GError **error) {
    schema_store_add_job(schema, row);
    return true;
}

static const FeedRange *watch_schema(Stream *stream, TidbKeyRange keys, TikvRowTaker take) {
    const FeedRange *range = region_feed_add(stream->feed, buffer_slice(&keys.start), buffer_slice(&keys.end),
                                             stream->marked_ts, take, stream->schema);
    tidb_key_range_free(&keys);
    return range;
}

static void subscribe(Stream *stream, const TidbCatalog *catalog) {
    stream->definitions = watch_schema(stream, tidb_definitions_range(), take_definition);
    stream->jobs = watch_schema(stream, tidb_rows_range(TIDB_JOB_TABLE_ID), take_job);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(GPtrArray) tables = tidb_catalog_tables(catalog);
    table_feeds_open(stream->tables, tables, stream->marked_ts);
    table_feeds_replace(stream->tables, none, tables, stream->marked_ts);
}

static bool poll_feed(Stream *stream, GError **error) {
    int64_t since_us = g_get_monotonic_time();
    bool succeeded = region_feed_poll(stream->feed, SILENCE_MAX_MS, error);
    ledger_add(&stream->output->cells->wait_us, (uint64_t)(g_get_monotonic_time() - since_us));
    return succeeded;
}

/* Returns only with an error. */
static void pump(Stream *stream, TikvCluster *cluster, const char *spool_folder, GError **error) {
    g_autoptr(TidbCatalog) catalog = tidb_snapshot_read(cluster, stream->marked_ts, error);
    g_autoptr(SchemaStore) schema = catalog == NULL ? NULL : schema_store_new(catalog, error);
    if (schema == NULL)
        return;
    g_autoptr(Sorter) sorter = sorter_new(spool_folder, SORTER_MEMORY_BYTES, stream->marked_ts);
    g_autoptr(RegionFeed) feed = region_feed_new(cluster, &stream->output->cells->regions);
    g_autoptr(TableFeeds) tables = table_feeds_new(feed, sorter, stream->output);
    stream->schema = schema;
    stream->sorter = sorter;
    stream->feed = feed;
    stream->tables = tables;
    subscribe(stream, catalog);
    while (poll_feed(stream, error) && advance(stream, error))
        continue;
}

void tikv_follow(const char *uri, const Pb__Mark *after, const char *spool_folder, const StreamOutput *output,
                 GError **error) {
    g_autoptr(TikvAddress) address = tikv_address_parse(uri, error);
    g_autoptr(TikvCluster) cluster = address == NULL ? NULL : tikv_cluster_open(address, error);
    if (cluster == NULL || !tikv_check_mark(cluster, after, error))
        return;
    g_autoptr(TikvChunkWriter) writer = tikv_chunk_writer_new();
    Stream stream = {.output = output, .cluster_id = tikv_cluster_id(cluster), .writer = writer};
    if (deliver_through(&stream, after->ts, error))
        pump(&stream, cluster, spool_folder, error);
    g_queue_clear_full(&stream.changes, (GDestroyNotify)schema_change_free);
    buffer_free(&stream.batch);
}
