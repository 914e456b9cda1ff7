/* The beginning and the end of this appliance's turn at a changefeed. Each step is found again from the
 * assignment, so a coordinator's death or an election leaves nothing half done. */
#include "appliance/coordinator/cluster/state.h"

typedef struct {
    Cluster *cluster;
    Docket *docket; /* For the loop. It lasts while there is an operation for its id. */
    Pb__Assignment *assignment;
    int64_t revision;
} Step;

static void end_step(Step *step, const GError *error) {
    docket_set_trouble(step->docket, error);
    if (error != NULL)
        step->docket->retry_ms = process_now_ms(step->cluster->process) + CLUSTER_RETRY_MS;
    message_free(step->assignment);
    g_free(step);
}

static void start_step(Cluster *cluster, Docket *docket, OperationRun run, ChoreDone done) {
    Step *step = g_new(Step, 1);
    *step = (Step){cluster, docket, message_copy(docket->assignment), docket->assignment_revision};
    operations_start_chore(cluster->operations, docket->id, run, done, step);
}

static bool take_over(Operation *operation, GError **error) {
    const Step *step = operation->chore;
    return sink_files_fetch(step->cluster->sink_files, operation->id, step->assignment->holder->term, error);
}

static void on_taken_over(void *chore, const GError *error) {
    Step *step = chore;
    if (error == NULL) {
        step->docket->own_term = step->assignment->holder->term;
        step->cluster->takeovers++;
        g_message("changefeed %s is assigned to this appliance", step->docket->id);
    }
    end_step(step, error);
}

/* An earlier try that got no answer may have succeeded, and the heir be at work. */
static bool hand_over(Operation *operation, GError **error) {
    const Step *step = operation->chore;
    g_autofree char *key = g_strconcat(KEYS_ASSIGNMENTS, operation->id, NULL);
    g_autoptr(EtcdEntry) entry = NULL;
    if (!etcd_get(membership_etcd(step->cluster->membership), key, &entry, error))
        return false;
    if (entry == NULL || entry->revision != step->revision)
        return true;
    Pb__Assignment next = PB__ASSIGNMENT__INIT;
    next.holder = step->assignment->heir;
    g_autoptr(EtcdTxn) txn = etcd_txn_new();
    etcd_txn_if_revision(txn, key, step->revision);
    etcd_txn_put_message(txn, key, &next, 0);
    return order_store(step->cluster, operation, txn, error);
}

static void on_handed_over(void *chore, const GError *error) {
    Step *step = chore;
    const Pb__Member *heir = tenure_member(step->cluster, step->assignment->heir);
    if (error == NULL) {
        step->cluster->handovers++;
        g_message("changefeed %s is handed over to %s", step->docket->id,
                  heir == NULL ? "an appliance that has since gone" : heir->address);
    }
    end_step(step, error);
}

static bool is_ready_to_hand_over(const Docket *docket) {
    const Changefeed *changefeed = docket->changefeed;
    const Pb__Duty *duty = changefeed->duty;
    if (docket->assignment->heir == NULL || duty == NULL || duty->kind != PB__DUTY__KIND__NONE ||
        duty->term != docket->own_term)
        return false;
    for (size_t i = 0; i < changefeed_part_count(changefeed); i++) {
        if (!changefeed_part(changefeed, i)->has_stopped)
            return false;
    }
    return true;
}

/* After a removal. That frees its places on the other appliances. */
static void let_go(Cluster *cluster, Docket *docket) {
    g_autofree char *key = g_strconcat(KEYS_ASSIGNMENTS, docket->id, NULL);
    EtcdTxn *txn = etcd_txn_new();
    etcd_txn_if_revision(txn, key, docket->assignment_revision);
    etcd_txn_delete(txn, key);
    membership_commit(cluster->membership, txn, NULL, NULL);
    docket->retry_ms = process_now_ms(cluster->process) + CLUSTER_RETRY_MS;
}

void tenure_tend(Cluster *cluster, Docket *docket) {
    if (docket->is_stale || cluster->departure != DEPARTURE_NONE ||
        process_now_ms(cluster->process) < docket->retry_ms ||
        membership_trouble(cluster->membership) != NULL || operations_has(cluster->operations, docket->id))
        return;
    if (docket->changefeed == NULL) {
        let_go(cluster, docket);
    } else if (docket->own_term != docket->assignment->holder->term) {
        start_step(cluster, docket, take_over, on_taken_over);
    } else if (is_ready_to_hand_over(docket)) {
        docket->left_term = docket->own_term;
        start_step(cluster, docket, hand_over, on_handed_over);
    }
}

/* Only for creating one. It is not assigned while that lasts. */
static bool stands_in(const Cluster *cluster, const Docket *docket, const char *id) {
    bool is_unknown = docket == NULL || (docket->changefeed == NULL && !docket->is_stale);
    return membership_is_elected(cluster->membership) && is_unknown &&
           changefeeds_find(cluster->changefeeds, id) == NULL;
}

bool tenure_may_write(const Cluster *cluster, const char *id) {
    const Docket *docket = docket_find(cluster, id);
    if (docket == NULL || docket->assignment == NULL)
        return stands_in(cluster, docket, id);
    uint64_t term = docket->assignment->holder->term;
    return docket->is_held && docket->own_term == term && docket->left_term != term &&
           changefeeds_find(cluster->changefeeds, id) != NULL;
}

bool tenure_takes_orders(const Cluster *cluster, const char *id) {
    return cluster->departure == DEPARTURE_NONE && tenure_may_write(cluster, id);
}
