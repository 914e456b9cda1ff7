/* Sources that are one server, and shards that do not fit together. */
#include "appliance/migration/check_shards_private.h"
#include "appliance/migration/column_match.h"
#include "appliance/migration/grants.h"
#include "appliance/sources/mysql/copy/copy_session.h"

static const Endpoints *leg_at(const ShardCheck *check, guint number) {
    return check->legs->pdata[number];
}

/* Addresses can differ for one server, but a lock is on one. `servers` gets, for each leg, the number of the
 * first that has the same server. */
static bool find_servers(const ShardCheck *check, guint *servers, GError **error) {
    g_autofree char *random = g_uuid_string_random();
    for (guint i = 0; i < check->legs->len; i++) {
        servers[i] = i;
        if (check->sources[i] == NULL)
            continue;
        for (guint first = 0; first < i && servers[i] == i; first++) {
            g_autofree char *holder =
                db_value(check->sources[i], error, "SELECT IS_USED_LOCK('ringfeed-%s-%u')", random, first);
            if (holder == NULL)
                return false;
            servers[i] = holder[0] == '\0' ? i : first;
        }
        if (!db_runf(check->sources[i], error, "DO GET_LOCK('ringfeed-%s-%u', 0)", random, i))
            return false;
    }
    return true;
}

/* A table that two legs both bring from one server to one place, or NULL. */
static const char *table_taken_twice(const GPtrArray *groups, guint first, guint second) {
    for (guint number = 0; number < groups->len; number++) {
        const ShardGroup *group = groups->pdata[number];
        g_autoptr(GHashTable) of_first = g_hash_table_new(g_str_hash, g_str_equal);
        for (guint i = 0; i < group->shards->len; i++) {
            const Shard *shard = shard_at(group, i);
            if (shard->leg_number == first)
                g_hash_table_add(of_first, shard->span);
            else if (shard->leg_number == second && g_hash_table_contains(of_first, shard->span))
                return shard->span;
        }
    }
    return NULL;
}

static bool have_same_config(const Endpoints *one, const Endpoints *other) {
    g_auto(Buffer) first = {0};
    g_auto(Buffer) second = {0};
    message_pack(one->config, &first);
    message_pack(other->config, &second);
    return slice_equal(buffer_slice(&first), buffer_slice(&second));
}

static bool report_same_server(ShardCheck *check, guint first, guint second, GError **error) {
    g_autoptr(GPtrArray) groups = shard_map_read(check->legs, check->sources, false, error);
    if (groups == NULL)
        return false;
    const char *first_id = leg_at(check, first)->leg->source_id;
    const char *second_id = leg_at(check, second)->leg->source_id;
    const char *twice = have_same_config(leg_at(check, first), leg_at(check, second))
                            ? "every table"
                            : table_taken_twice(groups, first, second);
    if (twice != NULL)
        findings_add(
            check->findings, FINDING_FAILURE, "distinct sources",
            "the sources %s and %s are one server, and both take %s, whose changes would arrive twice\n"
            "hint: Mend the address of one, or give each other tables.",
            first_id, second_id, twice);
    else
        findings_add(
            check->findings, FINDING_WARNING, "distinct sources",
            "the sources %s and %s are one server\nhint: See that their rules never take the same table.",
            first_id, second_id);
    return true;
}

static bool check_distinct(ShardCheck *check, GError **error) {
    g_autofree guint *servers = g_new(guint, check->legs->len);
    if (!find_servers(check, servers, error))
        return false;
    for (guint second = 0; second < check->legs->len; second++) {
        for (guint first = 0; first < second; first++) {
            if (servers[first] == servers[second] && !report_same_server(check, first, second, error))
                return false;
        }
    }
    if (check->findings->len == 0)
        findings_add(check->findings, FINDING_OK, "distinct sources", "no two are one server");
    return true;
}

static CatalogTable *read_shard(const ShardCheck *check, const Shard *shard, GError **error) {
    return catalog_read_table(check->sources[shard->leg_number], shard->span, error);
}

/* The caller frees it. */
static char *unique_keys_of(const CatalogTable *table) {
    GString *text = g_string_new(NULL);
    for (guint number = 0; number < table->unique_keys->len; number++) {
        const CatalogKey *key = table->unique_keys->pdata[number];
        g_string_append(text, number == 0 ? "(" : ", (");
        for (guint i = 0; i < key->columns->len; i++)
            g_string_append_printf(text, "%s%s", i == 0 ? "" : ", ",
                                   catalog_column(table, g_array_index(key->columns, guint, i))->quoted_name);
        g_string_append_c(text, ')');
    }
    return g_string_free(text, false);
}

/* NULL if they are alike. The caller frees it. */
static char *definition_fault(const CatalogTable *one, const CatalogTable *other) {
    if (one->columns->len != other->columns->len)
        return g_strdup_printf("%u columns against %u", one->columns->len, other->columns->len);
    char *fault = column_match_fault(one, other, one->columns->len);
    g_autofree char *own_keys = unique_keys_of(one);
    g_autofree char *other_keys = unique_keys_of(other);
    if (fault != NULL || g_str_equal(own_keys, other_keys))
        return fault;
    return g_strdup_printf("the unique keys are [%s] against [%s]", own_keys, other_keys);
}

