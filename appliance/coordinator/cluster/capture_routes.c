/* The routes about a cluster's appliances, which TiCDC calls captures. */
#include "appliance/coordinator/cluster/state.h"
#include "appliance/coordinator/status_json.h"

#include <unistd.h>

/* TiCDC's */
enum {
    LIVENESS_ALIVE,
    LIVENESS_DRAINING,
    LIVENESS_STOPPING,
};

static int liveness(const Cluster *cluster) {
    const Pb__Member *self = members_find(cluster, cluster->settings->appliance_id);
    if (cluster->departure != DEPARTURE_NONE)
        return LIVENESS_STOPPING;
    return self != NULL && self->is_draining ? LIVENESS_DRAINING : LIVENESS_ALIVE;
}

static void get_status(void *context, ApiRequest *request) {
    const Cluster *cluster = context;
    api_answer(request, HTTP_OK,
               json_pack("{ss ss so so si sb si}", "version", RINGFEED_VERSION, "git_hash", "", "id",
                         json_text(cluster->settings->appliance_id), "cluster_id",
                         json_text(cluster->settings->name), "pid", getppid(), "is_owner",
                         membership_is_elected(cluster->membership), "liveness", liveness(cluster)));
}

/* One that is on its way counts at both ends. */
static size_t count_changefeeds(const Cluster *cluster, const Pb__Member *member) {
    size_t count = 0;
    for (size_t i = 0; i < changefeeds_count(cluster->changefeeds); i++) {
        const Docket *docket = docket_find(cluster, changefeeds_at(cluster->changefeeds, i)->definition->id);
        if (docket != NULL && docket->assignment != NULL)
            count += docket_holder(cluster, docket) == member ||
                     tenure_member(cluster, docket->assignment->heir) == member;
    }
    return count;
}

static json_t *capture_json(const Cluster *cluster, const Pb__Member *member) {
    bool is_elected = g_strcmp0(member->id, membership_elected(cluster->membership)) == 0;
    return json_pack("{so sb so so so sb sI}", "id", json_text(member->id), "is_owner", is_elected, "address",
                     json_text(member->address), "cluster_id", json_text(cluster->settings->name), "version",
                     json_text(member->version), "is_draining", member->is_draining, "changefeed_count",
                     (json_int_t)count_changefeeds(cluster, member));
}

static void get_captures(void *context, ApiRequest *request) {
    const Cluster *cluster = context;
    json_t *items = json_array();
    for (size_t i = 0; i < cluster->members->n_members; i++)
        json_array_append_new(items, capture_json(cluster, cluster->members->members[i]));
    api_answer(request, HTTP_OK,
               json_pack("{sI so}", "total", (json_int_t)json_array_size(items), "items", items));
}

/* If there is none, the request is refused. */
static const Pb__Member *find_capture(const Cluster *cluster, ApiRequest *request) {
    const Pb__Member *member = members_find_named(cluster, api_path_id(request));
    if (member == NULL)
        api_refuse(request, API_NO_SUCH_CAPTURE,
                   "the cluster has no appliance \"%.200s\"\nhint: `ringfeed capture list` shows them.",
                   api_path_id(request));
    return member;
}

static json_int_t count_deputed_tables(const Cluster *cluster) {
    uint64_t count = 0;
    for (uint32_t place = 0; place < LEDGER_FEEDS_MAX; place++) {
        const Changefeed *part = changefeeds_in_place(cluster->changefeeds, place);
        count += part == NULL ? 0 : part->deputed_tables;
    }
    return (json_int_t)count;
}

static void get_capture(void *context, ApiRequest *request) {
    const Cluster *cluster = context;
    const Pb__Member *member = find_capture(cluster, request);
    if (member == NULL)
        return;
    json_t *json = capture_json(cluster, member);
    if (cluster_is_self(cluster, member->id)) {
        uint64_t guests = ledger_get(&process_ledger(cluster->process)->guest_count);
        json_object_set_new(json, "deputy_table_count", json_integer(count_deputed_tables(cluster)));
        json_object_set_new(json, "guest_count", json_integer((json_int_t)guests));
    }
    api_answer(request, HTTP_OK, json);
}

