/* Every metric. A name is TiCDC's where the meaning is the same, so that alerts carry over. */
#include "appliance/coordinator/sight/diagnosis.h"
#include "appliance/coordinator/sight/exposition.h"
#include "appliance/coordinator/sight/process_usage.h"
#include "appliance/coordinator/sight/regions.h"
#include "appliance/coordinator/sight/scene.h"

#include <unistd.h>

static double cell(const LedgerCell *value) {
    return (double)ledger_get(value);
}

static void add_usage(Series process, uint64_t pid) {
    ProcessUsage usage;
    if (!process_usage_read(pid, &usage))
        return;
    series_counter(process, "process_cpu_seconds_total", usage.cpu_seconds, "User and system CPU time.");
    series_gauge(process, "process_resident_memory_bytes", usage.resident_bytes, "Resident memory.");
    series_gauge(process, "process_start_time_seconds", usage.start_time_seconds,
                 "When the process started.");
}

static void add_links(Series all, Role role, const RoleLedger *cells) {
    for (Role peer = 0; peer < ROLE_COUNT; peer++) {
        double size = cell(&cells->link_size_bytes[peer]);
        if (size == 0)
            continue;
        Series link = series_with(series_with(all, "from", role_name(role)), "to", role_name(peer));
        series_gauge(link, "ringfeed_link_used_bytes", cell(&cells->link_used_bytes[peer]),
                     "Sent on a link and not yet read.");
        series_gauge(link, "ringfeed_link_size_bytes", size, "What a link can hold.");
    }
}

static void add_role(Series all, const Scene *scene, Role role) {
    const RoleLedger *cells = &scene->ledger->roles[role];
    Series process = series_with(all, "role", role_name(role));
    bool is_up = ledger_get(&cells->pid) != 0 && scene->appliance.roles[role].silent_ms < SILENCE_LIMIT_MS;
    series_gauge(process, "ringfeed_process_up", is_up, "Whether the role runs and its loop turns.");
    series_counter(process, "ringfeed_process_restarts_total", cell(&cells->restarts),
                   "Times that the supervisor has replaced the role.");
    if (role <= ROLE_BROKER)
        series_gauge(process, "ringfeed_process_held_bytes", cell(&cells->held_bytes),
                     "Changes that the role keeps in memory.");
    add_usage(process, ledger_get(&cells->pid));
    add_links(all, role, cells);
}

static void add_puller(Series all, const Scene *scene) {
    const ApplianceReading *appliance = &scene->appliance;
    const char *paused_help = "Whether the puller is paused for this reason.";
    series_gauge(all, "ringfeed_source_streams", cell(&scene->ledger->stream_count),
                 "Binlog streams being read.");
    series_counter(all, "ringfeed_source_read_bytes_total", (double)appliance->source_bytes,
                   "Binlog read from the sources.");
    series_counter(all, "ringfeed_puller_sent_bytes_total", (double)appliance->pulled_bytes,
                   "Changes sent to the store.");
    series_gauge(series_with(all, "reason", "disk_cap"), "ringfeed_puller_paused",
                 appliance->puller_pause == PULLER_PAUSED_BY_DISK_CAP, paused_help);
    series_gauge(series_with(all, "reason", "write_buffers"), "ringfeed_puller_paused",
                 appliance->puller_pause == PULLER_PAUSED_BY_WRITE_BUFFERS, paused_help);
}

static void add_store(Series all, const Scene *scene) {
    const Ledger *ledger = scene->ledger;
    const ApplianceReading *appliance = &scene->appliance;
    series_histogram(all, "ticdc_event_store_write_duration", &ledger->store_write_time,
                     "Seconds that a write to the store takes.");
    series_histogram(all, "ticdc_event_store_read_duration", &ledger->store_read_time,
                     "Seconds that a scan of the store takes.");
    series_gauge(all, "ringfeed_store_disk_bytes", cell(&ledger->store_disk_bytes), "The store's files.");
    series_gauge(all, "ringfeed_store_backlog_bytes", (double)appliance->backlog_bytes,
                 "Stored changes that count against --disk-cap.");
    series_gauge(all, "ringfeed_store_disk_cap_bytes", (double)appliance->disk_cap_bytes, "--disk-cap.");
    if (appliance->disk_free_bytes != UINT64_MAX)
        series_gauge(all, "ringfeed_store_disk_free_bytes", (double)appliance->disk_free_bytes,
                     "Free on the data folder's file system.");
    series_counter(all, "ringfeed_broker_limited_seconds_total",
                   cell(&ledger->scan_limited_us) / G_USEC_PER_SEC,
                   "Time that --scan-rate has kept the broker from scanning.");
}

