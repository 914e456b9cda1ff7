#include "appliance/coordinator/orders.h"

#include "appliance/coordinator/api_guard.h"
#include "appliance/coordinator/body_fields.h"
#include "proto/place.h"

#include <inttypes.h>

bool refuse_unknown_id(const char *id, GError **error) {
    return refuse(error, API_NO_SUCH_CHANGEFEED,
                  "there is no changefeed \"%.200s\"\nhint: `ringfeed changefeed list --all` shows them.",
                  id);
}

bool order_choose_source(Operation *operation, GError **error) {
    if (operation->record == NULL)
        return refuse_unknown_id(operation->id, error);
    if (!body_text(operation->body, "source_id", &operation->source_id, error))
        return false;
    return operation->source_id == NULL || record_find_leg(operation->record, operation->source_id) != NULL ||
           refuse(
               error, API_INVALID_PARAMETER,
               "changefeed %s has no source \"%.*s\"\nhint: `ringfeed changefeed query` lists its sources.",
               operation->id, (int)MIN(strcspn(operation->source_id, "/"), 100), operation->source_id);
}

bool order_refuse_running(const Operation *operation, const char *verb, GError **error) {
    return refuse(
        error, API_UPDATE_REFUSED,
        "changefeed %s is running, and only one that is stopped, failed or finished can be %s\nhint: "
        "Pause it first.",
        operation->id, verb);
}

bool order_require_right_to_secrets(const Operation *operation, GError **error) {
    if (operation->is_trusted)
        return true;
    g_autoptr(GPtrArray) parts = legs_complete(operation->record->definition, operation->settings);
    for (guint i = 0; i < parts->len; i++) {
        const Pb__Changefeed *part = parts->pdata[i];
        const Pb__Consistent *redo = part->config == NULL ? NULL : part->config->consistent;
        if (!api_guard_secrets(part->source_uri, error) || !api_guard_sink(part->sink_uri, error) ||
            (redo != NULL && !api_guard_storage(redo->storage, error)))
            return false;
    }
    return true;
}

void order_warn(const Operation *operation, const Pb__Record *part, const char *words, const GError *cause) {
    g_autofree char *text =
        g_strdup_printf("%s: %.*s", words, (int)strcspn(cause->message, "\n"), cause->message);
    g_ptr_array_add(operation->warnings, leg_name_in_text(part->definition, text));
}

void record_set_start(Pb__Record *record, const Pb__Mark *start) {
    if (record->definition->mode == PB__CHANGEFEED__MODE__INCREMENTAL) {
        g_autofree char *position = place_of_mark(start);
        field_set_text(&record->definition->start_at,
                       start->skip_gtids[0] != '\0' ? start->skip_gtids : position);
    }
    Pb__Status *status = record->status;
    status->applied_ts = start->ts;
    status->current_as_of_us = start->as_of_us;
    message_replace(&status->checkpoint, start);
}

void record_go_on(Pb__Record *part) {
    part->state = PB__RECORD__STATE__RUNNING;
    field_set_text(&part->status->error, "");
    g_clear_pointer(&part->status->failed_ddl, message_free);
    record_renew(part);
}

bool record_check_target(const Pb__Record *record, uint64_t ts, GError **error) {
    uint64_t target_ts = record->definition->target_ts;
    return target_ts == 0 || target_ts > ts ||
           refuse(error, API_TARGET_BEFORE_START,
                  "the target ts %" PRIu64 " is not after %" PRIu64
                  ", where the changefeed stands\nhint: Give a later one, or 0 for none.",
                  target_ts, ts);
}
