#include "sinks/mysql/client/table_definition.h"

#include "proto/charset.h"
#include "proto/span.h"
#include "sinks/mysql/client/members.h"
#include "sinks/mysql/client/sql_text.h"

static void column_free(void *data) {
    Pb__Column *column = data;
    for (size_t i = 0; i < column->n_members; i++)
        g_free(column->members[i].data);
    g_free(column->members);
    g_free(column);
}

static uint32_t blob_length(const char *data_type) {
    if (g_str_has_prefix(data_type, "tiny"))
        return UINT8_MAX;
    if (g_str_has_prefix(data_type, "medium"))
        return (1U << 24) - 1;
    return g_str_has_prefix(data_type, "long") ? UINT32_MAX : UINT16_MAX;
}

static uint32_t logged_length(const CatalogColumn *column) {
    switch (column->type) {
    case PB__COLUMN__TYPE__DECIMAL:
    case PB__COLUMN__TYPE__BIT:
    case PB__COLUMN__TYPE__CHAR:
        return (uint32_t)column->length;
    case PB__COLUMN__TYPE__VARCHAR: /* A compressed one has a byte that tells how. */
        return (uint32_t)column->length + (strstr(column->declaration, "COMPRESSED") != NULL);
    case PB__COLUMN__TYPE__BLOB:
        return blob_length(column->data_type);
    case PB__COLUMN__TYPE__JSON:
    case PB__COLUMN__TYPE__GEOMETRY:
    case PB__COLUMN__TYPE__VECTOR:
        return UINT32_MAX;
    default:
        return 0;
    }
}

static bool has_scale(Pb__Column__Type type) {
    return type == PB__COLUMN__TYPE__DECIMAL || type == PB__COLUMN__TYPE__TIME ||
           type == PB__COLUMN__TYPE__DATETIME || type == PB__COLUMN__TYPE__TIMESTAMP;
}

static bool has_collation(Pb__Column__Type type, bool is_mariadb) {
    if (type == PB__COLUMN__TYPE__GEOMETRY)
        return is_mariadb;
    return type >= PB__COLUMN__TYPE__CHAR && type != PB__COLUMN__TYPE__JSON;
}

/* From UTF-8 to the column's character set, by the server's own tables. */
static bool convert_members(Db *db, const char *charset, GPtrArray *members, GError **error) {
    g_auto(Buffer) list = {0};
    for (guint i = 0; i < members->len; i++) {
        const GString *member = members->pdata[i];
        buffer_add_text(&list, i == 0 ? "CONVERT(_utf8mb4" : ",CONVERT(_utf8mb4");
        sql_add_string(&list, slice_of(member->str, member->len));
        buffer_printf(&list, " USING %s) AS m", charset);
    }
    g_autoptr(DbRows) rows = db_query(db, error, "SELECT %s", buffer_text(&list));
    if (rows == NULL)
        return false;
    MYSQL_ROW row = mysql_fetch_row(rows);
    const unsigned long *sizes = mysql_fetch_lengths(rows);
    for (guint i = 0; i < members->len; i++)
        g_string_append_len(g_string_truncate(members->pdata[i], 0), row[i], (gssize)sizes[i]);
    return true;
}

bool table_definition_lacks_members(const CatalogColumn *column) {
    if (column->type != PB__COLUMN__TYPE__ENUM && column->type != PB__COLUMN__TYPE__SET)
        return false;
    bool are_exact = false;
    g_ptr_array_unref(members_parse(column->declaration, column->charset == NULL, &are_exact));
    return !are_exact;
}

GPtrArray *table_definition_members(Db *db, const CatalogColumn *column, GError **error) {
    bool are_exact = false;
    g_autoptr(GPtrArray) members = members_parse(column->declaration, column->charset == NULL, &are_exact);
    bool needs_conversion = column->charset != NULL && !g_str_has_prefix(column->charset, "utf8");
    if (needs_conversion && !convert_members(db, column->charset, members, error))
        return NULL;
    return g_steal_pointer(&members);
}

void table_definition_set_members(Pb__Column *column, const GPtrArray *members) {
    column->members = g_new(ProtobufCBinaryData, members->len);
    column->n_members = members->len;
    for (guint i = 0; i < members->len; i++) {
        const GString *member = members->pdata[i];
        column->members[i].data = g_memdup2(member->str, member->len);
        column->members[i].len = member->len;
    }
}

static bool list_members(Db *db, const CatalogColumn *source, Pb__Column *column, GError **error) {
    if (table_definition_lacks_members(source))
        return true;
    g_autoptr(GPtrArray) members = table_definition_members(db, source, error);
    if (members != NULL)
        table_definition_set_members(column, members);
    return members != NULL;
}

static bool describe(Db *db, Collations *collations, const CatalogColumn *source, Pb__Column *column,
                     GError **error) {
    pb__column__init(column);
    column->name = source->name;
    column->type = source->type;
    column->is_unsigned = source->is_unsigned || source->type == PB__COLUMN__TYPE__YEAR;
    column->nullable = source->nullable;
    column->is_point = g_str_equal(source->data_type, "point");
    column->length = logged_length(source);
    column->scale = has_scale(source->type) ? source->scale : 0;
    if (!has_collation(source->type, db->is_mariadb))
        return true;
    column->collation = COLLATION_BINARY;
    if (source->collation != NULL &&
        !collations_find(collations, source->collation, &column->collation, error))
        return false;
    bool has_members = source->type == PB__COLUMN__TYPE__ENUM || source->type == PB__COLUMN__TYPE__SET;
    return !has_members || list_members(db, source, column, error);
}

static void pack(const char *span, GPtrArray *columns, const TableKey *key, Buffer *out) {
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    span_split(span, &database, &name);
    guint part_count = key == NULL ? 0 : key->parts->len;
    g_autofree uint32_t *key_columns = g_new(uint32_t, part_count);
    for (guint i = 0; i < part_count; i++)
        key_columns[i] = table_key_part(key, i)->column_index;
    Pb__Table table = PB__TABLE__INIT;
    table.database = database;
    table.name = name;
    table.columns = (Pb__Column **)columns->pdata;
    table.n_columns = columns->len;
    table.primary_key = key_columns;
    table.n_primary_key = part_count;
    message_pack(&table, out);
}

bool table_definition_pack(Db *db, Collations *collations, const char *span, const CatalogTable *table,
                           const TableKey *key, Buffer *out, GError **error) {
    g_autoptr(GPtrArray) columns = g_ptr_array_new_with_free_func(column_free);
    for (guint i = 0; i < table->columns->len; i++) {
        Pb__Column *column = g_new(Pb__Column, 1);
        g_ptr_array_add(columns, column);
        if (!describe(db, collations, catalog_column(table, i), column, error))
            return false;
    }
    pack(span, columns, key, out);
    return true;
}
