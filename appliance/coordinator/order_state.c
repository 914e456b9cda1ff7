/* Stopping a changefeed, and letting it go on. */
#include "appliance/changefeed/servers.h"
#include "appliance/config/secrets.h"
#include "appliance/coordinator/body_fields.h"
#include "appliance/coordinator/orders.h"
#include "appliance/sources/source.h"

enum {
    STOP_LIMIT_S = 30
};

static int64_t stop_deadline_us(void) {
    return g_get_monotonic_time() + STOP_LIMIT_S * G_TIME_SPAN_SECOND;
}

static bool refuse_still_writing(const Operation *operation, GError **error) {
    return refuse(
        error, API_UNAVAILABLE,
        "changefeed %s starts nothing new, but after %d s a write or a DDL is still under way\nhint: "
        "Look at the target's process list, and repeat this command.",
        operation->id, STOP_LIMIT_S);
}

/* The collector knows nothing of what a predecessor sent, so the target is asked too. One that is down must
 * not prevent a pause. */
static bool await_target(const Operation *operation, int64_t deadline_us) {
    for (size_t i = 0; i < record_part_count(operation->record); i++) {
        const Pb__Record *part = record_part(operation->record, i);
        g_autoptr(Pb__Changefeed) complete = definition_complete(part->definition, operation->settings);
        g_autoptr(GError) cause = NULL;
        if (!operation_is_for(operation, part) ||
            servers_await_writes(complete, operation->settings->data_dir, deadline_us, &cause))
            continue;
        if (error_is(cause, RF_ERROR_LOCKED))
            return false;
        order_warn(operation, operation->record, "the target may yet finish a write that it has been sent",
                   cause);
        break;
    }
    return true;
}

/* Also for one that has failed, whose other writes may still be under way. */
bool order_halt(Operation *operation, GError **error) {
    for (size_t i = 0; i < record_part_count(operation->record); i++) {
        Pb__Record *part = record_part(operation->record, i);
        if (operation_is_for(operation, part) && part->state == PB__RECORD__STATE__RUNNING)
            part->state = PB__RECORD__STATE__STOPPED;
    }
    if (!operation_order(operation, error))
        return false;
    int64_t deadline_us = stop_deadline_us();
    return (operation_await_stop(operation, deadline_us) && await_target(operation, deadline_us)) ||
           refuse_still_writing(operation, error);
}

static void log_order(const Operation *operation, const char *outcome) {
    if (operation->source_id == NULL)
        g_message("changefeed %s is %s", operation->id, outcome);
    else
        g_message("source %s of changefeed %s is %s", operation->source_id, operation->id, outcome);
}

bool order_pause(Operation *operation, GError **error) {
    static const char *const fields[] = {"source_id", NULL};
    if (!order_choose_source(operation, error) || !body_has_only(operation->body, fields, error) ||
        !order_halt(operation, error) || !operation_save(operation, error))
        return false;
    log_order(operation, "paused");
    return true;
}

/* The order must be for one part. The pointer holds until the record is renewed. */
static Pb__Record *only_part(const Operation *operation) {
    return operation->source_id == NULL ? record_part(operation->record, 0)
                                        : record_find_leg(operation->record, operation->source_id);
}

/* `ts` wins; with neither it nor `position`, the start is the binlog's end. */
static Pb__Mark *locate_new_start(const Operation *operation, const Pb__Changefeed *complete, uint64_t ts,
                                  const char *position, GError **error) {
    const char *data_dir = operation->settings->data_dir;
    if (ts != 0)
        return servers_locate_ts(complete, data_dir, ts, only_part(operation)->status->checkpoint, error);
    if (g_str_equal(position, "now"))
        return servers_locate(complete, data_dir, "", error);
    return source_validate(complete->source_uri, position, error)
               ? servers_locate(complete, data_dir, position, error)
               : NULL;
}

static bool may_overwrite_checkpoint(const Operation *operation, GError **error) {
    if (operation->source_id == NULL && operation->record->n_legs > 1)
        return refuse(
            error, API_INVALID_PARAMETER,
            "each source of changefeed %s has a checkpoint of its own\nhint: Name one with --source-id.",
            operation->id);
    return only_part(operation)->status->copy == NULL ||
           refuse(error, API_UPDATE_REFUSED,
                  "changefeed %s is still copying tables, which would stay incomplete\nhint: Let it finish, "
                  "or remove it and create it again.",
                  operation->id);
}

/* The new start is stored first: until the sink has forgotten the old checkpoint, that one wins, whereas a
 * sink without any would go back to the first start. */
