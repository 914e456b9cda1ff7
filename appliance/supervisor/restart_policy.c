#include "appliance/supervisor/restart_policy.h"

#include "proto/backoff.h"

void role_started(RoleHistory *history, int64_t now_ms) {
    history->started_ms = now_ms;
    history->silent_ms = 0;
}

int64_t role_died(RoleHistory *history, int64_t now_ms) {
    bool early = now_ms - history->started_ms < EARLY_DEATH_MS;
    history->early_deaths = early ? history->early_deaths + 1 : 0;
    return now_ms + backoff_ms(history->early_deaths);
}

bool role_is_hung(RoleHistory *history, uint64_t heartbeat) {
    history->silent_ms = heartbeat == history->last_heartbeat ? history->silent_ms + WATCH_INTERVAL_MS : 0;
    history->last_heartbeat = heartbeat;
    return history->silent_ms >= SILENCE_LIMIT_MS;
}
