#include "appliance/coordinator/cluster/state.h"

enum {
    LAST_SAVE_LIMIT_MS = 1500
};

static void on_key(void *owner, const char *key) {
    mirror_on_key(owner, key);
}

static void on_change(void *owner) {
    Cluster *cluster = owner;
    members_follow(cluster);
    cluster->is_due = true;
}

static bool has_no_duties(void *owner) {
    return duties_are_given_up(owner);
}

static void on_talk(void *owner, const char *sender, const Pb__Control *control, Slice body) {
    Cluster *cluster = owner;
    stop_polls_on_talk(cluster, sender, control);
    forwarder_on_talk(cluster->forwarder, sender, control->capture, body);
}

static void on_lost(void *owner, const char *appliance) {
    forwarder_on_lost(((Cluster *)owner)->forwarder, appliance);
}

Cluster *cluster_start(Process *process, Changefeeds *changefeeds, GError **error) {
    static const MembershipHandlers handlers = {on_key, on_change, has_no_duties};
    g_autofree Cluster *cluster = g_new0(Cluster, 1);
    cluster->process = process;
    cluster->settings = process_settings(process)->cluster;
    cluster->changefeeds = changefeeds;
    cluster->membership = membership_start(process, &handlers, cluster, error);
    if (cluster->membership == NULL)
        return NULL;
    cluster->members = message_copy(&(Pb__Members)PB__MEMBERS__INIT);
    cluster->records = records_in_etcd(cluster->membership);
    cluster->operations = operations_new(process, changefeeds, cluster->records);
    cluster->sink_files = sink_files_new(process, cluster->membership);
    cluster->talk = talk_new(process, cluster->membership);
    talk_listen(cluster->talk, PB__CONTROL__MESSAGE_CAPTURE, on_talk, on_lost, cluster);
    cluster->log_coordinator = log_coordinator_new(process, cluster->membership, cluster->talk);
    mirror_start(cluster);
    order_hooks_install(cluster);
    return g_steal_pointer(&cluster);
}

Operations *cluster_operations(const Cluster *cluster) {
    return cluster->operations;
}

void cluster_serve(Cluster *cluster, Api *api) {
    cluster->forwarder = forwarder_start(cluster, api);
    capture_routes_add(cluster, api);
}

void cluster_on_message(Cluster *cluster, const Pb__Control *control) {
    if (control->message_case == PB__CONTROL__MESSAGE_STATUS)
        cluster->is_due |= control->status->state == PB__STATUS__STATE__STOPPED;
    else if (control->message_case == PB__CONTROL__MESSAGE_REUSE)
        log_coordinator_on_message(cluster->log_coordinator, control);
}

void cluster_on_link(Cluster *cluster, Role peer) {
    if (!cluster->has_loaded)
        return;
    if (peer == ROLE_COLLECTOR)
        members_send(cluster);
    changefeeds_on_link(cluster->changefeeds, peer);
}

static bool has_collector(const Cluster *cluster) {
    return ledger_get(&process_ledger(cluster->process)->roles[ROLE_COLLECTOR].pid) != 0;
}

/* One that keeps dying never reports, and would tie its changefeeds to this appliance. */
void cluster_on_tick(Cluster *cluster) {
    if (!has_collector(cluster))
        changefeeds_on_no_collector(cluster->changefeeds);
    cluster->is_due = true;
}

static void follow_view(Cluster *cluster) {
    cluster->is_due = false;
    mirror_follow(cluster);
    duties_follow(cluster);
    assigner_act(cluster);
}

/* Requests come last, so that they meet dockets that agree with the view and with the operations. */
void cluster_on_turn(Cluster *cluster) {
    membership_on_turn(cluster->membership);
    cluster->is_due |= operations_on_turn(cluster->operations);
    if (cluster->is_due && membership_has_view(cluster->membership))
        follow_view(cluster);
    sink_files_on_turn(cluster->sink_files, cluster->changefeeds);
    talk_on_turn(cluster->talk);
    forwarder_on_turn(cluster->forwarder);
}

bool cluster_may_save(const Cluster *cluster, const char *id) {
    return cluster->departure <= DEPARTURE_STOPPING && membership_trouble(cluster->membership) == NULL &&
           tenure_may_write(cluster, id);
}

/* The collector has saved its last checkpoints, and some sinks keep those in the data folder. */
static void save_all(Cluster *cluster) {
    for (size_t i = 0; i < changefeeds_count(cluster->changefeeds); i++) {
        const Changefeed *changefeed = changefeeds_at(cluster->changefeeds, i);
        const char *id = changefeed->definition->id;
        if (changefeed->state != CHANGEFEED_STOPPED && cluster_may_save(cluster, id))
            operations_start(cluster->operations, id, NULL, operation_save, NULL);
    }
}

/* The lease may end early only once the collector is gone for good. */
bool cluster_may_stop(Cluster *cluster) {
    const Ledger *ledger = process_ledger(cluster->process);
    int64_t now_ms = process_now_ms(cluster->process);
    if (!ledger_get(&ledger->is_stopping))
        return true;
    if (cluster->departure == DEPARTURE_NONE)
        cluster->departure = DEPARTURE_STOPPING;
    if (cluster->departure == DEPARTURE_STOPPING && !has_collector(cluster)) {
        save_all(cluster);
        cluster->departure = DEPARTURE_SAVING;
        cluster->leave_due_ms = now_ms + LAST_SAVE_LIMIT_MS;
    }
    if (cluster->departure == DEPARTURE_SAVING &&
        (operations_are_idle(cluster->operations) || now_ms >= cluster->leave_due_ms)) {
        cluster->departure = DEPARTURE_LEAVING;
        membership_leave(cluster->membership);
    }
    return cluster->departure == DEPARTURE_LEAVING && membership_has_left(cluster->membership);
}
