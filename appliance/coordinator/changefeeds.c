#include "appliance/coordinator/changefeeds.h"

#include "appliance/coordinator/leg_summary.h"
#include "proto/duty.h"

struct Changefeeds {
    Process *process;
    Changefeed *places[LEDGER_FEEDS_MAX];
    GPtrArray *listed; /* By id, without those that are being removed. */
};

Changefeeds *changefeeds_new(Process *process) {
    Changefeeds *changefeeds = g_new0(Changefeeds, 1);
    changefeeds->process = process;
    changefeeds->listed = g_ptr_array_new();
    return changefeeds;
}

size_t changefeeds_count(const Changefeeds *changefeeds) {
    return changefeeds->listed->len;
}

const Changefeed *changefeeds_at(const Changefeeds *changefeeds, size_t number) {
    return changefeeds->listed->pdata[number];
}

const Changefeed *changefeeds_find(const Changefeeds *changefeeds, const char *id) {
    for (size_t i = 0; i < changefeeds_count(changefeeds); i++) {
        if (g_str_equal(changefeeds_at(changefeeds, i)->definition->id, id))
            return changefeeds_at(changefeeds, i);
    }
    return NULL;
}

const Changefeed *changefeeds_find_any(const Changefeeds *changefeeds, const char *id) {
    for (size_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        const Changefeed *part = changefeeds->places[index];
        if (part != NULL && part->state != CHANGEFEED_REMOVED && g_str_equal(part->definition->id, id))
            return part;
    }
    return changefeeds_find(changefeeds, id);
}

const Changefeed *changefeeds_in_place(const Changefeeds *changefeeds, uint32_t index) {
    return changefeeds->places[index];
}

const char *changefeed_state_name(ChangefeedState state) {
    static const char *const names[] = {
        [CHANGEFEED_NORMAL] = "normal",   [CHANGEFEED_FAILED] = "failed",
        [CHANGEFEED_STOPPED] = "stopped", [CHANGEFEED_FINISHED] = "finished",
        [CHANGEFEED_REMOVED] = "removed", [CHANGEFEED_WARNING] = "warning",
    };
    return names[state];
}

bool changefeed_is_running(const Changefeed *changefeed) {
    return changefeed->state == CHANGEFEED_NORMAL || changefeed->state == CHANGEFEED_WARNING;
}

/* Only a handover has the duty NONE with a term. */
bool changefeed_is_maintained_here(const Changefeed *changefeed) {
    const Pb__Duty *duty = changefeed->whole->duty;
    return duty == NULL || (duty->term != 0 && !duty_is_deputy(duty));
}

bool changefeed_wants_deputies(const Changefeed *part) {
    const Pb__Config *config = part->definition->config;
    return changefeed_is_running(part) && config != NULL && config->splits_tables;
}

static Pb__Duty *duty_of(const Changefeed *part) {
    static Pb__Duty none = PB__DUTY__INIT;
    return duty_is_deputy(part->whole->duty) && !changefeed_wants_deputies(part) ? &none : part->whole->duty;
}

/* Until its duty is known it may be running, as an earlier coordinator has left it. */
static bool runs_here(const Changefeed *part) {
    const Pb__Duty *duty = duty_of(part);
    return changefeed_is_running(part) && (duty == NULL || duty->kind != PB__DUTY__KIND__NONE);
}

/* The stop position need not be one that the sink can keep as its checkpoint. */
uint64_t changefeed_checkpoint_ts(const Changefeed *changefeed) {
    const Pb__Status *status = changefeed->status;
    if (changefeed->state == CHANGEFEED_FINISHED)
        return status->applied_ts;
    return status->checkpoint == NULL ? 0 : status->checkpoint->ts;
}

static Pb__Record__State current_record_state(const Changefeed *changefeed) {
    if (changefeed->record->state != PB__RECORD__STATE__RUNNING)
        return changefeed->record->state;
    if (changefeed->status->state == PB__STATUS__STATE__FAILED)
        return PB__RECORD__STATE__FAILED;
    return changefeed->status->state == PB__STATUS__STATE__FINISHED ? PB__RECORD__STATE__FINISHED
                                                                    : PB__RECORD__STATE__RUNNING;
}

static ChangefeedState current_state(const Changefeed *changefeed) {
    switch (current_record_state(changefeed)) {
    case PB__RECORD__STATE__RUNNING:
        return changefeed->status->state == PB__STATUS__STATE__WARNING ? CHANGEFEED_WARNING
                                                                       : CHANGEFEED_NORMAL;
    case PB__RECORD__STATE__FAILED:
        return CHANGEFEED_FAILED;
    case PB__RECORD__STATE__FINISHED:
        return CHANGEFEED_FINISHED;
    case PB__RECORD__STATE__REMOVED:
        return CHANGEFEED_REMOVED;
    default:
        return CHANGEFEED_STOPPED;
    }
}

