#include "sinks/mysql/meta_erase.h"

#include "sinks/mysql/fence.h"
#include "sinks/mysql/meta.h"
#include "sinks/mysql/stage.h"

bool meta_erase(Db *target, const char *changefeed_id, GError **error) {
    static const char *const tables[] = {"checkpoint",   "progress",        "lane", "ddl", "sync_point",
                                         "shard_source", "shard_overwriter"};
    g_autofree char *id = meta_changefeed_literal(changefeed_id);
    g_auto(Buffer) sql = {0};
    buffer_add_text(&sql, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN; ");
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        buffer_printf(&sql, "DELETE FROM ringfeed_meta.%s WHERE changefeed = %s; ", tables[i], id);
    /* While other sources stay, they or this one's next beginning take its shards out of the groups. */
    buffer_add_text(&sql, "DELETE FROM ringfeed_meta.shard_group WHERE whole NOT IN "
                          "(SELECT whole FROM ringfeed_meta.shard_source); COMMIT");
    return meta_prepare(target, error) && fence_erase(target, id, error) &&
           db_run(target, buffer_slice(&sql), error) && stage_drop_all(target, id, error);
}
