#include "appliance/coordinator/sight/causes.h"
#include "appliance/runtime/figures.h"

#include <inttypes.h>

static const double STANDSTILL_PACE = 0.01;
static const double GAINING_PACE = 1.1;

bool pace_gains(double pace) {
    return pace >= GAINING_PACE;
}

void note_pace(Finding *finding, const char *what, double lag_ms, double pace) {
    if (pace < STANDSTILL_PACE)
        finding_add(finding, "%s has not moved in the last seconds.", what);
    else if (!pace_gains(pace))
        finding_add(finding, "%s covers %.2f s of the source's time each second, so it does not gain.", what,
                    pace);
    else
        finding_add(finding, "%s is gaining: at this pace it catches up in about %s.", what,
                    figure_duration(lag_ms / (pace - 1)).text);
}

static Finding *find_standstill(const FeedReading *feed) {
    if (feed->state == FEED_STATE_FINISHED)
        return finding_advise(
            finding_new(FINDING_FINISHED, NULL, "It has reached its end, and applies no more."),
            "Remove it when it is no longer needed: ringfeed changefeed remove -c %s", feed->id);
    if (feed->state == FEED_STATE_STOPPED)
        return finding_advise(
            finding_new(FINDING_PAUSED, NULL, "It is paused, so its lag grows."),
            "Resume it before the source purges its binlog: ringfeed changefeed resume -c %s", feed->id);
    if (feed->state != FEED_STATE_FAILED)
        return NULL;
    Finding *finding = finding_new(FINDING_FAILED, NULL, "It has failed, and waits for a person.");
    finding_advise(finding, "Mend the cause, then run: ringfeed changefeed resume -c %s", feed->id);
    return finding_quote_error(finding, feed->error);
}

/* The puller is left to the inflow, since what the store has flows without it. */
static Finding *find_silent_role(const ApplianceReading *appliance) {
    for (Role role = ROLE_STORE; role <= ROLE_MEMCTL; role++) {
        const RoleReading *reading = &appliance->roles[role];
        if (reading->silent_ms < SILENCE_LIMIT_MS)
            continue;
        Finding *finding = role == ROLE_STORE ? find_full_disk(appliance) : NULL;
        if (finding == NULL) {
            finding = finding_new(FINDING_PROCESS, role == ROLE_MEMCTL ? NULL : role_name(role),
                                  "The %s process is down or stuck.", role_name(role));
            finding_advise(finding,
                           "The supervisor replaces it. If that repeats, read the appliance's log, and "
                           "look for the kernel's out-of-memory killer in dmesg.");
        }
        finding_add(finding, "The %s has shown no life for %s; it has had %" PRIu64 " restarts.",
                    role_name(role), figure_duration((double)reading->silent_ms).text, reading->restarts);
        return finding;
    }
    return NULL;
}

static Finding *failing_sink(const char *error) {
    Finding *finding = finding_new(FINDING_SINK, "sink", "The sink fails; ringfeed keeps trying.");
    finding_advise(finding,
                   "See that the target is up, can be reached and takes writes. Nothing is lost meanwhile.");
    return finding_quote_error(finding, error);
}

static Finding *explain_no_flow(const FeedReading *feed) {
    if (feed->error[0] != '\0' && !feed->ended_at_source)
        return failing_sink(feed->error);
    if (feed->error[0] != '\0') {
        Finding *finding = finding_new(FINDING_SOURCE, "source", "The source cannot tell it where to start.");
        finding_advise(finding, "See that the source is up and can be reached; ringfeed keeps trying.");
        return finding_quote_error(finding, feed->error);
    }
    Finding *finding = finding_new(FINDING_STARTING, NULL, "It is starting.");
    finding_add(finding, feed->has_reached_sink
                             ? "It reads its progress, or the source's position and schema."
                             : "The sink has not answered yet.");
    return finding_advise(finding, "Wait. If it lasts, see that both servers answer: ringfeed check.");
}

/* With trouble on both sides, a stop comes first, and then the side that adds more lag. */
static Finding *find_bottleneck(const ApplianceReading *appliance, const FeedReading *feed) {
    Finding *stop = find_inflow_stop(appliance, feed);
    Finding *inflow = stop != NULL ? stop : find_inflow_limit(appliance, feed);
    bool is_between_failures = feed->sink_error != NULL && outflow_lags(feed);
    Finding *outflow =
        is_between_failures ? failing_sink(feed->sink_error) : find_outflow_limit(appliance, feed);
    if (inflow == NULL || outflow == NULL)
        return inflow != NULL ? inflow : outflow;
    bool inflow_leads = stop != NULL || 2 * feed->resolved_lag_ms >= feed->checkpoint_lag_ms;
    Finding *first = inflow_leads ? inflow : outflow;
    g_autoptr(Finding) second = inflow_leads ? outflow : inflow;
    if (second->kind != first->kind)
        finding_add(first, "Besides: %s", second->summary);
    return first;
}

static Finding *healthy(const FeedReading *feed) {
    Finding *finding = finding_new(FINDING_HEALTHY, NULL, "It keeps up with the source.");
    finding_add(finding, "The sink takes %s rows/s, with its workers %s busy.",
                figure_count(feed->rows_rate).text, figure_percent(feed->worker_share).text);
    return finding_advise(finding, "None.");
}

static Finding *find_any_lag(const ApplianceReading *appliance, const FeedReading *feed) {
    Finding *finding = feed->checkpoint_lag_ms > LAG_LIMIT_MS ? find_silent_role(appliance) : NULL;
    if (finding != NULL)
        return finding;
    return feed->insight == NULL ? explain_no_flow(feed) : find_bottleneck(appliance, feed);
}

Finding *diagnose(const ApplianceReading *appliance, const FeedReading *feed) {
    Finding *finding = find_standstill(feed);
    if (finding == NULL)
        finding = find_bad_standing(&feed->standing);
    if (finding == NULL)
        finding = find_any_lag(appliance, feed);
    if (finding == NULL)
        finding = healthy(feed);
    note_shard_locks(finding, feed, appliance->now_us);
    return finding;
}
