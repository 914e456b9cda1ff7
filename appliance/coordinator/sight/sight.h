/* What the coordinator shows of the appliance: metrics, the diagnosis, and the page. */
#pragma once

#include "appliance/coordinator/sight/readings.h"
#include "appliance/runtime/process.h"

#include <jansson.h>

typedef struct Sight Sight;

/* One changefeed, or one leg of it. Everything is lent for the call. */
typedef struct {
    uint32_t index;
    const Pb__Changefeed *definition;
    const char *state;        /* "normal", "warning", "stopped", "failed" or "finished". */
    const char *error;        /* NULL or empty if there is none. */
    const Pb__Status *status; /* The latest; NULL if there has been none. */
    int64_t created_us;       /* Lag counts from here until there is a checkpoint. */
    FeedStanding standing;
} SightFeed;

/* Appends a SightFeed for each changefeed, or for each of its legs. */
typedef void (*SightListFeeds)(void *context, GArray *feeds);

Sight *sight_new(Process *process, SightListFeeds list_feeds, void *context);
void sight_on_tick(Sight *sight);

#define SIGHT_METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"
/* The caller frees it. */
char *sight_metrics(Sight *sight);

/* Of one changefeed, or of all for "". NULL if there is no such changefeed. */
json_t *sight_diagnosis(Sight *sight, const char *changefeed_id);
/* Each stage's rate and fill, and each changefeed; with the lag history of the one named, or else the worst.
 */
json_t *sight_pipeline(Sight *sight, const char *history_id);

/* The page holds no data, so it needs no token. Both texts live for ever. */
const char *sight_page(void);
const char *sight_page_policy(void); /* Its Content-Security-Policy. */
