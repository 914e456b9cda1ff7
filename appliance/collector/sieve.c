#include "appliance/collector/sieve.h"

#include "appliance/collector/groups.h"
#include "appliance/collector/nameless.h"
#include "proto/binlog_ts.h"

/* One arrival may have several definitions of a table, so the filters are kept until its next DDL. */
static RowFilter *filter_for(const Feed *feed, Span *span, Slice definition, GError **error) {
    if (span->row_filters == NULL)
        span->row_filters = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                                  (GDestroyNotify)row_filter_free);
    g_autoptr(GBytes) key = g_bytes_new(definition.data, definition.size);
    RowFilter *filter = g_hash_table_lookup(span->row_filters, key);
    if (filter == NULL && (filter = row_filter_new(feed->row_rules, definition, error)) != NULL)
        g_hash_table_insert(span->row_filters, g_steal_pointer(&key), filter);
    return filter;
}

/* Binds a table's filter, once, and puts the definition of what comes out in place of its own. */
static bool bind_filter(const Feed *feed, RunTable *table, RowFilter **filter, GError **error) {
    if (*filter != NULL)
        return true;
    if (definition_lacks_names(table->definition))
        return nameless_refuse(feed, error);
    *filter = filter_for(feed, (Span *)table->table, table->definition, error);
    if (*filter != NULL)
        table->definition = row_filter_definition(*filter);
    return *filter != NULL;
}

static bool sieve_row(const Feed *feed, const Row *row, RunTable *table, RowFilter **filter, Buffer *kept,
                      GError **error) {
    return bind_filter(feed, table, filter, error) && row_filter_apply(*filter, row, kept, error);
}

static Block *sieve(const Feed *feed, const Arrival *arrival, RunTable *tables, const bool *are_sieved,
                    Position *failed_at, GError **error) {
    g_autofree RowFilter **filters = g_new0(RowFilter *, arrival->table_count);
    g_auto(Buffer) kept = {0};
    buffer_reserve(&kept, arrival->rows.size);
    Slice rows = arrival->rows;
    const uint8_t *start = rows.data;
    for (Row row; row_next(&rows, &row) && row.header.table < arrival->table_count; start = rows.data) {
        RunTable *table = &tables[row.header.table];
        size_t size_before = kept.size;
        if (!are_sieved[row.header.table]) {
            buffer_add(&kept, start, (size_t)(rows.data - start));
        } else if (!sieve_row(feed, &row, table, &filters[row.header.table], &kept, error)) {
            g_autofree char *place = binlog_ts_describe(feed->checkpoint, row.header.position.ts);
            g_prefix_error(error, "could not %s the rows of %s at %s: ",
                           definition_lacks_names(table->definition) ? "take" : "filter", table->table->span,
                           place);
            *failed_at = row.header.position;
            kept.size = size_before;
            break;
        }
    }
    /* The sink may prepare for a range that has no rows. A filter that does not fit shows at the first row.
     */
    for (size_t i = 0; i < arrival->table_count; i++) {
        if (are_sieved[i])
            bind_filter(feed, &tables[i], &filters[i], NULL);
    }
    return block_new(buffer_slice(&kept), tables, arrival->table_count, arrival->charge);
}

Block *sieve_rows(Feed *feed, const Arrival *arrival, Position *failed_at, GError **error) {
    g_autofree RunTable *tables = g_new(RunTable, arrival->table_count);
    g_autofree bool *are_sieved = g_new(bool, arrival->table_count);
    bool has_rules = false;
    for (size_t i = 0; i < arrival->table_count; i++) {
        Span *span = feed_span(feed, arrival->tables[i]->span);
        tables[i] = (RunTable){&span->table, slice_of_field(arrival->tables[i]->definition)};
        are_sieved[i] = nameless_needs_sieve(feed, span, tables[i].definition);
        has_rules |= are_sieved[i];
    }
    return has_rules ? sieve(feed, arrival, tables, are_sieved, failed_at, error)
                     : block_new(arrival->rows, tables, arrival->table_count, arrival->charge);
}
