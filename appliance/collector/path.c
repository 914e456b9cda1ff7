#include "appliance/collector/path.h"

enum {
    PROBE_BYTES_MAX = 8 << 10
};

static Slice copy_to(uint8_t **next, Slice bytes) {
    Slice copy = slice_of(*next, bytes.size);
    if (bytes.size > 0)
        memcpy(*next, bytes.data, bytes.size);
    *next += bytes.size;
    return copy;
}

Block *block_new(Slice rows, const RunTable *tables, size_t table_count, uint64_t charge) {
    size_t size = sizeof(Block) + table_count * sizeof *tables + rows.size;
    for (size_t i = 0; i < table_count; i++)
        size += tables[i].definition.size;
    Block *block = g_malloc(size);
    RunTable *own_tables = (RunTable *)(block + 1);
    uint8_t *next = (uint8_t *)(own_tables + table_count);
    for (size_t i = 0; i < table_count; i++)
        own_tables[i] = (RunTable){tables[i].table, copy_to(&next, tables[i].definition)};
    *block = (Block){
        .rows = copy_to(&next, rows), .tables = own_tables, .table_count = table_count, .charge = charge};
    return block;
}

void path_append(Path *path, Block *block) {
    g_queue_push_tail(&path->blocks, block);
    path->bytes += block->charge;
}

static void free_block(Path *path, Block *block) {
    path->bytes -= block->charge;
    g_free(block);
}

void path_clear(Path *path) {
    g_queue_clear_full(&path->blocks, g_free);
    *path = (Path){0};
}

static Position first_position(Slice rows) {
    Row row;
    return row_next(&rows, &row) ? row.header.position : POSITION_MAX;
}

Position path_head(const Path *path) {
    const GList *head = path->blocks.head;
    return head == NULL ? POSITION_MAX : first_position(((const Block *)head->data)->rows);
}

void path_consume(Path *path) {
    while (path->handed_bytes > 0) {
        Block *block = g_queue_peek_head(&path->blocks);
        size_t size = MIN(block->rows.size, path->handed_bytes);
        wire_skip(&block->rows, size);
        path->handed_bytes -= size;
        if (block->rows.size == 0)
            free_block(path, g_queue_pop_head(&path->blocks));
    }
}

Position path_drop_waiting(Path *path) {
    Position first_dropped = POSITION_MAX;
    uint64_t kept_left = path->handed_bytes;
    guint kept_blocks = 0;
    for (GList *next = path->blocks.head; next != NULL; next = next->next) {
        Block *block = next->data;
        size_t kept = MIN(block->rows.size, kept_left);
        first_dropped = position_min(
            first_dropped, first_position(slice_of(block->rows.data + kept, block->rows.size - kept)));
        block->rows.size = kept;
        kept_left -= kept;
        kept_blocks += kept > 0;
    }
    while (path->blocks.length > kept_blocks)
        free_block(path, g_queue_pop_tail(&path->blocks));
    return first_dropped;
}

Position path_keep_probe(Path *path) {
    const Block *head = g_queue_peek_head(&path->blocks);
    Slice rest = head == NULL ? slice_of(NULL, 0) : head->rows;
    Row row;
    if (!row_next(&rest, &row))
        return POSITION_MAX;
    Slice first = slice_of(head->rows.data, head->rows.size - rest.size);
    const RunTable *table = &head->tables[row.header.table];
    uint64_t charge = first.size + table->definition.size;
    if (charge > PROBE_BYTES_MAX)
        return path_drop_waiting(path);
    Block *probe = block_new(first, table, 1, charge);
    row.header.table = 0;
    memcpy((uint8_t *)probe->rows.data, &row.header, sizeof row.header);
    path->handed_bytes = first.size;
    Position first_dropped = path_drop_waiting(path);
    path_clear(path);
    path_append(path, probe);
    return first_dropped;
}

typedef struct {
    uint64_t bytes;
    uint64_t whole_bytes; /* Up to the end of the last whole transaction. */
    uint64_t last_ts;
} Cut;

/* False once the cut is complete. */
static bool cut_block(const Block *block, CutLimits limits, Cut *cut) {
    Row row;
    for (Slice rows = block->rows; row_next(&rows, &row);) {
        if (row.header.position.ts != cut->last_ts)
            cut->whole_bytes = cut->bytes;
        if (position_before(limits.gate, row.header.position) ||
            (cut->bytes > 0 && cut->bytes >= limits.bytes))
            return false;
        cut->bytes += sizeof row.header + row.before.size + row.after.size + row.origin.size;
        cut->last_ts = row.header.position.ts;
    }
    return true;
}

void path_cut(Path *path, CutLimits limits, bool *ends_transaction) {
    Cut cut = {0};
    bool took_all = true;
    for (const GList *next = path->blocks.head; next != NULL && took_all; next = next->next)
        took_all = cut_block(next->data, limits, &cut);
    if (took_all && !position_before(limits.received, position_end_of(cut.last_ts)))
        cut.whole_bytes = cut.bytes;
    *ends_transaction = !limits.keeps_transactions || cut.whole_bytes > 0;
    path->handed_bytes = limits.keeps_transactions && cut.whole_bytes > 0 ? cut.whole_bytes : cut.bytes;
}

HandedRuns path_handed(const Path *path) {
    return (HandedRuns){path->blocks.head, path->handed_bytes};
}

bool handed_next(HandedRuns *runs, RowRun *run) {
    if (runs->bytes_left == 0)
        return false;
    const Block *block = runs->next_block->data;
    *run = (RowRun){slice_of(block->rows.data, MIN(block->rows.size, runs->bytes_left)), block->tables};
    runs->bytes_left -= run->rows.size;
    runs->next_block = runs->next_block->next;
    return true;
}
