/* When to start a role again and when to give it up for hung. Pure: the caller passes in the time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    EARLY_DEATH_MS = 1000,
    WATCH_INTERVAL_MS = 250,
    SILENCE_LIMIT_MS = 10000,
};

typedef struct {
    int64_t started_ms;
    unsigned early_deaths; /* In a row. */
    uint64_t last_heartbeat;
    int64_t silent_ms;
} RoleHistory;

void role_started(RoleHistory *history, int64_t now_ms);
/* Returns when to start it again. Only deaths soon after a start count towards the back-off. */
int64_t role_died(RoleHistory *history, int64_t now_ms);
/* Called every WATCH_INTERVAL_MS. It counts calls and not the clock, so that a machine that was paused
 * does not have all its roles killed on waking. */
bool role_is_hung(RoleHistory *history, uint64_t heartbeat);
