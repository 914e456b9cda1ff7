#include "appliance/coordinator/sight/regions.h"

#include "appliance/runtime/figures.h"
#include "proto/tso.h"

#include <inttypes.h>

static const char *const error_names[REGION_ERROR_KINDS] = {
    [REGION_ERROR_NOT_LEADER] = "not_leader",
    [REGION_ERROR_EPOCH_NOT_MATCH] = "epoch_not_match",
    [REGION_ERROR_REGION_NOT_FOUND] = "region_not_found",
    [REGION_ERROR_SERVER_IS_BUSY] = "server_is_busy",
    [REGION_ERROR_CONGESTED] = "congested",
    [REGION_ERROR_STREAM_LOST] = "stream_lost",
    [REGION_ERROR_OTHER] = "other",
};

uint64_t regions_error_count(const RegionLedger *regions) {
    uint64_t count = 0;
    for (unsigned kind = 0; kind < REGION_ERROR_KINDS; kind++)
        count += ledger_get(&regions->errors[kind]);
    return count;
}

static double lock_age_ms(const RegionLedger *regions, int64_t now_us) {
    uint64_t ts = ledger_get(&regions->lock_ts);
    return ts == 0 ? 0 : (double)MAX(now_us - tso_time_us(ts), 0) / 1000;
}

void regions_add_metrics(Series series, const FeedReading *feed, const FeedLedger *cells, int64_t now_us) {
    static const char *const reuse_names[] = {"exact", "containing", "pending", "removing", "refused"};
    const RegionLedger *regions = feed->stream.regions;
    for (unsigned kind = 0; kind < REGION_ERROR_KINDS; kind++)
        series_counter(series_with(series, "kind", error_names[kind]), "ringfeed_region_errors_total",
                       (double)ledger_get(&regions->errors[kind]), "Errors that ended a region's feed.");
    series_gauge(series, "ringfeed_regions", (double)ledger_get(&regions->count),
                 "Regions that are followed.");
    series_gauge(series, "ringfeed_unresolved_regions", (double)ledger_get(&regions->unresolved),
                 "Regions that have no initialized feed.");
    series_gauge(series, "ringfeed_pending_region_scans", (double)ledger_get(&regions->pending_scans),
                 "Incremental scans that run or wait.");
    series_gauge(series, "ringfeed_oldest_lock_age_seconds", lock_age_ms(regions, now_us) / 1000,
                 "The age of the lock that holds resolved-ts back; 0 if none does.");
    series_gauge(series, "ringfeed_key_ranges", (double)ledger_get(&cells->key_ranges),
                 "Dispatchers that serve a key range of a split table.");
    const char *reuse = reuse_names[ledger_get(&cells->reuse) % G_N_ELEMENTS(reuse_names)];
    series_gauge(series_with(series, "state", reuse), "ringfeed_subscription_info", 1,
                 "How the subscription that serves the changefeed fits its tables.");
}

static char *lock_key_in_hex(const RegionLedger *regions) {
    GString *text = g_string_new(NULL);
    uint64_t size = ledger_get(&regions->lock_key_size);
    for (size_t i = 0; i < MIN(size, LEDGER_KEY_BYTES); i++)
        g_string_append_printf(text, "%02X", (unsigned)atomic_load(&regions->lock_key[i]));
    return g_string_free(text, false);
}

static Finding *old_lock(const RegionLedger *regions, int64_t now_us) {
    g_autofree char *key = lock_key_in_hex(regions);
    Finding *finding = finding_new(FINDING_SOURCE, "source", "A lock in the source holds resolved-ts back.");
    finding_add(finding,
                "The key %s has been locked for %s, by the transaction with the start ts %" PRIu64 ".", key,
                figure_duration(lock_age_ms(regions, now_us)).text, ledger_get(&regions->lock_ts));
    return finding_advise(finding,
                          "Look for that transaction in TiDB's CLUSTER_TIDB_TRX. If its client is gone, "
                          "read the row in TiDB, or add resolve-locks=true to --source.");
}

static Finding *failing_regions(const FeedReading *feed) {
    Finding *finding = finding_new(FINDING_SOURCE, "source", "TiKV keeps ending the feeds of regions.");
    finding_add(finding, "There are %s region errors a second.",
                figure_count(feed->stream.region_error_rate).text);
    for (unsigned kind = 0; kind < REGION_ERROR_KINDS; kind++) {
        uint64_t count = ledger_get(&feed->stream.regions->errors[kind]);
        if (count > 0)
            finding_add(finding, "%s: %" PRIu64 " so far.", error_names[kind], count);
    }
    return finding_advise(finding,
                          "Look at the stores' health and load. Each region is asked again by itself, "
                          "and nothing is lost.");
}

static Finding *find_region_cause(const FeedReading *feed, int64_t now_us) {
    const RegionLedger *regions = feed->stream.regions;
    bool has_unresolved = ledger_get(&regions->unresolved) > 0;
    if (has_unresolved && feed->stream.region_error_rate > 0)
        return failing_regions(feed);
    if (ledger_get(&regions->pending_scans) > 0)
        return finding_advise(
            finding_new(FINDING_SCAN, "source", "TiKV is scanning regions for earlier changes."),
            "Wait: resolved-ts moves when the last scan has ended.");
    if (has_unresolved)
        return finding_advise(finding_new(FINDING_SOURCE, "source", "Some regions have no feed."),
                              "See that they have leaders, and that every store can be reached from here.");
    return ledger_get(&regions->lock_ts) != 0 ? old_lock(regions, now_us) : NULL;
}

Finding *find_region_trouble(const FeedReading *feed, int64_t now_us) {
    const RegionLedger *regions = feed->stream.regions;
    Finding *finding = find_region_cause(feed, now_us);
    if (finding != NULL)
        finding_add(finding,
                    "Of %" PRIu64 " regions, %" PRIu64 " are unresolved; %" PRIu64 " scans are pending.",
                    ledger_get(&regions->count), ledger_get(&regions->unresolved),
                    ledger_get(&regions->pending_scans));
    return finding;
}
