/* Creating a changefeed, and changing its definition. */
#include "appliance/changefeed/definition.h"
#include "appliance/changefeed/servers.h"
#include "appliance/changefeed/uri_mask.h"
#include "appliance/config/config.h"
#include "appliance/coordinator/body_fields.h"
#include "appliance/coordinator/orders.h"
#include "appliance/sources/source.h"

#include <inttypes.h>

static bool read_uri(const json_t *body, const char *name, char **field, GError **error) {
    const char *given = NULL;
    if (!body_text(body, name, &given, error))
        return false;
    if (given == NULL)
        return (*field)[0] != '\0' ||
               refuse(error, API_INVALID_PARAMETER,
                      "%s is missing\nhint: A changefeed needs source_uri and sink_uri.", name);
    g_autofree char *uri = uri_unmask(name, given, *field, error);
    if (uri == NULL)
        return refuse_as(error, API_INVALID_PARAMETER);
    field_set_text(field, uri);
    return true;
}

static bool read_config(Operation *operation, GError **error) {
    const json_t *given = json_object_get(operation->body, "replica_config");
    if (given == NULL || json_is_null(given))
        return true;
    g_autoptr(Pb__Config) config = config_from_json(given, operation->warnings, error);
    if (config == NULL)
        return refuse_as(error, API_INVALID_PARAMETER);
    message_replace(&operation->record->definition->config, config);
    return true;
}

/* The fields that an update may change too. */
static bool read_definition(Operation *operation, GError **error) {
    Pb__Changefeed *definition = operation->record->definition;
    if (!read_uri(operation->body, "source_uri", &definition->source_uri, error) ||
        !read_uri(operation->body, "sink_uri", &definition->sink_uri, error) ||
        !body_ts(operation->body, "target_ts", &definition->target_ts, error) ||
        !read_config(operation, error) || !order_require_right_to_secrets(operation, error))
        return false;
    if (!source_validate(definition->source_uri, "", error))
        return refuse_as(error, API_SOURCE_URI_INVALID);
    return definition_check_sink(definition, operation->settings->data_dir, operation->warnings, error) ||
           refuse_as(error, API_SINK_URI_INVALID);
}

/* A start position says that nothing is to be copied. */
static bool read_start(Operation *operation, GError **error) {
    Pb__Record *record = operation->record;
    Pb__Changefeed *definition = record->definition;
    const char *start_at = "";
    if (!body_text(operation->body, "start_at", &start_at, error) ||
        !body_ts(operation->body, "start_ts", &record->start_ts, error))
        return false;
    field_set_text(&definition->start_at, start_at);
    bool has_start = g_strstrip(definition->start_at)[0] != '\0' || record->start_ts != 0;
    const char *mode = has_start ? "incremental" : "all";
    if (!body_text(operation->body, "mode", &mode, error) ||
        !definition_read_mode("mode", mode, &definition->mode, error) ||
        !source_validate(definition->source_uri, definition->start_at, error))
        return refuse_as(error, API_INVALID_PARAMETER);
    if (definition->start_at[0] != '\0' && record->start_ts != 0)
        return refuse(error, API_INVALID_PARAMETER, "both start_at and start_ts are given\nhint: Keep one.");
    return !has_start || definition->mode == PB__CHANGEFEED__MODE__INCREMENTAL ||
           refuse(
               error, API_INVALID_PARAMETER,
               "a start position was given, but a copy starts where it is made\nhint: Leave out the mode or "
               "the position.");
}

/* Only the checkpoint tells which ts a position has, since a failover moves their base. */
static bool read_target_position(Operation *operation, GError **error) {
    const char *position = NULL;
    uint64_t given_ts = 0;
    if (!body_text(operation->body, "target_at", &position, error) ||
        !body_ts(operation->body, "target_ts", &given_ts, error))
        return false;
    if (position == NULL)
        return true;
    if (given_ts != 0)
        return refuse(error, API_INVALID_PARAMETER,
                      "both target_at and target_ts are given\nhint: Keep one.");
    Pb__Record *record = operation->record;
    return definition_read_position(position, record->status->checkpoint, &record->definition->target_ts) ||
           refuse(error, API_INVALID_PARAMETER,
                  "the target \"%.200s\" is no position in the binlog that the checkpoint, %s, is in\nhint: "
                  "Give FILE:OFFSET.",
                  position, record->status->checkpoint->file);
}

static Pb__Record *new_record(const Operation *operation) {
    Pb__Changefeed definition = PB__CHANGEFEED__INIT;
    definition.id = operation->id;
    Pb__Status status = PB__STATUS__INIT;
    Pb__Record record = PB__RECORD__INIT;
    record.definition = &definition;
    record.status = &status;
    record.place = (uint32_t)operation->free_place;
    record.created_at_us = g_get_real_time();
    return message_copy(&record);
}

/* A removal that could not reach the sink has left its record for this. */
static bool finish_removal(const Operation *operation, const Pb__Changefeed *complete, GError **error) {
    g_autoptr(Pb__Record) removed = NULL;
    if (!operation->records->get(operation->records, operation->id, &removed, error))
        return false;
    if (removed == NULL || removed->state != PB__RECORD__STATE__REMOVED)
        return true;
    return servers_forget_checkpoint(complete, operation->settings->data_dir, error) ||
           refuse_as(error, API_CHECK_FAILED);
}

