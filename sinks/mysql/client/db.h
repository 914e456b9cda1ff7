/* A connection to MySQL or MariaDB, on MariaDB Connector/C or Oracle's library. It never reconnects, since
 * that would lose a transaction in silence. Its session is binary, in UTC, and takes several statements to a
 * packet; affected rows count those that matched, changed or not. */
#pragma once

#include "proto/buffer.h"
#include "sinks/mysql/client/db_address.h"

#include <mysql.h>

/* Gives the next piece of a file, or none at its end. */
typedef Slice (*DbFileReader)(void *context);

typedef struct {
    MYSQL *mysql;
    const DbAddress *address;
    bool is_mariadb;
    uint32_t version; /* 80402 for 8.4.2 */
    uint64_t max_packet_bytes;
    /* The only file that the server can be given, whatever name it asks for. */
    DbFileReader read_file;
    void *file_context;
    Slice file_rest;
} Db;

typedef MYSQL_RES DbRows;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DbRows, mysql_free_result)

Db *db_connect(const DbAddress *address, GError **error);
/* The same, but db_load can be used on it. */
Db *db_connect_for_loading(const DbAddress *address, GError **error);
void db_close(Db *db);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Db, db_close)

int db_socket(const Db *db);

/* Runs all the statements and drops their results. */
bool db_run(Db *db, Slice sql, GError **error);
bool db_runf(Db *db, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* One statement that returns rows. */
DbRows *db_query(Db *db, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The first row's first value, or "" for NULL or no row. The caller frees it. */
char *db_value(Db *db, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Runs a LOAD DATA LOCAL. Its file comes from `read_file`, and is empty if that is NULL. */
bool db_load(Db *db, const char *sql, DbFileReader read_file, void *context, GError **error);

/* The setting that can make rows events pass over errors. */
static inline const char *db_exec_mode_variable(const Db *db) {
    const uint32_t renamed_in = 80026;
    return db->is_mariadb || db->version < renamed_in ? "slave_exec_mode" : "replica_exec_mode";
}

/* Sets *error from the connection's last error, with a code that says whether to try again. Returns false. */
bool db_fail(Db *db, GError **error);

static inline unsigned db_errno(Db *db) {
    return mysql_errno(db->mysql);
}

/* A number from a result; 0 for NULL. */
static inline uint64_t db_number(const char *value) {
    return value == NULL ? 0 : g_ascii_strtoull(value, NULL, 10);
}
