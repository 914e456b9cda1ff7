/* GET /api/v2/changefeeds/{id}/tables and POST …/move_table. The maintainer's collector answers both. */
#pragma once

#include "appliance/coordinator/relay.h"
#include "appliance/coordinator/routes.h"

/* The requests wait in `relay`. */
void table_routes_add(Api *api, const RouteContext *context, Relay *relay);
void table_routes_on_answer(Relay *relay, const Pb__TableOrder *answer);
