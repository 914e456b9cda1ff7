#include "appliance/collector/apply.h"
#include "appliance/collector/checkpoint.h"
#include "appliance/collector/flow.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/insight.h"
#include "appliance/collector/spread/crew.h"
#include "appliance/collector/spread/posts.h"
#include "proto/backoff.h"
#include "proto/span.h"

enum {
    DIAL_WAIT_MAX_MS = 800,
    QUIET_BREAKAGES = 8, /* A maintainer that has died is replaced before these are used up. */
    WAITS_INTERVAL_MS = 300,
    PING_INTERVAL_MS = 4000,
};

struct Deputy {
    PeerLink *link; /* NULL until it dials. */
    int64_t dial_due_ms;
    unsigned refusals;
    unsigned breakages;
    Pb__Mark *start; /* NULL until it is welcome. */

    /* From the orders */
    uint64_t checkpoint_ts;
    uint64_t probe;
    bool is_halting;

    Posts posts;
    Pb__SpreadReport told; /* The last report, without its lists. */
    uint64_t told_rows;    /* The ledger's counts at that time. */
    uint64_t told_busy_us;
    bool has_ticked;
    int64_t waits_due_ms;
    int64_t ping_due_ms;
};

Posts *deputy_posts(const Feed *feed) {
    return &feed->deputy->posts;
}

static const char *maintainer_of(const Feed *feed) {
    return feed->definition->duty->maintainer;
}

static void dial_if_due(Feed *feed) {
    Deputy *deputy = feed->deputy;
    const Pb__Member *maintainer = crew_member(feed->crew, maintainer_of(feed));
    if (deputy->link != NULL || maintainer == NULL || feed_now_ms(feed) < deputy->dial_due_ms)
        return;
    deputy->link = crew_dial(feed->crew, feed, maintainer);
    Pb__SpreadOffer offer = PB__SPREAD_OFFER__INIT;
    offer.changefeed_id = feed->definition->id;
    offer.revision = feed->definition->revision;
    offer.term = feed->definition->duty->term;
    talk_tell(deputy->link, feed->index, TALK(OFFER, offer, &offer));
}

void deputy_start(Feed *feed) {
    feed->deputy = g_new0(Deputy, 1);
    posts_init(&feed->deputy->posts);
    dial_if_due(feed);
}

void deputy_end(Feed *feed) {
    if (feed->deputy != NULL && feed->deputy->link != NULL)
        talk_part(g_steal_pointer(&feed->deputy->link), feed->index, feed->error);
}

void deputy_clear(Feed *feed) {
    Deputy *deputy = g_steal_pointer(&feed->deputy);
    if (deputy == NULL)
        return;
    posts_clear(&deputy->posts);
    message_free(deputy->start);
    g_free(deputy);
}

static void wait_to_dial(Feed *feed, const Parting *parting) {
    Deputy *deputy = feed->deputy;
    deputy->breakages = parting->breakage == NULL ? 0 : deputy->breakages + 1;
    if (deputy->breakages == QUIET_BREAKAGES)
        g_warning("changefeed %s cannot reach its maintainer on the appliance %s: %s", feed->definition->id,
                  maintainer_of(feed), parting->breakage);
    deputy->refusals++;
    deputy->dial_due_ms = parting_is_fatal(parting)
                              ? INT64_MAX
                              : feed_now_ms(feed) + MIN(backoff_ms(deputy->refusals), DIAL_WAIT_MAX_MS);
}

void deputy_on_parting(Feed *feed, const Parting *parting) {
    Deputy *deputy = feed->deputy;
    deputy->link = NULL;
    if (deputy->start == NULL)
        wait_to_dial(feed, parting);
    else if (feed->source_end != NULL)
        feed_end(feed, g_steal_pointer(&feed->source_end));
    else
        feed_end(feed,
                 g_error_new(RF_ERROR, RF_ERROR_PASSING, "its maintainer on the appliance %s is gone: %s",
                             maintainer_of(feed), parting_reason(parting)));
}

