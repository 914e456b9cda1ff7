#include "appliance/changefeed/tidb_limits.h"

#include "proto/tso.h"

static bool refuse(const char *what, const char *hint, GError **error) {
    return fail(error, "a tidb:// source cannot %s\nhint: %s", what, hint);
}

bool tidb_limits_check(const Pb__Changefeed *definition, GError **error) {
    static const Pb__Config defaults = PB__CONFIG__INIT;
    const Pb__Config *config = definition->config == NULL ? &defaults : definition->config;
    if (!source_is_tidb(definition->source_uri))
        return !config->only_reuse || fail(error, "only-reuse is for tidb:// sources\nhint: Take it out. The "
                                                  "changefeeds of a binlog share a connection anyway.");
    if (definition->leg != NULL)
        return refuse("be one of a changefeed's named sources",
                      "Give the cluster a changefeed of its own, with --source and no ID=.", error);
    if (definition->sync_point_interval_ms != 0 || config->enable_sync_point)
        return refuse("record sync points", "Take --sync-point-interval and enable-sync-point out.", error);
    if (config->shard_mode[0] != '\0')
        return refuse("merge shards", "Take shard-mode out, and give each table its own target.", error);
    if (config->online_ddl)
        return refuse("follow gh-ost or pt-online-schema-change", "Take online-ddl out.", error);
    if (config->n_ignore_txn_start_ts > 0)
        return refuse("skip transactions by their start ts",
                      "Take ignore-txn-start-ts out, and use an event filter.", error);
    return true;
}
