#include "appliance/sources/mysql/copy/copy_session.h"

#include "sinks/mysql/client/db_errors.h"

enum {
    ERROR_TABLE_DENIED = 1142,
    ERROR_COLUMN_DENIED = 1143,
    ERROR_NO_ROUTINE = 1305,
    MYSQL_INVISIBLE_KEYS_VERSION = 80030,
    SEND_TIMEOUT_S = 600, /* How long the server waits while rows are written to a slow disk. */
};

/* Without ALLOW_INVALID_DATES a key such as 2021-02-31 could not be compared. */
bool copy_session_set_up(Db *db, unsigned lock_wait_s, GError **error) {
    bool has_invisible_keys = !db->is_mariadb && db->version >= MYSQL_INVISIBLE_KEYS_VERSION;
    return db_runf(db, error,
                   "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; "
                   "SET sql_mode = 'ALLOW_INVALID_DATES', sql_quote_show_create = 1, sql_big_selects = 1, "
                   "sql_buffer_result = 0, completion_type = 0, group_concat_max_len = 4294967295, "
                   "net_write_timeout = %d, lock_wait_timeout = %u, innodb_lock_wait_timeout = %u%s%s",
                   SEND_TIMEOUT_S, lock_wait_s, lock_wait_s,
                   db->is_mariadb ? ", query_cache_type = OFF, system_versioning_asof = DEFAULT" : "",
                   has_invisible_keys ? ", show_gipk_in_create_table_and_information_schema = ON" : "");
}

Db *copy_session_open(const DbAddress *address, const char *identity, unsigned lock_wait_s, GError **error) {
    ServerFacts facts;
    g_autoptr(Db) db = server_connect(address, &facts, error);
    if (db == NULL)
        return NULL;
    if (!g_str_equal(facts.identity, identity)) {
        fail_as(error, RF_ERROR_NEW_SERVER, "%s is now the server %s, not %s", address->label, facts.identity,
                identity);
        return NULL;
    }
    return copy_session_set_up(db, lock_wait_s, error) ? g_steal_pointer(&db) : NULL;
}

bool copy_session_found_nothing(Db *db) {
    unsigned number = db_errno(db);
    return number == DB_ERROR_NO_TABLE || number == DB_ERROR_NO_DATABASE || number == ERROR_NO_ROUTINE;
}

bool copy_session_explain_denial(Db *db, const char *object, const char *privileges, GError **error) {
    unsigned number = db_errno(db);
    if (number != DB_ERROR_DATABASE_DENIED && number != ERROR_TABLE_DENIED && number != ERROR_COLUMN_DENIED)
        return false;
    g_clear_error(error);
    return fail(error,
                "the user %s may not copy %s from %s: %s\nhint: Run GRANT %s ON *.* TO that account there.",
                db->address->user, object, db->address->label, mysql_error(db->mysql), privileges);
}
