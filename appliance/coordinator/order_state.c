/* Stopping a changefeed, and letting it go on. */
#include "appliance/changefeed/definition.h"
#include "appliance/changefeed/servers.h"
#include "appliance/coordinator/body_fields.h"
#include "appliance/coordinator/orders.h"
#include "appliance/sources/source.h"
#include "proto/binlog_ts.h"

#include <inttypes.h>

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

static void warn_with_cause(const Operation *operation, const char *words, const GError *cause) {
    g_ptr_array_add(operation->warnings,
                    g_strdup_printf("%s: %.*s", words, (int)strcspn(cause->message, "\n"), cause->message));
}

/* The collector knows nothing of what a predecessor sent, so the target is asked too. One that is down must
 * not prevent a pause. */
static bool await_target(const Operation *operation, int64_t deadline_us) {
    g_autoptr(Pb__Changefeed) complete =
        definition_complete(operation->record->definition, operation->settings);
    g_autoptr(GError) cause = NULL;
    if (servers_await_writes(complete, operation->settings->data_dir, deadline_us, &cause))
        return true;
    if (error_is(cause, RF_ERROR_LOCKED))
        return false;
    warn_with_cause(operation, "the target may yet finish a write that it has been sent", cause);
    return true;
}

/* Also for one that has failed, whose other writes may still be under way. */
static bool halt(Operation *operation, GError **error) {
    if (operation->record->state == PB__RECORD__STATE__RUNNING)
        operation->record->state = PB__RECORD__STATE__STOPPED;
    if (!operation_order(operation, error))
        return false;
    int64_t deadline_us = stop_deadline_us();
    return (operation_await_stop(operation, deadline_us) && await_target(operation, deadline_us)) ||
           refuse_still_writing(operation, error);
}

static bool go_on(Operation *operation, GError **error) {
    Pb__Status *status = operation->record->status;
    operation->record->state = PB__RECORD__STATE__RUNNING;
    field_set_text(&status->error, "");
    g_clear_pointer(&status->failed_ddl, message_free);
    return operation_order(operation, error);
}

bool order_pause(Operation *operation, GError **error) {
    if (operation->record == NULL)
        return refuse_unknown_id(operation->id, error);
    if (!halt(operation, error) || !operation_save(operation, error))
        return false;
    g_message("changefeed %s is paused", operation->id);
    return true;
}

/* `ts` wins; with neither it nor `position`, the start is the binlog's end. */
static Pb__Mark *locate_new_start(const Operation *operation, const Pb__Changefeed *complete, uint64_t ts,
                                  const char *position, GError **error) {
    const char *data_dir = operation->settings->data_dir;
    if (ts != 0)
        return servers_locate_ts(complete, data_dir, ts, operation->record->status->checkpoint, error);
    if (g_str_equal(position, "now"))
        return servers_locate(complete, data_dir, "", error);
    return source_validate(complete->source_uri, position, error)
               ? servers_locate(complete, data_dir, position, error)
               : NULL;
}

/* The new start is stored first: until the sink has forgotten the old checkpoint, that one wins, whereas a
 * sink without any would go back to the first start. */
static bool overwrite_checkpoint(Operation *operation, uint64_t ts, const char *position, GError **error) {
    if (operation->record->status->copy != NULL)
        return refuse(
            error, API_UPDATE_REFUSED,
            "changefeed %s is still copying tables, which would stay incomplete\nhint: Let it finish, "
            "or remove it and create it again.",
            operation->id);
    g_autoptr(Pb__Changefeed) complete =
        definition_complete(operation->record->definition, operation->settings);
    g_autoptr(Pb__Mark) start = locate_new_start(operation, complete, ts, position, error);
    if (start == NULL)
        return refuse_as(error, API_START_NOT_IN_BINLOG);
    if (!record_check_target(operation->record, start->ts, error) || !halt(operation, error))
        return false;
    operation->record->definition->mode = PB__CHANGEFEED__MODE__INCREMENTAL;
    record_set_start(operation->record, start);
    if (!operation_save(operation, error))
        return false;
    if (!servers_forget_checkpoint(complete, operation->settings->data_dir, error))
        return refuse_as(error, API_CHECK_FAILED);
    g_message("changefeed %s has its checkpoint overwritten with %s", operation->id,
              operation->record->definition->start_at);
    return true;
}

bool order_resume(Operation *operation, GError **error) {
    static const char *const fields[] = {"overwrite_checkpoint_ts", "start_at", NULL};
    uint64_t ts = 0;
    const char *position = NULL;
    if (!order_require_idle(operation, "resumed", error) || !body_has_only(operation->body, fields, error) ||
        !body_ts(operation->body, "overwrite_checkpoint_ts", &ts, error) ||
        !body_text(operation->body, "start_at", &position, error))
        return false;
    if (ts != 0 && position != NULL)
        return refuse(error, API_INVALID_PARAMETER,
                      "both start_at and overwrite_checkpoint_ts are given\nhint: Keep one.");
    if ((ts != 0 || position != NULL) && !overwrite_checkpoint(operation, ts, position, error))
        return false;
    if (!go_on(operation, error))
        return false;
    g_message("changefeed %s is resumed", operation->id);
    return true;
}

/* The record of a cutover, which goes with the checkpoint, keeps a repair from undoing later writes. */
static bool clean_sink(const Operation *operation, const Pb__Changefeed *complete, GError **error) {
    const char *data_dir = operation->settings->data_dir;
    if (servers_are_cut_over(complete, data_dir))
        return fail(error, "it is part of the record of the cutover");
    return servers_forget_checkpoint(complete, data_dir, error);
}

