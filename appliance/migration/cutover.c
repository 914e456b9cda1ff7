/* The changefeed is held at the source's last change while the target is prepared, so a write that comes
 * meanwhile cannot meet the new triggers: they are dropped again before the hold ends. */
#include "appliance/migration/cutover.h"

#include "appliance/migration/counters.h"
#include "appliance/migration/feed_hold.h"
#include "appliance/migration/findings.h"
#include "appliance/migration/grants.h"
#include "appliance/migration/handover.h"
#include "appliance/migration/patience.h"
#include "appliance/migration/stored_feed.h"
#include "appliance/migration/stranded.h"
#include "appliance/sources/mysql/copy/copy_session.h"

enum {
    LOCK_WAIT_S = 30
};

typedef struct {
    const Endpoints *endpoints;
    const CutoverOptions *options;
    CutoverReport *report;
    Db *source;
    Db *target;
    FeedHold *hold;
    bool has_enabled_events;
} Cutover;

void cutover_report_clear(CutoverReport *report) {
    binlog_end_clear(&report->end);
    g_clear_pointer(&report->absent_definers, g_free);
    g_clear_pointer(&report->stranded, g_ptr_array_unref);
}

static bool connect_both(Cutover *cutover, GError **error) {
    if (cutover->target != NULL)
        return true;
    cutover->source = db_connect(cutover->endpoints->source, error);
    cutover->target = cutover->source == NULL ? NULL : db_connect(cutover->endpoints->target, error);
    return cutover->target != NULL && copy_session_set_up(cutover->source, LOCK_WAIT_S, error) &&
           copy_session_set_up(cutover->target, LOCK_WAIT_S, error);
}

static void disconnect_both(Cutover *cutover) {
    g_clear_pointer(&cutover->hold, feed_hold_free);
    g_clear_pointer(&cutover->source, db_close);
    g_clear_pointer(&cutover->target, db_close);
}

/* A server hides in silence the triggers and events that an account may not see. */
static bool require_privileges(Db *db, const char *privileges, GError **error) {
    g_autoptr(Grants) grants = grants_read(db, error);
    return grants != NULL && grants_require(grants, db, privileges, "to cut over", error);
}

static bool runs_events(Db *db, bool *runs, GError **error) {
    g_autofree char *scheduler = db_value(db, error, "SELECT @@global.event_scheduler");
    *runs = g_strcmp0(scheduler, "ON") == 0;
    return scheduler != NULL;
}

static bool require_no_online_change(const Cutover *cutover, const GPtrArray *objects, GError **error) {
    for (guint i = 0; i < objects->len; i++) {
        const HeldObject *object = objects->pdata[i];
        if (g_str_equal(object->keyword, "TRIGGER") && g_str_has_prefix(object->name, "pt_osc_"))
            return fail(
                error,
                "%s has the trigger %s of pt-online-schema-change\nhint: Let that change finish, or drop "
                "what it has left behind, and cut over again.",
                cutover->source->address->label, object->span);
    }
    return true;
}

static bool require_source_at_rest(Cutover *cutover, GError **error) {
    bool is_running = false;
    g_autoptr(GPtrArray) objects = held_back_list(cutover->source, cutover->endpoints->tables, error);
    if (objects == NULL || !require_no_online_change(cutover, objects, error) ||
        !runs_events(cutover->source, &is_running, error))
        return false;
    for (guint i = 0; is_running && i < objects->len; i++) {
        const HeldObject *object = objects->pdata[i];
        if (object->is_enabled_event)
            return fail(
                error,
                "%s still runs the event %s, which would then run on both servers\nhint: Run SET GLOBAL "
                "event_scheduler = OFF there, and cut over again.",
                cutover->source->address->label, object->span);
    }
    return true;
}

static bool require_stored_feed_at_end(Cutover *cutover, GError **error) {
    const char *changefeed_id = cutover->endpoints->changefeed_id;
    g_auto(StoredFeed) feed = {0};
    if (!stored_feed_read(cutover->target, changefeed_id, &feed, error))
        return false;
    if (feed.checkpoint != NULL)
        return stored_feed_require_caught_up(&feed, cutover->source, "", error);
    return stored_feed_require_none(cutover->target, changefeed_id, error) &&
           fail(error,
                "no changefeed has written to %s\nhint: Start one with `ringfeed run`, and give this command "
                "its --data-dir.",
                cutover->target->address->label);
}

/* NULL for the whole server. */
static const TableRules *watched_tables(const Cutover *cutover) {
    return endpoints_are_filtered(cutover->endpoints) ? cutover->endpoints->tables : NULL;
}

static bool await_last_change(Cutover *cutover, GError **error) {
    BinlogEnd *end = &cutover->report->end;
    if (!quiet_await(cutover->source, watched_tables(cutover), cutover->options->quiet_ms, end, error))
        return false;
    if (!cutover->endpoints->has_appliance)
        return require_stored_feed_at_end(cutover, error);
    cutover->hold = feed_hold_take(cutover->endpoints, error);
    if (cutover->hold == NULL || !quiet_confirm(cutover->source, watched_tables(cutover), end, error) ||
        !feed_hold_reach(cutover->hold, end->file, end->offset, error))
        return false;
    feed_hold_keep(cutover->hold);
    return true;
}

static bool confirm_nothing_moved(Cutover *cutover, GError **error) {
    return quiet_confirm(cutover->source, watched_tables(cutover), &cutover->report->end, error) &&
           (cutover->hold == NULL || feed_hold_confirm(cutover->hold, error));
}