static void note_counts_told(Feed *feed) {
    feed->deputy->told_rows = ledger_get(&feed->cells->rows);
    feed->deputy->told_busy_us = ledger_get(&feed->cells->worker_busy_us);
}

/* Its DDL dispatcher never has rows, so the horizon is resolved-ts, and only the limits hold groups back. */
static void flow(Feed *feed) {
    feed->checkpoint = message_copy(feed->deputy->start);
    feed->started_ts = feed->checkpoint->ts;
    feed->resolved_ts = feed->checkpoint->ts;
    feed->applied_ts = feed->checkpoint->ts;
    marks_add(&feed->marks, feed->checkpoint, feed_now_ms(feed));
    feed->ddl = span_attach(feed, feed_span(feed, SPAN_DDL), position_end_of(feed->resolved_ts));
    splits_start(feed, feed->loaded->progress);
    g_clear_pointer(&feed->loaded, sink_state_free);
    feed->phase = FEED_FLOWING;
    note_counts_told(feed);
    ledger_set(&feed->cells->sink_reached, true);
    ledger_set(&feed->cells->resolved_ts, feed->resolved_ts);
    g_message("changefeed %s is a deputy of the appliance %s", feed->definition->id, maintainer_of(feed));
    flow_subscribe(feed);
}

static bool ping_run(Job *job, const SinkOps *sink, void *session, GError **error) {
    (void)job;
    return sink->ping == NULL || sink->ping(session, error);
}

static void ping_finish(Job *job) {
    Feed *feed = job->owner;
    pool_give_back(job->worker);
    if (job->error != NULL)
        feed_end(feed, g_steal_pointer(&job->error));
    else if (feed->phase == FEED_BEGINNING)
        flow(feed);
}

/* The first shows that this appliance reaches the sink. Later ones let that close idle connections. */
static void ping(Feed *feed) {
    Worker *worker = pool_take(feed->control_pool);
    feed->deputy->ping_due_ms = feed_now_ms(feed) + PING_INTERVAL_MS;
    if (worker != NULL)
        feed_start_job(feed, worker, g_memdup2(&(Job){.run = ping_run, .finish = ping_finish}, sizeof(Job)));
}

static bool on_welcome(Feed *feed, const Pb__SpreadWelcome *welcome) {
    Deputy *deputy = feed->deputy;
    if (deputy->start != NULL || welcome->checkpoint == NULL || welcome->fence.len == 0 ||
        !g_str_equal(peer_link_appliance(deputy->link), maintainer_of(feed)))
        return false;
    deputy->start = message_copy(welcome->checkpoint);
    deputy->checkpoint_ts = deputy->start->ts;
    feed->phase = FEED_BEGINNING;
    GError *error = NULL;
    if (feed_open_sink_behind(feed, slice_of_field(welcome->fence), &error))
        ping(feed);
    else
        feed_end(feed, error);
    return true;
}

static bool on_orders(Feed *feed, const Pb__SpreadOrders *orders) {
    Deputy *deputy = feed->deputy;
    if (deputy->start == NULL || (feed->phase != FEED_FLOWING && orders->n_starts > 0))
        return false;
    deputy->checkpoint_ts = MAX(deputy->checkpoint_ts, orders->checkpoint_ts);
    deputy->probe = orders->probe;
    deputy->is_halting |= orders->halts;
    return posts_take_orders(feed, orders);
}

bool deputy_on_talk(Feed *feed, const Pb__SpreadTalk *talk) {
    if (talk->talk_case == PB__SPREAD_TALK__TALK_WELCOME)
        return on_welcome(feed, talk->welcome);
    return talk->talk_case == PB__SPREAD_TALK__TALK_ORDERS && on_orders(feed, talk->orders);
}