/* It is gone once the first record is stored, which keeps no password. If the rest fails, that record makes
 * the next changefeed of this id clean its sink. */
bool order_remove(Operation *operation, GError **error) {
    Pb__Record *record = operation->record;
    if (record == NULL)
        return true;
    g_autoptr(Pb__Changefeed) complete = definition_complete(record->definition, operation->settings);
    record->state = PB__RECORD__STATE__REMOVED;
    field_set_text(&record->definition->source_uri, "");
    field_set_text(&record->definition->sink_uri, "");
    if (!operation_order(operation, error))
        return false;
    g_autoptr(GError) cause = NULL;
    bool has_stopped =
        operation_await_stop(operation, stop_deadline_us()) || refuse_still_writing(operation, &cause);
    operation_drop(operation);
    g_message("changefeed %s is removed", operation->id);
    if (has_stopped && clean_sink(operation, complete, &cause) &&
        operation->records->remove(operation->records, operation->id, &cause))
        return true;
    warn_with_cause(operation, "its checkpoint stays in the sink until this id is created again", cause);
    return true;
}

static bool require_failed_ddl(const Operation *operation, GError **error) {
    if (operation->record == NULL)
        return refuse_unknown_id(operation->id, error);
    const Pb__FailedDdl *ddl = operation->record->status->failed_ddl;
    if (ddl == NULL)
        return refuse(
            error, API_UPDATE_REFUSED,
            "changefeed %s has not failed at a DDL\nhint: `ringfeed changefeed query` shows its state.",
            operation->id);
    uint64_t ts = ddl->ts;
    if (!body_ts(operation->body, "ddl_ts", &ts, error))
        return false;
    return ts == ddl->ts || refuse(error, API_UPDATE_REFUSED,
                                   "the DDL that failed has the ts %" PRIu64 ", not %" PRIu64
                                   "\nhint: `ringfeed changefeed query` shows it, as failed_ddl.",
                                   ddl->ts, ts);
}

/* It comes last, and an earlier decision about the same statement goes. */
static void add_override(Pb__Changefeed *definition, const Pb__DdlOverride *decision) {
    Pb__DdlOverride **all =
        g_renew(Pb__DdlOverride *, definition->ddl_overrides, definition->n_ddl_overrides + 1);
    size_t kept = 0;
    for (size_t i = 0; i < definition->n_ddl_overrides; i++) {
        if (all[i]->ts == decision->ts && all[i]->ordinal == decision->ordinal)
            message_free(all[i]);
        else
            all[kept++] = all[i];
    }
    all[kept] = message_copy(decision);
    definition->ddl_overrides = all;
    definition->n_ddl_overrides = kept + 1;
}

static void log_override(const Operation *operation, const Pb__DdlOverride *decision) {
    g_autofree char *place = binlog_ts_describe(operation->record->status->checkpoint, decision->ts);
    g_message("changefeed %s %s the DDL at %s: %.*s", operation->id,
              decision->n_replacements == 0 ? "skips" : "replaces", place, (int)decision->original.len,
              decision->original.len == 0 ? "" : (const char *)decision->original.data);
    for (size_t i = 0; i < decision->n_replacements; i++)
        g_message("changefeed %s runs in its place: %.*s", operation->id, (int)decision->replacements[i].len,
                  (const char *)decision->replacements[i].data);
}

static bool override_ddl(Operation *operation, ProtobufCBinaryData *replacements, size_t count,
                         GError **error) {
    g_autoptr(Pb__Record) failed = message_copy(operation->record); /* Going on forgets the statement. */
    const Pb__FailedDdl *ddl = failed->status->failed_ddl;
    Pb__DdlOverride decision = PB__DDL_OVERRIDE__INIT;
    decision.ts = ddl->ts;
    decision.ordinal = ddl->ordinal;
    decision.original = ddl->text;
    decision.replacements = replacements;
    decision.n_replacements = count;
    decision.decided_at_us = g_get_real_time();
    add_override(operation->record->definition, &decision);
    if (!go_on(operation, error))
        return false;
    log_override(operation, &decision);
    return true;
}

bool order_skip(Operation *operation, GError **error) {
    static const char *const fields[] = {"ddl_ts", NULL};
    return body_has_only(operation->body, fields, error) && require_failed_ddl(operation, error) &&
           override_ddl(operation, NULL, 0, error);
}

bool order_replace(Operation *operation, GError **error) {
    static const char *const fields[] = {"statements", "ddl_ts", NULL};
    if (!body_has_only(operation->body, fields, error) || !require_failed_ddl(operation, error) ||
        !order_require_right_to_secrets(operation, error))
        return false;
    const json_t *statements = json_object_get(operation->body, "statements");
    size_t count = json_array_size(statements);
    g_autofree ProtobufCBinaryData *replacements = g_new(ProtobufCBinaryData, count);
    bool is_valid = count > 0;
    for (size_t i = 0; i < count && is_valid; i++) {
        const char *text = json_string_value(json_array_get(statements, i));
        is_valid = text != NULL && text[strspn(text, " \t\r\n;")] != '\0';
        if (is_valid)
            replacements[i] = field_of_slice(slice_of_text(text));
    }
    if (!is_valid)
        return refuse(error, API_INVALID_PARAMETER,
                      "statements is not a list of SQL statements\nhint: Give one or more, or skip the DDL.");
    return override_ddl(operation, replacements, count, error);
}