static void count_objects(Cutover *cutover, const GPtrArray *objects) {
    CutoverReport *report = cutover->report;
    report->triggers = 0;
    cutover->has_enabled_events = false;
    for (guint i = 0; i < objects->len; i++) {
        const HeldObject *object = objects->pdata[i];
        report->triggers += g_str_equal(object->keyword, "TRIGGER");
        cutover->has_enabled_events |= object->is_enabled_event;
    }
    report->events = objects->len - report->triggers;
}

static void take_back(Handover *handover, GError **error) {
    g_autoptr(GError) undo_error = NULL;
    if (handover_undo(handover, &undo_error))
        return;
    g_autoptr(GError) cause = g_steal_pointer(error);
    fail(error,
         "%.*s; and the triggers and events just created could not be dropped again: %.*s\nhint: Cut over "
         "again, or "
         "drop them on the target before the source takes writes; `ringfeed check` lists them.",
         (int)strcspn(cause->message, "\n"), cause->message, (int)strcspn(undo_error->message, "\n"),
         undo_error->message);
}

/* What an event writes cannot be taken back, so the enabled ones come only once the cutover stands. */
static bool complete(Cutover *cutover, Handover *handover, GError **error) {
    return confirm_nothing_moved(cutover, error) &&
           stored_feed_record_cutover(cutover->target, cutover->endpoints->changefeed_id, error) &&
           handover_start_events(handover, error);
}

/* With several sources none is created: another's last rows would still fire it, and each may have its own.
 */
static bool set_aside_stranded(Cutover *cutover, GPtrArray *objects, GError **error) {
    const Endpoints *endpoints = cutover->endpoints;
    GPtrArray *stranded = cutover->report->stranded;
    if (endpoints_have_fellows(endpoints)) {
        for (guint i = 0; i < objects->len; i++)
            g_ptr_array_add(stranded, g_strdup(((const HeldObject *)objects->pdata[i])->span));
        g_ptr_array_set_size(objects, 0);
        return true;
    }
    bool may_strand = endpoints_are_filtered(endpoints) || table_rules_have_routes(endpoints->tables);
    return !may_strand || stranded_set_aside(cutover->source, endpoints->tables, objects, stranded, error);
}

/* The sink looks for triggers only when it first meets a table. The fence makes it meet each one anew, so a
 * late write stops the changefeed, where it would have fired the triggers a second time. */
static bool hand_over(Cutover *cutover, GError **error) {
    CutoverReport *report = cutover->report;
    g_autoptr(GPtrArray) objects = held_back_list(cutover->source, cutover->endpoints->tables, error);
    report->stranded = g_ptr_array_new_with_free_func(g_free);
    if (objects == NULL || !set_aside_stranded(cutover, objects, error))
        return false;
    count_objects(cutover, objects);
    if (report->triggers > 0 && !stored_feed_fence(cutover->target, cutover->endpoints->changefeed_id, error))
        return false;
    g_auto(Handover) handover = handover_start(cutover->source, cutover->target);
    if (!handover_create(&handover, objects, error) || !complete(cutover, &handover, error)) {
        take_back(&handover, error);
        return false;
    }
    report->created = handover.created->len;
    if (handover.absent_definers->len > 0)
        report->absent_definers = names_in_brief(handover.absent_definers);
    return true;
}

static bool find_next_steps(Cutover *cutover, GError **error) {
    const char *lock = cutover->source->is_mariadb ? "read_only" : "super_read_only";
    g_autofree char *is_locked =
        db_value(cutover->source, error, "SELECT CONCAT(@@global.%s) NOT IN ('0', 'OFF')", lock);
    bool is_running = false;
    if (is_locked == NULL || !runs_events(cutover->target, &is_running, error))
        return false;
    cutover->report->source_lock = db_number(is_locked) != 0 ? NULL : lock;
    cutover->report->needs_scheduler = cutover->has_enabled_events && !is_running;
    return true;
}

static bool attempt(Cutover *cutover, GError **error) {
    cutover_report_clear(cutover->report);
    return connect_both(cutover, error) && await_last_change(cutover, error) &&
           counters_carry_over(cutover->endpoints, cutover->source, cutover->target,
                               &cutover->report->counters_raised, error) &&
           confirm_nothing_moved(cutover, error) && hand_over(cutover, error);
}

static bool attempt_patiently(Cutover *cutover, GError **error) {
    Patience patience = {.limit_ms = cutover->options->timeout_ms};
    while (!attempt(cutover, error)) {
        disconnect_both(cutover);
        if (!patience_allows_retry(&patience, error))
            return false;
    }
    return true;
}

bool cutover_run(const Endpoints *endpoints, const CutoverOptions *options, CutoverReport *report,
                 GError **error) {
    Cutover cutover = {.endpoints = endpoints, .options = options, .report = report};
    bool is_ready = connect_both(&cutover, error) &&
                    require_privileges(cutover.source, "SELECT, TRIGGER, EVENT, REPLICATION CLIENT", error) &&
                    require_source_at_rest(&cutover, error) && attempt_patiently(&cutover, error) &&
                    find_next_steps(&cutover, error);
    disconnect_both(&cutover);
    return is_ready;
}

bool cutover_confirm(const Endpoints *endpoints, CutoverReport *report, GError **error) {
    Cutover cutover = {.endpoints = endpoints, .report = report};
    bool stands = connect_both(&cutover, error) && confirm_nothing_moved(&cutover, error);
    disconnect_both(&cutover);
    return stands;
}
