/* The coordinator role: keeps the changefeeds, hands them to the collector and answers the API. Under
 * `ringfeed run` it ends the appliance with its changefeed. Data keeps flowing while it is down. */
#include "appliance/coordinator/copy_progress.h"
#include "appliance/coordinator/routes.h"
#include "appliance/coordinator/sync_relay.h"
#include "appliance/runtime/roles.h"
#include "proto/binlog_ts.h"

enum {
    /* Only so that a changefeed whose sink is down after a restart can show about where it stands. */
    PROGRESS_SAVE_INTERVAL_MS = 60000,
    SAVE_RETRY_MS = 5000,
};

typedef struct {
    Process *process;
    Changefeeds *changefeeds;
    Operations *operations; /* NULL under `ringfeed run`. */
    RouteContext routes;
    Api *api;
    SyncRelay *sync_relay;
    Sight *sight;
    int64_t saved_ms[LEDGER_FEEDS_MAX];
    CopyProgress progress;
    bool has_ended;
} Coordinator;

/* The caller frees it. */
static char *describe_end(const Changefeed *changefeed) {
    const Pb__Status *status = changefeed->status;
    const char *id = changefeed->definition->id;
    if (changefeed->state == CHANGEFEED_FAILED)
        return g_strdup_printf("changefeed %s failed: %s", id, status->error);
    g_autofree char *place = binlog_ts_describe(status->checkpoint, status->applied_ts + 1);
    bool is_at_target = status->applied_ts == changefeed->definition->target_ts;
    return g_strdup_printf("changefeed %s has %s, at %s", id,
                           is_at_target ? "reached its target" : "caught up", place);
}

static void follow_only_changefeed(Coordinator *coordinator, const Changefeed *changefeed) {
    const Pb__Status *status = changefeed->status;
    if (status->state == PB__STATUS__STATE__NORMAL || status->state == PB__STATUS__STATE__FINISHED)
        copy_progress_show(&coordinator->progress, status->copy, process_now_ms(coordinator->process));
    if (coordinator->has_ended || changefeed_is_running(changefeed))
        return;
    coordinator->has_ended = true;
    g_autofree char *words = describe_end(changefeed);
    if (changefeed->state == CHANGEFEED_FAILED) {
        process_end_appliance(coordinator->process, EXIT_FAILURE, words);
        return;
    }
    g_message("%s", words);
    process_end_appliance(coordinator->process, EXIT_SUCCESS, "");
}

static void log_end(const Changefeed *changefeed) {
    g_autofree char *words = describe_end(changefeed);
    g_log(G_LOG_DOMAIN, changefeed->state == CHANGEFEED_FAILED ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_MESSAGE,
          "%s", words);
}

/* How long after the last save this changefeed's news is to be stored; -1 if it has none. */
static int64_t save_wait_ms(const Changefeed *changefeed) {
    const Pb__Record *record = changefeed->record;
    bool has_moved = record->status->applied_ts != changefeed->status->applied_ts;
    if (changefeed_is_running(changefeed))
        return has_moved ? PROGRESS_SAVE_INTERVAL_MS : -1;
    return has_moved || record->state == PB__RECORD__STATE__RUNNING ? SAVE_RETRY_MS : -1;
}

static void save_if_due(Coordinator *coordinator, const Changefeed *changefeed) {
    int64_t now_ms = process_now_ms(coordinator->process);
    int64_t wait_ms = save_wait_ms(changefeed);
    int64_t *saved_ms = &coordinator->saved_ms[changefeed->index];
    const char *id = changefeed->definition->id;
    if (wait_ms < 0 || (*saved_ms != 0 && now_ms < *saved_ms + wait_ms) ||
        operations_has(coordinator->operations, id))
        return;
    *saved_ms = now_ms;
    operations_start(coordinator->operations, id, NULL, operation_save, NULL);
}

static void on_status(Coordinator *coordinator, uint32_t index, const Pb__Status *status) {
    const Changefeed *changefeed = changefeeds_in_place(coordinator->changefeeds, index);
    if (changefeed == NULL)
        return;
    bool was_running = changefeed_is_running(changefeed);
    if (!changefeeds_on_status(coordinator->changefeeds, index, status))
        return;
    if (coordinator->operations == NULL) {
        follow_only_changefeed(coordinator, changefeed);
    } else if (was_running && !changefeed_is_running(changefeed)) {
        log_end(changefeed);
        coordinator->saved_ms[index] = 0;
        save_if_due(coordinator, changefeed);
    }
}

