#include "appliance/changefeed/servers.h"

#include "appliance/changefeed/legs.h"
#include "appliance/migration/check.h"
#include "appliance/migration/stored_feed.h"
#include "appliance/migration/table_list.h"
#include "appliance/sources/copy.h"
#include "appliance/sources/source.h"
#include "proto/binlog_ts.h"
#include "proto/tso.h"
#include "sinks/checkpoint_file.h"
#include "sinks/mysql/fence.h"
#include "sinks/mysql/meta.h"
#include "sinks/mysql/meta_erase.h"
#include "sinks/mysql/meta_settle.h"
#include "sinks/redo/settings.h"

#include <inttypes.h>

enum {
    READ_LIMIT_S = 20
};

static Endpoints *open_endpoints(const Pb__Changefeed *definition, const char *data_dir, GError **error) {
    g_autoptr(Endpoints) endpoints = endpoints_new(data_dir, definition, error);
    if (endpoints == NULL)
        return NULL;
    if (endpoints->source != NULL)
        endpoints->source->read_timeout_s = READ_LIMIT_S;
    if (endpoints->target != NULL)
        endpoints->target->read_timeout_s = READ_LIMIT_S;
    return g_steal_pointer(&endpoints);
}

/* `about` is NULL for findings across the sources. */
static void add_warnings(const Findings *findings, const Pb__Changefeed *about, GPtrArray *warnings) {
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        if (finding->severity == FINDING_WARNING)
            g_ptr_array_add(warnings, about == NULL ? g_strdup(finding->message)
                                                    : leg_name_in_text(about, finding->message));
    }
}

bool servers_check(const Pb__Changefeed *definition, const char *data_dir, GPtrArray *warnings,
                   GError **error) {
    g_autoptr(Endpoints) endpoints = open_endpoints(definition, data_dir, error);
    if (endpoints == NULL || !redo_check_storage(definition, warnings, error))
        return false;
    bool wants_copy = definition->mode != PB__CHANGEFEED__MODE__INCREMENTAL;
    g_autoptr(Findings) findings = check_migration(endpoints, wants_copy, CHECK_AT_START);
    add_warnings(findings, definition, warnings);
    unsigned failures = findings_count(findings, FINDING_FAILURE);
    if (failures > 1)
        g_ptr_array_add(warnings, g_strdup_printf("%u checks failed, of which this is the first; `ringfeed "
                                                  "check` lists them all",
                                                  failures));
    return failures == 0 || fail(error, "%s", findings_first_failure(findings)->message);
}

bool servers_check_shards(const GPtrArray *parts, const char *data_dir, GPtrArray *warnings, GError **error) {
    if (parts->len == 1)
        return true;
    g_autoptr(GPtrArray) legs = endpoints_array_new();
    for (guint i = 0; i < parts->len; i++) {
        Endpoints *endpoints = open_endpoints(parts->pdata[i], data_dir, error);
        if (endpoints == NULL)
            return false;
        g_ptr_array_add(legs, endpoints);
    }
    g_autoptr(Findings) findings = check_shards(legs, CHECK_AT_START);
    add_warnings(findings, NULL, warnings);
    const Finding *failure = findings_first_failure(findings);
    return failure == NULL || fail(error, "%s", failure->message);
}

static bool count_cluster_tables(const Pb__Changefeed *definition, const char *data_dir, unsigned *count,
                                 GError **error) {
    Pb__Locate locate = PB__LOCATE__INIT;
    locate.source_uri = definition->source_uri;
    locate.config = definition->config;
    g_autoptr(Pb__Mark) start = NULL;
    Pb__Schema *schema = source_survey(&locate, data_dir, &start, error);
    if (schema == NULL)
        return false;
    *count = (unsigned)schema->n_tables;
    message_free(schema);
    return true;
}

bool servers_count_tables(const Pb__Changefeed *definition, const char *data_dir, unsigned *count,
                          GError **error) {
    if (source_is_tidb(definition->source_uri))
        return count_cluster_tables(definition, data_dir, count, error);
    g_autoptr(Endpoints) endpoints = open_endpoints(definition, data_dir, error);
    g_autoptr(Db) source = endpoints == NULL ? NULL : db_connect(endpoints->source, error);
    g_autoptr(GPtrArray) spans = source == NULL ? NULL : table_list_names(source, error);
    if (spans == NULL)
        return false;
    *count = 0;
    for (guint i = 0; i < spans->len; i++)
        *count += table_rules_want_span(endpoints->tables, spans->pdata[i]);
    return true;
}

bool servers_read_checkpoint(const Pb__Changefeed *definition, const char *data_dir, Pb__Mark **checkpoint,
                             GError **error) {
    g_autoptr(Endpoints) endpoints = open_endpoints(definition, data_dir, error);
    if (endpoints == NULL)
        return false;
    if (endpoints->target == NULL) {
        g_autofree char *path = checkpoint_file_path(data_dir, definition->id);
        return checkpoint_file_read(path, checkpoint, error);
    }
    g_autoptr(Db) target = db_connect(endpoints->target, error);
    g_auto(StoredFeed) feed = {0};
    if (target == NULL || !stored_feed_read(target, definition->id, &feed, error))
        return false;
    *checkpoint = g_steal_pointer(&feed.checkpoint);
    return true;
}

