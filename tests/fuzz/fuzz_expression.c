/* The input is a condition, a NUL, and bytes for the row's strings, decimal and times. */
#include "appliance/rules/expression.h"
#include "tests/unit/sample_table.h"

static void evaluate(Expression *expression, const Cell *cells) {
    g_autoptr(GError) error = NULL;
    bool holds = false;
    g_assert(expression_holds(expression, cells, &holds, &error) ||
             strstr(error->message, "\nhint: ") != NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup((const char *)data, size);
    Slice rest = slice_of(data, size);
    wire_skip(&rest, MIN(strlen(text) + 1, size));
    g_autoptr(Pb__Table) table = sample_table();
    g_autoptr(GError) error = NULL;
    g_autoptr(Expression) expression = expression_new(text, table, &error);
    if (expression == NULL) {
        g_assert(strstr(error->message, "\nhint: ") != NULL);
        return 0;
    }
    Cell cells[SAMPLE_COLUMN_COUNT];
    sample_cells(cells);
    evaluate(expression, cells);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        cells[i].bytes = rest;
        wire_copy(&(Slice){rest.data, rest.size}, &cells[i].as_uint, sizeof cells[i].as_uint);
    }
    evaluate(expression, cells);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++)
        cells[i].kind = i % 2 == size % 2 ? CELL_NULL : cells[i].kind;
    evaluate(expression, cells);
    return 0;
}