static void on_message(void *role, const Pb__Control *control, Slice body) {
    (void)body;
    Coordinator *coordinator = role;
    if (control->message_case == PB__CONTROL__MESSAGE_STATUS)
        on_status(coordinator, control->feed, control->status);
    else if (control->message_case == PB__CONTROL__MESSAGE_SYNC_POINT)
        sync_relay_on_answer(coordinator->sync_relay, control->sync_point);
}

static void on_link(void *role, Role peer) {
    Coordinator *coordinator = role;
    if (peer == ROLE_COLLECTOR)
        sync_relay_expire(coordinator->sync_relay, INT64_MAX);
    changefeeds_on_link(coordinator->changefeeds, peer);
}

static void on_tick(void *role) {
    Coordinator *coordinator = role;
    sight_on_tick(coordinator->sight);
    sync_relay_expire(coordinator->sync_relay, process_now_ms(coordinator->process));
    for (size_t i = 0; coordinator->operations != NULL && i < changefeeds_count(coordinator->changefeeds);
         i++)
        save_if_due(coordinator, changefeeds_at(coordinator->changefeeds, i));
}

static void on_turn(void *role) {
    Coordinator *coordinator = role;
    if (coordinator->operations != NULL)
        operations_on_turn(coordinator->operations);
    api_run(coordinator->api);
}

static void take_changefeed_from_flags(Coordinator *coordinator) {
    Pb__Status status = PB__STATUS__INIT;
    Pb__Record record = PB__RECORD__INIT;
    record.definition = process_settings(coordinator->process)->changefeeds[0];
    record.status = &status;
    record.created_at_us = g_get_real_time();
    changefeeds_put(coordinator->changefeeds, &record);
}

static bool load_changefeeds(Coordinator *coordinator, GError **error) {
    Changefeeds *changefeeds = coordinator->changefeeds;
    Records *records = records_in_folder(process_settings(coordinator->process)->data_dir);
    coordinator->operations = operations_new(coordinator->process, changefeeds, records);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(message_free);
    if (!records->list(records, all, error))
        return false;
    for (guint i = 0; i < all->len; i++) {
        const Pb__Record *record = all->pdata[i];
        if (record->state == PB__RECORD__STATE__REMOVED)
            continue;
        const Changefeed *rival = changefeeds_in_place(changefeeds, record->place);
        if (rival != NULL)
            return fail(
                error,
                "the files of the changefeeds %s and %s come from different data folders\nhint: Move one "
                "away and create it again; it goes on from its sink's checkpoint.",
                rival->definition->id, record->definition->id);
        changefeeds_put(changefeeds, record);
    }
    /* A predecessor may have died in the middle of a removal. */
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        if (changefeeds_in_place(changefeeds, index) == NULL)
            changefeeds_drop(changefeeds, index);
    }
    return true;
}

static bool start(Coordinator *coordinator, GError **error) {
    Process *process = coordinator->process;
    coordinator->changefeeds = changefeeds_new(process);
    if (!process_settings(process)->serves)
        take_changefeed_from_flags(coordinator);
    else if (!load_changefeeds(coordinator, error))
        return false;
    coordinator->api = api_start(process, error);
    if (coordinator->api == NULL)
        return false;
    coordinator->routes = (RouteContext){process, coordinator->changefeeds, coordinator->operations};
    appliance_routes_add(coordinator->api, &coordinator->routes);
    changefeed_routes_add(coordinator->api, &coordinator->routes);
    coordinator->sight = sight_routes_add(coordinator->api, &coordinator->routes);
    coordinator->sync_relay = sync_relay_start(coordinator->api, process, coordinator->changefeeds);
    return true;
}

void coordinator_main(Process *process) {
    static Coordinator coordinator; /* Its threads outlive this call. */
    coordinator.process = process;
    g_autoptr(GError) error = NULL;
    if (!start(&coordinator, &error)) {
        process_end_appliance(process, EXIT_FAILURE, error->message);
        return;
    }
    RoleHandlers handlers = {
        .on_message = on_message, .on_link = on_link, .on_tick = on_tick, .on_turn = on_turn};
    process_run(process, &handlers, &coordinator);
}
