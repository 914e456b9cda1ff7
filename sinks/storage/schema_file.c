#include "sinks/storage/schema_file.h"

#include "sinks/codec/column_text.h"
#include "sinks/codec/fields.h"

#include <inttypes.h>
#include <zlib.h>

#define INDENT "    "
#define NEXT_FIELD ",\n" INDENT
#define NEXT_COLUMN_FIELD ",\n" INDENT INDENT INDENT

static void add_character(Buffer *out, gunichar character) {
    static const char specials[] = "\"\\\n\r\t\b\f";
    static const char letters[] = "\"\\nrtbf";
    const char *special = character > 0 && character < 0x80 ? strchr(specials, (int)character) : NULL;
    char bytes[6];
    if (special != NULL)
        buffer_printf(out, "\\%c", letters[special - specials]);
    else if (character < ' ' || character == '<' || character == '>' || character == '&' ||
             character == 0x2028 || character == 0x2029)
        buffer_printf(out, "\\u%04x", character);
    else
        buffer_add(out, bytes, (size_t)g_unichar_to_utf8(character, bytes));
}

/* `text` is valid UTF-8, and may hold NUL. */
static void add_string(Buffer *out, Slice text) {
    const char *start = (const char *)text.data;
    buffer_add_byte(out, '"');
    for (size_t i = 0; i < text.size; i = (size_t)(g_utf8_next_char(start + i) - start))
        add_character(out, g_utf8_get_char(start + i));
    buffer_add_byte(out, '"');
}

static void add_name(Buffer *out, const char *name) {
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    add_string(out, slice_of_text(valid));
}

/* The binlog has no display widths, so numbers get their types' usual ones. False if the type has none. */
static bool find_precision(const Field *field, size_t *precision) {
    static const uint8_t widths[][2] = {
        [PB__COLUMN__TYPE__TINYINT] = {4, 3},   [PB__COLUMN__TYPE__SMALLINT] = {6, 5},
        [PB__COLUMN__TYPE__MEDIUMINT] = {9, 8}, [PB__COLUMN__TYPE__INT] = {11, 10},
        [PB__COLUMN__TYPE__BIGINT] = {20, 20},  [PB__COLUMN__TYPE__FLOAT] = {12, 12},
        [PB__COLUMN__TYPE__DOUBLE] = {22, 22},  [PB__COLUMN__TYPE__YEAR] = {4, 4},
    };
    switch (field->type) {
    case PB__COLUMN__TYPE__CHAR:
    case PB__COLUMN__TYPE__VARCHAR:
        *precision = field->length / (field->charset == NULL ? 1 : charset_longest_char(field->charset));
        return true;
    case PB__COLUMN__TYPE__DECIMAL:
    case PB__COLUMN__TYPE__BIT:
    case PB__COLUMN__TYPE__BLOB:
        *precision = field->length;
        return true;
    default:
        *precision = (size_t)field->type < G_N_ELEMENTS(widths) ? widths[field->type][field->is_unsigned] : 0;
        return *precision != 0;
    }
}

static bool has_scale(const Field *field) {
    bool is_time = field->type >= PB__COLUMN__TYPE__TIME && field->type <= PB__COLUMN__TYPE__TIMESTAMP;
    return field->type == PB__COLUMN__TYPE__DECIMAL || (is_time && field->scale > 0);
}

static void add_members(Buffer *out, const Field *field) {
    buffer_add_text(out, NEXT_COLUMN_FIELD "\"ColumnElems\": [");
    for (size_t i = 0; i < field->member_count; i++) {
        buffer_add_text(out, i == 0 ? "\n" : ",\n");
        buffer_add_text(out, INDENT INDENT INDENT INDENT);
        add_string(out, buffer_slice(&field->members[i]));
    }
    buffer_add_text(out, "\n" INDENT INDENT INDENT "]");
}

static void add_column(Buffer *out, const Field *field, const Pb__Column *column) {
    g_auto(Buffer) type = {0};
    column_add_type(&type, column, field->charset, false);
    g_autofree char *upper_type = g_ascii_strup(buffer_text(&type), -1);
    size_t precision = 0;
    buffer_add_text(out, INDENT INDENT "{\n" INDENT INDENT INDENT "\"ColumnName\": ");
    add_name(out, field->name);
    buffer_printf(out, NEXT_COLUMN_FIELD "\"ColumnType\": \"%s\"", upper_type);
    if (find_precision(field, &precision))
        buffer_printf(out, NEXT_COLUMN_FIELD "\"ColumnPrecision\": \"%zu\"", precision);
    if (has_scale(field))
        buffer_printf(out, NEXT_COLUMN_FIELD "\"ColumnScale\": \"%u\"", field->scale);
    if (!field->is_nullable)
        buffer_add_text(out, NEXT_COLUMN_FIELD "\"ColumnNullable\": \"false\"");
    if (field->is_key)
        buffer_add_text(out, NEXT_COLUMN_FIELD "\"ColumnIsPk\": \"true\"");
    if (field->member_count > 0)
        add_members(out, field);
    buffer_add_text(out, "\n" INDENT INDENT "}");
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(const Field *const *)a)->name, (*(const Field *const *)b)->name);
}

static void add_column_list(Buffer *out, const Pb__Table *definition, bool is_sorted) {
    Fields fields;
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    bool is_known = fields_init(&fields, definition, NULL); /* The codec has refused any that is not. */
    for (size_t i = 0; is_known && i < fields.count; i++)
        g_ptr_array_add(order, &fields.all[i]);
    if (is_sorted)
        g_ptr_array_sort(order, compare_names);
    buffer_add_byte(out, '[');
    for (guint i = 0; i < order->len; i++) {
        const Field *field = order->pdata[i];
        buffer_add_text(out, i == 0 ? "\n" : ",\n");
        add_column(out, field, definition->columns[field - fields.all]);
    }
    buffer_add_text(out, "\n" INDENT "]");
    fields_clear(&fields);
}

static void add_start(Buffer *out, const SchemaFile *file, unsigned format) {
    buffer_add_text(out, "{\n" INDENT "\"Table\": ");
    add_name(out, file->table);
    buffer_add_text(out, NEXT_FIELD "\"Schema\": ");
    add_name(out, file->database);
    buffer_printf(out, NEXT_FIELD "\"Version\": %u", format);
}

static void add_end(Buffer *out, const Pb__Table *definition, bool is_for_crc) {
    size_t count = definition == NULL ? 0 : definition->n_columns;
    buffer_add_text(out, NEXT_FIELD "\"TableColumns\": ");
    if (count > 0)
        add_column_list(out, definition, is_for_crc);
    else
        buffer_add_text(out, is_for_crc ? "[]" : "null");
    buffer_printf(out, NEXT_FIELD "\"TableColumnsTotal\": %zu\n}", count);
}

void schema_file_print(const SchemaFile *file, Buffer *out) {
    add_start(out, file, 1);
    buffer_printf(out, NEXT_FIELD "\"TableVersion\": %" PRIu64 NEXT_FIELD "\"Query\": ", file->version);
    add_string(out, file->query);
    buffer_printf(out, NEXT_FIELD "\"Type\": %d", file->action);
    add_end(out, file->definition, false);
}

uint32_t schema_file_crc(const SchemaFile *file) {
    g_auto(Buffer) text = {0};
    add_start(&text, file, 0);
    add_end(&text, file->definition, true);
    return (uint32_t)crc32_z(0, text.data, text.size);
}
