#include "sinks/mysql/meta_settle.h"

#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/ddl_record.h"
#include "sinks/mysql/fence.h"
#include "sinks/mysql/meta.h"

/* Every transaction begins by changing a row in one of these, and keeps that row's lock to its end. */
static bool await_transactions(Db *target, const char *id, GError **error) {
    static const char *const tables[] = {"checkpoint", "progress", "lane"};
    g_auto(Buffer) sql = {0};
    buffer_add_text(&sql, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; SET " SHORT_LOCK_WAITS);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        buffer_printf(&sql,
                      "; SELECT COUNT(*) FROM ringfeed_meta.%s WHERE changefeed = %s LOCK IN SHARE MODE",
                      tables[i], id);
    return db_run(target, buffer_slice(&sql), error);
}

static bool await_ddl(Db *target, const char *token, GError **error) {
    g_autofree char *has_ended = db_value(
        target, error, "SELECT GET_LOCK('ringfeed-%s', 1) AND RELEASE_LOCK('ringfeed-%s')", token, token);
    if (has_ended == NULL)
        return false;
    return db_number(has_ended) == 1 || fail_as(error, RF_ERROR_LOCKED, "a DDL is still running");
}

static bool await_ddls(Db *target, const char *id, GError **error) {
    g_autoptr(GPtrArray) tokens = ddl_record_started_tokens(target, id, error);
    for (guint i = 0; tokens != NULL && i < tokens->len; i++) {
        if (!await_ddl(target, tokens->pdata[i], error))
            return false;
    }
    return tokens != NULL;
}

bool meta_settle(Db *target, const char *changefeed_id, uint64_t revision, GError **error) {
    g_autofree char *id = meta_changefeed_literal(changefeed_id);
    if (!fence_shut(target, id, revision, error))
        return false;
    if (await_transactions(target, id, error) && await_ddls(target, id, error))
        return true;
    if (db_errno(target) != DB_ERROR_NO_TABLE && db_errno(target) != DB_ERROR_NO_DATABASE)
        return false;
    g_clear_error(error); /* Nothing has been written here yet. */
    return true;
}
