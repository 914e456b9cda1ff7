#include "sinks/redo/settings.h"

#include "sinks/mysql/mysql_sink.h"

enum {
    MIB = 1 << 20,
    DEFAULT_SEGMENT_MIB = 64,
    DEFAULT_INTERVAL_MS = 200,
};

static bool is_word(const char *text, const char *word) {
    return g_ascii_strcasecmp(text, word) == 0;
}

static bool config_asks_for_log(const Pb__Config *config) {
    return config != NULL && config->consistent != NULL && is_word(config->consistent->level, "eventual");
}

bool redo_is_on(const Pb__Changefeed *definition) {
    return config_asks_for_log(definition->config);
}

static bool check_sources(const Pb__Changefeed *definition, GError **error) {
    bool is_asked_for = redo_is_on(definition);
    for (size_t i = 0; i < definition->n_sources; i++)
        is_asked_for |= config_asks_for_log(definition->sources[i]->config);
    if (!is_asked_for || (definition->n_sources == 0 && definition->leg == NULL))
        return true;
    return fail(error,
                "a changefeed with many sources cannot have a redo log, since they have no point in common\n"
                "hint: Leave consistent.level out, or give each source a changefeed of its own.");
}

static bool locks_shards(const Pb__Config *config) {
    return config->shard_mode[0] != '\0' && !is_word(config->shard_mode, "none");
}

static bool check_kind(const Pb__Changefeed *definition, GError **error) {
    const char *scheme = g_uri_peek_scheme(definition->sink_uri);
    if (scheme == NULL || !g_str_has_prefix(scheme, "mysql"))
        return fail(error, "consistent.level is \"eventual\", but a redo log can only be applied to MySQL\n"
                           "hint: Leave consistent.level out, or give a mysql:// sink.");
    if (locks_shards(definition->config))
        return fail(error,
                    "a changefeed with a shard-mode cannot have a redo log, since a shard's DDL may wait "
                    "for others that are not in it\nhint: Leave consistent.level or shard-mode out.");
    return definition->config->consistent->storage[0] != '\0' ||
           fail(error, "consistent.level is \"eventual\", but consistent.storage is not set\n"
                       "hint: Give file:///folder or s3://bucket/prefix, somewhere that outlasts this host.");
}

ObjectStore *redo_open_storage(const Pb__Changefeed *definition, GError **error) {
    if (!check_sources(definition, error) || !check_kind(definition, error))
        return NULL;
    return object_store_open(definition->config->consistent->storage, "consistent.storage", error);
}

bool redo_check_definition(const Pb__Changefeed *definition, GError **error) {
    if (!redo_is_on(definition))
        return check_sources(definition, error);
    g_autoptr(ObjectStore) store = redo_open_storage(definition, error);
    return store != NULL;
}

char *redo_probe(const Pb__Config *config, const char *changefeed_id, GError **error) {
    if (!config_asks_for_log(config))
        return NULL;
    g_autoptr(ObjectStore) store =
        object_store_open(config->consistent->storage, "consistent.storage", error);
    g_autoptr(GPtrArray) writers = store == NULL ? NULL : redo_list_writers(store, changefeed_id, error);
    if (writers != NULL)
        return g_strdup(object_store_location(store));
    g_prefix_error(error, "could not reach the redo log: ");
    return NULL;
}

bool redo_check_storage(const Pb__Changefeed *definition, GPtrArray *warnings, GError **error) {
    g_autoptr(GError) cause = NULL;
    g_free(redo_probe(definition->config, definition->id, &cause));
    if (cause == NULL)
        return true;
    if (!error_is(cause, RF_ERROR_PASSING))
        return fail(error, "%s", cause->message);
    g_ptr_array_add(warnings, g_strdup(cause->message));
    return true;
}

static char *target_of(const Pb__Changefeed *definition) {
    g_autoptr(DbAddress) address = mysql_sink_address(definition->sink_uri, NULL);
    return address == NULL ? g_strdup("") : g_strdup_printf("%s:%u", address->host, address->port);
}

void redo_forget(const Pb__Changefeed *definition) {
    if (!redo_is_on(definition))
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(ObjectStore) store = redo_open_storage(definition, &error);
    g_autofree char *target = target_of(definition);
    if (store == NULL || !redo_erase(store, definition->id, target, &error))
        g_warning("the redo log of %s stays in its storage: %s", definition->id, error->message);
}

static uint64_t given_or(uint64_t given, uint64_t otherwise) {
    return given != 0 ? given : otherwise;
}

RedoSettings redo_settings(const Pb__Changefeed *definition) {
    const Pb__Consistent *given = definition->config->consistent;
    return (RedoSettings){
        .segment_bytes = given_or(given->max_log_size, DEFAULT_SEGMENT_MIB) * MIB,
        .flush_interval_ms = (int64_t)given_or(given->flush_interval_ms, DEFAULT_INTERVAL_MS),
        .meta_flush_interval_ms = (int64_t)given_or(given->meta_flush_interval_ms, DEFAULT_INTERVAL_MS),
        .compresses = is_word(given->compression, "lz4"),
    };
}

/* It clears what is known to have no say in which rows are logged, so that a new key counts until it is
 * named. */
static char *rules_digest(const Pb__Config *config, size_t rule_count) {
    Pb__Config part = *config;
    part.n_rules = rule_count == 1 && g_str_equal(config->rules[0], "*.*") ? 0 : rule_count;
    part.consistent = NULL;
    part.n_sink_options = 0;
    part.memory_quota = 0;
    part.enable_sync_point = false;
    part.sync_point_interval_ms = 0;
    part.error_stuck_ms = 0;
    part.synced_check_interval_s = 0;
    part.checkpoint_interval_s = 0;
    g_auto(Buffer) packed = {0};
    message_pack(&part, &packed);
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, packed.data, packed.size);
}

Pb__RedoMeta *redo_empty_meta(const Pb__Changefeed *definition, const Pb__Mark *checkpoint) {
    g_autofree char *target = target_of(definition);
    g_autofree char *digest = rules_digest(definition->config, definition->config->n_rules);
    Pb__RedoMeta meta = PB__REDO_META__INIT;
    meta.changefeed_id = definition->id;
    meta.target = target;
    meta.rules_digest = digest;
    meta.start_ts = checkpoint->ts;
    meta.checkpoint_ts = checkpoint->ts;
    meta.resolved = (Pb__Mark *)checkpoint;
    meta.target_ts = definition->target_ts;
    meta.ddl_overrides = definition->ddl_overrides;
    meta.n_ddl_overrides = definition->n_ddl_overrides;
    return message_copy(&meta);
}

/* Exclusions at the end of the rules only take tables away. */
bool redo_serves_config(const Pb__RedoMeta *meta, const Pb__Config *config) {
    for (size_t count = config->n_rules;; count--) {
        g_autofree char *digest = rules_digest(config, count);
        if (g_str_equal(digest, meta->rules_digest))
            return true;
        if (count == 0 || config->rules[count - 1][0] != '!')
            return false;
    }
}
