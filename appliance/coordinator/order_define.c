/* Creating a changefeed, and changing its definition. */
#include "appliance/changefeed/servers.h"
#include "appliance/coordinator/body_fields.h"
#include "appliance/coordinator/definition_body.h"
#include "appliance/coordinator/orders.h"
#include "proto/place.h"
#include "sinks/probe.h"

#include <inttypes.h>

static bool give_place(Operation *operation, Pb__Record *part, GError **error) {
    int place = operation_take_place(operation);
    if (place < 0 && operation->settings->cluster != NULL)
        return refuse(error, API_INVALID_PARAMETER,
                      "this cluster has its %d changefeeds, where each named source counts as one\nhint: "
                      "Remove one, or start another cluster with --cluster-id.",
                      LEDGER_FEEDS_MAX);
    if (place < 0)
        return refuse(error, API_INVALID_PARAMETER,
                      "this appliance has its %d changefeeds, where each named source counts as one\nhint: "
                      "Remove one, or start another appliance.",
                      LEDGER_FEEDS_MAX);
    part->place = (uint32_t)place;
    return true;
}

/* A removal that could not reach the sink has left its record for this. */
static bool finish_removal(const Operation *operation, GError **error) {
    g_autoptr(Pb__Record) removed = NULL;
    if (!operation->records->get(operation->records, operation->id, &removed, error))
        return false;
    if (removed == NULL || removed->state != PB__RECORD__STATE__REMOVED)
        return true;
    g_autoptr(Pb__Changefeed) complete =
        definition_complete(record_part(operation->record, 0)->definition, operation->settings);
    for (size_t i = 0; i < record_part_count(removed); i++) {
        Pb__Changefeed earlier = *complete;
        earlier.id = record_part(removed, i)->definition->id;
        earlier.leg = record_part(removed, i)->definition->leg;
        if (!servers_forget_checkpoint(&earlier, operation->settings->data_dir, error))
            return refuse_as(error, API_CHECK_FAILED);
    }
    return true;
}

static bool check_sources_together(const Operation *operation, GError **error) {
    g_autoptr(GPtrArray) parts = legs_complete(operation->record->definition, operation->settings);
    return servers_check_shards(parts, operation->settings->data_dir, operation->warnings, error) ||
           refuse_as(error, API_CHECK_FAILED);
}

/* Leaves *checkpoint NULL if the sink has none. */
static bool check_servers(Operation *operation, const Pb__Changefeed *complete, Pb__Mark **checkpoint,
                          GError **error) {
    const char *data_dir = operation->settings->data_dir;
    if (!servers_check(complete, data_dir, operation->warnings, error) ||
        !servers_read_checkpoint(complete, data_dir, checkpoint, error))
        return refuse_as(error, API_CHECK_FAILED);
    g_autoptr(GError) cause = NULL;
    return sink_probe(complete, data_dir, &cause) ||
           refuse(error, API_SINK_URI_INVALID, "%s", cause->message);
}

static bool adopt_checkpoint(Operation *operation, Pb__Record *part, const Pb__Changefeed *complete,
                             const Pb__Mark *checkpoint, GError **error) {
    if (!servers_check_checkpoint(complete, operation->settings->data_dir, checkpoint, error))
        return refuse_as(error, API_CHECK_FAILED);
    g_autofree char *place = place_of_mark(checkpoint);
    g_autofree char *warning = g_strdup_printf(
        "the sink has a checkpoint under this id, at %s, which wins over the mode and the start position",
        place);
    g_ptr_array_add(operation->warnings, leg_name_in_text(complete, warning));
    record_set_start(part, checkpoint);
    return true;
}

/* "Now" is settled here, so that nothing after the answer is missed, however late the first run begins. */
static bool locate_start(Operation *operation, Pb__Record *part, const Pb__Changefeed *complete,
                         GError **error) {
    const char *data_dir = operation->settings->data_dir;
    uint64_t start_ts = part->start_ts;
    g_autoptr(Pb__Mark) start = start_ts != 0 ? servers_locate_ts(complete, data_dir, start_ts, NULL, error)
                                              : servers_locate(complete, data_dir, complete->start_at, error);
    if (start == NULL)
        return refuse_as(error, start_ts != 0 || complete->start_at[0] != '\0' ? API_START_NOT_IN_BINLOG
                                                                               : API_CHECK_FAILED);
    record_set_start(part, start);
    return true;
}

