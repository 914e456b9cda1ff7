/* The coordinator's part in a cluster. Every appliance mirrors all changefeeds from etcd. The elected one
 * gives each to an appliance, its holder, which runs it, carries out its orders and alone writes its record.
 * Until there is a holder, the elected one stands in.
 *
 * Coordinator dies: its successor finds all of this in etcd, and tells the other roles nothing before that.
 * Appliance dies:   its tenures end with its lease, and the elected one gives them to others. */
#pragma once

#include "appliance/coordinator/operation.h"
#include "appliance/coordinator/sight/readings.h"

typedef struct Cluster Cluster;

/* Does not block. It lives as long as the process. */
Cluster *cluster_start(Process *process, Changefeeds *changefeeds, GError **error);
/* cluster_on_turn gives them their turns. */
Operations *cluster_operations(const Cluster *cluster);
/* Adds the routes about the appliances, and has each request answered where its route says. */
void cluster_serve(Cluster *cluster, Api *api);

/* From another role, after the changefeeds have had it. */
void cluster_on_message(Cluster *cluster, const Pb__Control *control);
void cluster_on_link(Cluster *cluster, Role peer);
void cluster_on_tick(Cluster *cluster);
void cluster_on_turn(Cluster *cluster);
/* As RoleHandlers.may_stop. If the whole appliance is stopping, this leaves the cluster first. */
bool cluster_may_stop(Cluster *cluster);

/* Whether that changefeed's record is this appliance's to write, and etcd is there to take it. */
bool cluster_may_save(const Cluster *cluster, const char *id);
/* Valid for this turn. */
const Pb__Members *cluster_members(const Cluster *cluster);

/* The texts in it are valid for this turn. */
FeedStanding cluster_standing(const Cluster *cluster, const Changefeed *changefeed);
bool cluster_check_health(const Cluster *cluster, GError **error);
/* In Prometheus's format. The caller frees it. */
char *cluster_metrics(const Cluster *cluster);
