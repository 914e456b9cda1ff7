/* Answers a CopyRead by scanning the tables' keys at one TSO. A range's cursor is its last row's raw key. */
#include "appliance/sources/mysql/copy/table_scan.h"
#include "appliance/sources/tikv/codec/keys.h"
#include "appliance/sources/tikv/schema/layout.h"
#include "appliance/sources/tikv/schema/snapshot.h"
#include "appliance/sources/tikv/tikv.h"
#include "proto/key_order.h"
#include "proto/tso.h"

enum {
    PIECE_BYTES = 2 << 20,
    RANGE_BYTES = 32 << 20,
};

struct TikvReader {
    TikvAddress *address;
    TikvCluster *cluster;
    /* Kept, since reading it for each range would take the square of the number of tables. */
    TidbCatalog *catalog;
    Buffer catalog_version;
};

/* The answer while it is being made. */
typedef struct {
    const Pb__CopyRead *request;
    uint64_t ts;
    PieceWriter writer;
    GPtrArray *tables;    /* RowsTable */
    TidbDecoder *decoder; /* Of the last of them. */
    bool is_keyed;
    size_t byte_count;
    Buffer cursor; /* Empty until the range is full. */
} Range;

TikvReader *tikv_reader_new(const char *uri, GError **error) {
    TikvAddress *address = tikv_address_parse(uri, error);
    if (address == NULL)
        return NULL;
    TikvReader *reader = g_new0(TikvReader, 1);
    reader->address = address;
    return reader;
}

void tikv_reader_free(TikvReader *reader) {
    g_clear_pointer(&reader->catalog, tidb_catalog_free);
    g_clear_pointer(&reader->cluster, tikv_cluster_close);
    tikv_address_free(reader->address);
    buffer_free(&reader->catalog_version);
    g_free(reader);
}

static bool connect_to(TikvReader *reader, const char *server, GError **error) {
    if (reader->cluster == NULL && (reader->cluster = tikv_cluster_open(reader->address, error)) == NULL)
        return false;
    g_autoptr(Pb__Mark) mark = tso_mark(tikv_cluster_id(reader->cluster), 0);
    return g_str_equal(mark->server, server) ||
           fail(error,
                "the cluster at %s is %s, and the changefeed follows %s\n"
                "hint: Correct the source's URI, or copy this cluster under a new --changefeed-id.",
                reader->address->label, mark->server, server);
}

static bool update_catalog(TikvReader *reader, uint64_t ts, GError **error) {
    g_auto(Buffer) version = {0};
    if (!tidb_snapshot_read_version(reader->cluster, ts, &version, error))
        return false;
    if (version.size > 0 && slice_equal(buffer_slice(&version), buffer_slice(&reader->catalog_version)))
        return true;
    g_clear_pointer(&reader->catalog, tidb_catalog_free);
    reader->catalog = tidb_snapshot_read(reader->cluster, ts, error);
    reader->catalog_version.size = 0;
    if (reader->catalog != NULL)
        buffer_add_slice(&reader->catalog_version, buffer_slice(&version));
    return reader->catalog != NULL;
}

static bool take_row(void *context, Slice key, Slice value, GError **error) {
    Range *range = context;
    Buffer *out = &range->writer.rows;
    if (out->size >= PIECE_BYTES && !piece_writer_flush(&range->writer, error))
        return false;
    size_t start = row_start(out);
    size_t image_start = out->size;
    if (!tidb_decoder_add_image(range->decoder, key, value, out, error))
        return false;
    row_finish(out, start, image_start,
               (RowHeader){.position = position_end_of(range->ts),
                           .commit_time_us = tso_time_us(range->ts),
                           .table = range->tables->len - 1,
                           .kind = ROW_INSERT,
                           .flags = ROW_COPIED});
    range->byte_count += out->size - start;
    if (!range->is_keyed || range->byte_count < RANGE_BYTES)
        return true;
    buffer_add_slice(&range->cursor, key);
    return false;
}

/* `after` is empty for all the partition's rows. */
static bool scan_partition(TikvReader *reader, Range *range, int64_t physical_id, Slice after,
                           GError **error) {
    g_auto(TidbKeyRange) keys = tidb_rows_range(physical_id);
    if (key_compare(after, buffer_slice(&keys.start)) >= 0) {
        keys.start.size = 0;
        buffer_add_slice(&keys.start, after);
        buffer_add_byte(&keys.start, 0);
    }
    Slice start = buffer_slice(&keys.start);
    Slice end = buffer_slice(&keys.end);
    return key_compare(start, end) >= 0 ||
           tikv_cluster_scan(reader->cluster, range->ts, start, end, take_row, range, error);
}

static bool begin_table(Range *range, const TidbTable *table, GError **error) {
    g_clear_pointer(&range->decoder, tidb_decoder_free);
    range->decoder = tidb_table_decoder(table, error);
    if (range->decoder == NULL)
        return false;
    Pb__RowsTable described = PB__ROWS_TABLE__INIT;
    described.span = table->span;
    described.definition = field_of_slice(tidb_decoder_definition(range->decoder));
    g_ptr_array_add(range->tables, message_copy(&described));
    /* A range overwrites what the stream has brought meanwhile, and that takes a key on the target. */
    range->is_keyed = tidb_decoder_table(range->decoder)->n_primary_key > 0 &&
                      range->request->n_tables == 1 && !range->request->whole;
    return true;
}

static bool read_table(TikvReader *reader, Range *range, const Pb__CopyTable *wanted, GError **error) {
    const TidbTable *table = tidb_catalog_find(reader->catalog, wanted->span);
    if (table == NULL || table->kind != TIDB_TABLE)
        return true;
    if (!begin_table(range, table, error))
        return false;
    Slice after = range->is_keyed ? slice_of_field(wanted->cursor) : slice_of(NULL, 0);
    for (guint i = 0; i < table->physical_ids->len && range->cursor.size == 0; i++) {
        if (!scan_partition(reader, range, g_array_index(table->physical_ids, int64_t, i), after, error))
            return false;
    }
    return true;
}

static bool read_range(TikvReader *reader, Range *range, GError **error) {
    if (!connect_to(reader, range->request->checkpoint->server, error) ||
        !tikv_cluster_now(reader->cluster, &range->ts, error) || !update_catalog(reader, range->ts, error))
        return false;
    for (size_t i = 0; i < range->request->n_tables; i++) {
        if (!read_table(reader, range, range->request->tables[i], error))
            return false;
    }
    return piece_writer_flush(&range->writer, error);
}

static Pb__CopyRange *describe_range(const Range *range) {
    Pb__CopyRange answer = PB__COPY_RANGE__INIT;
    answer.snapshot_ts = range->ts;
    answer.tables = (Pb__RowsTable **)range->tables->pdata;
    answer.n_tables = range->tables->len;
    answer.is_keyed = range->is_keyed;
    answer.cursor = field_of_slice(buffer_slice(&range->cursor));
    return message_copy(&answer);
}

Pb__CopyRange *tikv_reader_read(TikvReader *reader, const Pb__CopyRead *request, Spool *pieces,
                                GError **error) {
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(message_free);
    Range range = {.request = request, .writer = {.spool = pieces}, .tables = tables};
    Pb__CopyRange *answer = read_range(reader, &range, error) ? describe_range(&range) : NULL;
    g_clear_pointer(&range.decoder, tidb_decoder_free);
    buffer_free(&range.writer.rows);
    buffer_free(&range.cursor);
    return answer;
}