static void add_progress(Series series, const Subject *subject) {
    static const int ticdc_states[] = {[FEED_STATE_NORMAL] = 0,
                                       [FEED_STATE_FAILED] = 2,
                                       [FEED_STATE_STOPPED] = 3,
                                       [FEED_STATE_FINISHED] = 4,
                                       [FEED_STATE_WARNING] = 6};
    const FeedReading *feed = &subject->reading;
    int64_t checkpoint_ms = feed->checkpoint_as_of_us / 1000;
    int64_t resolved_ms = feed->resolved_as_of_us / 1000;
    series_gauge(series, "ticdc_owner_status", ticdc_states[feed->state],
                 "0 normal, 2 failed, 3 stopped, 4 finished, 6 warning.");
    series_gauge(series, "ticdc_owner_checkpoint_ts", (double)checkpoint_ms,
                 "The sink has all that the source had at this time, in Unix milliseconds.");
    series_gauge(series, "ticdc_owner_resolved_ts", (double)resolved_ms,
                 "The store has all that the source had at this time, in Unix milliseconds.");
    series_gauge(series, "ticdc_owner_checkpoint_ts_lag", feed->checkpoint_lag_ms / 1000,
                 "Seconds that the sink is behind the source.");
    series_gauge(series, "ticdc_owner_resolved_ts_lag", feed->resolved_lag_ms / 1000,
                 "Seconds that the store is behind the source.");
    series_gauge(series_with(series, "verdict", finding_verdict(subject->finding)), "ringfeed_diagnosis_info",
                 1, "What `ringfeed diagnose` says.");
}

static void add_memory(Series series, const FeedReading *feed, const FeedLedger *cells) {
    const char *usage_help = "Bytes of the changefeed's memory quota.";
    Series area = series_with(series_with(series, "module", "event-collector"), "area", feed->id);
    series_gauge(series_with(area, "type", "used"), "ticdc_dynamic_stream_memory_usage",
                 cell(&cells->pending_bytes), usage_help);
    series_gauge(series_with(area, "type", "max"), "ticdc_dynamic_stream_memory_usage", cell(&cells->quota),
                 usage_help);
    series_gauge(series, "ringfeed_memory_granted_bytes", cell(&cells->granted),
                 "The part of its quota that --memory-limit leaves the changefeed.");
    series_counter(series, "ringfeed_memory_releases_total", cell(&cells->releases),
                   "Times that blocked tables gave their memory back.");
    series_counter(series, "ringfeed_dispatcher_resets_total", cell(&cells->resets),
                   "Times that rows were asked for again.");
}

static void add_supply(Series series, const FeedLedger *cells) {
    series_gauge(series, "ringfeed_store_kept_bytes", cell(&cells->stored_bytes),
                 "What the store keeps for the changefeed, shared with others or not.");
    series_counter(series, "ringfeed_store_holds_lost_total", cell(&cells->holds_lost),
                   "Times that it gave that up at --disk-cap, to read the source again.");
    series_counter(series, "ringfeed_broker_sent_bytes_total", cell(&cells->scanned_bytes),
                   "Rows sent to the collector.");
}

static void add_sink(Series series, const FeedReading *feed, const FeedLedger *cells) {
    Series workers = series_with(series, "id", "all");
    series_summary(series, "ticdc_sink_batch_row_count", cell(&cells->rows),
                   (double)histogram_count(&cells->flush_time), "Rows and writes that the sink has taken.");
    series_untyped(series, "ticdc_ddl_execution", cell(&cells->ddls),
                   "DDL statements that have run. A counter.");
    series_histogram(workers, "ticdc_sink_txn_worker_flush_duration", &cells->flush_time,
                     "Seconds that a write to the sink takes.");
    series_histogram(series, "ticdc_sink_txn_conflict_detect_duration", &cells->conflict_time,
                     "Seconds of a write that go into finding which changes depend on which.");
    series_untyped(workers, "ticdc_sink_txn_worker_batch_flush_duration_sum",
                   cell(&cells->worker_busy_us) / G_USEC_PER_SEC,
                   "Seconds that workers were busy. A counter.");
    series_untyped(workers, "ticdc_sink_txn_worker_total_duration_sum", feed->worker_seconds,
                   "Seconds that workers were busy or idle. A counter.");
    series_gauge(series, "ringfeed_sink_worker_busy_ratio", feed->worker_share,
                 "How busy the workers were in the last seconds, from 0 to 1.");
}

static void add_tables(Series series, const FeedReading *feed) {
    static const char *const ticdc_states[] = {"Absent", "Prepare", "Commit", "Replicating", "Removing"};
    const Pb__Insight *insight = feed->insight;
    uint64_t total = 0;
    for (size_t state = 0; state < MIN(insight->n_table_counts, G_N_ELEMENTS(ticdc_states)); state++) {
        total += insight->table_counts[state];
        series_gauge(series_with(series, "state", ticdc_states[state]),
                     "ticdc_scheduler_table_replication_state", (double)insight->table_counts[state],
                     "Tables in each state.");
    }
    series_untyped(series, "ticdc_scheduler_table_count", (double)total, "Tables in any state. A gauge.");
    series_gauge(series, "ringfeed_locked_tables", insight->locked_count, "Tables that wait for a lock.");
    const Pb__SlowestTable *slowest = lagging_table(feed);
    if (slowest == NULL)
        return;
    Series named = series_with(series, "table", slowest->name);
    series_gauge(series_with(named, "waits_for", table_wait_name(slowest->wait)),
                 "ringfeed_slowest_table_info", 1,
                 "The table that is furthest behind, while one lags by a second.");
    series_gauge(series, "ticdc_scheduler_slow_table_replication_state", slowest->state + 1,
                 "That table's state: 1 absent, 2 prepare, 3 commit, 4 replicating, 5 removing.");
}

