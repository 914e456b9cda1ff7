#include "proto/holding.h"

#include "proto/scope.h"

bool holding_is_own(const Pb__Holding *holding, const Pb__Need *need) {
    return holding->origin == need->checkpoint->origin &&
           g_str_equal(holding->changefeed_id, need->changefeed_id);
}

/* A server's name alone proves little: many a MariaDB has the server id 1. */
static bool is_of_source(const Pb__Holding *holding, const Pb__Need *need) {
    bool has_route = holding->route[0] != '\0' && g_str_equal(holding->route, need->route);
    return (has_route || holding_is_own(holding, need)) &&
           g_str_equal(holding->server, need->checkpoint->server) &&
           holding->ts_base == need->checkpoint->ts_base;
}

static bool is_past(const Pb__Holding *holding, const Pb__Need *need) {
    return holding->resolved_ts > need->checkpoint->ts;
}

bool holding_fits(const Pb__Holding *holding, const Pb__Need *need) {
    if (need->checkpoint == NULL || holding->floor_ts > need->checkpoint->ts)
        return false;
    bool has_rows = holding->is_moving || (is_past(holding, need) && !need->is_lasting);
    return has_rows && is_of_source(holding, need) && scope_contains(holding->scope, need->scope);
}

/* One that moves also bridges the time that the guest's own stream takes to start. */
bool holding_is_better(const Pb__Holding *holding, const Pb__Holding *other, const Pb__Need *need) {
    if (other == NULL)
        return true;
    if (is_past(holding, need) != is_past(other, need))
        return is_past(holding, need);
    if (holding->is_moving != other->is_moving)
        return holding->is_moving;
    return holding->resolved_ts > other->resolved_ts;
}
