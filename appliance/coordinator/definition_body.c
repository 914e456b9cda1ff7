#include "appliance/coordinator/definition_body.h"

#include "appliance/changefeed/uri_mask.h"
#include "appliance/config/secrets.h"
#include "appliance/coordinator/body_fields.h"
#include "appliance/coordinator/orders.h"
#include "appliance/sources/source.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Source, message_free)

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

static bool has_field(const json_t *body, const char *name) {
    const json_t *field = json_object_get(body, name);
    return field != NULL && !json_is_null(field);
}

static bool read_config(const json_t *body, Pb__Config **field, GPtrArray *warnings, GError **error) {
    if (!has_field(body, "replica_config"))
        return true;
    g_autoptr(Pb__Config) config = config_from_json(json_object_get(body, "replica_config"), warnings, error);
    if (config == NULL)
        return refuse_as(error, API_INVALID_PARAMETER);
    message_replace(field, config);
    return true;
}

static bool refuse_sources(GError **error) {
    return refuse(error, API_INVALID_PARAMETER,
                  "sources is not a list of sources\nhint: Give one or more objects, each with an id and a "
                  "source_uri.");
}

/* What is left out of a source that the changefeed has already stays as it is. */
static Pb__Source *read_source(const Operation *operation, json_t *given, GError **error) {
    static const char *const fields[] = {"id", "source_uri", "start_at", "replica_config", NULL};
    static const Pb__Source blank = PB__SOURCE__INIT;
    const char *id = "";
    if (!(json_is_object(given) || refuse_sources(error)) || !body_has_only(given, fields, error) ||
        !body_text(given, "id", &id, error))
        return NULL;
    if (!legs_check_source_id("a source's id", id, error)) {
        refuse_as(error, API_INVALID_PARAMETER);
        return NULL;
    }
    const Pb__Source *earlier = legs_find_source(operation->record->definition, id);
    g_autoptr(Pb__Source) source = message_copy(earlier == NULL ? &blank : earlier);
    const char *start_at = source->start_at;
    if (!read_uri(given, "source_uri", &source->uri, error) ||
        !body_text(given, "start_at", &start_at, error) ||
        !read_config(given, &source->config, operation->warnings, error)) {
        g_prefix_error(error, "source %s: ", id);
        return NULL;
    }
    field_set_text(&source->id, id);
    field_set_text(&source->start_at, start_at);
    g_strstrip(source->start_at);
    return g_steal_pointer(&source);
}

static bool read_source_list(Operation *operation, GError **error) {
    const json_t *given = json_object_get(operation->body, "sources");
    if (json_array_size(given) == 0)
        return refuse_sources(error);
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(message_free);
    for (size_t i = 0; i < json_array_size(given); i++) {
        Pb__Source *source = read_source(operation, json_array_get(given, i), error);
        if (source == NULL)
            return false;
        g_ptr_array_add(sources, source);
    }
    Pb__Changefeed definition = *operation->record->definition;
    definition.sources = (Pb__Source **)sources->pdata;
    definition.n_sources = sources->len;
    message_replace(&operation->record->definition, &definition);
    return true;
}

/* Progress is kept under a source's id, so one kind of changefeed cannot become the other. */
static bool read_sources(Operation *operation, GError **error) {
    Pb__Changefeed *definition = operation->record->definition;
    bool gives_list = has_field(operation->body, "sources");
    const char *uri = NULL;
    if (!body_text(operation->body, "source_uri", &uri, error))
        return false;
    if (!gives_list && definition->n_sources == 0)
        return read_uri(operation->body, "source_uri", &definition->source_uri, error);
    if (uri != NULL)
        return refuse(
            error, API_INVALID_PARAMETER,
            "source_uri is given for a changefeed with named sources\nhint: Put each URI into sources; "
            "on the command line, give --source ID=URI.");
    if (definition->source_uri[0] != '\0')
        return refuse(
            error, API_UPDATE_REFUSED,
            "changefeed %s was created with one source that has no id, and cannot get others\nhint: "
            "Create a new changefeed that names each source, and starts this one at its checkpoint.",
            operation->id);
    return !gives_list || read_source_list(operation, error);
}

static bool require_use_for_config(const Operation *operation, GError **error) {
    const Pb__Changefeed *definition = operation->record->definition;
    bool is_used = definition->n_sources == 0 || has_field(operation->body, "sources");
    for (size_t i = 0; i < definition->n_sources; i++)
        is_used |= definition->sources[i]->config == NULL;
    return is_used || !has_field(operation->body, "replica_config") ||
           refuse(
               error, API_UPDATE_REFUSED,
               "each source of changefeed %s has a configuration of its own, which wins\nhint: Give --task "
               "again, or a replica_config in each of the sources.",
               operation->id);
}

/* Beside sources that each have their own rules, one without would send all its tables, and none to a merge.
 */
