#include "tests/unit/image_text.h"

#include "proto/json_text.h"
#include "proto/row.h"

static void add_bytes_text(Slice bytes, Buffer *out) {
    if (g_utf8_validate_len((const char *)bytes.data, bytes.size, NULL)) {
        buffer_add_slice(out, bytes);
        return;
    }
    buffer_add_text(out, "0x");
    for (size_t i = 0; i < bytes.size; i++)
        buffer_printf(out, "%02x", bytes.data[i]);
}

static void add_cell_text(const Cell *cell, Buffer *out) {
    JsonValue document;
    switch (cell->kind) {
    case CELL_NULL:
        buffer_add_text(out, "NULL");
        break;
    case CELL_INT:
        buffer_add_int(out, cell->as_int);
        break;
    case CELL_UINT:
        buffer_add_uint(out, cell->as_uint);
        buffer_add_byte(out, 'u');
        break;
    case CELL_DOUBLE:
        buffer_printf(out, "%.9g", cell->as_double);
        break;
    case CELL_JSON:
        g_assert_true(json_binary_open(cell->bytes, &document));
        json_text_add(&document, out);
        break;
    default:
        add_bytes_text(cell->bytes, out);
    }
}

void add_image_text(Slice image, Buffer *out) {
    for (Cell cell = {0}; cell_next(&image, &cell);) {
        add_cell_text(&cell, out);
        buffer_add_text(out, image.size > 0 ? "|" : "");
    }
    g_assert_cmpuint(image.size, ==, 0);
}
