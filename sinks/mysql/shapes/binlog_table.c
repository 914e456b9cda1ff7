#include "sinks/mysql/shapes/binlog_table.h"

#include "proto/span.h"

enum {
    EVENT_FORMAT = 15,
    EVENT_TABLE_MAP = 19,
    EVENT_WRITE_ROWS = 30,
    EVENT_UPDATE_ROWS = 31,
    EVENT_TYPES = 35,
    HEADER_SIZE = 19,
    HEADER_SIZE_OFFSET = 9,
    VERSION_SIZE = 50,
    TABLE_ID = 1,
    TABLE_ID_WIDTH = 6,
    ENDS_STATEMENT = 1 << 0,
    IGNORES_FOREIGN_KEYS = 1 << 1,
    ONE_BYTE_NUMBER_MAX = 250,
    TWO_BYTE_NUMBER_FOLLOWS = 252,
};

typedef struct {
    CellFormat format;
    uint32_t source;
    bool is_key;
} TargetColumn;

struct BinlogTable {
    Buffer map; /* The table map's body. */
    size_t column_count;
    TargetColumn columns[];
};

static void add_number(Buffer *out, uint64_t value, size_t width) {
    buffer_add(out, &value, width);
}

/* No count here needs more than two bytes. */
static void add_packed_number(Buffer *out, size_t value) {
    if (value > ONE_BYTE_NUMBER_MAX)
        buffer_add_byte(out, TWO_BYTE_NUMBER_FOLLOWS);
    add_number(out, value, value > ONE_BYTE_NUMBER_MAX ? 2 : 1);
}

/* Returns where it starts. Its bits are all clear. */
static size_t add_bitmap(Buffer *out, size_t bit_count) {
    size_t size = (bit_count + 7) / 8;
    memset(buffer_reserve(out, size), 0, size);
    out->size += size;
    return out->size - size;
}

static void set_bit(Buffer *out, size_t bitmap, size_t bit, bool value) {
    out->data[bitmap + bit / 8] |= (uint8_t)(value << bit % 8);
}

static void add_name(Buffer *out, const char *name) {
    add_number(out, strlen(name), 1);
    buffer_add(out, name, strlen(name) + 1);
}

static void add_map(BinlogTable *table, const char *database, const char *name, const CatalogTable *catalog) {
    Buffer *map = &table->map;
    add_number(map, TABLE_ID, TABLE_ID_WIDTH);
    add_number(map, 0, 2);
    add_name(map, database);
    add_name(map, name);
    add_packed_number(map, table->column_count);
    size_t metadata_size = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        buffer_add_byte(map, table->columns[i].format.type);
        metadata_size += table->columns[i].format.metadata_size;
    }
    add_packed_number(map, metadata_size);
    for (size_t i = 0; i < table->column_count; i++)
        buffer_add(map, table->columns[i].format.metadata, table->columns[i].format.metadata_size);
    size_t nullable = add_bitmap(map, table->column_count);
    for (size_t i = 0; i < table->column_count; i++)
        set_bit(map, nullable, i, catalog_column(catalog, i)->nullable);
}

BinlogTable *binlog_table_new(const char *span, const CatalogTable *catalog, const uint32_t *sources) {
    const CatalogKey *key = catalog_identity(catalog);
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    /* Without a primary key, MySQL may have given the table a first column that the catalog hides. */
    if (key == NULL || !key->is_primary || !span_split(span, &database, &name))
        return NULL;
    size_t count = catalog->columns->len;
    g_autofree BinlogTable *table = g_malloc0(sizeof *table + count * sizeof *table->columns);
    table->column_count = count;
    for (size_t i = 0; i < count; i++) {
        table->columns[i].source = sources[i];
        if (!cell_format_of(catalog_column(catalog, i), &table->columns[i].format))
            return NULL;
    }
    for (guint i = 0; i < key->columns->len; i++)
        table->columns[g_array_index(key->columns, guint, i)].is_key = true;
    add_map(table, database, name, catalog);
    return g_steal_pointer(&table);
}

void binlog_table_free(BinlogTable *table) {
    buffer_free(&table->map);
    g_free(table);
}

static size_t begin_event(Buffer *out, uint8_t type, EventOrigin origin) {
    size_t start = out->size;
    add_number(out, origin.time, 4);
    buffer_add_byte(out, type);
    add_number(out, origin.server_id, 4);
    add_number(out, 0, 8); /* Its size, and the next event's position. */
    add_number(out, 0, 2);
    return start;
}

