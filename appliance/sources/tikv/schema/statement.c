#include "appliance/sources/tikv/schema/statement.h"

#include "appliance/sources/mysql/query_event.h"
#include "proto/origin.h"
#include "proto/span.h"

enum {
    COLLATION_UTF8MB4_BIN = 46,
    MYSQL_VERSION = 80011, /* The one that TiDB says it is. */
    /* TiDB numbers the modes as MySQL does. These decide how a text is read: REAL_AS_FLOAT, PIPES_AS_CONCAT,
     * ANSI_QUOTES, IGNORE_SPACE and NO_BACKSLASH_ESCAPES. */
    SYNTAX_MODES = 0xf | 1 << 20,
    /* What the source took, the target must take: NO_AUTO_VALUE_ON_ZERO and ALLOW_INVALID_DATES. */
    LAX_MODES = 1 << 19 | 1 << 25,
};

ScanContext tidb_scan_context(const char *database, uint64_t sql_mode) {
    return (ScanContext){.database = database,
                         .charset = charset_of_collation(COLLATION_UTF8MB4_BIN),
                         .sql_mode = sql_mode & SYNTAX_MODES,
                         .server_version = MYSQL_VERSION};
}

void tidb_statement_scan(Slice text, const char *database, uint64_t sql_mode, ScannedStatement *out) {
    ScanContext context = tidb_scan_context(database, sql_mode);
    ddl_scan(text, &context, out);
}

static bool is_internal(const ScannedStatement *scanned) {
    for (guint i = 0; i < scanned->names->len; i++) {
        const ScannedName *name = &g_array_index(scanned->names, ScannedName, i);
        if (name->role != NAME_MENTIONED && !database_is_internal(name->database))
            return false;
    }
    return scanned->names->len > 0;
}

void tidb_statement_pack(const TidbStatement *statement, Buffer *out) {
    QueryEvent query = {.text = buffer_slice(&statement->text),
                        .time_us = statement->time_us,
                        .sql_mode = (statement->sql_mode & SYNTAX_MODES) | LAX_MODES,
                        .client_collation = COLLATION_UTF8MB4_BIN,
                        .connection_collation = COLLATION_UTF8MB4_BIN,
                        .server_collation = COLLATION_UTF8MB4_BIN,
                        .settings = {{"foreign_key_checks", 0}, {"explicit_defaults_for_timestamp", 1}},
                        .setting_count = 2};
    const char *time_zone = statement->time_zone == NULL ? "+00:00" : statement->time_zone;
    g_strlcpy(query.database, statement->database, sizeof query.database);
    g_strlcpy(query.time_zone, time_zone, sizeof query.time_zone);
    g_auto(ScannedStatement) scanned = {0};
    tidb_statement_scan(query.text, query.database, query.sql_mode, &scanned);
    scanned.fills_unlogged_values |= statement->fills_unlogged_values;
    if (is_internal(&scanned))
        return;
    /* It has no place in a binlog, but a statement without any origin counts as the initial schema's. */
    g_auto(Buffer) origin = {0};
    origin_pack(&(Origin){0}, &origin);
    Pb__Ddl ddl = PB__DDL__INIT;
    ddl.origin = field_of_slice(buffer_slice(&origin));
    query_event_pack_ddl(&query, &scanned, ddl, out);
}
