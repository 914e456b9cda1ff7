/* A column's value, from its cell. */
#include "appliance/rules/expression/operators.h"
#include "appliance/rules/spelling.h"
#include "proto/charset_decoder.h"

#define DAMAGED                                                                                              \
    "holds a value that its type does not allow\nhint: Mend the row on the source, and take the column out " \
    "of the condition until the changefeed has passed it."

static ValueType type_of(const Pb__Column *column) {
    switch (column->type) {
    case PB__COLUMN__TYPE__TINYINT:
    case PB__COLUMN__TYPE__SMALLINT:
    case PB__COLUMN__TYPE__MEDIUMINT:
    case PB__COLUMN__TYPE__INT:
    case PB__COLUMN__TYPE__BIGINT:
    case PB__COLUMN__TYPE__BIT:
    case PB__COLUMN__TYPE__YEAR:
        return TYPE_INTEGER;
    case PB__COLUMN__TYPE__FLOAT:
    case PB__COLUMN__TYPE__DOUBLE:
        return TYPE_DOUBLE;
    case PB__COLUMN__TYPE__DECIMAL:
        return TYPE_DECIMAL;
    case PB__COLUMN__TYPE__DATE:
    case PB__COLUMN__TYPE__DATETIME:
    case PB__COLUMN__TYPE__TIMESTAMP:
        return TYPE_DATETIME;
    case PB__COLUMN__TYPE__TIME:
        return TYPE_TIME;
    case PB__COLUMN__TYPE__CHAR:
    case PB__COLUMN__TYPE__VARCHAR:
    case PB__COLUMN__TYPE__BLOB:
    case PB__COLUMN__TYPE__ENUM:
    case PB__COLUMN__TYPE__SET:
        return charset_of_collation(column->collation) == NULL ? TYPE_OPAQUE : TYPE_TEXT;
    default:
        return TYPE_OPAQUE;
    }
}

static bool is_same_name(const char *a, const char *b) {
    if (!g_utf8_validate(a, -1, NULL) || !g_utf8_validate(b, -1, NULL))
        return false;
    g_autofree char *a_lower = g_utf8_strdown(a, -1);
    g_autofree char *b_lower = g_utf8_strdown(b, -1);
    return g_str_equal(a_lower, b_lower);
}

static bool fail_unknown(const char *name, const Pb__Table *table, GError **error) {
    g_autofree const char **names = g_new0(const char *, table->n_columns + 1);
    for (size_t i = 0; i < table->n_columns; i++)
        names[i] = table->columns[i]->name;
    const char *nearest = spelling_nearest(name, names);
    g_autofree char *quoted = spelling_quote(name);
    g_autofree char *quoted_nearest = spelling_quote(nearest == NULL ? "" : nearest);
    return fail(error, "it has no column %s\nhint: Did you mean %s? Otherwise narrow the filter's matcher.",
                quoted, quoted_nearest);
}

bool column_exists(const Term *term, const Pb__Table *table) {
    for (size_t i = 0; i < table->n_columns; i++) {
        if (is_same_name(table->columns[i]->name, term->name))
            return true;
    }
    return false;
}

bool column_bind(Term *term, const Pb__Table *table, GError **error) {
    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__Column *column = table->columns[i];
        if (!is_same_name(column->name, term->name))
            continue;
        term->column = column;
        term->column_index = i;
        term->type = type_of(column);
        term->scale = term->type == TYPE_DECIMAL ? column->scale : 0;
        term->collation = collation_of_id(column->collation);
        term->strength = STRENGTH_COLUMN;
        return true;
    }
    return fail_unknown(term->name, table, error);
}

bool column_has_members(const Term *term) {
    return term->column != NULL &&
           (term->column->type == PB__COLUMN__TYPE__ENUM || term->column->type == PB__COLUMN__TYPE__SET);
}

static bool add_text(Term *term, Slice bytes) {
    if (term->collation.family != FAMILY_BYTES)
        return charset_decode(charset_decoder(charset_of_collation(term->column->collation)), bytes,
                              &term->scratch);
    buffer_add_slice(&term->scratch, bytes);
    return true;
}

static bool add_members(Term *term, uint64_t value) {
    const Pb__Column *column = term->column;
    if (column->type == PB__COLUMN__TYPE__ENUM)
        return value == 0 ||
               (value <= column->n_members && add_text(term, slice_of_field(column->members[value - 1])));
    for (size_t i = 0; value != 0; i++, value >>= 1) {
        if ((value & 1) == 0)
            continue;
        if (term->scratch.size > 0)
            buffer_add_byte(&term->scratch, ',');
        if (i >= column->n_members || !add_text(term, slice_of_field(column->members[i])))
            return false;
    }
    return true;
}

static bool read_text(Term *term, const Cell *cell) {
    if (cell->kind == CELL_BYTES && term->collation.family == FAMILY_BYTES)
        return give_text(term, cell->bytes);
    buffer_reset(&term->scratch, 1 << 16);
    bool is_read = cell->kind == CELL_BYTES ? add_text(term, cell->bytes)
                                            : cell->kind == CELL_UINT && add_members(term, cell->as_uint);
    return is_read && give_text(term, buffer_slice(&term->scratch));
}

static bool read_cell(Term *term, const Cell *cell) {
    switch (term->type) {
    case TYPE_INTEGER:
        if (cell->kind == CELL_INT)
            return give_integer(term, cell->as_int);
        return cell->kind == CELL_UINT && give_integer(term, cell->as_uint);
    case TYPE_DECIMAL:
        return cell->kind == CELL_DECIMAL && exact_parse(&term->decimal, cell->bytes);
    case TYPE_DOUBLE:
        term->real = cell->as_double;
        return cell->kind == CELL_DOUBLE;
    case TYPE_TEXT:
        return read_text(term, cell);
    case TYPE_DATETIME:
    case TYPE_TIME:
        return cell->kind == CELL_TEMPORAL && time_parse(term->type, cell->bytes, &term->integer);
    default:
        return true;
    }
}

static bool evaluate_column(Term *term, Evaluation *evaluation) {
    const Cell *cell = &evaluation->cells[term->column_index];
    if (cell->kind == CELL_NULL)
        return give_null(term);
    if (cell->kind != CELL_ABSENT && read_cell(term, cell))
        return true;
    evaluation->doubt =
        cell->kind != CELL_ABSENT
            ? DAMAGED
            : "is not in the binlog's image of the row\nhint: Set binlog_row_image = FULL on the source, and "
              "take the column out of the condition until the changefeed has passed the older rows.";
    evaluation->column = term->column->name;
    return false;
}

const Operator column_operator = {"a column", .evaluate = evaluate_column};
