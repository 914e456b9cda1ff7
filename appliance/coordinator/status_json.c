#include "appliance/coordinator/status_json.h"

#include "proto/place.h"
#include "proto/tso.h"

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

/* Of the cell at that offset in a FeedLedger, over the changefeed's parts. */
static json_int_t sum_cells(const Changefeed *changefeed, const Ledger *ledger, size_t offset) {
    json_int_t sum = 0;
    for (size_t i = 0; i < changefeed_part_count(changefeed); i++) {
        const char *cells = (const char *)&ledger->feeds[changefeed_part(changefeed, i)->index];
        sum += cell((const LedgerCell *)(const void *)(cells + offset));
    }
    return sum;
}

#define SUM(changefeed, ledger, name) sum_cells(changefeed, ledger, offsetof(FeedLedger, name))

static json_t *memory_json(const Changefeed *changefeed, const Ledger *ledger) {
    return json_pack("{sI sI sI sI}", "quota", SUM(changefeed, ledger, quota), "pending",
                     SUM(changefeed, ledger, pending_bytes), "releases", SUM(changefeed, ledger, releases),
                     "resets", SUM(changefeed, ledger, resets));
}

uint64_t changefeed_resolved_ts(const Changefeed *changefeed, const Ledger *ledger) {
    return changefeed_part_count(changefeed) > 1 ? 0
                                                 : ledger_get(&ledger->feeds[changefeed->index].resolved_ts);
}

const char *changefeed_shown_id(const Changefeed *changefeed) {
    const Pb__Changefeed *definition = changefeed->definition;
    return definition->leg == NULL ? definition->id : definition->leg->source_id;
}

json_t *checkpoint_json(const Pb__Mark *mark) {
    if (mark == NULL)
        return json_null();
    g_autofree char *tso = mark_is_tso(mark) ? place_of_mark(mark) : NULL;
    return json_pack("{so sI so ss*}", "file", json_text(mark->file), "offset", (json_int_t)mark->offset,
                     "gtids", json_text(mark->gtids), "tso", tso);
}

static json_t *copy_json(const Pb__CopyStatus *copy) {
    if (copy == NULL)
        return json_null();
    return json_pack("{sI sI sI}", "tables_left", (json_int_t)copy->tables_left, "rows_copied",
                     (json_int_t)copy->rows_copied, "rows_expected", (json_int_t)copy->rows_expected);
}

static const char *state_name(const Changefeed *changefeed) {
    if (changefeed->state == CHANGEFEED_NORMAL && changefeed->status->state == PB__STATUS__STATE__STARTING)
        return "starting";
    return changefeed_state_name(changefeed->state);
}

static json_t *progress_json(const Changefeed *changefeed, const Ledger *ledger) {
    const Pb__Status *status = changefeed->status;
    int64_t lag_us = status->current_as_of_us == 0 ? 0 : MAX(g_get_real_time() - status->current_as_of_us, 0);
    json_t *json = json_object();
    json_object_set_new(json, "id", json_string(changefeed_shown_id(changefeed)));
    json_object_set_new(json, "state", json_string(state_name(changefeed)));
    json_object_set_new(json, "checkpoint_ts",
                        json_integer((json_int_t)changefeed_checkpoint_ts(changefeed)));
    json_object_set_new(json, "resolved_ts",
                        json_integer((json_int_t)changefeed_resolved_ts(changefeed, ledger)));
    json_object_set_new(json, "checkpoint", checkpoint_json(status->checkpoint));
    json_object_set_new(json, "lag_ms", json_integer(lag_us / 1000));
    json_object_set_new(json, "error", status->error[0] == '\0' ? json_null() : json_text(status->error));
    json_object_set_new(json, "rows", json_integer(SUM(changefeed, ledger, rows)));
    json_object_set_new(json, "ddls", json_integer(SUM(changefeed, ledger, ddls)));
    json_object_set_new(json, "copy", copy_json(status->copy));
    json_object_set_new(json, "memory", memory_json(changefeed, ledger));
    return json;
}

static json_t *changefeed_json(const Changefeed *changefeed, const Ledger *ledger) {
    json_t *json = progress_json(changefeed, ledger);
    if (changefeed->maintainer_address != NULL)
        json_object_set_new(json, "maintainer_addr", json_text(changefeed->maintainer_address));
    if (changefeed->legs == NULL)
        return json;
    json_t *sources = json_array();
    for (size_t i = 0; i < changefeed_part_count(changefeed); i++)
        json_array_append_new(sources, progress_json(changefeed_part(changefeed, i), ledger));
    json_object_set_new(json, "sources", sources);
    return json;
}

json_t *status_json(Process *process, const Changefeeds *changefeeds) {
    const Ledger *ledger = process_ledger(process);
    json_t *all = json_array();
    for (size_t i = 0; i < changefeeds_count(changefeeds); i++) {
        const Changefeed *changefeed = changefeeds_at(changefeeds, i);
        json_array_append_new(all, changefeed_json(changefeed, ledger));
    }
    return json_pack("{ss ss so so}", "version", RINGFEED_VERSION, "pages",
                     process_has_huge_pages(process) ? "huge" : "normal", "processes", processes_json(ledger),
                     "changefeeds", all);
}
