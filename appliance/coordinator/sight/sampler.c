#include "appliance/coordinator/sight/sampler.h"

#include "appliance/changefeed/legs.h"
#include "appliance/coordinator/sight/meter.h"
#include "appliance/coordinator/sight/regions.h"
#include "proto/tso.h"

#include <sys/statvfs.h>

enum {
    LONG_WRITE_MS = 1000,
    SINK_ERROR_KEEP_US = 5 * G_USEC_PER_SEC,
};

typedef struct {
    uint64_t place; /* Plus one, or 0. */
    Meter read_bytes;
    Meter sent_bytes;
    Meter wait_us;
    Meter region_errors;
} StreamMeters;

typedef struct {
    char *text;
    uint64_t applied_ts;
    int64_t seen_us;
} SinkError;

typedef struct {
    char *id;
    int64_t created_us;
    int64_t checkpoint_as_of_us; /* The last that was known: a collector that starts over reports none. */
    SinkError sink_error;
    StreamMeters stream;
    Meter checkpoint_time_us;
    Meter resolved_time_us;
    Meter scanned_bytes;
    Meter drained_bytes;
    Meter rows;
    Meter flushes;
    Meter flush_us;
    Meter worker_busy_us;
    double worker_seconds;
    GArray *history;
} Track;

struct Sampler {
    const Ledger *ledger;
    const Pb__Settings *settings;
    int64_t sampled_ms;
    int64_t history_due_ms;
    Meter heartbeats[ROLE_COUNT];
    Meter source_bytes;
    Meter pulled_bytes;
    Meter store_writes;
    Meter store_write_us;
    Meter store_read_us;
    Meter scan_limited_us;
    Track *tracks[LEDGER_FEEDS_MAX];
};

Sampler *sampler_new(const Ledger *ledger, const Pb__Settings *settings) {
    Sampler *sampler = g_new0(Sampler, 1);
    sampler->ledger = ledger;
    sampler->settings = settings;
    return sampler;
}

static void track_free(Track *track) {
    g_array_unref(track->history);
    g_free(track->sink_error.text);
    g_free(track->id);
    g_free(track);
}

static Track *track_of(Sampler *sampler, const SightFeed *feed) {
    Track **track = &sampler->tracks[feed->index];
    if (*track != NULL && (*track)->created_us == feed->created_us &&
        g_str_equal((*track)->id, feed->definition->id))
        return *track;
    g_clear_pointer(track, track_free);
    *track = g_new0(Track, 1);
    (*track)->id = g_strdup(feed->definition->id);
    (*track)->created_us = feed->created_us;
    (*track)->history = g_array_new(false, false, sizeof(LagPoint));
    return *track;
}

static double share_of(double part, double whole) {
    return whole <= 0 ? 0 : MIN(part / whole, 1);
}

static double time_share(const Meter *microseconds) {
    return share_of(meter_rate(microseconds), G_USEC_PER_SEC);
}

static double link_share(const Ledger *ledger, Role from, Role to) {
    const RoleLedger *cells = &ledger->roles[from];
    return share_of((double)ledger_get(&cells->link_used_bytes[to]),
                    (double)ledger_get(&cells->link_size_bytes[to]));
}

static void sum_streams(const Ledger *ledger, uint64_t *read_bytes, uint64_t *sent_bytes) {
    for (size_t place = 0; place < LEDGER_STREAMS_MAX; place++) {
        *read_bytes += ledger_get(&ledger->streams[place].read_bytes);
        *sent_bytes += ledger_get(&ledger->streams[place].sent_bytes);
    }
}

static uint64_t free_bytes_in(const char *folder) {
    struct statvfs disk;
    return statvfs(folder, &disk) == 0 ? (uint64_t)disk.f_bavail * disk.f_frsize : UINT64_MAX;
}

