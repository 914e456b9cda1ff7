/* The elected coordinator's own work: it writes the assignments that the placement asks for. */
#include "appliance/coordinator/cluster/state.h"

enum {
    CHANGES_MAX = 100 /* In one transaction. */
};

G_STATIC_ASSERT(CHANGES_MAX + 10 <= ETCD_TXN_STEPS_MAX);

static size_t number_of(const Cluster *cluster, const Pb__Member *member) {
    for (size_t i = 0; i < cluster->members->n_members; i++) {
        if (cluster->members->members[i] == member)
            return i;
    }
    return PLACEMENT_NOBODY;
}

static PlacementFeed describe(const Cluster *cluster, const Docket *docket) {
    const Pb__Assignment *assignment = docket->assignment;
    PlacementFeed feed = {.holder = PLACEMENT_NOBODY, .former = PLACEMENT_NOBODY, .heir = PLACEMENT_NOBODY};
    for (size_t i = 0; i < changefeed_part_count(docket->changefeed); i++)
        feed.runs |= changefeed_is_running(changefeed_part(docket->changefeed, i));
    feed.is_rooted = docket->changefeed->status->copy != NULL; /* Tables without a key would start over. */
    if (assignment == NULL)
        return feed;
    feed.holder = number_of(cluster, docket_holder(cluster, docket));
    feed.former = number_of(cluster, members_find(cluster, assignment->holder->appliance));
    feed.heir = number_of(cluster, tenure_member(cluster, assignment->heir));
    feed.is_moving = assignment->heir != NULL;
    return feed;
}

/* From the clock, so that it still rises after etcd has been restored from a backup. */
static uint64_t last_term(const Cluster *cluster) {
    const EtcdEntry *entry = membership_get(cluster->membership, KEY_TERM);
    Pb__Tenure *last = entry == NULL ? NULL : pb__tenure__unpack(NULL, entry->value.size, entry->value.data);
    uint64_t term = MAX(last == NULL ? 0 : last->term, (uint64_t)g_get_real_time());
    message_free(last);
    return term;
}

static void add_move(const Cluster *cluster, EtcdTxn *txn, const Docket *docket, const Pb__Member *member,
                     uint64_t term) {
    Pb__Tenure tenure = PB__TENURE__INIT;
    tenure.appliance = member->id;
    tenure.incarnation = view_entry(cluster, KEYS_MEMBERS, member->id)->revision;
    tenure.term = term;
    Pb__Assignment assignment = PB__ASSIGNMENT__INIT;
    assignment.holder = &tenure;
    if (docket_holder(cluster, docket) != NULL) {
        assignment.holder = docket->assignment->holder;
        assignment.heir = &tenure;
    }
    g_autofree char *key = g_strconcat(KEYS_ASSIGNMENTS, docket->id, NULL);
    etcd_txn_if_revision(txn, key, docket->assignment_revision);
    etcd_txn_put_message(txn, key, &assignment, 0);
}

static void on_committed(void *data, int64_t revision, const GError *error) {
    Cluster *cluster = data;
    cluster->is_assigning = false;
    cluster->is_due = true;
    if (error != NULL || revision > membership_revision(cluster->membership))
        cluster->assign_due_ms = process_now_ms(cluster->process) + CLUSTER_RETRY_MS;
    else if (revision == 0)
        cluster->assign_due_ms = process_now_ms(cluster->process) + PROCESS_TICK_MS / 2;
}

static void commit(Cluster *cluster, EtcdTxn *txn) {
    membership_guard(cluster->membership, txn);
    cluster->is_assigning = true;
    membership_commit(cluster->membership, txn, on_committed, cluster);
}

static void commit_moves(Cluster *cluster, const GPtrArray *dockets, const PlacementMove *moves,
                         size_t count) {
    const EtcdEntry *entry = membership_get(cluster->membership, KEY_TERM);
    Pb__Tenure last = PB__TENURE__INIT;
    last.term = last_term(cluster) + 1;
    EtcdTxn *txn = etcd_txn_new();
    etcd_txn_if_revision(txn, KEY_TERM, entry == NULL ? 0 : entry->revision);
    etcd_txn_put_message(txn, KEY_TERM, &last, 0);
    for (size_t i = 0; i < count; i++)
        add_move(cluster, txn, dockets->pdata[moves[i].feed], cluster->members->members[moves[i].appliance],
                 last.term);
    commit(cluster, txn);
}

/* One that is still being created here is left alone. */
static GPtrArray *list_placeable(const Cluster *cluster) {
    GPtrArray *dockets = g_ptr_array_new();
    for (size_t i = 0; i < changefeeds_count(cluster->changefeeds); i++) {
        Docket *docket = docket_find(cluster, changefeeds_at(cluster->changefeeds, i)->definition->id);
        if (docket_holder(cluster, docket) != NULL || !operations_has(cluster->operations, docket->id))
            g_ptr_array_add(dockets, docket);
    }
    return dockets;
}

static void place(Cluster *cluster) {
    g_autoptr(GPtrArray) dockets = list_placeable(cluster);
    g_autofree PlacementFeed *feeds = g_new(PlacementFeed, dockets->len);
    for (guint i = 0; i < dockets->len; i++)
        feeds[i] = describe(cluster, dockets->pdata[i]);
    const Pb__Members *members = cluster->members;
    g_autofree bool *is_draining = g_new(bool, members->n_members);
    for (size_t i = 0; i < members->n_members; i++)
        is_draining[i] = members->members[i]->is_draining;
    PlacementScene scene = {is_draining, members->n_members, feeds, dockets->len,
                            process_now_ms(cluster->process)};
    PlacementMove moves[CHANGES_MAX];
    size_t count = placement_plan(&cluster->placement, &scene, moves, CHANGES_MAX);
    if (count > 0)
        commit_moves(cluster, dockets, moves, count);
}

/* Its holder has died in the middle of a removal. */
static gboolean is_left_over(void *id, void *value, void *cluster) {
    const Docket *docket = value;
    return docket->assignment != NULL && !docket->is_stale &&
           (docket->changefeed == NULL || docket->changefeed->state == CHANGEFEED_REMOVED) &&
           docket_holder(cluster, docket) == NULL && !operations_has(((Cluster *)cluster)->operations, id);
}

static void clear_one_left_over(Cluster *cluster) {
    const Docket *docket = g_hash_table_find(cluster->dockets, is_left_over, cluster);
    if (docket == NULL)
        return;
    g_autofree char *key = g_strconcat(KEYS_ASSIGNMENTS, docket->id, NULL);
    EtcdTxn *txn = etcd_txn_new();
    etcd_txn_if_revision(txn, key, docket->assignment_revision);
    etcd_txn_delete(txn, key);
    commit(cluster, txn);
}

void assigner_act(Cluster *cluster) {
    if (!membership_is_elected(cluster->membership) || membership_trouble(cluster->membership) != NULL ||
        cluster->departure != DEPARTURE_NONE) {
        placement_note_change(&cluster->placement);
        return;
    }
    if (cluster->is_assigning || process_now_ms(cluster->process) < cluster->assign_due_ms)
        return;
    place(cluster);
    if (!cluster->is_assigning)
        clear_one_left_over(cluster);
}
