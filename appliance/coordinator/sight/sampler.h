/* Samples the ledger, and makes readings of it. All that it knows is lost with the coordinator: rates are
 * back within seconds, and the lag history starts over. */
#pragma once

#include "appliance/coordinator/sight/readings.h"
#include "appliance/coordinator/sight/sight.h"

enum {
    HISTORY_INTERVAL_MS = 1000,
    HISTORY_POINTS = 600,
};

typedef struct Sampler Sampler;

typedef struct {
    int64_t at_us;
    float checkpoint_lag_ms;
    float resolved_lag_ms;
} LagPoint;

Sampler *sampler_new(const Ledger *ledger, const Pb__Settings *settings);
/* Every METER_INTERVAL_MS, with a SightFeed for each changefeed. */
void sampler_sample(Sampler *sampler, const GArray *feeds, int64_t now_ms);

ApplianceReading sampler_read_appliance(const Sampler *sampler);
/* It borrows from `feed`. */
FeedReading sampler_read_feed(Sampler *sampler, const SightFeed *feed, int64_t now_us);
/* LagPoints, oldest first, of a changefeed that has been read. */
const GArray *sampler_history(const Sampler *sampler, uint32_t index);
