#include "appliance/migration/recovery.h"

#include "appliance/config/config.h"
#include "appliance/migration/stored_feed.h"
#include "proto/place.h"
#include "sinks/mysql/mysql_sink.h"
#include "sinks/redo/settings.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinkState, sink_state_free)

static char *find_only_changefeed(ObjectStore *store, GError **error) {
    g_autoptr(GPtrArray) ids = redo_list_changefeeds(store, error);
    if (ids == NULL)
        return NULL;
    if (ids->len == 1)
        return g_strdup(ids->pdata[0]);
    g_ptr_array_add(ids, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)ids->pdata);
    if (list[0] == '\0')
        fail(error, "%s has no redo log\nhint: Give the changefeed's consistent.storage as --storage.",
             object_store_location(store));
    else
        fail(error, "%s has the redo logs of several changefeeds: %s\nhint: Name one with --changefeed-id.",
             object_store_location(store), list);
    return NULL;
}

Pb__RedoMeta *recovery_find_log(ObjectStore *store, const char *changefeed_id, GError **error) {
    g_autofree char *id =
        changefeed_id != NULL ? g_strdup(changefeed_id) : find_only_changefeed(store, error);
    g_autoptr(Pb__RedoMeta) meta = NULL;
    if (id == NULL || !redo_read_meta(store, id, NULL, &meta, error))
        return NULL;
    if (meta != NULL && g_str_equal(meta->changefeed_id, id))
        return g_steal_pointer(&meta);
    fail(error,
         "%s has no redo log of the changefeed %s\nhint: Check --storage and --changefeed-id. A log's folder "
         "must "
         "keep its name.",
         object_store_location(store), id);
    return NULL;
}

uint64_t recovery_end_ts(const Pb__RedoMeta *meta) {
    return meta->target_ts == 0 ? meta->resolved->ts : MIN(meta->target_ts, meta->resolved->ts);
}

/* It only reads, so a wrong server is left as it was. */
static Pb__Config *read_config(const Pb__RedoMeta *meta, const char *sink_uri, GError **error) {
    g_autoptr(DbAddress) address = mysql_sink_address(sink_uri, error);
    g_autoptr(Db) target = address == NULL ? NULL : db_connect(address, error);
    Pb__Config *config = NULL;
    if (target != NULL && stored_feed_read_config(target, meta->changefeed_id, &config, error) &&
        config == NULL)
        fail(error,
             "%s does not know the changefeed %s, and the log has only its latest changes\n"
             "hint: Give the server that the changefeed wrote to, which was %s, with its ringfeed_meta.",
             address->label, meta->changefeed_id, meta->target);
    return config;
}

static SinkState *load_state(const Pb__RedoMeta *meta, const char *sink_uri, GError **error) {
    Pb__Changefeed definition = PB__CHANGEFEED__INIT;
    definition.id = meta->changefeed_id;
    definition.sink_uri = (char *)sink_uri;
    Sink *sink = sink_open(&definition, "", error);
    if (sink == NULL)
        return NULL;
    g_autoptr(SinkState) state = sink_state_new();
    void *session = sink->ops->connect(sink, error);
    bool is_loaded = session != NULL && sink->ops->load(session, state, error);
    if (session != NULL)
        sink->ops->disconnect(session);
    sink->ops->free(sink);
    return is_loaded ? g_steal_pointer(&state) : NULL;
}

static uint64_t newest_ts_of(const SinkState *state) {
    uint64_t ts = MAX(state->checkpoint->ts, state->ahead_ts);
    for (guint i = 0; i < state->progress->len; i++)
        ts = MAX(ts, g_array_index(state->progress, SavedProgress, i).progress.position.ts);
    for (guint i = 0; i < state->ddls->len; i++)
        ts = MAX(ts, g_array_index(state->ddls, SavedDdl, i).position.ts);
    return ts;
}

static bool check_reach(const Pb__RedoMeta *meta, const SinkState *state, GError **error) {
    const Pb__Mark *checkpoint = state->checkpoint;
    if (checkpoint == NULL || checkpoint->origin != meta->resolved->origin)
        return fail(
            error,
            "the target's changefeed %s is not the one that wrote this log: it has been begun anew or has "
            "moved to another source since, or it is a namesake\n"
            "hint: Check --storage and --sink-uri. The log was written for %s.",
            meta->changefeed_id, meta->target);
    g_autofree char *start = place_after(checkpoint, meta->start_ts);
    g_autofree char *has = place_after(checkpoint, checkpoint->ts);
    if (checkpoint->ts < meta->start_ts)
        return fail(error,
                    "the log starts at %s, and the target's checkpoint is earlier, at %s\n"
                    "hint: Give the target as the changefeed left it, not a backup or a replica that lags.",
                    start, has);
    g_autofree char *end = place_after(checkpoint, recovery_end_ts(meta));
    g_autofree char *newest = place_after(checkpoint, newest_ts_of(state));
    return newest_ts_of(state) <= recovery_end_ts(meta) ||
           fail(error,
                "the log ends at %s, and the target has changes up to %s\n"
                "hint: Stop the changefeed if it still runs, and check --storage. If it ran without this "
                "log, only "
                "its source can make the target consistent.",
                end, newest);
}

/* Adds a table rule that excludes each table whose copy is not finished. */
static bool exclude_uncopied(const SinkState *state, bool is_allowed, GPtrArray *rules, GError **error) {
    for (guint i = 0; i < state->progress->len; i++) {
        const SavedProgress *saved = &g_array_index(state->progress, SavedProgress, i);
        if (saved->progress.copy == COPY_DONE)
            continue;
        if (!is_allowed)
            return fail(error,
                        "the copy of %s was not finished, and the log has changes only\n"
                        "hint: With --skip-uncopied-tables, all tables that are whole are made consistent.",
                        saved->span);
        g_warning("%s is left as it is, with only some of its rows; drop it before the changefeed goes on",
                  saved->span);
        if (rules->len == 0)
            g_ptr_array_add(rules, g_strdup("*.*"));
        g_ptr_array_add(rules, g_strconcat("!", saved->span, NULL));
    }
    return true;
}

Pb__Config *recovery_plan(const Pb__RedoMeta *meta, const char *sink_uri, bool skips_uncopied,
                          GError **error) {
    g_autoptr(Pb__Config) stored = read_config(meta, sink_uri, error);
    g_autoptr(SinkState) state = stored == NULL ? NULL : load_state(meta, sink_uri, error);
    if (state == NULL || !check_reach(meta, state, error))
        return NULL;
    if (!redo_serves_config(meta, stored)) {
        fail(error, "the changefeed last ran with other filters or routes than this log was written with\n"
                    "hint: Check --storage. If it ran without this log, only its source can make the target "
                    "consistent.");
        return NULL;
    }
    g_autoptr(GPtrArray) rules = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < stored->n_rules; i++)
        g_ptr_array_add(rules, g_strdup(stored->rules[i]));
    if (!exclude_uncopied(state, skips_uncopied, rules, error))
        return NULL;
    Pb__Config config = *stored;
    config.rules = (char **)rules->pdata;
    config.n_rules = rules->len;
    return message_copy(&config);
}
