/* What an order needs beyond what it does on a lone appliance. */
#include "appliance/coordinator/cluster/state.h"
#include "appliance/coordinator/orders.h"

enum {
    CLAIMS_MAX = 100 /* They must fit into one transaction of etcd's. */
};

G_STATIC_ASSERT(CLAIMS_MAX + 10 <= ETCD_TXN_STEPS_MAX);

/* Returns false. */
static bool blame_etcd(GError **error) {
    if (error != NULL && error_is(*error, RF_ERROR_PASSING)) {
        (*error)->domain = API_ERROR;
        (*error)->code = API_UNAVAILABLE;
    }
    return false;
}

/* The sink's state goes first, so that it is never behind the checkpoint that the record shows. */
bool order_store(Cluster *cluster, const Operation *operation, EtcdTxn *txn, GError **error) {
    return (sink_files_flush(cluster->sink_files, operation->id, error) &&
            etcd_records_put_with(cluster->records, operation->record, txn, error)) ||
           blame_etcd(error);
}

static char *place_key(uint32_t place) {
    return g_strdup_printf(KEYS_PLACES "%u", place);
}

/* Of two appliances that take one place at the same time, the second is refused here. */
static bool put(void *owner, Operation *operation, GError **error) {
    if (operation->claims->len > CLAIMS_MAX)
        return refuse(error, API_INVALID_PARAMETER,
                      "in a cluster, one order can add %d sources\nhint: Add the others with an update.",
                      CLAIMS_MAX);
    g_autoptr(EtcdTxn) txn = etcd_txn_new();
    for (guint i = 0; i < operation->claims->len; i++) {
        const PlaceClaim *claim = &g_array_index(operation->claims, PlaceClaim, i);
        g_autofree char *key = place_key(claim->place);
        etcd_txn_if_revision(txn, key, claim->stamp);
        etcd_txn_put(txn, key, slice_of_text(operation->id), 0);
    }
    if (operation->body != NULL)
        etcd_txn_put(txn, KEY_LAST_ORDER, slice_of_text(operation->id), 0);
    if (!order_store(owner, operation, txn, error))
        return false;
    g_array_set_size(operation->claims, 0);
    return true;
}

/* Without the record, nothing would keep the next changefeed of this id from a checkpoint left in etcd. */
static bool settle(void *owner, const Operation *operation, GError **error) {
    return sink_files_flush(((Cluster *)owner)->sink_files, operation->id, error);
}

/* The last to take it may still have it, by a record that is not mirrored yet. */
static bool claim_place(void *owner, PlaceClaim *claim) {
    const Cluster *cluster = owner;
    g_autofree char *key = place_key(claim->place);
    const EtcdEntry *entry = membership_get(cluster->membership, key);
    if (entry == NULL)
        return true;
    g_autofree char *taker = g_strndup((const char *)entry->value.data, entry->value.size);
    const Docket *docket = taker == NULL ? NULL : docket_find(cluster, taker);
    claim->stamp = entry->revision;
    return docket == NULL || !docket->is_stale;
}

static void warn_of_secrets(const Cluster *cluster, const Operation *operation) {
    bool defines = json_object_get(operation->body, "sink_uri") != NULL ||
                   json_object_get(operation->body, "source_uri") != NULL ||
                   json_object_get(operation->body, "sources") != NULL;
    if (!defines || operation->record == NULL)
        return;
    const char *warning = etcd_records_warning(cluster->settings, operation->record->definition);
    if (warning != NULL)
        g_ptr_array_add(operation->warnings, g_strdup(warning));
}

/* An order may change the sink's state after its last record. What fails here goes with the next. */
static bool run_order(void *owner, Operation *operation, OperationRun run, GError **error) {
    const Cluster *cluster = owner;
    if (run == order_create && operation->record == NULL &&
        !sink_files_fetch(cluster->sink_files, operation->id, 0, error))
        return blame_etcd(error);
    if (!run(operation, error))
        return blame_etcd(error);
    warn_of_secrets(cluster, operation);
    g_autoptr(GError) cause = NULL;
    if (operation->record != NULL && !sink_files_flush(cluster->sink_files, operation->id, &cause))
        order_warn(operation, operation->record, "etcd lacks the last change to the sink's state", cause);
    return true;
}

static bool has_stopped_elsewhere(void *owner, const Changefeed *part) {
    return stop_polls_agree(owner, part);
}

void order_hooks_install(Cluster *cluster) {
    static const OperationHooks hooks = {run_order, put, settle, claim_place, has_stopped_elsewhere};
    operations_set_hooks(cluster->operations, &hooks, cluster);
}
