/* How this appliance and its changefeeds stand in the cluster, for the diagnosis and the metrics. */
#include "appliance/coordinator/cluster/state.h"
#include "appliance/coordinator/sight/exposition.h"
#include "appliance/runtime/lease.h"
#include "proto/duty.h"

static bool has_lease(const Cluster *cluster) {
    return membership_is_registered(cluster->membership) && lease_is_held(cluster->process);
}

static FeedStanding own_standing(const Cluster *cluster, const Docket *docket, const Pb__Duty *duty) {
    const char *trouble = membership_trouble(cluster->membership);
    if (!has_lease(cluster))
        return (FeedStanding){.kind = STANDING_NO_LEASE, .trouble = trouble};
    if (duty != NULL && duty->kind == PB__DUTY__KIND__MAINTAINER)
        return (FeedStanding){.kind = STANDING_HERE};
    const Pb__Member *heir = tenure_member(cluster, docket->assignment->heir);
    return (FeedStanding){.kind = STANDING_MOVING,
                          .appliance = (heir != NULL ? heir : docket_holder(cluster, docket))->address,
                          .trouble = docket->trouble != NULL ? docket->trouble : trouble};
}

/* The metrics of one that has no holder are given by the elected appliance. */
FeedStanding cluster_standing(const Cluster *cluster, const Changefeed *changefeed) {
    const Docket *docket = docket_find(cluster, changefeed->definition->id);
    const Pb__Member *holder = docket_holder(cluster, docket);
    const char *trouble = membership_trouble(cluster->membership);
    if (holder == NULL)
        return (FeedStanding){.kind = has_lease(cluster) ? STANDING_UNPLACED : STANDING_NO_LEASE,
                              .is_anothers = !membership_is_elected(cluster->membership),
                              .trouble = trouble};
    if (cluster_is_self(cluster, holder->id))
        return own_standing(cluster, docket, changefeed->duty);
    return (FeedStanding){.kind = STANDING_ELSEWHERE,
                          .is_anothers = true,
                          .appliance = holder->address,
                          .trouble = trouble,
                          .is_deputed = duty_is_deputy(changefeed->duty)};
}

bool cluster_check_health(const Cluster *cluster, GError **error) {
    const char *trouble = membership_trouble(cluster->membership);
    if (!has_lease(cluster))
        return refuse(error, API_UNHEALTHY, "this appliance holds no lease: %s",
                      trouble != NULL ? trouble : "it is about to ask for one\nhint: Try again.");
    return membership_elected(cluster->membership) != NULL ||
           refuse(error, API_UNHEALTHY, "no coordinator is elected\nhint: Try again.");
}

static void add_changefeeds(Series all, const Cluster *cluster) {
    size_t held = 0;
    size_t unplaced = 0;
    for (size_t i = 0; i < changefeeds_count(cluster->changefeeds); i++) {
        const Docket *docket = docket_find(cluster, changefeeds_at(cluster->changefeeds, i)->definition->id);
        held += docket != NULL && docket->is_held;
        unplaced += docket_holder(cluster, docket) == NULL;
    }
    series_gauge(all, "ringfeed_cluster_held_changefeeds", (double)held,
                 "Changefeeds that this appliance has.");
    series_gauge(all, "ringfeed_cluster_unplaced_changefeeds", (double)unplaced,
                 "Changefeeds that no appliance has.");
    series_counter(all, "ringfeed_cluster_takeovers_total", (double)cluster->takeovers,
                   "Changefeeds that this coordinator has taken on.");
    series_counter(all, "ringfeed_cluster_handovers_total", (double)cluster->handovers,
                   "Changefeeds that this coordinator has handed to another appliance.");
}

char *cluster_metrics(const Cluster *cluster) {
    const Pb__Member *self = members_find(cluster, cluster->settings->appliance_id);
    uint64_t ends_ms = ledger_get(&process_ledger(cluster->process)->cluster.lease_ends_ms);
    Series all = exposition_new();
    series_gauge(all, "ringfeed_cluster_appliances", (double)cluster->members->n_members,
                 "Appliances that hold a lease.");
    series_gauge(all, "ringfeed_cluster_elected", membership_is_elected(cluster->membership),
                 "1 on the appliance that places the changefeeds.");
    series_gauge(all, "ringfeed_cluster_draining", self != NULL && self->is_draining,
                 "1 while this appliance is drained.");
    series_gauge(all, "ringfeed_cluster_etcd_up", membership_trouble(cluster->membership) == NULL,
                 "1 while etcd answers.");
    series_gauge(all, "ringfeed_cluster_lease_seconds",
                 MAX((double)ends_ms - (double)lease_clock_ms(), 0) / 1000,
                 "How long this appliance may write without hearing from etcd.");
    series_counter(all, "ringfeed_cluster_forwarded_requests_total", (double)cluster->forwarded_requests,
                   "API requests that were sent on to another appliance.");
    add_changefeeds(all, cluster);
    return exposition_finish(all);
}
