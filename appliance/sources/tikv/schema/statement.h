/* One statement of the stream, and the session that a target should run it in. */
#pragma once

#include "appliance/sources/mysql/ddl_scanner.h"
#include "proto/buffer.h"

typedef struct {
    Buffer text;
    const char *database;
    int64_t time_us;
    uint64_t sql_mode;     /* Of the session that wrote the text; 0 if ringfeed did. */
    const char *time_zone; /* NULL for UTC. */
    bool fills_unlogged_values;
} TidbStatement;

static inline void tidb_statement_clear(TidbStatement *statement) {
    buffer_free(&statement->text);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TidbStatement, tidb_statement_clear)

/* Both are for reading a text as TiDB would. */
ScanContext tidb_scan_context(const char *database, uint64_t sql_mode);
void tidb_statement_scan(Slice text, const char *database, uint64_t sql_mode, ScannedStatement *out);
/* Appends a packed Ddl message, unless the statement is only about internal databases. */
void tidb_statement_pack(const TidbStatement *statement, Buffer *out);