static bool find_start(Operation *operation, Pb__Record *part, GError **error) {
    g_autoptr(Pb__Changefeed) complete = definition_complete(part->definition, operation->settings);
    g_autoptr(Pb__Mark) checkpoint = NULL;
    if (!check_servers(operation, complete, &checkpoint, error))
        return false;
    if (checkpoint != NULL ? !adopt_checkpoint(operation, part, complete, checkpoint, error)
                           : !locate_start(operation, part, complete, error))
        return false;
    unsigned table_count = 0;
    if (!servers_count_tables(complete, operation->settings->data_dir, &table_count, error))
        return refuse_as(error, API_CHECK_FAILED);
    operation->table_count += table_count;
    part->start_ts = part->status->checkpoint->ts;
    return true;
}

static bool start_parts(Operation *operation, GError **error) {
    Pb__Record *record = operation->record;
    record_derive_legs(record, NULL);
    for (size_t i = 0; i < record_part_count(record); i++) {
        if (!give_place(operation, record_part(record, i), error))
            return false;
    }
    if (!finish_removal(operation, error))
        return false;
    for (size_t i = 0; i < record_part_count(record); i++) {
        if (!find_start(operation, record_part(record, i), error))
            return leg_name_in_error(record_part(record, i)->definition, error);
    }
    return check_sources_together(operation, error) && body_read_target_position(operation, error) &&
           record_check_target(record, record->start_ts, error);
}

bool order_create(Operation *operation, GError **error) {
    static const char *const fields[] = {"changefeed_id", "source_uri",     "sources",  "sink_uri",
                                         "mode",          "start_at",       "start_ts", "target_ts",
                                         "target_at",     "replica_config", NULL};
    if (operation->record != NULL)
        return refuse(error, API_CHANGEFEED_EXISTS,
                      "there is a changefeed %s already\nhint: Give another id, or remove that one first.",
                      operation->id);
    Pb__Changefeed definition = PB__CHANGEFEED__INIT;
    definition.id = operation->id;
    operation->record = record_new(&definition, 0);
    if (!body_has_only(operation->body, fields, error) || !body_read_definition(operation, error) ||
        !body_read_start(operation, error) || !start_parts(operation, error) ||
        !operation_order(operation, error))
        return false;
    g_message("changefeed %s is created", operation->id);
    return true;
}

/* A sink that has never heard of the changefeed goes on from where the last one stands, unless that one was
 * still being filled. */
static bool check_new_servers(Operation *operation, Pb__Record *record, GError **error) {
    g_autoptr(Pb__Mark) reached = message_copy(record->status->checkpoint);
    bool has_begun = record->definition->mode == PB__CHANGEFEED__MODE__INCREMENTAL ||
                     (reached->origin != 0 && record->status->copy == NULL);
    g_autoptr(Pb__Changefeed) complete = definition_complete(record->definition, operation->settings);
    if (has_begun)
        complete->mode = PB__CHANGEFEED__MODE__INCREMENTAL;
    g_autoptr(Pb__Mark) checkpoint = NULL;
    if (!check_servers(operation, complete, &checkpoint, error))
        return false;
    if (checkpoint != NULL && checkpoint->ts == reached->ts &&
        g_str_equal(checkpoint->server, reached->server))
        return true;
    if (checkpoint != NULL)
        return adopt_checkpoint(operation, record, complete, checkpoint, error);
    if (!has_begun)
        return true;
    if (!servers_check_checkpoint(complete, operation->settings->data_dir, reached, error))
        return refuse_as(error, API_CHECK_FAILED);
    record->definition->mode = PB__CHANGEFEED__MODE__INCREMENTAL;
    record_set_start(record, reached);
    g_autofree char *warning =
        g_strdup_printf("this sink has no checkpoint, so it gets the changes from %s on, and no copy",
                        record->definition->start_at);
    g_ptr_array_add(operation->warnings, leg_name_in_text(complete, warning));
    return true;
}

