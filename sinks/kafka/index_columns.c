#include "sinks/kafka/index_columns.h"

#include "sinks/mysql/client/db.h"

enum {
    READ_LIMIT_S = 10
};

/* Of SHOW INDEX */
enum {
    FIELD_NON_UNIQUE = 1,
    FIELD_INDEX = 2,
    FIELD_COLUMN = 4,
};

static GPtrArray *ask_source(const char *source_uri, const char *span, const char *index, GError **error) {
    g_autoptr(DbAddress) address =
        db_address_parse(source_uri, DB_SOURCE, (const char *const[]){NULL}, error);
    if (address == NULL)
        return NULL;
    address->read_timeout_s = READ_LIMIT_S;
    g_autoptr(Db) source = db_connect(address, error);
    g_autoptr(DbRows) rows = source == NULL ? NULL : db_query(source, error, "SHOW INDEX FROM %s", span);
    if (rows == NULL)
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (MYSQL_ROW row = NULL;
         mysql_num_fields(rows) > FIELD_COLUMN && (row = mysql_fetch_row(rows)) != NULL;) {
        if (db_number(row[FIELD_NON_UNIQUE]) == 0 && row[FIELD_COLUMN] != NULL && row[FIELD_INDEX] != NULL &&
            g_ascii_strcasecmp(row[FIELD_INDEX], index) == 0)
            g_ptr_array_add(names, g_utf8_make_valid(row[FIELD_COLUMN], -1));
    }
    return names;
}

GPtrArray *index_columns_read(const char *source_uri, const char *span, const char *index, GError **error) {
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) names = ask_source(source_uri, span, index, &cause);
    if (names != NULL && names->len > 0)
        return g_steal_pointer(&names);
    const char *why = cause != NULL ? cause->message : "the table has no such unique index";
    fail_as(error, error_is(cause, RF_ERROR_PASSING) ? RF_ERROR_PASSING : RF_ERROR_FATAL,
            "could not learn the columns of the index %s from the source: %.*s\nhint: Check the dispatcher's "
            "index, "
            "or list that index's columns beside it as columns = [...].",
            index, (int)strcspn(why, "\n"), why);
    return NULL;
}