static void take_progress(Pb__Status *status, const Pb__Status *from) {
    status->checkpoint = from->checkpoint;
    status->applied_ts = from->applied_ts;
    status->current_as_of_us = from->current_as_of_us;
}

static void take_work_in_hand(Pb__Status *status, const Pb__Status *from) {
    status->copy = from->copy;
    status->shard_locks = from->shard_locks;
    status->n_shard_locks = from->n_shard_locks;
}

static Pb__Record *current_part_record(const Changefeed *changefeed) {
    const Pb__Status *latest = changefeed->status;
    Pb__Status status = PB__STATUS__INIT;
    take_progress(&status, latest);
    take_work_in_hand(&status, latest);
    if (changefeed->state == CHANGEFEED_FAILED) {
        status.error = latest->error;
        status.error_at_us = latest->error_at_us;
        status.failed_ddl = latest->failed_ddl;
    }
    Pb__Record record = *changefeed->record;
    record.state = current_record_state(changefeed);
    record.status = &status;
    return message_copy(&record);
}

Pb__Record *changefeed_current_record(const Changefeed *changefeed) {
    if (changefeed->legs == NULL)
        return current_part_record(changefeed);
    Pb__Record *record = message_copy(changefeed->record);
    for (size_t i = 0; i < record->n_legs; i++) {
        message_free(record->legs[i]);
        record->legs[i] = current_part_record(changefeed_part(changefeed, i));
    }
    return record;
}

static int compare_ids(const void *left, const void *right) {
    return strcmp((*(Changefeed *const *)left)->definition->id,
                  (*(Changefeed *const *)right)->definition->id);
}

static void relist(Changefeeds *changefeeds, Changefeed *changefeed) {
    g_ptr_array_remove(changefeeds->listed, changefeed);
    if (changefeed->state != CHANGEFEED_REMOVED)
        g_ptr_array_add(changefeeds->listed, changefeed);
    g_ptr_array_sort(changefeeds->listed, compare_ids);
}

static FeedLedger *cells_at(const Changefeeds *changefeeds, uint32_t index) {
    return &process_ledger(changefeeds->process)->feeds[index];
}

/* A stored changefeed reached its servers when it was created, so one that does not answer now is an outage,
 * and no wrong URI. That also marks the place as taken, for a later coordinator. */
static void take_place(FeedLedger *cells) {
    if (ledger_get(&cells->sink_reached))
        return;
    LedgerCell *all = (LedgerCell *)cells;
    for (size_t i = 0; i < sizeof *cells / sizeof *all; i++)
        ledger_set(&all[i], 0);
    ledger_set(&cells->source_reached, true);
    ledger_set(&cells->sink_reached, true);
}

/* One that does not run leaves its memory to the others. */
static void update_state(const Changefeeds *changefeeds, Changefeed *changefeed) {
    changefeed->state = current_state(changefeed);
    ledger_set(&cells_at(changefeeds, changefeed->index)->quota,
               runs_here(changefeed) ? changefeed->definition->memory_quota : 0);
}

static void take_record(const Changefeeds *changefeeds, Changefeed *changefeed, const Pb__Record *record) {
    message_replace(&changefeed->record, record);
    message_free(changefeed->definition);
    changefeed->definition = definition_complete(record->definition, process_settings(changefeeds->process));
}

static Changefeed *put_part(Changefeeds *changefeeds, const Pb__Record *record) {
    Changefeed *part = changefeeds->places[record->place];
    if (part == NULL) {
        part = changefeeds->places[record->place] = g_new(Changefeed, 1);
        *part = (Changefeed){.index = record->place, .changed_us = g_get_real_time(), .whole = part};
    }
    if (part->record == NULL || part->definition->revision != record->definition->revision) {
        message_replace(&part->status, record->status);
        part->has_stopped = false;
    }
    take_record(changefeeds, part, record);
    if (process_settings(changefeeds->process)->serves)
        take_place(cells_at(changefeeds, record->place));
    update_state(changefeeds, part);
    return part;
}

static void changefeed_free(Changefeeds *changefeeds, Changefeed *changefeed) {
    g_ptr_array_remove(changefeeds->listed, changefeed);
    g_clear_pointer(&changefeed->legs, g_ptr_array_unref);
    message_free(changefeed->definition);
    message_free(changefeed->status);
    message_free(changefeed->record);
    message_free(changefeed->duty);
    g_free(changefeed->maintainer_address);
    g_free(changefeed);
}