ApplianceReading sampler_read_appliance(const Sampler *sampler) {
    const Ledger *ledger = sampler->ledger;
    ApplianceReading reading = {
        .now_us = g_get_real_time(),
        .source_bytes_rate = meter_rate(&sampler->source_bytes),
        .pulled_bytes_rate = meter_rate(&sampler->pulled_bytes),
        .puller_link_share = link_share(ledger, ROLE_PULLER, ROLE_STORE),
        .puller_pause = (PullerPause)ledger_get(&ledger->puller_pause),
        .store_write_rate = meter_rate(&sampler->store_writes),
        .store_write_share = time_share(&sampler->store_write_us),
        .store_read_share = time_share(&sampler->store_read_us),
        .backlog_bytes = ledger_get(&ledger->backlog_disk_bytes),
        .disk_cap_bytes = sampler->settings->disk_cap,
        .disk_free_bytes = free_bytes_in(sampler->settings->data_dir),
        .scan_rate_limit = sampler->settings->scan_rate,
        .scan_limited_share = time_share(&sampler->scan_limited_us),
        .broker_link_share = link_share(ledger, ROLE_BROKER, ROLE_COLLECTOR),
    };
    sum_streams(ledger, &reading.source_bytes, &reading.pulled_bytes);
    for (Role role = 0; role < ROLE_COUNT; role++) {
        reading.roles[role].silent_ms = meter_still_ms(&sampler->heartbeats[role]);
        reading.roles[role].restarts = ledger_get(&ledger->roles[role].restarts);
    }
    return reading;
}

static FeedState state_named(const char *name) {
    FeedState state = FEED_STATE_FINISHED;
    while (state > FEED_STATE_NORMAL && !g_str_equal(feed_state_name(state), name))
        state--;
    return state;
}

static int64_t checkpoint_time_us(Track *track, const SightFeed *feed, int64_t resolved_us) {
    if (feed->status != NULL && feed->status->current_as_of_us != 0)
        track->checkpoint_as_of_us = feed->status->current_as_of_us;
    if (track->checkpoint_as_of_us != 0)
        return track->checkpoint_as_of_us;
    return resolved_us == 0 ? feed->created_us : MIN(resolved_us, feed->created_us);
}

/* Lag is the age of the last time that is known, so it grows by itself whichever part stands still. */
static void read_lag(FeedReading *reading, Track *track, const SightFeed *feed, const FeedLedger *cells,
                     int64_t now_us) {
    int64_t resolved_us = (int64_t)ledger_get(&cells->stored_as_of_us);
    if (reading->insight != NULL)
        resolved_us = MAX(resolved_us, reading->insight->resolved_as_of_us);
    int64_t checkpoint_us = checkpoint_time_us(track, feed, resolved_us);
    resolved_us = MAX(resolved_us, checkpoint_us);
    reading->checkpoint_as_of_us = checkpoint_us;
    reading->resolved_as_of_us = resolved_us;
    reading->checkpoint_pace = meter_rate(&track->checkpoint_time_us) / G_USEC_PER_SEC;
    reading->resolved_pace = meter_rate(&track->resolved_time_us) / G_USEC_PER_SEC;
    if (reading->state == FEED_STATE_FINISHED)
        return;
    reading->checkpoint_lag_ms = (double)MAX(now_us - checkpoint_us, 0) / 1000;
    reading->resolved_lag_ms = (double)MAX(now_us - resolved_us, 0) / 1000;
}

/* A run that follows a failure flows for a moment, without an error, before it meets the same one. */
static const char *recall_sink_error(SinkError *last, const FeedReading *reading, uint64_t applied_ts,
                                     int64_t now_us) {
    if (reading->insight == NULL && reading->error[0] != '\0' && !reading->ended_at_source) {
        g_free(last->text);
        *last = (SinkError){g_strdup(reading->error), applied_ts, now_us};
    } else if (applied_ts > last->applied_ts || now_us - last->seen_us > SINK_ERROR_KEEP_US) {
        g_clear_pointer(&last->text, g_free);
    }
    return last->text;
}

