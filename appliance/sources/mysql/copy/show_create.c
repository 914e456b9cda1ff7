#include "appliance/sources/mysql/copy/show_create.h"

#include "appliance/sources/mysql/copy/copy_session.h"
#include "appliance/sources/mysql/copy/definition.h"
#include "appliance/sources/mysql/copy/routine_text.h"
#include "appliance/sources/mysql/copy/sql_mode.h"

#define LAX_SQL_MODE "ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO"
#define TEXT_COLLATION "utf8mb4_general_ci"

enum {
    ERROR_INVALID_VIEW = 1356,
    ERROR_NOT_A_SEQUENCE = 4089,
    VIEW_FIELD_COUNT = 4,
};

static const char *const keywords[] = {
    [OBJECT_DATABASE] = "DATABASE IF NOT EXISTS",
    [OBJECT_SEQUENCE] = "SEQUENCE",
    [OBJECT_TABLE] = "TABLE",
    [OBJECT_PACKAGE] = "PACKAGE",
    [OBJECT_PACKAGE_BODY] = "PACKAGE BODY",
    [OBJECT_FUNCTION] = "FUNCTION",
    [OBJECT_PROCEDURE] = "PROCEDURE",
    [OBJECT_VIEW] = "VIEW",
};

typedef struct {
    Slice text;
    const char *sql_mode;
    const char *client_charset;
    const char *connection_collation;
} Shown;

static Shown shown_in(DbRows *rows, ObjectType type) {
    MYSQL_ROW row = mysql_fetch_row(rows);
    const unsigned long *sizes = mysql_fetch_lengths(rows);
    if (type <= OBJECT_TABLE)
        return (Shown){slice_of(row[1], sizes[1]), LAX_SQL_MODE, TEXT_COLLATION, TEXT_COLLATION};
    if (type == OBJECT_VIEW)
        return (Shown){slice_of(row[1], sizes[1]), LAX_SQL_MODE, row[2], row[3]};
    return (Shown){slice_of(row[2], sizes[2]), row[1], row[3], row[4]};
}

static bool refuse_hidden_body(const Db *db, GError **error) {
    return fail(error, "the user %s may not read its text\nhint: Run GRANT %s TO that account on %s.",
                db->address->user, db->is_mariadb ? "SELECT ON mysql.proc" : "SELECT ON *.*",
                db->address->label);
}

static bool define(const ShowContext *context, SchemaObject *object, DbRows *rows, GError **error) {
    Shown shown = shown_in(rows, object->type);
    if (shown.text.size == 0)
        return refuse_hidden_body(context->db, error);
    QueryEvent statement = {.text = shown.text, .server_collation = context->server_collation};
    if (!sql_mode_parse(shown.sql_mode, &statement.sql_mode, error) ||
        !collations_find(context->collations, shown.client_charset, &statement.client_collation, error) ||
        !collations_find(context->collations, shown.connection_collation, &statement.connection_collation,
                         error))
        return false;
    g_auto(Buffer) recoded = {0};
    if (object->type == OBJECT_FUNCTION || object->type == OBJECT_PROCEDURE) {
        if (!routine_text_recode(context->db, &statement, &recoded, error))
            return false;
        statement.text = buffer_slice(&recoded);
    }
    return definition_set(object, &statement, context->db->is_mariadb, context->db->version, error);
}

/* The server prints an invalid view all the same, with a warning. */
static bool define_view(const ShowContext *context, SchemaObject *view, DbRows *rows, GError **error) {
    view->type = OBJECT_VIEW;
    if (mysql_warning_count(context->db->mysql) > 0) {
        g_autoptr(DbRows) warnings = db_query(context->db, error, "SHOW WARNINGS");
        if (warnings == NULL)
            return false;
        for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(warnings)) != NULL;)
            view->is_invalid |= db_number(row[1]) == ERROR_INVALID_VIEW;
    }
    return view->is_invalid || define(context, view, rows, error);
}

/* True if the failure of SHOW CREATE only means that there is nothing to copy. */
static bool excuse_failure(Db *db, SchemaObject *object, GError **error) {
    object->is_invalid = db_errno(db) == ERROR_INVALID_VIEW;
    if (!object->is_invalid && !copy_session_found_nothing(db))
        return copy_session_explain_denial(db, "it", "SELECT, SHOW VIEW", error);
    g_clear_error(error);
    return true;
}

static bool looks_like_sequence(DbRows *rows) {
    bool has_option = strstr(mysql_fetch_row(rows)[1], " SEQUENCE=1") != NULL;
    mysql_data_seek(rows, 0);
    return has_option;
}

static bool define_sequence_or_table(const ShowContext *context, SchemaObject *object, DbRows *table_rows,
                                     GError **error) {
    g_autoptr(DbRows) rows = db_query(context->db, error, "SHOW CREATE SEQUENCE %s", object->span);
    if (rows != NULL) {
        object->type = OBJECT_SEQUENCE;
        return define(context, object, rows, error);
    }
    if (db_errno(context->db) != ERROR_NOT_A_SEQUENCE)
        return excuse_failure(context->db, object, error);
    g_clear_error(error);
    return define(context, object, table_rows, error);
}

/* SHOW CREATE TABLE answers for a view and a sequence too, which tells what the name stands for now. */
static bool read_object(const ShowContext *context, SchemaObject *object, GError **error) {
    if (object->type == OBJECT_SEQUENCE || object->type == OBJECT_VIEW)
        object->type = OBJECT_TABLE;
    Db *db = context->db;
    g_autoptr(DbRows) rows = db_query(db, error, "SHOW CREATE %s %s", keywords[object->type], object->span);
    if (rows == NULL)
        return excuse_failure(db, object, error);
    if (object->type == OBJECT_TABLE && mysql_num_fields(rows) == VIEW_FIELD_COUNT)
        return define_view(context, object, rows, error);
    if (object->type == OBJECT_TABLE && db->is_mariadb && looks_like_sequence(rows))
        return define_sequence_or_table(context, object, rows, error);
    return define(context, object, rows, error);
}

bool show_create(const ShowContext *context, SchemaObject *object, GError **error) {
    g_clear_pointer(&object->ddl, message_free);
    g_ptr_array_set_size(object->uses, 0);
    object->is_invalid = false;
    object->is_stale = false;
    if (read_object(context, object, error))
        return true;
    g_prefix_error(error, "could not read the definition of %s: ", object->span);
    return false;
}