static bool require_rules_for_new_sources(const Operation *operation, const Pb__Changefeed *earlier,
                                          GError **error) {
    const Pb__Changefeed *definition = operation->record->definition;
    bool has_common_rules = earlier->n_sources == 0 || has_field(operation->body, "replica_config");
    for (size_t i = 0; i < earlier->n_sources; i++)
        has_common_rules |= earlier->sources[i]->config == NULL;
    for (size_t i = 0; !has_common_rules && i < definition->n_sources; i++) {
        if (definition->sources[i]->config == NULL)
            return refuse(
                error, API_UPDATE_REFUSED,
                "source %s has no filters or routes, while each of the others has its own\nhint: Add it "
                "to the task and give --task, or give it a configuration with --config.",
                definition->sources[i]->id);
    }
    return true;
}

static bool check_definition(const Operation *operation, GError **error) {
    const Pb__Changefeed *definition = operation->record->definition;
    if (definition->n_sources == 0 && !source_validate(definition->source_uri, "", error))
        return refuse_as(error, API_SOURCE_URI_INVALID);
    if (!legs_check(definition, error))
        return refuse_as(error, API_INVALID_PARAMETER);
    return legs_check_sinks(definition, operation->settings->data_dir, operation->warnings, error) ||
           refuse_as(error, API_SINK_URI_INVALID);
}

/* A secret that is masked, or not given again, comes from `earlier`, unless it would go to another server. */
static bool unmask_configs(const Operation *operation, const Pb__Changefeed *earlier, GError **error) {
    Pb__Changefeed *definition = operation->record->definition;
    g_autofree char *masked_uri = uri_mask(earlier->sink_uri);
    const char *sink_uri = masked_uri;
    if (!body_text(operation->body, "sink_uri", &sink_uri, error) ||
        !config_unmask(definition->config, sink_uri, earlier, error))
        return false;
    for (size_t i = 0; i < definition->n_sources; i++) {
        const Pb__Source *known = legs_find_source(earlier, definition->sources[i]->id);
        Pb__Changefeed of_source = *earlier;
        of_source.config = known == NULL ? NULL : known->config;
        if (!config_unmask(definition->sources[i]->config, sink_uri, &of_source, error))
            return false;
    }
    return true;
}

bool body_read_definition(Operation *operation, GError **error) {
    g_autoptr(Pb__Changefeed) earlier = message_copy(operation->record->definition);
    config_mask_all(operation->record->definition);
    if (!read_sources(operation, error))
        return false;
    Pb__Changefeed *definition = operation->record->definition;
    return read_uri(operation->body, "sink_uri", &definition->sink_uri, error) &&
           body_ts(operation->body, "target_ts", &definition->target_ts, error) &&
           read_config(operation->body, &definition->config, operation->warnings, error) &&
           (unmask_configs(operation, earlier, error) || refuse_as(error, API_INVALID_PARAMETER)) &&
           require_use_for_config(operation, error) &&
           require_rules_for_new_sources(operation, earlier, error) &&
           order_require_right_to_secrets(operation, error) && check_definition(operation, error);
}

static bool has_source_with_start(const Pb__Changefeed *definition) {
    for (size_t i = 0; i < definition->n_sources; i++) {
        if (definition->sources[i]->start_at[0] != '\0')
            return true;
    }
    return false;
}

static bool refuse_position_of_whole(GError **error) {
    return refuse(
        error, API_INVALID_PARAMETER,
        "a position is given for a changefeed with named sources, each of which has a binlog of its "
        "own\nhint: Give each source its own start_at, and no target.");
}

/* A start position says that nothing is to be copied. */
bool body_read_start(Operation *operation, GError **error) {
    Pb__Record *record = operation->record;
    Pb__Changefeed *definition = record->definition;
    const char *start_at = "";
    if (!body_text(operation->body, "start_at", &start_at, error) ||
        !body_ts(operation->body, "start_ts", &record->start_ts, error))
        return false;
    field_set_text(&definition->start_at, start_at);
    bool has_start = g_strstrip(definition->start_at)[0] != '\0' || record->start_ts != 0;
    if (has_start && definition->n_sources > 0)
        return refuse_position_of_whole(error);
    has_start |= has_source_with_start(definition);
    const char *mode = has_start ? "incremental" : "all";
    if (!body_text(operation->body, "mode", &mode, error) ||
        !definition_read_mode("mode", mode, &definition->mode, error) ||
        (definition->n_sources == 0 && !source_validate(definition->source_uri, definition->start_at, error)))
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
bool body_read_target_position(Operation *operation, GError **error) {
    const char *position = NULL;
    uint64_t given_ts = 0;
    if (!body_text(operation->body, "target_at", &position, error) ||
        !body_ts(operation->body, "target_ts", &given_ts, error))
        return false;
    if (position == NULL)
        return true;
    if (operation->record->n_legs > 0)
        return refuse_position_of_whole(error);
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