static void free_place(Changefeeds *changefeeds, uint32_t index) {
    ledger_set(&cells_at(changefeeds, index)->quota, 0);
    ledger_set(&cells_at(changefeeds, index)->sink_reached, false);
    if (changefeeds->places[index] != NULL)
        changefeed_free(changefeeds, g_steal_pointer(&changefeeds->places[index]));
}

static Changefeed *put_whole(Changefeeds *changefeeds, const Pb__Record *record) {
    Changefeed *whole = (Changefeed *)changefeeds_find(changefeeds, record->definition->id);
    if (whole == NULL) {
        whole = g_new(Changefeed, 1);
        *whole = (Changefeed){.legs = g_ptr_array_new(), .whole = whole};
    }
    for (guint i = 0; i < whole->legs->len; i++) {
        const Changefeed *leg = whole->legs->pdata[i];
        if (record_find_leg(record, leg_source_id(leg->definition)) == NULL)
            free_place(changefeeds, leg->index);
    }
    g_ptr_array_set_size(whole->legs, 0);
    for (size_t i = 0; i < record->n_legs; i++) {
        Changefeed *leg = put_part(changefeeds, record->legs[i]);
        leg->whole = whole;
        update_state(changefeeds, leg);
        g_ptr_array_add(whole->legs, leg);
    }
    whole->index = record->legs[0]->place;
    take_record(changefeeds, whole, record);
    leg_summary_renew(whole);
    return whole;
}

void changefeeds_put(Changefeeds *changefeeds, const Pb__Record *record) {
    relist(changefeeds, record->n_legs == 0 ? put_part(changefeeds, record) : put_whole(changefeeds, record));
}

void changefeeds_put_saved(Changefeeds *changefeeds, const Pb__Record *record) {
    for (size_t i = 0; i < record_part_count(record); i++) {
        const Pb__Record *saved = record_part(record, i);
        Changefeed *part = changefeeds->places[saved->place];
        if (part == NULL)
            continue;
        if (part->status->applied_ts != saved->status->applied_ts)
            part->changed_us = g_get_real_time();
        message_replace(&part->status, saved->status);
    }
    changefeeds_put(changefeeds, record);
}

bool changefeeds_set_duty(Changefeeds *changefeeds, const Changefeed *changefeed, const Pb__Duty *duty,
                          bool keeps_rows) {
    Changefeed *whole = changefeeds->places[changefeed->index]->whole;
    bool has_new_roster = whole->keeps_rows != keeps_rows;
    whole->keeps_rows = keeps_rows;
    if (duty_equal(whole->duty, duty))
        return has_new_roster;
    message_replace(&whole->duty, duty);
    for (size_t i = 0; i < changefeed_part_count(whole); i++) {
        Changefeed *part = changefeeds->places[changefeed_part(whole, i)->index];
        part->has_stopped = false;
        update_state(changefeeds, part);
    }
    return true;
}

void changefeeds_set_maintainer(Changefeeds *changefeeds, const Changefeed *changefeed, const char *address) {
    Changefeed *whole = changefeeds->places[changefeed->index]->whole;
    if (g_strcmp0(whole->maintainer_address, address) == 0)
        return;
    g_free(whole->maintainer_address);
    whole->maintainer_address = g_strdup(address);
}

void changefeeds_drop(Changefeeds *changefeeds, const Pb__Record *record) {
    if (record->n_legs > 0)
        changefeed_free(changefeeds, changefeeds->places[record->legs[0]->place]->whole);
    for (size_t i = 0; i < record_part_count(record); i++)
        free_place(changefeeds, record_part(record, i)->place);
}

void changefeeds_sweep(Changefeeds *changefeeds) {
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        if (changefeeds->places[index] == NULL)
            free_place(changefeeds, index);
    }
}

static bool is_in_roster(const Changefeed *part, Role peer) {
    return part != NULL && (peer != ROLE_STORE || part->whole->duty == NULL || part->whole->keeps_rows);
}

static void send_roster(const Changefeeds *changefeeds, Role peer) {
    Pb__RosterEntry entries[LEDGER_FEEDS_MAX];
    Pb__RosterEntry *pointers[LEDGER_FEEDS_MAX];
    Pb__Roster roster = PB__ROSTER__INIT;
    roster.changefeeds = pointers;
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        const Changefeed *changefeed = changefeeds->places[index];
        if (!is_in_roster(changefeed, peer))
            continue;
        pb__roster_entry__init(&entries[index]);
        entries[index].feed = index;
        entries[index].changefeed_id = changefeed->definition->id;
        entries[index].is_running = runs_here(changefeed);
        pointers[roster.n_changefeeds++] = &entries[index];
    }
    process_send(changefeeds->process, peer, CONTROL(0, ROSTER, roster, &roster));
}

