#include "appliance/migration/shard_map.h"

#include "appliance/migration/table_list.h"
#include "appliance/sources/mysql/copy/copy_session.h"
#include "proto/shard_group.pb-c.h"
#include "proto/span.h"
#include "sinks/mysql/meta.h"

#define BASE_TABLES                                                                                          \
    "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type IN ('BASE TABLE', "     \
    "'SYSTEM VERSIONED', 'SEQUENCE') AND table_schema " IS_REPLICATED " ORDER BY 1, 2"

static void group_free(void *data) {
    ShardGroup *group = data;
    for (guint i = 0; i < group->shards->len; i++)
        g_free(shard_at(group, i)->span);
    g_array_unref(group->shards);
    g_free(group->key);
    g_free(group->target);
    g_free(group);
}

char *shard_describe(const GPtrArray *legs, const Shard *shard) {
    const Pb__Leg *leg = ((const Endpoints *)legs->pdata[shard->leg_number])->leg;
    return leg == NULL ? g_strdup(shard->span) : g_strconcat(shard->span, " of ", leg->source_id, NULL);
}

GArray *shard_extracted(const GPtrArray *legs, const Shard *shard) {
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    span_split(shard->span, &database, &table);
    return row_rules_extracted(((const Endpoints *)legs->pdata[shard->leg_number])->rows, database, table);
}

static ShardGroup *group_for(GPtrArray *groups, GHashTable *by_key, const char *target, bool folds_case) {
    g_autofree char *key = folds_case ? span_fold(target) : g_strdup(target);
    ShardGroup *group = g_hash_table_lookup(by_key, key);
    if (group != NULL)
        return group;
    group = g_new(ShardGroup, 1);
    *group = (ShardGroup){.key = g_steal_pointer(&key),
                          .target = g_strdup(target),
                          .shards = g_array_new(false, false, sizeof(Shard))};
    g_ptr_array_add(groups, group);
    g_hash_table_insert(by_key, group->key, group);
    return group;
}

static void add_shard(ShardGroup *group, const GPtrArray *legs, guint leg_number, const char *span) {
    const Endpoints *endpoints = legs->pdata[leg_number];
    Shard shard = {leg_number, g_strdup(span)};
    g_array_append_val(group->shards, shard);
    g_autoptr(GArray) extracted = shard_extracted(legs, &shard);
    group->is_merged |= group->shards->len > 1 || extracted->len > 0 ||
                        table_rules_merge_into(endpoints->tables, group->target);
}

static int by_key(const void *left, const void *right) {
    return strcmp((*(ShardGroup *const *)left)->key, (*(ShardGroup *const *)right)->key);
}

GPtrArray *shard_map_read(const GPtrArray *legs, Db *const *sources, bool folds_case, GError **error) {
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint number = 0; number < legs->len; number++) {
        const Endpoints *endpoints = legs->pdata[number];
        if (sources[number] == NULL)
            continue;
        g_autoptr(GPtrArray) spans = table_list_query(sources[number], BASE_TABLES, error);
        if (spans == NULL)
            return NULL;
        for (guint i = 0; i < spans->len; i++) {
            g_autofree char *target = table_rules_route_span(endpoints->tables, spans->pdata[i]);
            if (endpoints_take_table(endpoints, spans->pdata[i]))
                add_shard(group_for(groups, known, target, folds_case), legs, number, spans->pdata[i]);
        }
    }
    g_ptr_array_sort(groups, by_key);
    return g_steal_pointer(&groups);
}

/* One that cannot be read counts as merged, which only keeps a repair away. */
static bool says_merged(Slice record) {
    Pb__ShardGroup *stored = pb__shard_group__unpack(NULL, record.size, record.data);
    bool is_merged = stored == NULL || stored->is_merged;
    message_free(stored);
    return is_merged;
}

bool shard_map_recall_merges(GPtrArray *groups, const Endpoints *endpoints, Db *target, GError **error) {
    g_autofree char *id = meta_changefeed_literal(endpoints->leg == NULL ? endpoints->changefeed_id
                                                                         : endpoints->leg->changefeed_id);
    g_autoptr(DbRows) rows =
        db_query(target, error, "SELECT target, record FROM ringfeed_meta.shard_group WHERE whole = %s", id);
    if (rows == NULL && !copy_session_found_nothing(target))
        return false;
    g_clear_error(error);
    g_autoptr(GHashTable) merged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (MYSQL_ROW row = NULL; rows != NULL && (row = mysql_fetch_row(rows)) != NULL;) {
        if (says_merged(slice_of(row[1], mysql_fetch_lengths(rows)[1])))
            g_hash_table_add(merged, span_fold(row[0]));
    }
    for (guint i = 0; i < groups->len; i++) {
        ShardGroup *group = groups->pdata[i];
        g_autofree char *folded = span_fold(group->target);
        group->is_merged |= g_hash_table_contains(merged, folded);
    }
    return true;
}