/* Leaves *checkpoint NULL if the sink has none. */
static bool check_servers(Operation *operation, const Pb__Changefeed *complete, Pb__Mark **checkpoint,
                          GError **error) {
    const char *data_dir = operation->settings->data_dir;
    return (servers_check(complete, data_dir, operation->warnings, error) &&
            servers_read_checkpoint(complete, data_dir, checkpoint, error)) ||
           refuse_as(error, API_CHECK_FAILED);
}

static bool adopt_checkpoint(Operation *operation, const Pb__Changefeed *complete, const Pb__Mark *checkpoint,
                             GError **error) {
    if (!servers_check_checkpoint(complete, operation->settings->data_dir, checkpoint, error))
        return refuse_as(error, API_CHECK_FAILED);
    g_ptr_array_add(operation->warnings,
                    g_strdup_printf("the sink has a checkpoint under this id, at %s:%" PRIu64
                                    ", which wins over the mode and the start position",
                                    checkpoint->file, checkpoint->offset));
    record_set_start(operation->record, checkpoint);
    return true;
}

/* "Now" is settled here, so that nothing after the answer is missed, however late the first run begins. */
static bool locate_start(Operation *operation, const Pb__Changefeed *complete, GError **error) {
    const char *data_dir = operation->settings->data_dir;
    uint64_t start_ts = operation->record->start_ts;
    g_autoptr(Pb__Mark) start = start_ts != 0 ? servers_locate_ts(complete, data_dir, start_ts, NULL, error)
                                              : servers_locate(complete, data_dir, complete->start_at, error);
    if (start == NULL)
        return refuse_as(error, start_ts != 0 || complete->start_at[0] != '\0' ? API_START_NOT_IN_BINLOG
                                                                               : API_CHECK_FAILED);
    record_set_start(operation->record, start);
    return true;
}

static bool find_start(Operation *operation, GError **error) {
    Pb__Record *record = operation->record;
    g_autoptr(Pb__Changefeed) complete = definition_complete(record->definition, operation->settings);
    g_autoptr(Pb__Mark) checkpoint = NULL;
    if (!finish_removal(operation, complete, error) ||
        !check_servers(operation, complete, &checkpoint, error))
        return false;
    if (checkpoint != NULL ? !adopt_checkpoint(operation, complete, checkpoint, error)
                           : !locate_start(operation, complete, error))
        return false;
    if (!servers_count_tables(complete, operation->settings->data_dir, &operation->table_count, error))
        return refuse_as(error, API_CHECK_FAILED);
    record->start_ts = record->status->checkpoint->ts;
    return read_target_position(operation, error) && record_check_target(record, record->start_ts, error);
}

bool order_create(Operation *operation, GError **error) {
    static const char *const fields[] = {"changefeed_id",  "source_uri", "sink_uri",  "mode",
                                         "start_at",       "start_ts",   "target_ts", "target_at",
                                         "replica_config", NULL};
    if (operation->record != NULL)
        return refuse(error, API_CHANGEFEED_EXISTS,
                      "there is a changefeed %s already\nhint: Give another id, or remove that one first.",
                      operation->id);
    if (operation->free_place < 0)
        return refuse(error, API_INVALID_PARAMETER,
                      "this appliance has its %d changefeeds\nhint: Remove one, or start another appliance.",
                      LEDGER_FEEDS_MAX);
    operation->record = new_record(operation);
    if (!body_has_only(operation->body, fields, error) || !read_definition(operation, error) ||
        !read_start(operation, error) || !find_start(operation, error) || !operation_order(operation, error))
        return false;
    g_message("changefeed %s is created", operation->id);
    return true;
}

/* A sink that has never heard of the changefeed goes on from where the last one stands, unless that one was
 * still being filled. */
static bool check_new_servers(Operation *operation, GError **error) {
    Pb__Record *record = operation->record;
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
        return adopt_checkpoint(operation, complete, checkpoint, error);
    if (!has_begun)
        return true;
    if (!servers_check_checkpoint(complete, operation->settings->data_dir, reached, error))
        return refuse_as(error, API_CHECK_FAILED);
    record->definition->mode = PB__CHANGEFEED__MODE__INCREMENTAL;
    record_set_start(record, reached);
    g_ptr_array_add(
        operation->warnings,
        g_strdup_printf("this sink has no checkpoint, so it gets the changes from %s on, and no copy",
                        record->definition->start_at));
    return true;
}

bool order_update(Operation *operation, GError **error) {
    static const char *const fields[] = {"changefeed_id", "source_uri", "sink_uri",       "start_ts",
                                         "target_ts",     "target_at",  "replica_config", NULL};
    uint64_t start_ts = 0;
    if (!order_require_idle(operation, "updated", error) || !body_has_only(operation->body, fields, error) ||
        !body_ts(operation->body, "start_ts", &start_ts, error))
        return false;
    if (start_ts != 0)
        return refuse(
            error, API_INVALID_PARAMETER,
            "start_ts cannot be updated\nhint: Resume the changefeed with overwrite_checkpoint_ts.");
    Pb__Record *record = operation->record;
    g_autoptr(Pb__Changefeed) earlier = message_copy(record->definition);
    if (!read_definition(operation, error))
        return false;
    bool has_new_uri = !g_str_equal(earlier->source_uri, record->definition->source_uri) ||
                       !g_str_equal(earlier->sink_uri, record->definition->sink_uri);
    if ((has_new_uri && !check_new_servers(operation, error)) || !read_target_position(operation, error))
        return false;
    if (record->definition->target_ts != earlier->target_ts &&
        !record_check_target(record, record->status->applied_ts, error))
        return false;
    if (!operation_order(operation, error))
        return false;
    g_message("changefeed %s is updated", operation->id);
    return true;
}
