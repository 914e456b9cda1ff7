/* The coordinator role: keeps the changefeeds, hands them to the collector and answers the API. Under
 * `ringfeed run` it ends the appliance with its changefeed. Data keeps flowing while it is down. */
#include "appliance/coordinator/copy_progress.h"
#include "appliance/coordinator/routes.h"
#include "appliance/coordinator/safepoints.h"
#include "appliance/coordinator/sync_relay.h"
#include "appliance/coordinator/table_routes.h"
#include "appliance/runtime/roles.h"
#include "proto/place.h"

enum {
    /* Only so that a changefeed whose sink is down after a restart can show about where it stands. */
    PROGRESS_SAVE_INTERVAL_MS = 60000,
    /* In a cluster it is what the other appliances know, and what TiDB's GC is held back to. */
    SHARED_PROGRESS_SAVE_INTERVAL_MS = 5000,
    SAVE_RETRY_MS = 5000,
};

typedef struct {
    Process *process;
    Changefeeds *changefeeds;
    Operations *operations;
    RouteContext routes;
    Api *api;
    Relay *relay;
    SyncRelay *sync_relay;
    Cluster *cluster; /* NULL without --etcd. */
    Safepoints *safepoints;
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
    if (changefeed->legs != NULL)
        return g_strdup_printf("changefeed %s has caught up with each of its sources", id);
    g_autofree char *place = place_after(status->checkpoint, status->applied_ts);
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
    safepoints_flush(coordinator->safepoints);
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

static bool has_shared_news(const Pb__Status *saved, const Pb__Status *latest) {
    if ((saved->copy == NULL) != (latest->copy == NULL) || saved->n_shard_locks != latest->n_shard_locks)
        return true;
    return saved->checkpoint != NULL && latest->checkpoint != NULL &&
           saved->checkpoint->ts != latest->checkpoint->ts;
}

/* How long after the last save this changefeed's news is to be stored; -1 if it has none. */
static int64_t part_save_wait_ms(const Changefeed *changefeed) {
    const Pb__Record *record = changefeed->record;
    bool has_moved = record->status->applied_ts != changefeed->status->applied_ts;
    if (changefeed_is_running(changefeed) && changefeed->whole->duty != NULL)
        return has_moved || has_shared_news(record->status, changefeed->status)
                   ? SHARED_PROGRESS_SAVE_INTERVAL_MS
                   : -1;
    if (changefeed_is_running(changefeed))
        return has_moved ? PROGRESS_SAVE_INTERVAL_MS : -1;
    return has_moved || record->state == PB__RECORD__STATE__RUNNING ? SAVE_RETRY_MS : -1;
}

static int64_t save_wait_ms(const Changefeed *changefeed) {
    int64_t shortest_ms = -1;
    for (size_t i = 0; i < changefeed_part_count(changefeed); i++) {
        int64_t wait_ms = part_save_wait_ms(changefeed_part(changefeed, i));
        if (wait_ms >= 0 && (shortest_ms < 0 || wait_ms < shortest_ms))
            shortest_ms = wait_ms;
    }
    return shortest_ms;
}

static bool serves(const Coordinator *coordinator) {
    return process_settings(coordinator->process)->serves;
}

static void save_if_due(Coordinator *coordinator, const Changefeed *changefeed) {
    int64_t now_ms = process_now_ms(coordinator->process);
    int64_t wait_ms = save_wait_ms(changefeed);
    int64_t *saved_ms = &coordinator->saved_ms[changefeed->index];
    const char *id = changefeed->definition->id;
    if (wait_ms < 0 || (*saved_ms != 0 && now_ms < *saved_ms + wait_ms) ||
        operations_has(coordinator->operations, id))
        return;
    if (coordinator->cluster != NULL && !cluster_may_save(coordinator->cluster, id))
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
    bool has_ended = was_running && !changefeed_is_running(changefeed);
    if (!serves(coordinator)) {
        if (has_ended && changefeed->whole != changefeed && changefeed->state == CHANGEFEED_FINISHED)
            log_end(changefeed);
        follow_only_changefeed(coordinator, changefeed->whole);
    } else if (has_ended) {
        log_end(changefeed);
        coordinator->saved_ms[changefeed->whole->index] = 0;
        if (changefeed->whole->state != CHANGEFEED_REMOVED)
            save_if_due(coordinator, changefeed->whole);
    }
}

static void on_message(void *role, const Pb__Control *control, Slice body) {
    (void)body;
    Coordinator *coordinator = role;
    if (control->message_case == PB__CONTROL__MESSAGE_STATUS)
        on_status(coordinator, control->feed, control->status);
    else if (control->message_case == PB__CONTROL__MESSAGE_SYNC_POINT)
        sync_relay_on_answer(coordinator->sync_relay, control->sync_point);
    else if (control->message_case == PB__CONTROL__MESSAGE_TABLE_ORDER)
        table_routes_on_answer(coordinator->relay, control->table_order);
    if (coordinator->cluster != NULL)
        cluster_on_message(coordinator->cluster, control);
}

static void on_link(void *role, Role peer) {
    Coordinator *coordinator = role;
    if (peer == ROLE_COLLECTOR)
        relay_expire(coordinator->relay, INT64_MAX);
    if (coordinator->cluster != NULL)
        cluster_on_link(coordinator->cluster, peer);
    else
        changefeeds_on_link(coordinator->changefeeds, peer);
}

static void on_tick(void *role) {
    Coordinator *coordinator = role;
    if (coordinator->cluster != NULL)
        cluster_on_tick(coordinator->cluster);
    sight_on_tick(coordinator->routes.sight);
    safepoints_on_tick(coordinator->safepoints);
    relay_expire(coordinator->relay, process_now_ms(coordinator->process));
    for (size_t i = 0; serves(coordinator) && i < changefeeds_count(coordinator->changefeeds); i++)
        save_if_due(coordinator, changefeeds_at(coordinator->changefeeds, i));
}

static void on_turn(void *role) {
    Coordinator *coordinator = role;
    if (coordinator->cluster != NULL)
        cluster_on_turn(coordinator->cluster);
    else
        operations_on_turn(coordinator->operations);
    api_run(coordinator->api);
}

static bool may_stop(void *role) {
    const Coordinator *coordinator = role;
    return coordinator->cluster == NULL || cluster_may_stop(coordinator->cluster);
}

static bool take_changefeed_from_flags(Coordinator *coordinator, Records *records, GError **error) {
    Pb__Changefeed definition = *process_settings(coordinator->process)->changefeeds[0];
    g_autoptr(Pb__Record) decided = NULL;
    if (!records->get(records, definition.id, &decided, error))
        return false;
    if (decided != NULL) {
        definition.shard_unlocks = decided->definition->shard_unlocks;
        definition.n_shard_unlocks = decided->definition->n_shard_unlocks;
    }
    g_autoptr(Pb__Record) record = record_new(&definition, 0);
    record_derive_legs(record, NULL);
    for (uint32_t i = 0; i < record->n_legs; i++)
        record->legs[i]->place = i;
    changefeeds_put(coordinator->changefeeds, record);
    return true;
}

static bool require_free_places(const Changefeeds *changefeeds, const Pb__Record *record, GError **error) {
    for (size_t i = 0; i < record_part_count(record); i++) {
        const Changefeed *rival = changefeeds_in_place(changefeeds, record_part(record, i)->place);
        if (rival != NULL)
            return fail(
                error,
                "the files of the changefeeds %s and %s come from different data folders\nhint: Move one "
                "away and create it again; it goes on from its sink's checkpoint.",
                rival->whole->definition->id, record->definition->id);
    }
    return true;
}

static bool load_changefeeds(Coordinator *coordinator, Records *records, GError **error) {
    Changefeeds *changefeeds = coordinator->changefeeds;
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(message_free);
    if (!records->list(records, all, error))
        return false;
    for (guint i = 0; i < all->len; i++) {
        const Pb__Record *record = all->pdata[i];
        if (record->state == PB__RECORD__STATE__REMOVED)
            continue;
        if (!require_free_places(changefeeds, record, error))
            return false;
        changefeeds_put(changefeeds, record);
    }
    changefeeds_sweep(changefeeds); /* A predecessor may have died in the middle of a removal. */
    return true;
}

static bool join_cluster(Coordinator *coordinator, GError **error) {
    coordinator->cluster = cluster_start(coordinator->process, coordinator->changefeeds, error);
    if (coordinator->cluster == NULL)
        return false;
    coordinator->operations = cluster_operations(coordinator->cluster);
    return true;
}

static bool work_alone(Coordinator *coordinator, GError **error) {
    Process *process = coordinator->process;
    const char *data_dir = process_settings(process)->data_dir;
    Records *records =
        serves(coordinator) ? records_in_folder(data_dir, "changefeeds") : records_of_run(data_dir);
    coordinator->operations = operations_new(process, coordinator->changefeeds, records);
    return serves(coordinator) ? load_changefeeds(coordinator, records, error)
                               : take_changefeed_from_flags(coordinator, records, error);
}

static bool start(Coordinator *coordinator, GError **error) {
    Process *process = coordinator->process;
    coordinator->changefeeds = changefeeds_new(process);
    coordinator->safepoints = safepoints_new(process, coordinator->changefeeds);
    if (process_settings(process)->cluster != NULL ? !join_cluster(coordinator, error)
                                                   : !work_alone(coordinator, error))
        return false;
    coordinator->api = api_start(process, error);
    if (coordinator->api == NULL)
        return false;
    coordinator->routes = (RouteContext){process, coordinator->changefeeds, coordinator->operations,
                                         coordinator->cluster, NULL};
    if (coordinator->cluster != NULL)
        cluster_serve(coordinator->cluster, coordinator->api);
    appliance_routes_add(coordinator->api, &coordinator->routes);
    changefeed_routes_add(coordinator->api, &coordinator->routes);
    shard_lock_routes_add(coordinator->api, &coordinator->routes);
    sight_routes_add(coordinator->api, &coordinator->routes);
    coordinator->relay = relay_new(process);
    coordinator->sync_relay =
        sync_relay_start(coordinator->api, process, coordinator->changefeeds, coordinator->relay);
    table_routes_add(coordinator->api, &coordinator->routes, coordinator->relay);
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
    RoleHandlers handlers = {.on_message = on_message,
                             .on_link = on_link,
                             .on_tick = on_tick,
                             .on_turn = on_turn,
                             .may_stop = may_stop};
    process_run(process, &handlers, &coordinator);
}
