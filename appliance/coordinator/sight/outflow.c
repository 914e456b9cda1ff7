/* Causes of checkpoint lag alone: a barrier, a locked or slow table, a failing sink, or sheer volume. */
#include "appliance/coordinator/sight/causes.h"
#include "appliance/runtime/figures.h"

#include <inttypes.h>

enum {
    /* A target that takes this many rows a second, in writes that end this soon, is not slow. */
    BRISK_ROWS_RATE = 5000,
    BRISK_WRITE_MS = 5000,
    TRAIL_MS = 1500,
};

static const double SCAN_BOUND_SHARE = 0.5;

static bool slowest_waits_for(const Pb__Insight *insight, Pb__SlowestTable__Wait wait) {
    return insight->slowest != NULL && insight->slowest->wait == wait;
}

static Finding *silent_sink(const Pb__Insight *insight) {
    Finding *finding = finding_new(FINDING_SINK, "sink", "The sink does not answer.");
    finding_add(finding, "Even a checkpoint or a ping has had no answer for %s.",
                figure_duration((double)insight->sink_silence_ms).text);
    return finding_advise(finding,
                          "See whether the target hangs, has a full disk, or is cut off by the network.");
}

static Finding *barrier(const ApplianceReading *appliance, const Pb__FirstBarrier *first) {
    Finding *finding =
        finding_new(FINDING_BARRIER, "sink", "A DDL holds the checkpoint: %s.", first->statement);
    if (first->stage == PB__FIRST_BARRIER__STAGE__LOCKED)
        finding_add(finding, "It has met a lock on the target, and tries again.");
    else if (first->stage == PB__FIRST_BARRIER__STAGE__RUNNING)
        finding_add(finding, "It has been running on the target for %s.",
                    figure_duration((double)first->running_ms).text);
    if (first->source_time_us != 0)
        finding_add(finding, "The source began it %s ago, at %s.",
                    figure_duration((double)MAX(appliance->now_us - first->source_time_us, 0) / 1000).text,
                    first->place);
    if (first->count > 1)
        finding_add(finding, "DDL statements that follow it: %u.", first->count - 1);
    return finding_advise(finding,
                          "Find it in SHOW PROCESSLIST on the target. If it waits for a metadata lock, "
                          "end the transaction that holds that; else let it finish. Other tables go on.");
}

static Finding *locked_table(const Pb__Insight *insight) {
    Finding *finding =
        finding_new(FINDING_LOCKED_TABLE, "sink", "%s is locked on the target.", insight->slowest->name);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < insight->n_locked_tables; i++)
        g_string_append_printf(names, "%s%s", i == 0 ? "" : ", ", insight->locked_tables[i]);
    if (insight->locked_count > insight->n_locked_tables)
        g_string_append_printf(names, " and %zu more", insight->locked_count - insight->n_locked_tables);
    finding_add(finding, "Writes time out on a lock and are tried again for: %s.", names->str);
    return finding_advise(finding,
                          "Find the lock's holder on the target (SHOW PROCESSLIST, "
                          "information_schema.innodb_trx) and end it. Other tables go on meanwhile.");
}

static Finding *sync_point(void) {
    Finding *finding = finding_new(FINDING_SYNC_POINT, "collector", "A sync point holds it at one position.");
    finding_add(finding,
                "`ringfeed verify`, `ringfeed cutover` or a periodic sync point has asked it to wait.");
    return finding_advise(finding, "Wait: the hold ends with that command, or lapses by itself.");
}

Finding *find_copy(const FeedReading *feed) {
    if (feed->copy == NULL)
        return NULL;
    Finding *finding =
        finding_new(FINDING_COPY, "puller", "It is copying tables, so the target is not whole yet.");
    finding_add(finding,
                "%" PRIu64 " of about %" PRIu64 " rows are copied, at %s rows/s; tables left: %" PRIu64 ".",
                feed->copy->rows_copied, feed->copy->rows_expected, figure_count(feed->rows_rate).text,
                feed->copy->tables_left);
    finding_advise(finding, "Wait: the stream is applied meanwhile, and the copy survives a restart.");
    return finding_quote_error(finding, feed->insight->has_source_fault ? "" : feed->error);
}

static Finding *limited_scan(const ApplianceReading *appliance) {
    Finding *finding = finding_new(FINDING_SCAN, "broker", "--scan-rate holds back the scans of the store.");
    finding_add(finding, "The broker is at the limit of %s/s for %s of the time.",
                figure_bytes((double)appliance->scan_rate_limit).text,
                figure_percent(appliance->scan_limited_share).text);
    return finding_advise(finding, "Raise --scan-rate if the target can take more.");
}

static void note_workers(Finding *finding, const FeedReading *feed) {
    const Pb__Insight *insight = feed->insight;
    finding_add(finding, "The sink takes %s rows/s; %u of its %u workers are busy.",
                figure_count(feed->rows_rate).text, insight->busy_worker_count, insight->worker_count);
    if ((double)insight->longest_write_ms > feed->flush_ms)
        finding_add(finding, "A write has been under way for %s.",
                    figure_duration((double)insight->longest_write_ms).text);
    else if (feed->flush_ms > 0)
        finding_add(finding, "A write takes %s on average.", figure_duration(feed->flush_ms).text);
    note_pace(finding, "The checkpoint", feed->checkpoint_lag_ms, feed->checkpoint_pace);
}