/* A leg asks the other sources which of them has a key that collides. */
static void tell_of_all_sources(Pb__Leg *leg, const Changefeed *whole) {
    leg->n_sources = changefeed_part_count(whole);
    leg->sources = g_new(Pb__Source *, leg->n_sources);
    for (size_t i = 0; i < leg->n_sources; i++) {
        const Pb__Changefeed *definition = changefeed_part(whole, i)->definition;
        Pb__Source source = PB__SOURCE__INIT;
        source.id = definition->leg->source_id;
        source.uri = definition->source_uri;
        source.config = definition->config;
        leg->sources[i] = message_copy(&source);
    }
}

static bool awaits_duty(const Changefeeds *changefeeds, const Changefeed *part) {
    return process_settings(changefeeds->process)->cluster != NULL && part->whole->duty == NULL;
}

static void send_order(const Changefeeds *changefeeds, uint32_t index) {
    const Changefeed *changefeed = changefeeds->places[index];
    if (changefeed == NULL || awaits_duty(changefeeds, changefeed))
        return;
    g_autoptr(Pb__Changefeed) order = message_copy(changefeed->definition);
    order->is_stopped = !runs_here(changefeed);
    message_replace(&order->duty, duty_of(changefeed));
    if (order->leg != NULL)
        tell_of_all_sources(order->leg, changefeed->whole);
    process_send(changefeeds->process, ROLE_COLLECTOR, CONTROL(index, RUN, run, order));
}

void changefeeds_send_rosters(const Changefeeds *changefeeds) {
    send_roster(changefeeds, ROLE_STORE);
    send_roster(changefeeds, ROLE_COLLECTOR);
}

void changefeeds_send_orders(const Changefeeds *changefeeds, const Pb__Record *record) {
    for (size_t i = 0; i < record_part_count(record); i++)
        send_order(changefeeds, record_part(record, i)->place);
}

void changefeeds_announce(Changefeeds *changefeeds, const Pb__Record *record) {
    changefeeds_send_rosters(changefeeds);
    changefeeds_send_orders(changefeeds, record);
}

void changefeeds_on_link(Changefeeds *changefeeds, Role peer) {
    send_roster(changefeeds, peer);
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX && peer == ROLE_COLLECTOR; index++)
        send_order(changefeeds, index);
}

void changefeeds_on_no_collector(Changefeeds *changefeeds) {
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        Changefeed *part = changefeeds->places[index];
        if (part == NULL)
            continue;
        part->has_stopped |= !awaits_duty(changefeeds, part) && !runs_here(part);
        part->deputed_tables = 0;
        g_clear_pointer(&part->status->insight, message_free);
    }
}

static void note_changes(const Changefeeds *changefeeds, Changefeed *changefeed) {
    const FeedLedger *cells = cells_at(changefeeds, changefeed->index);
    uint64_t changes = ledger_get(&cells->rows) + ledger_get(&cells->ddls);
    if (changes != changefeed->changes)
        changefeed->changed_us = g_get_real_time();
    changefeed->changes = changes;
}

static uint64_t count_tables(const Pb__Insight *insight) {
    uint64_t count = 0;
    for (size_t i = 0; insight != NULL && i < insight->n_table_counts; i++)
        count += insight->table_counts[i];
    return count;
}

/* A report adds to what is known: a new collector has no checkpoint yet, and never knew why an earlier one
 * failed. */
bool changefeeds_on_status(Changefeeds *changefeeds, uint32_t index, const Pb__Status *status) {
    Changefeed *changefeed = changefeeds->places[index];
    if (changefeed == NULL || status->revision != changefeed->definition->revision ||
        !duty_equal(status->duty, duty_of(changefeed)))
        return false;
    changefeed->has_stopped = status->state == PB__STATUS__STATE__STOPPED;
    changefeed->deputed_tables = duty_is_deputy(status->duty) ? count_tables(status->insight) : 0;
    if (!changefeed_is_maintained_here(changefeed))
        return false;
    bool was_running = changefeed_is_running(changefeed);
    Pb__Status known = was_running ? *status : *changefeed->status;
    const Pb__Status *progress = status->checkpoint != NULL ? status : changefeed->status;
    take_progress(&known, progress);
    take_work_in_hand(&known, progress);
    known.current_as_of_us = MAX(known.current_as_of_us, changefeed->status->current_as_of_us);
    message_replace(&changefeed->status, &known);
    update_state(changefeeds, changefeed);
    note_changes(changefeeds, changefeed);
    if (changefeed->whole != changefeed)
        leg_summary_renew(changefeed->whole);
    if (was_running && !changefeed_is_running(changefeed))
        send_roster(changefeeds, ROLE_STORE);
    return true;
}