/* A source that is added waits, like the others, for the changefeed to be resumed. `earlier` is NULL for one.
 */
static bool update_part(Operation *operation, Pb__Record *part, const Pb__Record *earlier, GError **error) {
    if (earlier == NULL) {
        part->state = PB__RECORD__STATE__STOPPED;
        return give_place(operation, part, error) && find_start(operation, part, error);
    }
    bool has_new_uri = !g_str_equal(earlier->definition->source_uri, part->definition->source_uri) ||
                       !g_str_equal(earlier->definition->sink_uri, part->definition->sink_uri);
    return !has_new_uri || check_new_servers(operation, part, error);
}

static bool update_parts(Operation *operation, const Pb__Record *earlier, GError **error) {
    Pb__Record *record = operation->record;
    for (size_t i = 0; i < record_part_count(record); i++) {
        Pb__Record *part = record_part(record, i);
        const char *source_id = leg_source_id(part->definition);
        if (!update_part(operation, part, source_id == NULL ? earlier : record_find_leg(earlier, source_id),
                         error))
            return leg_name_in_error(part->definition, error);
    }
    if (record->n_legs > 0 && !check_sources_together(operation, error))
        return false;
    return body_read_target_position(operation, error) &&
           (record->definition->target_ts == earlier->definition->target_ts ||
            record_check_target(record, record->status->applied_ts, error));
}

/* Only once they are out of the stored record: a leg without its checkpoint would begin again. */
static void forget_sources(const Operation *operation, const GPtrArray *legs) {
    for (guint i = 0; i < legs->len; i++) {
        const Pb__Record *leg = legs->pdata[i];
        g_autoptr(Pb__Changefeed) complete = definition_complete(leg->definition, operation->settings);
        g_autoptr(GError) cause = NULL;
        g_message("source %s of changefeed %s is removed", leg_source_id(complete), operation->id);
        if (!servers_forget_checkpoint(complete, operation->settings->data_dir, &cause))
            order_warn(operation, leg, "its checkpoint stays in the sink", cause);
    }
}

static bool require_idle(const Operation *operation, GError **error) {
    if (operation->record == NULL)
        return refuse_unknown_id(operation->id, error);
    for (size_t i = 0; i < record_part_count(operation->record); i++) {
        if (record_part(operation->record, i)->state == PB__RECORD__STATE__RUNNING)
            return order_refuse_running(operation, "updated", error);
    }
    return true;
}

static bool check_update_fields(const Operation *operation, GError **error) {
    static const char *const fields[] = {"changefeed_id", "source_uri",     "sources",
                                         "sink_uri",      "start_ts",       "target_ts",
                                         "target_at",     "replica_config", NULL};
    uint64_t start_ts = 0;
    if (!body_has_only(operation->body, fields, error) ||
        !body_ts(operation->body, "start_ts", &start_ts, error))
        return false;
    return start_ts == 0 ||
           refuse(error, API_INVALID_PARAMETER,
                  "start_ts cannot be updated\nhint: Resume the changefeed with overwrite_checkpoint_ts.");
}

bool order_update(Operation *operation, GError **error) {
    if (!require_idle(operation, error) || !check_update_fields(operation, error))
        return false;
    /* A leg that has failed may still be writing, and this may be the last that is heard of it. */
    if (operation->record->n_legs > 0 && !order_halt(operation, error))
        return false;
    g_autoptr(Pb__Record) earlier = message_copy(operation->record);
    if (!body_read_definition(operation, error))
        return false;
    g_autoptr(GPtrArray) removed = g_ptr_array_new_with_free_func(message_free);
    record_derive_legs(operation->record, removed);
    if (!update_parts(operation, earlier, error) || !operation_order(operation, error))
        return false;
    forget_sources(operation, removed);
    g_message("changefeed %s is updated", operation->id);
    return true;
}