/* Busy time is counted when a write of changes ends, so a copy or a write that hangs would pass for idleness.
 */
static double worker_share(const Track *track, const FeedReading *reading) {
    const Pb__Insight *insight = reading->insight;
    if (insight == NULL)
        return 0;
    double busy_workers = meter_rate(&track->worker_busy_us) / G_USEC_PER_SEC;
    if (insight->longest_write_ms >= LONG_WRITE_MS || reading->copy != NULL)
        busy_workers = MAX(busy_workers, insight->busy_worker_count);
    return share_of(busy_workers, insight->worker_count);
}

static double quota_share(const FeedLedger *cells) {
    uint64_t granted = ledger_get(&cells->granted);
    return share_of((double)ledger_get(&cells->pending_bytes),
                    (double)(granted != 0 ? granted : ledger_get(&cells->quota)));
}

static const StreamLedger *stream_cells(const Ledger *ledger, uint64_t place) {
    static const StreamLedger none;
    return place == 0 || place > LEDGER_STREAMS_MAX ? &none : &ledger->streams[place - 1];
}

static StreamReading read_stream(const StreamMeters *stream, const FeedLedger *cells) {
    return (StreamReading){
        .is_catching_up = ledger_get(&cells->is_catching_up),
        .waits_for_disk = ledger_get(&cells->waits_for_disk),
        .silent_ms = MIN(meter_still_ms(&stream->read_bytes), meter_still_ms(&stream->sent_bytes)),
        .bytes_rate = meter_rate(&stream->read_bytes),
        .wait_share = time_share(&stream->wait_us),
        .region_error_rate = meter_rate(&stream->region_errors),
    };
}

FeedReading sampler_read_feed(Sampler *sampler, const SightFeed *feed, int64_t now_us) {
    Track *track = track_of(sampler, feed);
    const FeedLedger *cells = &sampler->ledger->feeds[feed->index];
    FeedState state = state_named(feed->state);
    bool may_flow = feed->status != NULL && state <= FEED_STATE_WARNING;
    double flush_rate = meter_rate(&track->flushes);
    FeedReading reading = {
        .index = feed->index,
        .id = leg_changefeed_id(feed->definition),
        .source_id = leg_source_id(feed->definition),
        .state = state,
        .standing = feed->standing,
        .error = feed->error == NULL ? "" : feed->error,
        .insight = may_flow ? feed->status->insight : NULL,
        .copy = may_flow ? feed->status->copy : NULL,
        .has_reached_sink = ledger_get(&cells->sink_reached),
        .ended_at_source = ledger_get(&cells->ended_at_source),
        .stream = read_stream(&track->stream, cells),
        .scanned_bytes_rate = meter_rate(&track->scanned_bytes),
        .drained_bytes_rate = meter_rate(&track->drained_bytes),
        .quota_share = quota_share(cells),
        .rows_rate = meter_rate(&track->rows),
        .flush_ms = flush_rate == 0 ? 0 : meter_rate(&track->flush_us) / flush_rate / 1000,
        .worker_seconds = track->worker_seconds,
    };
    if (feed->status != NULL && state != FEED_STATE_FINISHED) {
        reading.shard_locks = feed->status->shard_locks;
        reading.shard_lock_count = feed->status->n_shard_locks;
    }
    if (source_is_tidb(feed->definition->source_uri))
        reading.stream.regions = &stream_cells(sampler->ledger, ledger_get(&cells->stream))->regions;
    reading.worker_share = worker_share(track, &reading);
    if (may_flow)
        reading.sink_error =
            recall_sink_error(&track->sink_error, &reading, feed->status->applied_ts, now_us);
    read_lag(&reading, track, feed, cells, now_us);
    return reading;
}

