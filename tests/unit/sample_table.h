/* A table with a column of each kind that conditions treat differently, and one row of it. */
#pragma once

#include "proto/message.h"
#include "proto/row.h"

static const struct {
    char *name;
    Pb__Column__Type type;
    uint32_t collation;
    CellKind kind;
    const char *text;
    uint64_t number;
} sample_columns[] = {
    {"id", PB__COLUMN__TYPE__BIGINT, 0, CELL_INT, "", 7},
    {"big", PB__COLUMN__TYPE__BIGINT, 0, CELL_UINT, "", UINT64_MAX},
    {"price", PB__COLUMN__TYPE__DECIMAL, 0, CELL_DECIMAL, "2.00", 0},
    {"weight", PB__COLUMN__TYPE__FLOAT, 0, CELL_DOUBLE, "", 0x3ff19999a0000000}, /* 1.1 as a FLOAT */
    {"born", PB__COLUMN__TYPE__YEAR, 0, CELL_UINT, "", 2024},
    {"at", PB__COLUMN__TYPE__DATETIME, 0, CELL_TEMPORAL, "2024-02-31 13:05:00", 0},
    {"took", PB__COLUMN__TYPE__TIME, 0, CELL_TEMPORAL, "-01:00:00", 0},
    {"name", PB__COLUMN__TYPE__VARCHAR, 255, CELL_BYTES, "Straße ½ 😀", 0},
    {"strict", PB__COLUMN__TYPE__VARCHAR, 278, CELL_BYTES, "éa", 0},
    {"digits", PB__COLUMN__TYPE__VARCHAR, 45, CELL_BYTES, "18446744073709551614", 0},
    {"latin", PB__COLUMN__TYPE__VARCHAR, 8, CELL_BYTES, "\xe9", 0},
    {"czech", PB__COLUMN__TYPE__VARCHAR, 234, CELL_BYTES, "ch", 0},
    {"address", PB__COLUMN__TYPE__CHAR, 63, CELL_BYTES, "abcd", 0},
    {"state", PB__COLUMN__TYPE__ENUM, 45, CELL_UINT, "", 2},
    {"tags", PB__COLUMN__TYPE__SET, 45, CELL_UINT, "", 3},
    {"doc", PB__COLUMN__TYPE__JSON, 0, CELL_JSON, "", 0},
    {"missing", PB__COLUMN__TYPE__INT, 0, CELL_ABSENT, "", 0},
};

#define SAMPLE_COLUMN_COUNT G_N_ELEMENTS(sample_columns)

static inline Pb__Table *sample_table(void) {
    ProtobufCBinaryData members[] = {field_of_slice(slice_of_text("a")), field_of_slice(slice_of_text("b"))};
    Pb__Column columns[SAMPLE_COLUMN_COUNT];
    Pb__Column *pointers[SAMPLE_COLUMN_COUNT];
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        pb__column__init(&columns[i]);
        columns[i].name = sample_columns[i].name;
        columns[i].type = sample_columns[i].type;
        columns[i].collation = sample_columns[i].collation;
        columns[i].length = 4;
        columns[i].scale = 2;
        columns[i].members = members;
        columns[i].n_members = G_N_ELEMENTS(members);
        pointers[i] = &columns[i];
    }
    Pb__Table table = PB__TABLE__INIT;
    table.columns = pointers;
    table.n_columns = SAMPLE_COLUMN_COUNT;
    return message_copy(&table);
}

static inline void sample_cells(Cell *cells) {
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++)
        cells[i] = (Cell){.kind = sample_columns[i].kind,
                          .as_uint = sample_columns[i].number,
                          .bytes = slice_of_text(sample_columns[i].text)};
}
