/* The routes of the API, by subject. */
#pragma once

#include "appliance/coordinator/cluster/cluster.h"
#include "appliance/coordinator/operation.h"
#include "appliance/coordinator/sight/sight.h"

/* What the handlers work on. It outlives the API. */
typedef struct {
    Process *process;
    Changefeeds *changefeeds;
    Operations *operations;
    Cluster *cluster; /* NULL without --etcd. */
    Sight *sight;
} RouteContext;

void appliance_routes_add(Api *api, RouteContext *context);
void changefeed_routes_add(Api *api, RouteContext *context);
void shard_lock_routes_add(Api *api, RouteContext *context);
/* Sets the context's `sight`. */
void sight_routes_add(Api *api, RouteContext *context);

/* The changefeed that the path names. If there is none, the request is refused. */
const Changefeed *route_find_changefeed(const RouteContext *context, ApiRequest *request);
/* The same for the changefeed or leg that ?id= names, or else the only changefeed. */
const Changefeed *route_choose_changefeed(const Changefeeds *changefeeds, ApiRequest *request);
/* An OperationAnswer that has only the warnings. */
json_t *route_answer_briefly(const Operation *operation, const Changefeed *changefeed, Process *process);
