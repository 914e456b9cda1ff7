#include "appliance/broker/merge.h"

#include "proto/key_order.h"
#include "proto/typed_chunk.h"

/* One span's chunks, and the next row among them. */
typedef struct {
    const SpanCursor *span;
    GArray *chunks;
    guint next_chunk;
    RowCursor *rows;
    TypedRows typed;   /* What is left of a chunk that needs no mounting. It stands in for `rows`. */
    Position position; /* POSITION_MAX at the end. */
    GError *error;     /* What lies at `position` cannot be read. */
    /* The definition that it last used, and its place among the tables. */
    const uint8_t *definition;
    uint32_t table;
    bool has_table;
} Lane;

static void lane_free(void *data) {
    Lane *lane = data;
    g_array_unref(lane->chunks);
    row_cursor_free(lane->rows);
    g_clear_error(&lane->error);
    g_free(lane);
}

static bool is_typed(const Lane *lane) {
    return lane->typed.rows.size > 0;
}

static Position next_position(const Lane *lane) {
    Slice rows = lane->typed.rows;
    Row row;
    return is_typed(lane) && row_next(&rows, &row) ? row.header.position : row_cursor_position(lane->rows);
}

static void open_chunk(Lane *lane, const Chunk *chunk) {
    if (typed_chunk_open(chunk, &lane->typed))
        rows_take_until(&lane->typed.rows, lane->span->after);
    else
        row_cursor_open(lane->rows, chunk, lane->span->after, &lane->error);
}

static void find_next_row(Lane *lane) {
    lane->position = next_position(lane);
    while (lane->error == NULL && position_equal(lane->position, POSITION_MAX) &&
           lane->next_chunk < lane->chunks->len) {
        open_chunk(lane, &g_array_index(lane->chunks, Chunk, lane->next_chunk++));
        lane->position = next_position(lane);
    }
}

static bool is_outside_range(const Lane *lane) {
    const Pb__Request *range = lane->span->key_range;
    return range != NULL && lane->error == NULL && !position_equal(lane->position, POSITION_MAX) &&
           !key_is_within(row_cursor_key(lane->rows), slice_of_field(range->start_key),
                          slice_of_field(range->end_key));
}

static void lane_settle(Lane *lane) {
    for (find_next_row(lane); is_outside_range(lane); find_next_row(lane))
        row_cursor_skip(lane->rows, &lane->error);
}

static void mount_next(Lane *lane, Buffer *out) {
    if (!is_typed(lane)) {
        row_cursor_mount(lane->rows, lane->table, out, &lane->error);
        return;
    }
    size_t start = out->size;
    buffer_add_slice(out, rows_take_until(&lane->typed.rows, lane->position));
    memcpy(out->data + start + offsetof(RowHeader, table), &lane->table, sizeof lane->table);
}

static GPtrArray *open_lanes(Mounter *mounter, GHashTable *spans, Slice chunks) {
    GPtrArray *lanes = g_ptr_array_new_with_free_func(lane_free);
    g_autoptr(GHashTable) by_span = g_hash_table_new(NULL, NULL);
    Chunk chunk;
    while (chunk_next(&chunks, &chunk)) {
        SpanCursor *span = g_hash_table_lookup(spans, chunk.span);
        Lane *lane = g_hash_table_lookup(by_span, span);
        if (lane == NULL && span != NULL) {
            lane = g_new(Lane, 1);
            *lane = (Lane){.span = span,
                           .chunks = g_array_new(false, false, sizeof chunk),
                           .rows = row_cursor_new(mounter)};
            row_cursor_add_origins(lane->rows, span->wants_origins);
            g_hash_table_insert(by_span, span, lane);
            g_ptr_array_add(lanes, lane);
        }
        if (lane != NULL)
            g_array_append_val(lane->chunks, chunk);
    }
    for (guint i = 0; i < lanes->len; i++)
        lane_settle(lanes->pdata[i]);
    return lanes;
}

static Lane *earliest(const GPtrArray *lanes) {
    Lane *best = NULL;
    for (guint i = 0; i < lanes->len; i++) {
        Lane *lane = lanes->pdata[i];
        if (best == NULL || position_before(lane->position, best->position))
            best = lane;
    }
    return best;
}

/* Returns how many bytes the table adds to the event. */
static size_t use_table(Lane *lane, Merged *out) {
    Slice definition = is_typed(lane) ? lane->typed.definition : row_cursor_definition(lane->rows);
    if (lane->has_table && definition.data == lane->definition)
        return 0;
    Pb__RowsTable *table = g_new(Pb__RowsTable, 1);
    pb__rows_table__init(table);
    table->span = lane->span->name;
    table->definition = field_of_slice(definition);
    lane->definition = definition.data;
    lane->table = out->tables->len;
    lane->has_table = true;
    g_ptr_array_add(out->tables, table);
    return definition.size;
}

/* False if there is no room for the row. */
static bool take_row(Lane *lane, MergeLimits limits, size_t *table_bytes, Merged *out) {
    size_t rows_before = out->rows.size;
    guint tables_before = out->tables->len;
    *table_bytes += use_table(lane, out);
    mount_next(lane, &out->rows);
    if (out->rows.size + *table_bytes > limits.room_bytes && !(rows_before == 0 && limits.may_overdraw)) {
        out->rows.size = rows_before;
        g_ptr_array_set_size(out->tables, (gint)tables_before);
        return false;
    }
    out->row_count += out->rows.size > rows_before;
    lane_settle(lane);
    return true;
}

void merge_chunks(Mounter *mounter, GHashTable *spans, Slice chunks, MergeLimits limits, Merged *out) {
    if (out->tables == NULL)
        out->tables = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) lanes = open_lanes(mounter, spans, chunks);
    size_t table_bytes = 0;
    for (Lane *lane = earliest(lanes); lane != NULL && !position_before(limits.horizon, lane->position);
         lane = earliest(lanes)) {
        out->reached = position_previous(lane->position);
        if (lane->error != NULL) {
            out->error = g_steal_pointer(&lane->error);
            out->failed_span = lane->span->name;
            return;
        }
        if (!take_row(lane, limits, &table_bytes, out))
            return;
    }
    out->reached = limits.horizon;
}

void merged_clear(Merged *merged, size_t keep_bytes) {
    buffer_reset(&merged->rows, keep_bytes);
    if (merged->tables != NULL)
        g_ptr_array_set_size(merged->tables, 0);
    merged->row_count = 0;
    g_clear_error(&merged->error);
}