static bool overwrite_checkpoint(Operation *operation, uint64_t ts, const char *position, GError **error) {
    if (!may_overwrite_checkpoint(operation, error))
        return false;
    g_autoptr(Pb__Changefeed) complete =
        definition_complete(only_part(operation)->definition, operation->settings);
    g_autoptr(Pb__Mark) start = locate_new_start(operation, complete, ts, position, error);
    if (start == NULL)
        return refuse_as(error, API_START_NOT_IN_BINLOG);
    if (!record_check_target(only_part(operation), start->ts, error) || !order_halt(operation, error))
        return false;
    Pb__Record *part = only_part(operation);
    part->definition->mode = PB__CHANGEFEED__MODE__INCREMENTAL;
    record_set_start(part, start);
    if (!operation_save(operation, error))
        return false;
    if (!servers_forget_checkpoint(complete, operation->settings->data_dir, error))
        return refuse_as(error, API_CHECK_FAILED);
    g_message("changefeed %s has its checkpoint overwritten with %s", complete->id,
              part->definition->start_at);
    return true;
}

static bool can_resume(const Operation *operation, const Pb__Record *part) {
    return operation_is_for(operation, part) && part->state != PB__RECORD__STATE__RUNNING;
}

static bool require_part_to_resume(const Operation *operation, GError **error) {
    for (size_t i = 0; i < record_part_count(operation->record); i++) {
        if (can_resume(operation, record_part(operation->record, i)))
            return true;
    }
    return order_refuse_running(operation, "resumed", error);
}

bool order_resume(Operation *operation, GError **error) {
    static const char *const fields[] = {"overwrite_checkpoint_ts", "start_at", "source_id", NULL};
    uint64_t ts = 0;
    const char *position = NULL;
    if (!order_choose_source(operation, error) || !require_part_to_resume(operation, error) ||
        !body_has_only(operation->body, fields, error) ||
        !body_ts(operation->body, "overwrite_checkpoint_ts", &ts, error) ||
        !body_text(operation->body, "start_at", &position, error))
        return false;
    if (ts != 0 && position != NULL)
        return refuse(error, API_INVALID_PARAMETER,
                      "both start_at and overwrite_checkpoint_ts are given\nhint: Keep one.");
    if ((ts != 0 || position != NULL) && !overwrite_checkpoint(operation, ts, position, error))
        return false;
    for (size_t i = 0; i < record_part_count(operation->record); i++) {
        if (can_resume(operation, record_part(operation->record, i)))
            record_go_on(record_part(operation->record, i));
    }
    if (!operation_save(operation, error))
        return false;
    log_order(operation, "resumed");
    return true;
}

/* The record of a cutover, which goes with the checkpoint, keeps a repair from undoing later writes. */
static bool clean_sink(const Operation *operation, const GPtrArray *parts, GError **error) {
    const char *data_dir = operation->settings->data_dir;
    for (guint i = 0; i < parts->len; i++) {
        if (servers_are_cut_over(parts->pdata[i], data_dir))
            return fail(error, "it is part of the record of the cutover");
        if (servers_are_taken_over(parts->pdata[i], data_dir))
            g_ptr_array_add(operation->warnings,
                            leg_name_in_text(parts->pdata[i], "it has since run elsewhere, so its checkpoint "
                                                              "stays in the target"));
        else if (!servers_forget_checkpoint(parts->pdata[i], data_dir, error))
            return false;
    }
    return true;
}

static void mark_removed(Pb__Record *record) {
    Pb__Changefeed *definition = record->definition;
    record->state = PB__RECORD__STATE__REMOVED;
    field_set_text(&definition->source_uri, "");
    field_set_text(&definition->sink_uri, "");
    for (size_t i = 0; i < definition->n_sources; i++)
        field_set_text(&definition->sources[i]->uri, "");
    config_mask_all(definition);
}

/* It is gone once the first record is stored, which keeps no password. If the rest fails, that record makes
 * the next changefeed of this id clean its sink. */
bool order_remove(Operation *operation, GError **error) {
    Pb__Record *record = operation->record;
    if (record == NULL)
        return true;
    g_autoptr(GPtrArray) parts = legs_complete(record->definition, operation->settings);
    for (guint i = 0; i < parts->len; i++)
        ((Pb__Changefeed *)parts->pdata[i])->revision = record_part(record, i)->definition->revision;
    mark_removed(record);
    for (size_t i = 0; i < record->n_legs; i++)
        mark_removed(record->legs[i]);
    if (!operation_order(operation, error))
        return false;
    g_autoptr(GError) cause = NULL;
    bool has_stopped =
        operation_await_stop(operation, stop_deadline_us()) || refuse_still_writing(operation, &cause);
    operation_drop(operation);
    g_message("changefeed %s is removed", operation->id);
    if (has_stopped && clean_sink(operation, parts, &cause) && operation_delete(operation, &cause))
        return true;
    order_warn(operation, operation->record,
               "its checkpoint stays in the sink until this id is created again", cause);
    return true;
}
