/* The routes of the API, by subject. */
#pragma once

#include "appliance/coordinator/operation.h"
#include "appliance/coordinator/sight/sight.h"

/* What the handlers work on. It outlives the API. */
typedef struct {
    Process *process;
    Changefeeds *changefeeds;
    Operations *operations; /* NULL under `ringfeed run`. */
} RouteContext;

void appliance_routes_add(Api *api, RouteContext *context);
void changefeed_routes_add(Api *api, RouteContext *context);
Sight *sight_routes_add(Api *api, RouteContext *context);

/* The changefeed that ?id= names, or else the only one. If there is none, the request is refused.
 */
const Changefeed *route_choose_changefeed(const Changefeeds *changefeeds, ApiRequest *request);
