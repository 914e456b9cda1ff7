#include "appliance/coordinator/status_json.h"

#include <inttypes.h>

json_t *json_text(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static json_int_t cell(const LedgerCell *value) {
    return (json_int_t)ledger_get(value);
}

static json_t *processes_json(const Ledger *ledger) {
    json_t *processes = json_array();
    for (Role role = 0; role < ROLE_COUNT; role++) {
        const RoleLedger *cells = &ledger->roles[role];
        json_array_append_new(processes, json_pack("{ss sI sI}", "role", role_name(role), "pid",
                                                   cell(&cells->pid), "restarts", cell(&cells->restarts)));
    }
    return processes;
}

static json_t *memory_json(const FeedLedger *cells) {
    return json_pack("{sI sI sI sI}", "quota", cell(&cells->quota), "pending", cell(&cells->pending_bytes),
                     "releases", cell(&cells->releases), "resets", cell(&cells->resets));
}

static json_t *checkpoint_json(const Pb__Mark *mark) {
    if (mark == NULL)
        return json_null();
    return json_pack("{so sI so}", "file", json_text(mark->file), "offset", (json_int_t)mark->offset, "gtids",
                     json_text(mark->gtids));
}

static json_t *copy_json(const Pb__CopyStatus *copy) {
    if (copy == NULL)
        return json_null();
    return json_pack("{sI sI sI}", "tables_left", (json_int_t)copy->tables_left, "rows_copied",
                     (json_int_t)copy->rows_copied, "rows_expected", (json_int_t)copy->rows_expected);
}

static json_t *changefeed_json(const Pb__Changefeed *definition, const FeedLedger *cells,
                               const Pb__Status *status) {
    static const char *const states[] = {"starting", "normal", "warning", "failed", "finished"};
    int64_t lag_us = status->current_as_of_us == 0 ? 0 : MAX(g_get_real_time() - status->current_as_of_us, 0);
    json_t *changefeed = json_object();
    json_object_set_new(changefeed, "id", json_string(definition->id));
    json_object_set_new(changefeed, "state", json_string(states[status->state]));
    json_object_set_new(changefeed, "checkpoint_ts",
                        json_integer(status->checkpoint == NULL ? 0 : (json_int_t)status->checkpoint->ts));
    json_object_set_new(changefeed, "resolved_ts", json_integer(cell(&cells->resolved_ts)));
    json_object_set_new(changefeed, "checkpoint", checkpoint_json(status->checkpoint));
    json_object_set_new(changefeed, "lag_ms", json_integer(lag_us / 1000));
    json_object_set_new(changefeed, "error",
                        status->error[0] == '\0' ? json_null() : json_text(status->error));
    json_object_set_new(changefeed, "rows", json_integer(cell(&cells->rows)));
    json_object_set_new(changefeed, "ddls", json_integer(cell(&cells->ddls)));
    json_object_set_new(changefeed, "copy", copy_json(status->copy));
    json_object_set_new(changefeed, "memory", memory_json(cells));
    return changefeed;
}

json_t *status_json(Process *process, Pb__Status *const *statuses) {
    static const Pb__Status unreported = PB__STATUS__INIT;
    const Pb__Settings *settings = process_settings(process);
    const Ledger *ledger = process_ledger(process);
    json_t *changefeeds = json_array();
    for (size_t i = 0; i < settings->n_changefeeds; i++)
        json_array_append_new(changefeeds, changefeed_json(settings->changefeeds[i], &ledger->feeds[i],
                                                           statuses[i] == NULL ? &unreported : statuses[i]));
    return json_pack("{ss ss so so}", "version", RINGFEED_VERSION, "pages",
                     process_has_huge_pages(process) ? "huge" : "normal", "processes", processes_json(ledger),
                     "changefeeds", changefeeds);
}
