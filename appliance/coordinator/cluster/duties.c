/* Turns the assignments into this appliance's duties. */
#include "appliance/coordinator/cluster/state.h"
#include "appliance/runtime/faults.h"
#include "proto/duty.h"

enum {
    /* After a changefeed has left, so that its next appliance can read from this store. */
    KEEP_ROWS_MS = 60000
};

static bool wants_deputies(const Changefeed *changefeed) {
    for (size_t i = 0; i < changefeed_part_count(changefeed); i++) {
        if (changefeed_wants_deputies(changefeed_part(changefeed, i)))
            return true;
    }
    return false;
}

/* False if it cannot be told yet: a run that an earlier coordinator has ordered must go on meanwhile. */
static bool choose_duty(const Cluster *cluster, Docket *docket, Pb__Duty *duty) {
    if (!membership_is_registered(cluster->membership))
        return cluster->has_been_registered || cluster->needs_lease;
    const Pb__Member *holder = docket_holder(cluster, docket);
    if (holder == NULL || (!docket->is_held && !wants_deputies(docket->changefeed)))
        return true;
    if (docket->is_held && docket->own_term != docket->assignment->holder->term)
        return docket->changefeed->duty != NULL;
    duty->maintainer = holder->id;
    duty->term = docket->assignment->holder->term;
    duty->cluster = (char *)membership_cluster(cluster->membership);
    if (!docket->is_held)
        duty->kind = PB__DUTY__KIND__DEPUTY;
    else if (!handover_follow(docket, process_now_ms(cluster->process)))
        duty->kind = PB__DUTY__KIND__MAINTAINER;
    return true;
}

static void give_duty(Cluster *cluster, Docket *docket) {
    const Pb__Member *holder = docket_holder(cluster, docket);
    changefeeds_set_maintainer(cluster->changefeeds, docket->changefeed,
                               holder == NULL ? NULL : holder->address);
    Pb__Duty duty = PB__DUTY__INIT;
    if (!choose_duty(cluster, docket, &duty))
        return;
    int64_t now_ms = process_now_ms(cluster->process);
    if (docket->is_held || duty_is_deputy(&duty))
        docket->keeps_rows_until_ms = now_ms + KEEP_ROWS_MS;
    docket->has_news |= changefeeds_set_duty(cluster->changefeeds, docket->changefeed, &duty,
                                             now_ms < docket->keeps_rows_until_ms);
}

static bool is_own(const Cluster *cluster, const Docket *docket) {
    return docket->assignment != NULL && cluster_is_self(cluster, docket->assignment->holder->appliance);
}

static void follow_assignment(Cluster *cluster, Docket *docket) {
    bool is_held = is_own(cluster, docket) && membership_is_registered(cluster->membership) &&
                   docket_holder(cluster, docket) != NULL;
    if (docket->is_held && !is_held) {
        docket->is_stale = true; /* What its collector reported counts no more. */
        docket_set_trouble(docket, NULL);
    }
    docket->is_held = is_held;
    /* It ran here before the appliance was restarted, and may well come back. */
    if (!cluster->has_loaded && is_own(cluster, docket))
        docket->keeps_rows_until_ms = process_now_ms(cluster->process) + KEEP_ROWS_MS;
    if (docket->changefeed != NULL)
        give_duty(cluster, docket);
    if (is_held)
        tenure_tend(cluster, docket);
}

static bool plays_dead_lease(const Cluster *cluster) {
    return cluster->has_been_registered && !membership_is_registered(cluster->membership) &&
           faults_ignore_lease();
}

void duties_follow(Cluster *cluster) {
    if (plays_dead_lease(cluster))
        return;
    g_autoptr(GList) dockets = g_hash_table_get_values(cluster->dockets);
    bool has_news = cluster->has_dropped || !cluster->has_loaded;
    for (const GList *next = dockets; next != NULL; next = next->next) {
        follow_assignment(cluster, next->data);
        has_news |= ((const Docket *)next->data)->has_news;
    }
    if (has_news)
        changefeeds_send_rosters(cluster->changefeeds);
    for (const GList *next = dockets; next != NULL; next = next->next) {
        Docket *docket = next->data;
        if (docket->has_news && docket->changefeed != NULL)
            changefeeds_send_orders(cluster->changefeeds, docket->changefeed->record);
        docket->has_news = false;
    }
    cluster->has_been_registered |= membership_is_registered(cluster->membership);
    cluster->has_dropped = false;
    cluster->has_loaded = true;
}

static bool is_given_up(const Cluster *cluster, uint32_t place) {
    if (!cluster->has_loaded) /* An earlier coordinator has marked the places that it knew. */
        return !ledger_get(&process_ledger(cluster->process)->feeds[place].sink_reached);
    const Changefeed *part = changefeeds_in_place(cluster->changefeeds, place);
    return part == NULL || (part->whole->duty != NULL && part->whole->duty->term == 0 && part->has_stopped);
}

/* An operation that began under one lease must not write under the next. */
bool duties_are_given_up(Cluster *cluster) {
    cluster->is_due |= !cluster->needs_lease;
    cluster->needs_lease = true;
    if (plays_dead_lease(cluster) || !operations_are_idle(cluster->operations))
        return false;
    for (uint32_t place = 0; place < LEDGER_FEEDS_MAX; place++) {
        if (!is_given_up(cluster, place))
            return false;
    }
    return true;
}
