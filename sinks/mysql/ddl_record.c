#include "sinks/mysql/ddl_record.h"

#include <inttypes.h>

enum {
    TOKEN_SIZE = 32
};

char *ddl_record_condition(const char *changefeed, Position position, uint64_t step) {
    return g_strdup_printf("changefeed = %s AND ts = %" PRIu64 " AND ordinal = %" PRIu64
                           " AND step = %" PRIu64,
                           changefeed, position.ts, position.ordinal, step);
}

char *ddl_record_token(const char *condition) {
    char *token = g_compute_checksum_for_string(G_CHECKSUM_SHA256, condition, -1);
    token[TOKEN_SIZE] = '\0';
    return token;
}

GPtrArray *ddl_record_started_tokens(Db *db, const char *changefeed, GError **error) {
    g_autoptr(DbRows) rows = db_query(
        db, error,
        "SELECT ts, ordinal, step FROM ringfeed_meta.ddl WHERE changefeed = %s AND state = 'started'",
        changefeed);
    if (rows == NULL)
        return NULL;
    GPtrArray *tokens = g_ptr_array_new_with_free_func(g_free);
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        Position position = {db_number(row[0]), db_number(row[1])};
        g_autofree char *condition = ddl_record_condition(changefeed, position, db_number(row[2]));
        g_ptr_array_add(tokens, ddl_record_token(condition));
    }
    return tokens;
}