bool servers_await_writes(const Pb__Changefeed *definition, const char *data_dir, int64_t deadline_us,
                          GError **error) {
    g_autoptr(Endpoints) endpoints = open_endpoints(definition, data_dir, error);
    if (endpoints == NULL || endpoints->target == NULL)
        return endpoints != NULL;
    g_autoptr(Db) target = db_connect(endpoints->target, error);
    if (target == NULL)
        return false;
    while (!meta_settle(target, definition->id, definition->revision, error)) {
        if (!error_is(*error, RF_ERROR_LOCKED) || g_get_monotonic_time() >= deadline_us)
            return false;
        g_clear_error(error);
    }
    return true;
}

bool servers_forget_checkpoint(const Pb__Changefeed *definition, const char *data_dir, GError **error) {
    g_autoptr(Endpoints) endpoints = open_endpoints(definition, data_dir, error);
    if (endpoints == NULL)
        return false;
    if (endpoints->target == NULL)
        return checkpoint_file_forget(data_dir, definition->id, error);
    sink_file_delete(data_dir, definition->id, SINK_FILE_PINS, NULL);
    g_autoptr(Db) target = db_connect(endpoints->target, error);
    if (target == NULL || !meta_erase(target, definition->id, error))
        return false;
    redo_forget(definition);
    return true;
}

static Db *connect_if_possible(const Pb__Changefeed *definition, const char *data_dir) {
    g_autoptr(Endpoints) endpoints = open_endpoints(definition, data_dir, NULL);
    return endpoints == NULL || endpoints->target == NULL ? NULL : db_connect(endpoints->target, NULL);
}

bool servers_are_taken_over(const Pb__Changefeed *definition, const char *data_dir) {
    g_autoptr(Db) target = connect_if_possible(definition, data_dir);
    g_autofree char *id = meta_changefeed_literal(definition->id);
    return target != NULL && fence_is_later(target, id, definition->revision);
}

bool servers_are_cut_over(const Pb__Changefeed *definition, const char *data_dir) {
    g_autoptr(Db) target = connect_if_possible(definition, data_dir);
    return target != NULL && stored_feed_is_cut_over(target, definition->id);
}

Pb__Mark *servers_locate(const Pb__Changefeed *definition, const char *data_dir, const char *start_at,
                         GError **error) {
    Pb__Locate locate = PB__LOCATE__INIT;
    locate.source_uri = definition->source_uri;
    locate.start_at = (char *)start_at;
    uint64_t end_ts = 0;
    int64_t asked_us = g_get_real_time();
    Pb__Mark *start = source_locate(&locate, data_dir, &end_ts, error);
    if (start != NULL && start->ts == end_ts)
        start->as_of_us = asked_us;
    return start;
}

static bool refuse_ts(uint64_t ts, const char *why, GError **error) {
    return fail(error,
                "the ts %" PRIu64 " cannot be placed in the source's binlog: %s\nhint: Give the position as "
                "FILE:OFFSET or as a GTID set, with --start-at.",
                ts, why);
}

Pb__Mark *servers_locate_ts(const Pb__Changefeed *definition, const char *data_dir, uint64_t ts,
                            const Pb__Mark *near, GError **error) {
    if (source_is_tidb(definition->source_uri)) {
        g_autofree char *tso = g_strdup_printf("%" PRIu64, ts);
        return servers_locate(definition, data_dir, tso, error);
    }
    g_autoptr(Pb__Mark) end = servers_locate(definition, data_dir, "", error);
    if (end == NULL)
        return NULL;
    if (near != NULL && (near->ts_base != end->ts_base || !g_str_equal(near->server, end->server))) {
        refuse_ts(ts, "the changefeed has followed another server", error);
        return NULL;
    }
    if (ts > end->ts) {
        g_autofree char *why = g_strdup_printf("that ends at the ts %" PRIu64, end->ts);
        refuse_ts(ts, why, error);
        return NULL;
    }
    if (binlog_ts_offset(ts + 1) > UINT32_MAX) {
        refuse_ts(ts, "no file is that long", error);
        return NULL;
    }
    g_autofree char *position = binlog_ts_describe(end, ts + 1);
    return servers_locate(definition, data_dir, position, error);
}

bool servers_check_checkpoint(const Pb__Changefeed *definition, const char *data_dir,
                              const Pb__Mark *checkpoint, GError **error) {
    Pb__Locate locate = PB__LOCATE__INIT;
    locate.source_uri = definition->source_uri;
    locate.checkpoint = (Pb__Mark *)checkpoint;
    uint64_t end_ts = 0;
    g_autoptr(Pb__Mark) start = source_locate(&locate, data_dir, &end_ts, error);
    if (start == NULL || end_ts != UINT64_MAX)
        return start != NULL;
    return fail(error,
                "the sink has a checkpoint of a changefeed %s that followed another server, %s\nhint: Give "
                "this changefeed another id.",
                definition->id, checkpoint->server);
}
