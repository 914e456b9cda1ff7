#include "sinks/kafka/partitioner.h"

#include "sinks/codec/fields.h"

#include <zlib.h>

struct Partitioner {
    PartitionKind kind;
    uint32_t table_hash;
    GArray *columns;
    Fields fields;
};

static uint32_t hash_pair(const char *name, Slice text) {
    uLong hash = crc32_z(0, (const Bytef *)name, strlen(name));
    return (uint32_t)(text.size == 0 ? hash : crc32_z(hash, text.data, text.size));
}

static bool add_column(Partitioner *partitioner, const char *name, GError **error) {
    g_autofree char *wanted = g_utf8_casefold(name, -1);
    for (uint32_t i = 0; i < partitioner->fields.count; i++) {
        g_autofree char *valid = g_utf8_make_valid(partitioner->fields.all[i].name, -1);
        g_autofree char *folded = g_utf8_casefold(valid, -1);
        if (g_str_equal(folded, wanted)) {
            g_array_append_val(partitioner->columns, i);
            return true;
        }
    }
    return fail(
        error,
        "the table has no column %s, which its dispatcher partitions by\nhint: Mend the dispatcher's matcher "
        "or columns, and let no column selector cut them.",
        name);
}

Partitioner *partitioner_new(const PartitionRule *rule, const char *database, const char *table,
                             const Pb__Table *definition, GError **error) {
    g_autoptr(Partitioner) partitioner = g_new(Partitioner, 1);
    *partitioner = (Partitioner){.kind = rule->kind,
                                 .table_hash = hash_pair(database, slice_of_text(table)),
                                 .columns = g_array_new(false, false, sizeof(uint32_t))};
    if (rule->kind != PARTITION_BY_KEY && rule->kind != PARTITION_BY_COLUMNS)
        return g_steal_pointer(&partitioner);
    if (!fields_init(&partitioner->fields, definition, error))
        return NULL;
    if (rule->column_count == 0)
        g_array_append_vals(partitioner->columns, definition->primary_key, (guint)definition->n_primary_key);
    for (size_t i = 0; i < rule->column_count; i++) {
        if (!add_column(partitioner, rule->columns[i], error))
            return NULL;
    }
    return g_steal_pointer(&partitioner);
}

void partitioner_free(Partitioner *partitioner) {
    g_array_unref(partitioner->columns);
    fields_clear(&partitioner->fields);
    g_free(partitioner);
}

const GArray *partitioner_columns(const Partitioner *partitioner) {
    return partitioner->columns;
}

static bool read_text(const Fields *fields, uint32_t column, Encoder *encoder, Slice *text, GError **error) {
    const Field *field = &fields->all[column];
    const Cell *cell = &fields->data[column];
    switch (cell->kind) {
    case CELL_ABSENT:
        return fail(error,
                    "the binlog lacks the column %s, which decides the row's partition\n"
                    "hint: Set binlog_row_image=FULL on the source, or partition by the primary key.",
                    field->name);
    case CELL_BYTES:
        *text = cell->bytes;
        return field->charset == NULL || field_text(encoder, field, cell->bytes, text, error);
    case CELL_JSON:
    case CELL_JSON_DIFF:
        return field_document(encoder, field, cell, &fields->old[column], text, error);
    default:
        encoder->scratch.size = 0;
        field_add_scalar(encoder->codec, field, cell, &encoder->scratch);
        *text = buffer_slice(&encoder->scratch);
        return true;
    }
}

bool partitioner_number(Partitioner *partitioner, Encoder *encoder, const Row *row, uint64_t *number,
                        GError **error) {
    *number = partitioner->kind == PARTITION_BY_TS ? row->header.position.ts : partitioner->table_hash;
    Fields *fields = &partitioner->fields;
    if (partitioner->columns->len > 0 && !fields_read_row(fields, row, error))
        return false;
    for (guint i = 0; i < partitioner->columns->len; i++) {
        uint32_t column = g_array_index(partitioner->columns, uint32_t, i);
        if (fields->data[column].kind == CELL_NULL)
            continue;
        Slice text = {0};
        if (!read_text(fields, column, encoder, &text, error))
            return false;
        *number ^= hash_pair(fields->all[column].name, text);
    }
    return true;
}