static Finding *slow_table(const FeedReading *feed) {
    const Pb__SlowestTable *slowest = feed->insight->slowest;
    Finding *finding =
        finding_new(FINDING_SLOW_TABLE, "sink", "The target is slow to write %s.", slowest->name);
    finding_add(finding, "%s of its rows wait in memory; tables that are behind: %u.",
                figure_bytes((double)slowest->pending_bytes).text, MAX(feed->insight->behind_count, 1));
    if (slowest->group_size > 1)
        finding_add(finding, "It is one of %u tables that must be written in one order.",
                    slowest->group_size);
    note_workers(finding, feed);
    return finding_advise(finding,
                          "See what its statement does in SHOW PROCESSLIST on the target. Look for a "
                          "missing primary key, triggers, and indexes that the source lacks.");
}

static Finding *volume(const ApplianceReading *appliance, const FeedReading *feed, bool sink_is_limit) {
    const Pb__Insight *insight = feed->insight;
    Finding *finding = finding_new(FINDING_VOLUME, sink_is_limit ? "sink" : "broker",
                                   "More changes have come than %s at once.",
                                   sink_is_limit ? "the target takes" : "the broker can deliver");
    if (insight->slowest != NULL)
        finding_add(finding, "Tables that are behind: %u; the furthest is %s.", MAX(insight->behind_count, 1),
                    insight->slowest->name);
    note_workers(finding, feed);
    if (sink_is_limit)
        return finding_advise(finding,
                              "Wait if it gains. If it does not, raise worker-count in the sink's URI "
                              "while the target has CPU and I/O to spare, or speed up the target.");
    finding_add(finding, "The broker sends it %s/s, and the store spends %s of its time on scans.",
                figure_bytes(feed->scanned_bytes_rate).text,
                figure_percent(appliance->store_read_share).text);
    return finding_advise(finding,
                          "Wait if it gains. If it does not, give the appliance idle or faster cores, or "
                          "move changefeeds to another appliance.");
}

/* Nothing waits for anything but work. A few tables that lag beside free workers are slow in themselves. */
static Finding *find_load(const ApplianceReading *appliance, const FeedReading *feed) {
    const Pb__Insight *insight = feed->insight;
    bool is_writing = slowest_waits_for(insight, PB__SLOWEST_TABLE__WAIT__SINK);
    bool are_few = insight->behind_count < MAX(insight->worker_count, 2);
    bool is_brisk = feed->rows_rate >= BRISK_ROWS_RATE && insight->longest_write_ms < BRISK_WRITE_MS;
    bool is_starved = slowest_waits_for(insight, PB__SLOWEST_TABLE__WAIT__ROWS) || insight->slowest == NULL;
    if (appliance->scan_limited_share >= SCAN_BOUND_SHARE && insight->longest_write_ms < LAG_LIMIT_MS)
        return limited_scan(appliance);
    if (is_writing && are_few && !is_brisk)
        return slow_table(feed);
    return volume(appliance, feed, !is_starved);
}

/* Unlike one of many quick ones, such as those that a copy begins with. */
static bool is_stuck(const Pb__FirstBarrier *first) {
    return first->stage == PB__FIRST_BARRIER__STAGE__LOCKED || first->running_ms >= SILENCE_LIMIT_MS;
}

/* The checkpoint trails resolved-ts a little even when all is well. */
bool outflow_lags(const FeedReading *feed) {
    return feed->checkpoint_lag_ms > LAG_LIMIT_MS &&
           feed->checkpoint_lag_ms - feed->resolved_lag_ms > TRAIL_MS;
}

Finding *find_outflow_limit(const ApplianceReading *appliance, const FeedReading *feed) {
    const Pb__Insight *insight = feed->insight;
    Finding *redo = find_redo_limit(feed);
    if (redo != NULL)
        return redo;
    if (insight->sink_silence_ms >= SILENCE_LIMIT_MS)
        return silent_sink(insight);
    if (!outflow_lags(feed))
        return feed->shard_lock_count > 0 ? find_shard_lock(feed) : find_copy(feed);
    bool is_at_barrier = insight->barrier != NULL && insight->barrier->holds_checkpoint;
    if (is_at_barrier && is_stuck(insight->barrier))
        return barrier(appliance, insight->barrier);
    if (slowest_waits_for(insight, PB__SLOWEST_TABLE__WAIT__LOCK))
        return locked_table(insight);
    if (feed->shard_lock_count > 0)
        return find_shard_lock(feed);
    if (insight->is_held &&
        (insight->slowest == NULL || slowest_waits_for(insight, PB__SLOWEST_TABLE__WAIT__HORIZON)))
        return sync_point();
    if (feed->copy != NULL)
        return find_copy(feed);
    return is_at_barrier ? barrier(appliance, insight->barrier) : find_load(appliance, feed);
}
