/* Cuts each large table at boundaries of its regions, into ranges with equal numbers of them. */
#include "appliance/rules/table_rules.h"
#include "appliance/sources/tikv/codec/keys.h"
#include "appliance/sources/tikv/pd/boundary.h"
#include "appliance/sources/tikv/schema/snapshot.h"
#include "appliance/sources/tikv/tikv.h"

enum {
    DEFAULT_REGION_THRESHOLD = 10000,
    DEFAULT_REGIONS_PER_RANGE = 100,
    RANGES_MAX = 16, /* Each scans all the table's stored changes for its own. */
};

/* GBytes: where each of the table's regions begins, in order. A partition begins a new one. */
static GPtrArray *list_regions(TikvCluster *cluster, const TidbTable *table, GError **error) {
    g_autoptr(GPtrArray) starts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (guint i = 0; i < table->physical_ids->len; i++) {
        g_auto(TidbKeyRange) keys = tidb_rows_range(g_array_index(table->physical_ids, int64_t, i));
        GPtrArray *inner =
            tikv_cluster_region_starts(cluster, buffer_slice(&keys.start), buffer_slice(&keys.end), error);
        if (inner == NULL)
            return NULL;
        g_ptr_array_add(starts, key_bytes(buffer_slice(&keys.start)));
        g_ptr_array_extend_and_steal(starts, inner);
    }
    return g_steal_pointer(&starts);
}

static size_t count_ranges(const Pb__Config *config, size_t regions) {
    uint64_t threshold = config->region_threshold != 0 ? config->region_threshold : DEFAULT_REGION_THRESHOLD;
    uint64_t per_range = config->regions_per_span != 0 ? config->regions_per_span : DEFAULT_REGIONS_PER_RANGE;
    return regions <= threshold ? 1 : MIN((regions - 1) / per_range + 1, (size_t)RANGES_MAX);
}

static bool plan_table(TikvCluster *cluster, const Pb__Config *config, const TidbTable *table,
                       GPtrArray *plans, GError **error) {
    g_autoptr(GPtrArray) starts = list_regions(cluster, table, error);
    if (starts == NULL)
        return false;
    size_t ranges = count_ranges(config, starts->len);
    ProtobufCBinaryData keys[RANGES_MAX];
    Pb__TableSplit plan = PB__TABLE_SPLIT__INIT;
    plan.span = table->span;
    plan.keys = keys;
    for (size_t i = 1; i < ranges; i++)
        keys[plan.n_keys++] = field_of_slice(key_slice(starts->pdata[i * starts->len / ranges]));
    if (plan.n_keys > 0)
        g_ptr_array_add(plans, message_copy(&plan));
    return true;
}

/* With another unique key, a value could pass between two ranges, which have no order among them. */
static bool may_split(const TableRules *rules, const TidbTable *table) {
    return table->handle_is_only_key && table_rules_want_table(rules, table->database, table->name);
}

Pb__Located *tikv_plan_splits(const Pb__Locate *request, GError **error) {
    g_autoptr(TableRules) rules = table_rules_new(request->config, error);
    g_autoptr(TikvAddress) address = rules == NULL ? NULL : tikv_address_parse(request->source_uri, error);
    g_autoptr(TikvCluster) cluster = address == NULL ? NULL : tikv_cluster_open(address, error);
    g_autoptr(TidbCatalog) catalog =
        cluster == NULL ? NULL : tidb_snapshot_read(cluster, request->splits_ts, error);
    if (catalog == NULL)
        return NULL;
    g_autoptr(GPtrArray) tables = tidb_catalog_tables(catalog);
    g_autoptr(GPtrArray) plans = g_ptr_array_new_with_free_func(message_free);
    for (guint i = 0; i < tables->len; i++) {
        const TidbTable *table = tables->pdata[i];
        if (may_split(rules, table) && !plan_table(cluster, request->config, table, plans, error))
            return NULL;
    }
    Pb__Located located = PB__LOCATED__INIT;
    located.splits = (Pb__TableSplit **)plans->pdata;
    located.n_splits = plans->len;
    return message_copy(&located);
}
