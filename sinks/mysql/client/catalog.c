#include "sinks/mysql/client/catalog.h"

#include "proto/span.h"
#include "sinks/mysql/client/sql_text.h"

#include <inttypes.h>

typedef struct {
    const char *name;
    Pb__Column__Type type;
    uint32_t fixed_length;
} TypeName;

static const TypeName type_names[] = {
    {"tinyint", PB__COLUMN__TYPE__TINYINT, 0},
    {"smallint", PB__COLUMN__TYPE__SMALLINT, 0},
    {"mediumint", PB__COLUMN__TYPE__MEDIUMINT, 0},
    {"int", PB__COLUMN__TYPE__INT, 0},
    {"bigint", PB__COLUMN__TYPE__BIGINT, 0},
    {"float", PB__COLUMN__TYPE__FLOAT, 0},
    {"double", PB__COLUMN__TYPE__DOUBLE, 0},
    {"decimal", PB__COLUMN__TYPE__DECIMAL, 0},
    {"bit", PB__COLUMN__TYPE__BIT, 0},
    {"year", PB__COLUMN__TYPE__YEAR, 0},
    {"date", PB__COLUMN__TYPE__DATE, 0},
    {"time", PB__COLUMN__TYPE__TIME, 0},
    {"datetime", PB__COLUMN__TYPE__DATETIME, 0},
    {"timestamp", PB__COLUMN__TYPE__TIMESTAMP, 0},
    {"char", PB__COLUMN__TYPE__CHAR, 0},
    {"binary", PB__COLUMN__TYPE__CHAR, 0},
    {"varchar", PB__COLUMN__TYPE__VARCHAR, 0},
    {"varbinary", PB__COLUMN__TYPE__VARCHAR, 0},
    {"enum", PB__COLUMN__TYPE__ENUM, 0},
    {"set", PB__COLUMN__TYPE__SET, 0},
    {"json", PB__COLUMN__TYPE__JSON, 0},
    {"vector", PB__COLUMN__TYPE__VECTOR, 0},
    {"uuid", PB__COLUMN__TYPE__CHAR, 16},
    {"inet6", PB__COLUMN__TYPE__CHAR, 16},
    {"inet4", PB__COLUMN__TYPE__CHAR, 4},
};

#define COLUMN_DIGEST                                                                                        \
    "CRC32(CONCAT_WS(' ', ordinal_position, HEX(column_name), HEX(column_type), is_nullable, "               \
    "HEX(collation_name), HEX(extra)))"

/* The columns of the query in read_columns. */
enum {
    NAME,
    DATA_TYPE,
    DECLARATION,
    CHARSET,
    COLLATION,
    LENGTH,
    SCALE,
    NULLABLE,
    EXTRA,
    EXPRESSION,
    DEFAULT_VALUE,
    DIGEST
};

static void column_free(void *data) {
    CatalogColumn *column = data;
    g_free(column->name);
    g_free(column->quoted_name);
    g_free(column->data_type);
    g_free(column->declaration);
    g_free(column->charset);
    g_free(column->collation);
    g_free(column->expression);
    g_free(column);
}

static void key_free(void *data) {
    CatalogKey *key = data;
    g_array_unref(key->columns);
    g_array_unref(key->prefixes);
    g_free(key);
}

void catalog_table_free(CatalogTable *table) {
    g_ptr_array_unref(table->columns);
    g_ptr_array_unref(table->unique_keys);
    g_free(table->has_changed_query);
    g_free(table);
}

static void set_type(CatalogColumn *column) {
    for (size_t i = 0; i < G_N_ELEMENTS(type_names); i++) {
        if (g_str_equal(column->data_type, type_names[i].name)) {
            column->type = type_names[i].type;
            column->length = type_names[i].fixed_length != 0 ? type_names[i].fixed_length : column->length;
            return;
        }
    }
    bool is_blob = g_str_has_suffix(column->data_type, "blob") || g_str_has_suffix(column->data_type, "text");
    column->type = is_blob ? PB__COLUMN__TYPE__BLOB : PB__COLUMN__TYPE__GEOMETRY;
}