static void on_committed(void *request, int64_t revision, const GError *error) {
    if (error != NULL)
        api_refuse(request, API_UNAVAILABLE, "%s", error->message);
    else if (revision == 0)
        api_refuse(request, API_UNAVAILABLE,
                   "the cluster's appliances have changed meanwhile\nhint: Try again.");
    else
        api_answer(request, HTTP_OK, json_object());
}

static void commit(const Cluster *cluster, EtcdTxn *txn, ApiRequest *request) {
    etcd_txn_put(txn, KEY_LAST_ORDER, slice_of_text(api_path_id(request)), 0);
    membership_commit(cluster->membership, txn, on_committed, request);
}

static void require_as_in_view(const Cluster *cluster, EtcdTxn *txn, const char *prefix, const char *id) {
    g_autofree char *key = g_strconcat(prefix, id, NULL);
    const EtcdEntry *entry = membership_get(cluster->membership, key);
    etcd_txn_if_revision(txn, key, entry == NULL ? 0 : entry->revision);
}

static const Pb__Member *find_other_worker(const Cluster *cluster, const Pb__Member *member) {
    for (size_t i = 0; i < cluster->members->n_members; i++) {
        if (cluster->members->members[i] != member && !cluster->members->members[i]->is_draining)
            return cluster->members->members[i];
    }
    return NULL;
}

/* The conditions keep two drains at once from leaving nobody. */
static void post_drain(void *context, ApiRequest *request) {
    const Cluster *cluster = context;
    const Pb__Member *member = find_capture(cluster, request);
    if (member == NULL)
        return;
    const Pb__Member *other = find_other_worker(cluster, member);
    if (other == NULL) {
        api_refuse(
            request, API_SCHEDULING_REFUSED,
            "no other appliance could take the work of the one at %s\nhint: Start another, or undo the "
            "drain of one.",
            member->address);
        return;
    }
    g_autofree char *key = g_strconcat(KEYS_DRAINS, member->id, NULL);
    EtcdTxn *txn = etcd_txn_new();
    require_as_in_view(cluster, txn, KEYS_MEMBERS, member->id);
    require_as_in_view(cluster, txn, KEYS_DRAINS, member->id);
    require_as_in_view(cluster, txn, KEYS_MEMBERS, other->id);
    require_as_in_view(cluster, txn, KEYS_DRAINS, other->id);
    etcd_txn_put(txn, key, slice_of_text(""), view_entry(cluster, KEYS_MEMBERS, member->id)->lease);
    commit(cluster, txn, request);
}

static void delete_drain(void *context, ApiRequest *request) {
    const Cluster *cluster = context;
    const Pb__Member *member = find_capture(cluster, request);
    if (member == NULL)
        return;
    g_autofree char *key = g_strconcat(KEYS_DRAINS, member->id, NULL);
    EtcdTxn *txn = etcd_txn_new();
    require_as_in_view(cluster, txn, KEYS_DRAINS, member->id);
    etcd_txn_delete(txn, key);
    commit(cluster, txn, request);
}

void capture_routes_add(Cluster *cluster, Api *api) {
    static const ApiRoute routes[] = {
        {"GET", "/status", get_status, API_GUARDED, API_AT_ONCE},
        {"GET", "/api/v2/status", get_status, API_GUARDED, API_AT_ONCE},
        {"GET", "/api/v2/captures", get_captures, API_GUARDED, API_AT_ANY},
        {"GET", "/api/v2/captures/{id}", get_capture, API_GUARDED, API_AT_CAPTURE},
        {"POST", "/api/v2/captures/{id}/drain", post_drain, API_GUARDED, API_AT_ANY},
        {"DELETE", "/api/v2/captures/{id}/drain", delete_drain, API_GUARDED, API_AT_ANY},
        {0},
    };
    api_add_routes(api, routes, cluster);
}
