#include "sinks/mysql/ddl_session.h"

#include "proto/charset.h"
#include "proto/span.h"
#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/client/sql_text.h"

#include <inttypes.h>

/* The bits of sql_mode that mean the same on MySQL 8 and on MariaDB. */
#define PORTABLE_SQL_MODE UINT64_C(0xeffc00ef)

enum {
    PORTABLE_COLLATION_MAX = 247,
    MYSQL_DEFAULT_UTF8MB4 = 255,
    ERROR_PRIVILEGE_NEEDED = 1227,
    ERROR_UNKNOWN_TIME_ZONE = 1298,
};

typedef struct {
    const char *name;
    bool on_mysql;
    bool on_mariadb;
    uint64_t usual; /* Not set to this, because setting it takes a privilege. UINT64_MAX to set it always. */
} KnownSetting;

static const KnownSetting known_settings[] = {
    {"foreign_key_checks", true, true, UINT64_MAX},
    {"explicit_defaults_for_timestamp", true, true, UINT64_MAX},
    {"auto_increment_increment", true, true, UINT64_MAX},
    {"auto_increment_offset", true, true, UINT64_MAX},
    {"lc_time_names", true, true, UINT64_MAX},
    {"check_constraint_checks", false, true, UINT64_MAX},
    {"sql_if_exists", false, true, 0},
    {"default_collation_for_utf8mb4", true, false, MYSQL_DEFAULT_UTF8MB4},
    {"default_table_encryption", true, false, 0},
};

static void add_settings(Buffer *sql, const Db *db, const Pb__Ddl *ddl) {
    for (size_t i = 0; i < ddl->n_settings; i++) {
        const Pb__Setting *setting = ddl->settings[i];
        for (const KnownSetting *known = known_settings;
             known < known_settings + G_N_ELEMENTS(known_settings); known++) {
            bool applies = db->is_mariadb ? known->on_mariadb : known->on_mysql;
            if (applies && g_str_equal(known->name, setting->name) && setting->value != known->usual)
                buffer_printf(sql, ", %s = %" PRIu64, known->name, setting->value);
        }
    }
}

/* The other flavor may lack the collation; it then gets its own default for that character set. */
static void add_collation(Buffer *sql, const char *scope, uint32_t collation, bool same_flavor) {
    const Charset *charset = charset_of_collation(collation);
    if (charset != NULL && (same_flavor || collation <= PORTABLE_COLLATION_MAX))
        buffer_printf(sql, ", collation_%s = %u", scope, collation);
    else if (charset != NULL)
        buffer_printf(sql, ", character_set_%s = %s", scope, charset_name(charset));
}

/* SYSTEM means the same on the target only if it is the same zone there, with its daylight saving. */
static bool set_system_time_zone(Db *db, const Pb__Ddl *ddl, GError **error) {
    g_autofree char *name = sql_literal(ddl->system_time_zone);
    g_autofree char *offset = sql_literal(ddl->system_time_offset);
    return db_runf(db, error, "SET time_zone = IF(@@system_time_zone = %s, 'SYSTEM', %s)", name, offset);
}

static bool set_time_zone(Db *db, const Pb__Ddl *ddl, GError **error) {
    if (ddl->time_zone[0] == '\0')
        return true;
    if (g_str_equal(ddl->time_zone, "SYSTEM"))
        return set_system_time_zone(db, ddl, error);
    g_autofree char *zone = sql_literal(ddl->time_zone);
    if (db_runf(db, error, "SET time_zone = %s", zone))
        return true;
    if (db_errno(db) == ERROR_UNKNOWN_TIME_ZONE) {
        g_clear_error(error);
        fail(error,
             "%s does not know the time zone %s\nhint: Load its time zone tables with mysql_tzinfo_to_sql, "
             "then start again.",
             db->address->label, ddl->time_zone);
    }
    return false;
}

/* The source's default database may be gone, or not replicated. The statement then does not depend on it. */
static bool use_database(Db *db, const char *database, GError **error) {
    g_autofree char *quoted = quote_name(database);
    if (database[0] == '\0' || db_runf(db, error, "USE %s", quoted))
        return true;
    if (db_errno(db) != DB_ERROR_NO_DATABASE && db_errno(db) != DB_ERROR_DATABASE_DENIED)
        return false;
    g_clear_error(error);
    return true;
}

/* The binlog does not tell these settings. The source ran the statement, so whatever they forbid was allowed.
 * MySQL lets only some accounts set its one; the others do without. */
static bool lift_guards(Db *db, GError **error) {
    if (db->is_mariadb)
        return db_runf(db, error, "SET innodb_strict_mode = 0, system_versioning_alter_history = KEEP");
    if (db_runf(db, error, "SET innodb_strict_mode = 0"))
        return true;
    if (db_errno(db) != ERROR_PRIVILEGE_NEEDED)
        return false;
    g_clear_error(error);
    return true;
}

bool ddl_session_enter(Db *db, const Pb__Ddl *ddl, GError **error) {
    bool same_flavor = db->is_mariadb == ddl->from_mariadb;
    const Charset *client = charset_of_collation(ddl->client_collation);
    g_auto(Buffer) sql = {0};
    /* A DDL waits for its locks: one that gave up at its last step would copy its table again and again. */
    buffer_printf(&sql, "SET lock_wait_timeout = 86400, character_set_results = utf8mb4, sql_mode = %" PRIu64,
                  ddl->sql_mode & (same_flavor ? UINT64_MAX : PORTABLE_SQL_MODE));
    if (ddl->time_us >= G_USEC_PER_SEC)
        buffer_printf(&sql, ", timestamp = %" PRId64 ".%06" PRId64, ddl->time_us / G_USEC_PER_SEC,
                      ddl->time_us % G_USEC_PER_SEC);
    buffer_printf(&sql, ", character_set_client = %s", client == NULL ? "utf8mb4" : charset_name(client));
    add_collation(&sql, "connection", ddl->connection_collation, same_flavor);
    add_collation(&sql, "server", ddl->server_collation, same_flavor);
    add_settings(&sql, db, ddl);
    return use_database(db, ddl->database, error) && set_time_zone(db, ddl, error) &&
           lift_guards(db, error) && db_run(db, buffer_slice(&sql), error);
}