static void add_column(CatalogTable *table, const char *const *row) {
    CatalogColumn *column = g_new0(CatalogColumn, 1);
    const char *expression = row[EXPRESSION] == NULL ? "" : row[EXPRESSION];
    g_autofree char *extra = g_ascii_strdown(row[EXTRA] == NULL ? "" : row[EXTRA], -1);
    bool is_text = row[CHARSET] != NULL && !g_str_equal(row[CHARSET], "binary");
    column->name = g_strdup(row[NAME]);
    column->quoted_name = quote_name(row[NAME]);
    column->data_type = g_strdup(row[DATA_TYPE]);
    column->declaration = g_strdup(row[DECLARATION]);
    column->charset = is_text ? g_strdup(g_str_equal(row[CHARSET], "utf8") ? "utf8mb3" : row[CHARSET]) : NULL;
    column->collation = is_text ? g_strdup(row[COLLATION]) : NULL;
    column->expression = g_strdup(expression);
    column->length = db_number(row[LENGTH]);
    column->scale = (uint32_t)db_number(row[SCALE]);
    column->nullable = g_str_equal(row[NULLABLE], "YES");
    column->updates_itself = strstr(extra, "on update") != NULL;
    column->is_row_start = table->is_versioned && g_str_equal(expression, "ROW START");
    column->is_row_end = table->is_versioned && g_str_equal(expression, "ROW END");
    column->is_generated = expression[0] != '\0' && !column->is_row_start && !column->is_row_end;
    column->is_stored = column->is_generated && strstr(extra, "stored") != NULL;
    bool has_default = column->nullable || row[DEFAULT_VALUE] != NULL;
    column->needs_value = !has_default && expression[0] == '\0' && strstr(extra, "auto_increment") == NULL;
    column->has_constant_default = has_default && strstr(extra, "default_generated") == NULL;
    set_type(column);
    column->is_unsigned =
        column->type <= PB__COLUMN__TYPE__DECIMAL && strstr(column->declaration, "unsigned") != NULL;
    g_ptr_array_add(table->columns, column);
}

static void add_hidden_period(CatalogTable *table) {
    for (guint i = 0; i < table->columns->len; i++) {
        if (catalog_column(table, i)->is_row_end)
            return;
    }
    const char *row[] = {"row_start", "timestamp", "timestamp(6)", NULL, NULL, NULL, "6",
                         "NO",        "",          "ROW START",    NULL};
    add_column(table, row);
    row[NAME] = "row_end";
    row[EXPRESSION] = "ROW END";
    add_column(table, row);
}

static bool read_columns(Db *db, const char *where, CatalogTable *table, GError **error) {
    g_autoptr(DbRows) rows = db_query(
        db, error,
        "SELECT column_name, data_type, column_type, character_set_name, collation_name, "
        "COALESCE(character_octet_length, numeric_precision), COALESCE(datetime_precision, numeric_scale), "
        "is_nullable, extra, generation_expression, column_default, " COLUMN_DIGEST
        " FROM information_schema.columns WHERE %s ORDER BY "
        "ordinal_position",
        where);
    if (rows == NULL)
        return false;
    uint64_t digest = 0;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        add_column(table, (const char *const *)row);
        digest += db_number(row[DIGEST]);
    }
    table->has_changed_query = g_strdup_printf("SELECT NOT (SUM(" COLUMN_DIGEST ") <=> %" PRIu64
                                               ") FROM information_schema.columns WHERE %s",
                                               digest, where);
    if (table->is_versioned)
        add_hidden_period(table);
    return true;
}

static bool read_unique_keys(Db *db, const char *where, CatalogTable *table, GError **error) {
    g_autoptr(DbRows) rows =
        db_query(db, error,
                 "SELECT index_name, seq_in_index, column_name, sub_part, index_type FROM "
                 "information_schema.statistics "
                 "WHERE %s AND non_unique = 0 ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index",
                 where);
    if (rows == NULL)
        return false;
    CatalogKey *key = NULL;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        if (key == NULL || db_number(row[1]) == 1) {
            key = g_new0(CatalogKey, 1);
            key->is_primary = g_str_equal(row[0], "PRIMARY");
            key->columns = g_array_new(false, false, sizeof(guint));
            key->prefixes = g_array_new(false, false, sizeof(guint));
            g_ptr_array_add(table->unique_keys, key);
            table->hidden_hash_count += db->is_mariadb && !table->is_in_memory && g_str_equal(row[4], "HASH");
        }
        int index = row[2] == NULL ? -1 : catalog_find_column(table, row[2]);
        key->has_expression |= index < 0;
        key->has_prefix |= row[3] != NULL;
        if (index < 0)
            continue;
        guint prefix = (guint)db_number(row[3]);
        g_array_append_val(key->columns, index);
        g_array_append_val(key->prefixes, prefix);
    }
    return true;
}

