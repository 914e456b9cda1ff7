#include "appliance/coordinator/orders.h"

#include "appliance/changefeed/definition.h"
#include "appliance/coordinator/api_guard.h"

#include <inttypes.h>

bool refuse_unknown_id(const char *id, GError **error) {
    return refuse(error, API_NO_SUCH_CHANGEFEED,
                  "there is no changefeed \"%.200s\"\nhint: `ringfeed changefeed list --all` shows them.",
                  id);
}

bool order_require_idle(const Operation *operation, const char *verb, GError **error) {
    if (operation->record == NULL)
        return refuse_unknown_id(operation->id, error);
    return operation->record->state != PB__RECORD__STATE__RUNNING ||
           refuse(
               error, API_UPDATE_REFUSED,
               "changefeed %s is running, and only one that is stopped, failed or finished can be %s\nhint: "
               "Pause it first.",
               operation->id, verb);
}

bool order_require_right_to_secrets(const Operation *operation, GError **error) {
    if (operation->is_trusted)
        return true;
    g_autoptr(Pb__Changefeed) complete =
        definition_complete(operation->record->definition, operation->settings);
    return api_guard_secrets(complete->source_uri, error) && api_guard_secrets(complete->sink_uri, error);
}

void record_set_start(Pb__Record *record, const Pb__Mark *start) {
    if (record->definition->mode == PB__CHANGEFEED__MODE__INCREMENTAL) {
        g_autofree char *position = g_strdup_printf("%s:%" PRIu64, start->file, start->offset);
        field_set_text(&record->definition->start_at,
                       start->skip_gtids[0] != '\0' ? start->skip_gtids : position);
    }
    Pb__Status *status = record->status;
    status->applied_ts = start->ts;
    status->current_as_of_us = start->as_of_us;
    message_replace(&status->checkpoint, start);
}

bool record_check_target(const Pb__Record *record, uint64_t ts, GError **error) {
    uint64_t target_ts = record->definition->target_ts;
    return target_ts == 0 || target_ts > ts ||
           refuse(error, API_TARGET_BEFORE_START,
                  "the target ts %" PRIu64 " is not after %" PRIu64
                  ", where the changefeed stands\nhint: Give a later one, or 0 for none.",
                  target_ts, ts);
}