static void sample_stream(StreamMeters *stream, const Ledger *ledger, uint64_t place, int64_t now_ms) {
    if (place != stream->place)
        *stream = (StreamMeters){.place = place};
    const StreamLedger *cells = stream_cells(ledger, place);
    meter_add(&stream->region_errors, regions_error_count(&cells->regions), now_ms);
    meter_add(&stream->read_bytes, ledger_get(&cells->read_bytes), now_ms);
    meter_add(&stream->sent_bytes, ledger_get(&cells->sent_bytes), now_ms);
    meter_add(&stream->wait_us, ledger_get(&cells->wait_us), now_ms);
}

static void remember_lag(Track *track, const FeedReading *reading, int64_t now_us) {
    LagPoint point = {now_us, (float)reading->checkpoint_lag_ms, (float)reading->resolved_lag_ms};
    if (track->history->len == HISTORY_POINTS)
        g_array_remove_index(track->history, 0);
    g_array_append_val(track->history, point);
}

static void sample_feed(Sampler *sampler, const SightFeed *feed, int64_t now_ms) {
    int64_t now_us = g_get_real_time();
    FeedReading reading = sampler_read_feed(sampler, feed, now_us);
    Track *track = sampler->tracks[feed->index];
    const FeedLedger *cells = &sampler->ledger->feeds[feed->index];
    sample_stream(&track->stream, sampler->ledger, ledger_get(&cells->stream), now_ms);
    meter_add(&track->checkpoint_time_us, (uint64_t)reading.checkpoint_as_of_us, now_ms);
    meter_add(&track->resolved_time_us, (uint64_t)reading.resolved_as_of_us, now_ms);
    meter_add(&track->scanned_bytes, ledger_get(&cells->scanned_bytes), now_ms);
    meter_add(&track->drained_bytes, ledger_get(&cells->drained_bytes), now_ms);
    meter_add(&track->rows, ledger_get(&cells->rows), now_ms);
    meter_add(&track->flushes, histogram_count(&cells->flush_time), now_ms);
    meter_add(&track->flush_us, ledger_get(&cells->flush_time.sum_us), now_ms);
    meter_add(&track->worker_busy_us, ledger_get(&cells->worker_busy_us), now_ms);
    if (reading.insight != NULL && sampler->sampled_ms != 0)
        track->worker_seconds +=
            reading.insight->worker_count * (double)(now_ms - sampler->sampled_ms) / 1000;
    if (now_ms >= sampler->history_due_ms)
        remember_lag(track, &reading, now_us);
}

static void sample_appliance(Sampler *sampler, int64_t now_ms) {
    const Ledger *ledger = sampler->ledger;
    uint64_t read_bytes = 0;
    uint64_t sent_bytes = 0;
    sum_streams(ledger, &read_bytes, &sent_bytes);
    meter_add(&sampler->source_bytes, read_bytes, now_ms);
    meter_add(&sampler->pulled_bytes, sent_bytes, now_ms);
    meter_add(&sampler->store_writes, histogram_count(&ledger->store_write_time), now_ms);
    meter_add(&sampler->store_write_us, ledger_get(&ledger->store_write_time.sum_us), now_ms);
    meter_add(&sampler->store_read_us, ledger_get(&ledger->store_read_time.sum_us), now_ms);
    meter_add(&sampler->scan_limited_us, ledger_get(&ledger->scan_limited_us), now_ms);
    for (Role role = 0; role < ROLE_COUNT; role++)
        meter_add(&sampler->heartbeats[role], ledger_get(&ledger->roles[role].heartbeat), now_ms);
}

void sampler_sample(Sampler *sampler, const GArray *feeds, int64_t now_ms) {
    sample_appliance(sampler, now_ms);
    for (guint i = 0; i < feeds->len; i++)
        sample_feed(sampler, &g_array_index(feeds, SightFeed, i), now_ms);
    if (now_ms >= sampler->history_due_ms)
        sampler->history_due_ms = now_ms + HISTORY_INTERVAL_MS - METER_INTERVAL_MS / 2;
    sampler->sampled_ms = now_ms;
}

const GArray *sampler_history(const Sampler *sampler, uint32_t index) {
    return sampler->tracks[index]->history;
}