static bool read_kind(Db *db, const char *database, const char *name, const char *where, CatalogTable *table,
                      GError **error) {
    g_autoptr(DbRows) rows =
        db_query(db, error,
                 "SELECT table_type, table_rows, avg_row_length, "
                 "(SELECT transactions FROM information_schema.engines e WHERE e.engine = t.engine), "
                 "EXISTS (SELECT 1 FROM information_schema.triggers WHERE event_object_schema = %s AND "
                 "event_object_table = %s), engine = 'MRG_MyISAM', engine = 'MEMORY' "
                 "FROM information_schema.tables t WHERE %s",
                 database, name, where);
    if (rows == NULL)
        return false;
    MYSQL_ROW row = mysql_fetch_row(rows);
    if (row == NULL)
        return fail_as(error, RF_ERROR_LOCKED, "%s: the table changed while its definition was read",
                       db->address->label);
    table->is_sequence = g_str_equal(row[0], "SEQUENCE");
    table->is_versioned = g_str_equal(row[0], "SYSTEM VERSIONED");
    table->is_view = g_str_equal(row[0], "VIEW");
    table->estimated_rows = db_number(row[1]);
    table->average_row_bytes = db_number(row[2]);
    table->is_transactional = g_strcmp0(row[3], "YES") == 0 && !table->is_sequence;
    table->has_triggers = db_number(row[4]) != 0;
    table->is_merge = db_number(row[5]) != 0;
    table->is_in_memory = db_number(row[6]) != 0;
    return true;
}

static bool may_end_in_period(const CatalogTable *table, const CatalogKey *key) {
    if (key->columns->len < 3)
        return false;
    Pb__Column__Type type =
        catalog_column(table, g_array_index(key->columns, guint, key->columns->len - 1))->type;
    return type == PB__COLUMN__TYPE__DATE || type == PB__COLUMN__TYPE__DATETIME ||
           type == PB__COLUMN__TYPE__TIMESTAMP;
}

/* The information schema shows a period in a key only as its two columns. */
static bool read_overlaps(Db *db, const char *span, CatalogTable *table, GError **error) {
    bool may_forbid = false;
    for (guint i = 0; db->is_mariadb && i < table->unique_keys->len; i++)
        may_forbid |= may_end_in_period(table, table->unique_keys->pdata[i]);
    if (!may_forbid)
        return true;
    g_autoptr(DbRows) rows = db_query(db, error, "SHOW CREATE TABLE %s", span);
    if (rows == NULL)
        return false;
    MYSQL_ROW row = mysql_fetch_row(rows);
    table->forbids_overlaps = row != NULL && strstr(row[1], " WITHOUT OVERLAPS)") != NULL;
    return true;
}

CatalogTable *catalog_read_table(Db *db, const char *span, GError **error) {
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    if (!span_split(span, &database, &name)) {
        fail(error, "%s is not a table's name", span);
        return NULL;
    }
    g_autofree char *database_literal = sql_literal(database);
    g_autofree char *name_literal = sql_literal(name);
    g_autofree char *where =
        g_strdup_printf("table_schema = %s AND table_name = %s", database_literal, name_literal);
    g_autoptr(CatalogTable) table = g_new0(CatalogTable, 1);
    table->columns = g_ptr_array_new_with_free_func(column_free);
    table->unique_keys = g_ptr_array_new_with_free_func(key_free);
    if (!db_runf(db, error, "SELECT HIGH_PRIORITY 1 FROM %s LIMIT 0", span) ||
        !read_kind(db, database_literal, name_literal, where, table, error) ||
        !read_columns(db, where, table, error) || !read_unique_keys(db, where, table, error) ||
        !read_overlaps(db, span, table, error))
        return NULL;
    return g_steal_pointer(&table);
}

int catalog_find_column(const CatalogTable *table, const char *name) {
    for (guint i = 0; i < table->columns->len; i++) {
        if (g_str_equal(catalog_column(table, i)->name, name))
            return (int)i;
    }
    g_autofree char *folded = span_fold(name);
    for (guint i = 0; i < table->columns->len; i++) {
        g_autofree char *candidate = span_fold(catalog_column(table, i)->name);
        if (g_str_equal(candidate, folded))
            return (int)i;
    }
    return -1;
}

const CatalogKey *catalog_identity(const CatalogTable *table) {
    for (guint i = 0; i < table->unique_keys->len; i++) {
        const CatalogKey *key = table->unique_keys->pdata[i];
        bool identifies = !key->has_expression;
        for (guint part = 0; part < key->columns->len; part++)
            identifies &= !catalog_column(table, g_array_index(key->columns, guint, part))->nullable;
        if (identifies)
            return key;
    }
    return NULL;
}