static void finish_event(Buffer *out, size_t start) {
    uint32_t size = (uint32_t)(out->size - start);
    memcpy(out->data + start + HEADER_SIZE_OFFSET, &size, sizeof size);
}

void binlog_add_format(Buffer *out, EventOrigin origin) {
    static const char version[VERSION_SIZE] = "5.6.0";
    /* The size of each type's fixed part. The first type is 1. */
    static const uint8_t fixed_sizes[EVENT_TYPES] = {
        [EVENT_FORMAT - 1] = 2 + VERSION_SIZE + 4 + 1 + EVENT_TYPES,
        [EVENT_TABLE_MAP - 1] = TABLE_ID_WIDTH + 2,
        [EVENT_WRITE_ROWS - 1] = TABLE_ID_WIDTH + 4,
        [EVENT_UPDATE_ROWS - 1] = TABLE_ID_WIDTH + 4,
    };
    size_t start = begin_event(out, EVENT_FORMAT, origin);
    add_number(out, 4, 2); /* The binlog's version. */
    buffer_add(out, version, sizeof version);
    add_number(out, 0, 4); /* A time here would say that the server has just started. */
    buffer_add_byte(out, HEADER_SIZE);
    buffer_add(out, fixed_sizes, sizeof fixed_sizes);
    finish_event(out, start);
}

typedef enum {
    IMAGE_KEY,
    IMAGE_WRITTEN,
} Image;

static bool image_has(const RowsEvent *event, Image image, size_t column) {
    const TargetColumn *target = &event->table->columns[column];
    return image == IMAGE_KEY ? target->is_key : mask_has(event->written, target->source);
}

static void add_image_columns(const RowsEvent *event, Image image) {
    size_t bitmap = add_bitmap(event->out, event->table->column_count);
    for (size_t i = 0; i < event->table->column_count; i++)
        set_bit(event->out, bitmap, i, image_has(event, image, i));
}

static RowsEvent begin_rows(RowsEvent event, EventOrigin origin) {
    Buffer *out = event.out;
    size_t map_start = begin_event(out, EVENT_TABLE_MAP, origin);
    buffer_add_slice(out, buffer_slice(&event.table->map));
    finish_event(out, map_start);
    event.start = begin_event(out, event.is_update ? EVENT_UPDATE_ROWS : EVENT_WRITE_ROWS, origin);
    add_number(out, TABLE_ID, TABLE_ID_WIDTH);
    add_number(out, ENDS_STATEMENT | IGNORES_FOREIGN_KEYS, 2);
    add_number(out, 2, 2); /* The size of the extra data, which counts itself. */
    add_packed_number(out, event.table->column_count);
    if (event.is_update)
        add_image_columns(&event, IMAGE_KEY);
    add_image_columns(&event, IMAGE_WRITTEN);
    return event;
}

RowsEvent rows_event_begin_inserts(const BinlogTable *table, EventOrigin origin, Buffer *out) {
    return begin_rows((RowsEvent){.table = table, .out = out, .written = ALL_COLUMNS}, origin);
}

RowsEvent rows_event_begin_updates(const BinlogTable *table, EventOrigin origin, ColumnMask written,
                                   Buffer *out) {
    return begin_rows((RowsEvent){.table = table, .out = out, .is_update = true, .written = written}, origin);
}

/* The NULLs' bitmap has a bit for each column of the image, and only the others have a value. */
static bool add_image(const RowsEvent *event, Image image, const Cell *cells) {
    size_t count = 0;
    for (size_t i = 0; i < event->table->column_count; i++)
        count += image_has(event, image, i);
    size_t nulls = add_bitmap(event->out, count);
    size_t place = 0;
    for (size_t i = 0; i < event->table->column_count; i++) {
        if (!image_has(event, image, i))
            continue;
        const TargetColumn *column = &event->table->columns[i];
        const Cell *cell = &cells[column->source];
        set_bit(event->out, nulls, place++, cell->kind == CELL_NULL);
        if (cell->kind != CELL_NULL && !column->format.add(&column->format, cell, event->out))
            return false;
    }
    return true;
}

bool rows_event_add(const RowsEvent *event, const Cell *cells) {
    return (!event->is_update || add_image(event, IMAGE_KEY, cells)) &&
           add_image(event, IMAGE_WRITTEN, cells);
}

void rows_event_finish(const RowsEvent *event) {
    finish_event(event->out, event->start);
}