/* Sets *are_alike. */
static bool check_definitions(ShardCheck *check, const ShardGroup *group, const CatalogTable *first,
                              bool *are_alike, GError **error) {
    *are_alike = true;
    for (guint i = 1; i < group->shards->len && *are_alike; i++) {
        g_autoptr(CatalogTable) other = read_shard(check, shard_at(group, i), error);
        if (other == NULL)
            return false;
        g_autofree char *fault = definition_fault(first, other);
        g_autofree char *first_name = shard_describe(check->legs, shard_at(group, 0));
        g_autofree char *other_name = shard_describe(check->legs, shard_at(group, i));
        *are_alike = fault == NULL;
        if (fault != NULL)
            findings_add(check->findings, FINDING_WARNING, "shard definitions",
                         "%s and %s both go to %s, but differ: %s\nhint: Make the shards alike before the "
                         "changefeed starts, and check again.",
                         first_name, other_name, group->target, fault);
    }
    return true;
}

static void check_merged_table(ShardCheck *check, const ShardGroup *group, const CatalogTable *merged) {
    if (!merged->is_transactional || merged->is_versioned)
        findings_add(
            check->findings, FINDING_FAILURE, "merged tables",
            "%s %s, so shards cannot share it\nhint: Create it on the target as a plain InnoDB table.",
            group->target, merged->is_versioned ? "is system-versioned" : "has no transactions");
}

/* Leaves *table NULL if the target lacks it. */
static bool read_merged_table(const ShardCheck *check, const ShardGroup *group, CatalogTable **table,
                              GError **error) {
    *table = check->target == NULL ? NULL : catalog_read_table(check->target, group->target, error);
    if (check->target == NULL || *table != NULL)
        return true;
    if (!copy_session_found_nothing(check->target))
        return false;
    g_clear_error(error);
    return true;
}

static bool check_group(ShardCheck *check, const ShardGroup *group, GError **error) {
    g_autoptr(CatalogTable) first = read_shard(check, shard_at(group, 0), error);
    g_autoptr(CatalogTable) on_target = NULL;
    bool are_alike = false;
    if (first != NULL && first->is_sequence)
        return true;
    if (first == NULL || !read_merged_table(check, group, &on_target, error) ||
        !check_definitions(check, group, first, &are_alike, error))
        return false;
    const CatalogTable *merged = on_target == NULL ? first : on_target;
    check_merged_table(check, group, merged);
    return !are_alike || check_shard_keys(check, group, first, merged, error);
}

static void check_sight(ShardCheck *check) {
    for (guint i = 0; i < check->legs->len; i++) {
        g_autoptr(Grants) grants = check->sources[i] == NULL ? NULL : grants_read(check->sources[i], NULL);
        if (grants != NULL && !grants_have(grants, "SELECT", NULL))
            findings_add(check->findings, FINDING_WARNING, "merged tables",
                         "the account on %s may not read every table, so shards there may go unchecked, and "
                         "unnamed if a key collides\nhint: Grant it SELECT.",
                         leg_at(check, i)->source->label);
    }
}

static bool check_groups(ShardCheck *check, GError **error) {
    g_autoptr(GPtrArray) groups = shard_map_read(check->legs, check->sources, false, error);
    if (groups == NULL)
        return false;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < groups->len; i++) {
        const ShardGroup *group = groups->pdata[i];
        if (group->shards->len < 2)
            continue;
        g_ptr_array_add(names, g_strdup_printf("%s from %u shards", group->target, group->shards->len));
        if (!check_group(check, group, error))
            return false;
    }
    g_autofree char *list = names_in_brief(names);
    if (names->len > 0)
        findings_add(check->findings, FINDING_OK, "merged tables", "%s", list);
    if (names->len > 0 || check->legs->len > 1)
        check_sight(check);
    return true;
}

static Db *connect_briefly(const DbAddress *address) {
    g_autoptr(Db) db = db_connect(address, NULL);
    return db != NULL && db_runf(db, NULL, "SET lock_wait_timeout = 1") ? g_steal_pointer(&db) : NULL;
}

Findings *check_shards(const GPtrArray *legs, CheckDepth depth) {
    const Endpoints *first = legs->pdata[0];
    if (first->source == NULL || first->target == NULL || (legs->len == 1 && first->config->n_routes == 0))
        return findings_new();
    g_autofree Db **sources = g_new(Db *, legs->len);
    for (guint i = 0; i < legs->len; i++)
        sources[i] = connect_briefly(((const Endpoints *)legs->pdata[i])->source);
    g_autoptr(Db) target = depth == CHECK_IN_FULL ? connect_briefly(first->target) : NULL;
    ShardCheck check = {legs, sources, target, findings_new()};
    g_autoptr(GError) error = NULL;
    if (legs->len == 1 || check_distinct(&check, &error)) {
        if (depth == CHECK_IN_FULL)
            check_groups(&check, &error);
    }
    if (error != NULL && depth == CHECK_IN_FULL)
        findings_add(check.findings, FINDING_FAILURE, "merged tables", "%s", error->message);
    for (guint i = 0; i < legs->len; i++)
        g_clear_pointer(&sources[i], db_close);
    return check.findings;
}