void deputy_on_tick(Feed *feed) {
    Deputy *deputy = feed->deputy;
    if (feed->phase == FEED_LOADING)
        dial_if_due(feed);
    if (feed->phase != FEED_FLOWING || deputy->is_halting)
        return;
    deputy->has_ticked = true;
    flow_on_tick(feed);
    checkpoint_follow(feed, deputy->checkpoint_ts);
    if (feed_now_ms(feed) >= deputy->ping_due_ms)
        ping(feed);
    posts_on_tick(feed);
}

/* After a failover, a ts would mean another place. The store refuses that too. */
static bool check_server(const Feed *feed, GError **error) {
    const Pb__Mark *newest = marks_newest(&feed->marks);
    const Pb__Mark *start = feed->deputy->start;
    return (newest->ts_base == start->ts_base && g_str_equal(newest->server, start->server)) ||
           fail_as(error, RF_ERROR_PASSING, "it reads the server %s, and its maintainer reads %s",
                   newest->server, start->server);
}

static bool has_halted(const Feed *feed) {
    return feed->deputy->is_halting && feed->job_count == 0;
}

/* A subscription that has ended for good is begun anew, from a later checkpoint, once the groups are back. */
static Pb__SpreadReport standing_of(const Feed *feed) {
    Pb__SpreadReport report = PB__SPREAD_REPORT__INIT;
    bool has_subscribed = feed->advance_seq != 0 || feed->deputy->told.is_ready;
    report.probe = feed->deputy->probe;
    report.resolved_ts = feed->resolved_ts;
    report.is_ready = has_subscribed && feed->source_fault == NULL && feed->source_end == NULL;
    report.is_leaving = feed->is_stopping || feed->source_end != NULL || feed->deputy->told.is_leaving;
    report.has_halted = has_halted(feed);
    report.lacks_names = feed->source_lacks_names;
    report.longest_write_ms = insight_longest_job_ms(feed->row_pool);
    report.busy_worker_count = insight_busy_workers(feed);
    report.row_count = ledger_get(&feed->cells->rows) - feed->deputy->told_rows;
    report.worker_busy_us = ledger_get(&feed->cells->worker_busy_us) - feed->deputy->told_busy_us;
    return report;
}

/* Resolved-ts and the counts wait for a tick, so that other tables' changes cause no stream of reports. */
static bool is_news(const Deputy *deputy, const Pb__SpreadReport *report) {
    const Pb__SpreadReport *told = &deputy->told;
    return posts_have_news(&deputy->posts) || report->probe != told->probe ||
           report->is_ready != told->is_ready || report->is_leaving != told->is_leaving ||
           report->has_halted != told->has_halted ||
           (deputy->has_ticked && (report->resolved_ts != told->resolved_ts || report->row_count > 0 ||
                                   report->busy_worker_count != told->busy_worker_count));
}

static void report_news(Feed *feed) {
    Deputy *deputy = feed->deputy;
    if (feed_now_ms(feed) >= deputy->waits_due_ms) {
        deputy->waits_due_ms = feed_now_ms(feed) + WAITS_INTERVAL_MS;
        posts_note_waits(feed);
    }
    Pb__SpreadReport report = standing_of(feed);
    if (is_news(deputy, &report)) {
        deputy->told = report;
        posts_lend_news(&deputy->posts, &report);
        talk_tell(deputy->link, feed->index, TALK(REPORT, report, &report));
        posts_forget_news(&deputy->posts);
        note_counts_told(feed);
    }
    deputy->has_ticked = false;
}

/* One that is told to stop writes on, since a group can be given back only between two transactions. */
void deputy_on_turn(Feed *feed) {
    GError *error = NULL;
    if (feed->phase == FEED_FLOWING && !check_server(feed, &error))
        feed_end(feed, error);
    if (feed->phase == FEED_FLOWING && feed->deputy->is_halting)
        posts_note_all_applied(feed);
    else if (feed->phase == FEED_FLOWING)
        apply_on_turn(feed);
    if (feed->phase == FEED_FLOWING)
        report_news(feed);
}
