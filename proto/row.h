/* Typed rows, the same for every source and sink. They are flat bytes, laid end to end and read in place:
 * a RowHeader, the image before the change, the image after it, then the origin. An image is one cell for
 * each column of the table's definition; a cell is a CellKind byte and the value. */
#pragma once

#include "proto/buffer.h"
#include "proto/position.h"

typedef enum {
    ROW_INSERT,
    ROW_UPDATE,
    ROW_DELETE,
    ROW_DDL, /* The after image is a packed Ddl message. */
} RowKind;

typedef enum {
    ROW_CASCADES = 1 << 0, /* The source checked foreign keys and did not log what they changed. */
    ROW_PARTIAL = 1 << 1,  /* Some cell is CELL_ABSENT or CELL_JSON_DIFF. */
    ROW_COPIED = 1 << 2,   /* Read from the table by the initial copy. */
} RowFlags;

typedef struct {
    Position position;
    int64_t commit_time_us;
    uint32_t before_size;
    uint32_t after_size;
    uint32_t table; /* Which of the tables that travel with these rows. */
    uint8_t kind;
    uint8_t flags;
    uint16_t origin_size;
} RowHeader;
_Static_assert(sizeof(RowHeader) == 40, "rows cross between processes");

typedef struct {
    RowHeader header;
    Slice before;
    Slice after;
    Slice origin; /* See proto/origin.h. Empty unless the sink wants it. */
} Row;

typedef enum {
    CELL_ABSENT, /* Not in this image. */
    CELL_NULL,
    /* Eight bytes */
    CELL_INT,
    CELL_UINT,   /* Also BIT, YEAR, an ENUM's index and a SET's mask. */
    CELL_DOUBLE, /* Also FLOAT, widened. */
    /* A four-byte length and the bytes */
    CELL_DECIMAL,   /* As text. */
    CELL_TEMPORAL,  /* As MySQL prints it; a TIMESTAMP in UTC. */
    CELL_BYTES,     /* In the column's character set. */
    CELL_JSON,      /* MySQL's binary JSON. */
    CELL_JSON_DIFF, /* Changes to the document that the row has. */
} CellKind;

typedef struct {
    CellKind kind;
    union {
        int64_t as_int;
        uint64_t as_uint;
        double as_double;
    };
    Slice bytes;
    Slice whole; /* The encoded cell: two cells hold the same value if these are equal. */
} Cell;

/* Each header says where the next is, so the processor cannot read ahead by itself. An address past the end
 * does no harm here. */
static inline void rows_prefetch(const uint8_t *next_row) {
    const size_t distance = 2048;
    const size_t line_size = 64;
    for (size_t line = 0; line < 4; line++)
        __builtin_prefetch(next_row + distance + line * line_size);
}

/* False at the end or at a damaged row. */
static inline bool row_next(Slice *rows, Row *out) {
    if (rows->size > 0)
        rows_prefetch(rows->data);
    return wire_copy(rows, &out->header, sizeof out->header) &&
           wire_take(rows, out->header.before_size, &out->before) &&
           wire_take(rows, out->header.after_size, &out->after) &&
           wire_take(rows, out->header.origin_size, &out->origin);
}

static inline bool cell_next(Slice *image, Cell *out) {
    Slice rest = *image;
    uint8_t kind = 0;
    if (!wire_copy(&rest, &kind, 1) || kind > CELL_JSON_DIFF)
        return false;
    out->kind = kind;
    if (kind >= CELL_DECIMAL && !wire_counted(&rest, 4, &out->bytes))
        return false;
    if (kind >= CELL_INT && kind < CELL_DECIMAL && !wire_copy(&rest, &out->as_uint, sizeof out->as_uint))
        return false;
    return wire_take(image, image->size - rest.size, &out->whole);
}

/* Fills `cells`. False unless the image has exactly `count` of them. */
static inline bool image_read(Slice image, Cell *cells, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!cell_next(&image, &cells[i]))
            return false;
    }
    return image.size == 0;
}

/* Leaves room for a header and returns where. The caller appends the images and then calls row_finish. */
static inline size_t row_start(Buffer *out) {
    buffer_reserve(out, sizeof(RowHeader));
    out->size += sizeof(RowHeader);
    return out->size - sizeof(RowHeader);
}

static inline void row_finish(Buffer *out, size_t start, size_t after_image_start, RowHeader header) {
    header.before_size = (uint32_t)(after_image_start - start - sizeof header);
    header.after_size = (uint32_t)(out->size - after_image_start);
    header.origin_size = 0;
    memcpy(out->data + start, &header, sizeof header);
}

/* Follows row_finish. */
static inline void row_add_origin(Buffer *out, size_t start, Slice origin) {
    uint16_t size = (uint16_t)origin.size;
    memcpy(out->data + start + offsetof(RowHeader, origin_size), &size, sizeof size);
    buffer_add(out, origin.data, size);
}

static inline void cell_add_number(Buffer *out, CellKind kind, uint64_t bits) {
    buffer_add_byte(out, kind);
    buffer_add(out, &bits, sizeof bits);
}

static inline void cell_add_double(Buffer *out, double value) {
    buffer_add_byte(out, CELL_DOUBLE);
    buffer_add(out, &value, sizeof value);
}

static inline void cell_add_bytes(Buffer *out, CellKind kind, Slice bytes) {
    buffer_add_byte(out, kind);
    buffer_add_counted(out, bytes);
}

/* For bytes of a length not yet known: append them between cell_start and cell_finish. */
static inline size_t cell_start(Buffer *out, CellKind kind) {
    cell_add_bytes(out, kind, slice_of(NULL, 0));
    return out->size;
}

static inline void cell_finish(Buffer *out, size_t start) {
    uint32_t size = (uint32_t)(out->size - start);
    memcpy(out->data + start - sizeof size, &size, sizeof size);
}