static void add_work(Series series, const FeedReading *feed) {
    static const Pb__CopyStatus no_copy = PB__COPY_STATUS__INIT;
    static const Pb__FirstBarrier no_barrier = PB__FIRST_BARRIER__INIT;
    const Pb__CopyStatus *copy = feed->copy != NULL ? feed->copy : &no_copy;
    const Pb__FirstBarrier *barrier = feed->insight->barrier != NULL ? feed->insight->barrier : &no_barrier;
    series_gauge(series, "ringfeed_sink_workers", feed->insight->worker_count,
                 "Workers that may write rows.");
    series_gauge(series, "ringfeed_ddl_pending", barrier->count, "DDL statements that wait or run.");
    series_gauge(series, "ringfeed_ddl_running_seconds", (double)barrier->running_ms / 1000,
                 "How long the oldest of them has been running.");
    series_gauge(series, "ringfeed_shard_locks", (double)feed->shard_lock_count,
                 "Open shard locks in which the source has a shard.");
    series_gauge(series, "ringfeed_copy_tables_left", (double)copy->tables_left, "Tables still to copy.");
    series_gauge(series, "ringfeed_copy_rows_left",
                 (double)(copy->rows_expected - MIN(copy->rows_copied, copy->rows_expected)),
                 "An estimate of the rows still to copy.");
}

static void add_redo(Series series, const Pb__RedoView *redo, const FeedLedger *cells) {
    int64_t resolved_ms = redo->resolved_as_of_us / 1000;
    series_gauge(series, "ringfeed_redo_resolved_ts", (double)resolved_ms,
                 "The redo log has all that the source had at this time, in Unix milliseconds.");
    series_gauge(series, "ringfeed_redo_pending_bytes", (double)redo->pending_bytes,
                 "Rows that wait in memory for the redo log.");
    series_counter(series, "ringfeed_redo_written_bytes_total", cell(&cells->redo_written_bytes),
                   "Segments written to the redo log.");
    series_histogram(series, "ringfeed_redo_flush_duration_seconds", &cells->redo_flush_time,
                     "Seconds that a flush of the redo log takes.");
}

static bool is_in_cluster(const Ledger *ledger) {
    return ledger_get(&ledger->cluster.has_link_key);
}

static void add_hosting(Series all, const Ledger *ledger) {
    series_gauge(all, "ringfeed_reuse_guests", cell(&ledger->guest_count),
                 "Changefeeds of other appliances that read this one's store.");
    series_counter(all, "ringfeed_reuse_sent_bytes_total", cell(&ledger->guest_bytes), "Rows sent to those.");
}

static void add_visit(Series series, const FeedLedger *cells) {
    series_gauge(series, "ringfeed_reuse_remote", cell(&cells->is_guest),
                 "1 while the changefeed reads another appliance's store.");
    series_counter(series, "ringfeed_reuse_received_bytes_total", cell(&cells->relayed_bytes),
                   "Rows that have come from other appliances' stores.");
}

static void add_changefeed(Series all, const Scene *scene, const Subject *subject) {
    const FeedReading *feed = &subject->reading;
    const FeedLedger *cells = &scene->ledger->feeds[feed->index];
    Series series = series_with(series_with(all, "namespace", "default"), "changefeed", feed->id);
    if (feed->source_id != NULL)
        series = series_with(series, "source", feed->source_id);
    if (!feed->standing.is_deputed)
        add_progress(series, subject);
    add_supply(series, cells);
    if (is_in_cluster(scene->ledger))
        add_visit(series, cells);
    add_memory(series, feed, cells);
    if (feed->standing.is_deputed) /* The rest is the maintainer's to give. */
        return;
    add_sink(series, feed, cells);
    if (feed->stream.regions != NULL)
        regions_add_metrics(series, feed, cells, scene->appliance.now_us);
    if (feed->insight == NULL)
        return;
    add_tables(series, feed);
    add_work(series, feed);
    if (feed->insight->redo != NULL)
        add_redo(series, feed->insight->redo, cells);
}

char *scene_metrics(const Scene *scene) {
    Series all = exposition_new();
    series_gauge(series_with(all, "version", RINGFEED_VERSION), "ringfeed_build_info", 1, "The version.");
    add_usage(series_with(all, "role", "supervisor"), (uint64_t)getppid());
    for (Role role = 0; role < ROLE_COUNT; role++)
        add_role(all, scene, role);
    add_puller(all, scene);
    add_store(all, scene);
    if (is_in_cluster(scene->ledger))
        add_hosting(all, scene->ledger);
    for (guint i = 0; i < scene->subjects->len; i++)
        add_changefeed(all, scene, scene_subject(scene, i));
    return exposition_finish(all);
}
