/* Causes of resolved lag: the source, the puller, a copy or scan, and the store's disk. */
#include "appliance/coordinator/sight/causes.h"
#include "appliance/coordinator/sight/regions.h"
#include "appliance/runtime/figures.h"

#include <inttypes.h>

enum {
    DISK_FULL_BYTES = 64 << 20 /* No room to flush the write buffers. */
};

static const double STORE_BOUND_SHARE = 0.5;
static const double SOURCE_BOUND_SHARE = 0.75; /* Reading from the socket counts as waiting too. */

Finding *find_full_disk(const ApplianceReading *appliance) {
    if (appliance->disk_free_bytes >= DISK_FULL_BYTES)
        return NULL;
    Finding *finding = finding_new(FINDING_STORE_DISK, "store", "The data folder's disk is full.");
    finding_add(finding, "%s are free, and the store holds %s for the sinks.",
                figure_bytes((double)appliance->disk_free_bytes).text,
                figure_bytes((double)appliance->backlog_bytes).text);
    return finding_advise(finding, "Make room on that disk, and set --disk-cap below what it can hold.");
}

static Finding *disk_cap_reached(const ApplianceReading *appliance) {
    Finding *finding =
        finding_new(FINDING_STORE_DISK, "store", "The store has reached --disk-cap, so the puller waits.");
    finding_add(finding, "The store holds %s that sinks have not taken; the cap is %s.",
                figure_bytes((double)appliance->backlog_bytes).text,
                figure_bytes((double)appliance->disk_cap_bytes).text);
    return finding_advise(finding,
                          "Free the changefeed that lags most, or pause it, which gives up its hold on "
                          "the store. Raise --disk-cap if the disk has room.");
}

static Finding *slow_disk(const ApplianceReading *appliance) {
    Finding *finding = finding_new(FINDING_STORE_DISK, "store",
                                   "The store's disk takes changes more slowly than they come.");
    if (appliance->puller_pause == PULLER_PAUSED_BY_WRITE_BUFFERS)
        finding_add(finding, "The puller is paused until the store has flushed its write buffers.");
    finding_add(finding, "The store spends %s of its time writing, at %s/s.",
                figure_percent(appliance->store_write_share).text,
                figure_bytes(appliance->pulled_bytes_rate).text);
    return finding_advise(finding,
                          "See what else uses that disk (iostat -x), or move --data-dir to a faster one.");
}

static Finding *stuck_puller(const RoleReading *puller) {
    Finding *finding = finding_new(FINDING_PULLER, "puller", "The puller process is down or stuck.");
    finding_add(finding, "The puller has shown no life for %s; it has had %" PRIu64 " restarts.",
                figure_duration((double)puller->silent_ms).text, puller->restarts);
    return finding_advise(finding, "The supervisor replaces it. If that repeats, read the appliance's log.");
}

static Finding *unreachable_source(const FeedReading *feed) {
    Finding *finding =
        finding_new(FINDING_SOURCE, "source", "The source cannot be read; ringfeed keeps trying.");
    finding_advise(finding,
                   "See that the source is up and can be reached. Reading goes on where it stopped.");
    return finding_quote_error(finding, feed->error);
}

static Finding *silent_source(const FeedReading *feed) {
    Finding *finding = finding_new(FINDING_SOURCE, "source", "The source has gone silent.");
    finding_add(finding,
                "Nothing has come for %s, though even an idle source sends four heartbeats a second.",
                figure_duration(MAX((double)feed->stream.silent_ms, SILENCE_LIMIT_MS)).text);
    return finding_advise(finding, "See whether the source hangs or the network drops its packets. ringfeed "
                                   "connects again after a minute of silence.");
}

Finding *find_inflow_stop(const ApplianceReading *appliance, const FeedReading *feed) {
    if (feed->resolved_lag_ms <= LAG_LIMIT_MS && !feed->insight->has_source_fault)
        return NULL;
    Finding *full_disk = find_full_disk(appliance);
    if (full_disk != NULL)
        return full_disk;
    if (appliance->roles[ROLE_PULLER].silent_ms >= SILENCE_LIMIT_MS)
        return stuck_puller(&appliance->roles[ROLE_PULLER]);
    if (feed->insight->has_source_fault)
        return unreachable_source(feed);
    if (feed->stream.waits_for_disk)
        return disk_cap_reached(appliance);
    if (appliance->puller_pause == PULLER_PAUSED_BY_WRITE_BUFFERS)
        return slow_disk(appliance);
    if (feed->stream.regions != NULL)
        return find_region_trouble(feed, appliance->now_us);
    return feed->stream.silent_ms >= SILENCE_LIMIT_MS ? silent_source(feed) : NULL;
}

static Finding *catching_up(void) {
    Finding *finding = finding_new(FINDING_SCAN, "puller",
                                   "It reads older binlog than the store holds, on a stream of its own.");
    return finding_advise(finding, "Wait: that stream closes when it meets the stored changes.");
}

static Finding *slow_source(void) {
    Finding *finding =
        finding_new(FINDING_SOURCE, "source", "The source's changes are old when they arrive.");
    return finding_advise(finding,
                          "Look at the network and the source's load. If both are well, the source may "
                          "itself be a lagging replica, or its clock may be behind.");
}

static Finding *source_backlog(void) {
    Finding *finding =
        finding_new(FINDING_SOURCE, "source", "It reads a backlog as fast as the source sends it.");
    return finding_advise(finding, "Wait. Only a faster network or a less busy source would shorten it.");
}

static Finding *busy_puller(void) {
    Finding *finding = finding_new(FINDING_PULLER, "puller",
                                   "The puller is working through more binlog than it can read at once.");
    return finding_advise(finding,
                          "Wait if it gains: a backlog or one huge transaction passes. If it does not, "
                          "give the appliance idle or faster cores.");
}

static Finding *lagging_cluster(void) {
    Finding *finding =
        finding_new(FINDING_SOURCE, "source", "The cluster's resolved-ts is old when it arrives.");
    return finding_advise(finding,
                          "Look for long transactions and busy stores, and compare PD's clock with this "
                          "machine's.");
}

static Finding *find_slowest_stage(const ApplianceReading *appliance, const FeedReading *feed) {
    if (appliance->store_write_share >= STORE_BOUND_SHARE &&
        appliance->puller_link_share >= STORE_BOUND_SHARE)
        return slow_disk(appliance);
    if (feed->stream.regions != NULL)
        return feed->copy != NULL ? find_copy(feed) : lagging_cluster();
    if (feed->stream.is_catching_up)
        return catching_up();
    if (feed->copy != NULL)
        return find_copy(feed);
    if (feed->stream.wait_share < SOURCE_BOUND_SHARE)
        return busy_puller();
    return pace_gains(feed->resolved_pace) ? source_backlog() : slow_source();
}

Finding *find_inflow_limit(const ApplianceReading *appliance, const FeedReading *feed) {
    if (feed->resolved_lag_ms <= LAG_LIMIT_MS)
        return NULL;
    Finding *finding = find_slowest_stage(appliance, feed);
    if (feed->stream.regions == NULL)
        finding_add(finding, "The puller reads %s/s, and waits for the source %s of the time.",
                    figure_bytes(feed->stream.bytes_rate).text, figure_percent(feed->stream.wait_share).text);
    note_pace(finding, "Resolved-ts", feed->resolved_lag_ms, feed->resolved_pace);
    return finding;
}
