#include "appliance/migration/endpoints.h"

#include "appliance/cli/api_client.h"
#include "appliance/cli/options.h"
#include "appliance/config/config.h"
#include "appliance/migration/stored_feed.h"
#include "appliance/sources/mysql/server.h"
#include "sinks/mysql/mysql_sink.h"

enum {
    ANSWER_LIMIT_S = 10,
    DEFAULT_PORT = 3306,
};

static void clear_config(Endpoints *endpoints) {
    g_clear_pointer(&endpoints->config, message_free);
    g_clear_pointer(&endpoints->tables, table_rules_free);
    g_clear_pointer(&endpoints->rows, row_rules_free);
    g_clear_pointer(&endpoints->ddls, ddl_rules_free);
}

bool endpoints_set_config(Endpoints *endpoints, const Pb__Config *config, GError **error) {
    static const Pb__Config defaults = PB__CONFIG__INIT;
    clear_config(endpoints);
    endpoints->config = message_copy(config == NULL ? &defaults : config);
    endpoints->tables = table_rules_new(config, error);
    endpoints->rows = endpoints->tables == NULL ? NULL : row_rules_new(config, error);
    endpoints->ddls = endpoints->rows == NULL ? NULL : ddl_rules_new(config, error);
    return endpoints->ddls != NULL;
}

void endpoints_free(Endpoints *endpoints) {
    clear_config(endpoints);
    g_free(endpoints->data_dir);
    g_free(endpoints->changefeed_id);
    g_clear_pointer(&endpoints->source, db_address_free);
    g_clear_pointer(&endpoints->target, db_address_free);
    g_free(endpoints);
}

static bool read_target(Endpoints *endpoints, const char *sink_uri, GError **error) {
    Pb__Changefeed definition = PB__CHANGEFEED__INIT;
    definition.id = (char *)endpoints->changefeed_id;
    definition.sink_uri = (char *)sink_uri;
    Sink *sink = sink_open(&definition, endpoints->data_dir, error);
    if (sink == NULL)
        return false;
    sink->ops->free(sink);
    if (!g_str_has_prefix(g_uri_peek_scheme(sink_uri), "mysql"))
        return true;
    endpoints->target = mysql_sink_address(sink_uri, error);
    return endpoints->target != NULL;
}

Endpoints *endpoints_new(const char *data_dir, const char *changefeed_id, const char *source_uri,
                         const char *sink_uri, GError **error) {
    Endpoints *endpoints = g_new0(Endpoints, 1);
    endpoints->data_dir = g_strdup(data_dir);
    endpoints->changefeed_id = g_strdup(changefeed_id);
    endpoints->source = server_address_parse(source_uri, error);
    if (endpoints->source == NULL || !read_target(endpoints, sink_uri, error) ||
        !endpoints_set_config(endpoints, NULL, error)) {
        endpoints_free(endpoints);
        return NULL;
    }
    endpoints->source->read_timeout_s = 0; /* A checksum may rightly take hours. */
    return endpoints;
}

/* The configuration may hold the target's certificates. */
static Endpoints *new_with_config(const char *data_dir, const char *changefeed_id, const char *source_uri,
                                  const char *sink_uri, const Pb__Config *config, GError **error) {
    g_autofree char *complete_uri = config_sink_uri(config, sink_uri, NULL);
    g_autoptr(Endpoints) endpoints = endpoints_new(data_dir, changefeed_id, source_uri, complete_uri, error);
    if (endpoints == NULL || !endpoints_set_config(endpoints, config, error))
        return NULL;
    endpoints->knows_config = config != NULL;
    return g_steal_pointer(&endpoints);
}

/* "host:port", without reading the password, which may be in a place that only the appliance can reach. */
static char *server_named_by(const char *uri_text) {
    g_autoptr(GUri) uri = g_uri_parse(uri_text, G_URI_FLAGS_ENCODED, NULL);
    if (uri == NULL || g_uri_get_host(uri) == NULL)
        return g_strdup("");
    int port = g_uri_get_port(uri);
    return g_strdup_printf("%s:%d", g_uri_get_host(uri), port < 0 ? DEFAULT_PORT : port);
}

static bool require_same_server(const char *flag, const char *given_uri, const char *running_uri,
                                GError **error) {
    g_autofree char *given = server_named_by(given_uri);
    g_autofree char *running = server_named_by(running_uri);
    if (g_str_equal(given, running))
        return true;
    return fail(error,
                "%s names another server than the appliance in the data folder uses\nhint: Leave %s out, or "
                "give another --data-dir or --changefeed-id.",
                flag, flag);
}

static bool require_same_config(const Pb__Config *given, const json_t *running, GError **error) {
    g_autoptr(json_t) json = config_to_json(given);
    return given == NULL || json_equal(json, running) ||
           fail(error,
                "--config differs from the configuration that the appliance has for the changefeed\nhint: "
                "Leave --config out, or give another --data-dir or --changefeed-id.");
}

static Endpoints *from_definition(const EndpointChoice *choice, const json_t *definition, GError **error) {
    static const char *const idle_states[] = {"stopped", "failed", "finished", NULL};
    const char *running_source = json_text_at(definition, "source_uri");
    const char *running_sink = json_text_at(definition, "sink_uri");
    const json_t *running_config = json_object_get(definition, "replica_config");
    const char *source_uri = choice->source_uri == NULL ? running_source : choice->source_uri;
    const char *sink_uri = choice->sink_uri == NULL ? running_sink : choice->sink_uri;
    if (!require_same_server("--source", source_uri, running_source, error) ||
        !require_same_server("--sink-uri", sink_uri, running_sink, error) ||
        !require_same_config(choice->config, running_config, error))
        return NULL;
    g_autoptr(Pb__Config) config = config_from_json(running_config, NULL, error);
    Endpoints *endpoints = config == NULL ? NULL
                                          : new_with_config(choice->data_dir, json_text_at(definition, "id"),
                                                            source_uri, sink_uri, config, error);
    if (endpoints != NULL) {
        endpoints->is_served = true;
        endpoints->has_appliance = !g_strv_contains(idle_states, json_text_at(definition, "state"));
    }
    return endpoints;
}

Endpoints *endpoints_find(const EndpointChoice *choice, GError **error) {
    const char *id = choice->changefeed_id;
    g_autofree char *escaped = g_uri_escape_string(id == NULL ? "" : id, NULL, false);
    g_autofree char *target = g_strconcat("/local/definition?id=", escaped, NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) definition = api_call(choice->data_dir, "GET", target, ANSWER_LIMIT_S, &cause);
    if (definition != NULL)
        return from_definition(choice, definition, error);
    if (!error_is(cause, RF_ERROR_PASSING) && choice->source_uri != NULL && choice->sink_uri != NULL)
        return new_with_config(choice->data_dir, id == NULL ? DEFAULT_CHANGEFEED_ID : id, choice->source_uri,
                               choice->sink_uri, choice->config, error);
    bool lacks_changefeed = strstr(cause->message, "changefeed list") != NULL;
    if (error_is(cause, RF_ERROR_PASSING) || lacks_changefeed)
        g_propagate_error(error, g_steal_pointer(&cause));
    else
        fail(error,
             "%.*s\nhint: Give the --data-dir of a running appliance, or both --source and --sink-uri.",
             (int)strcspn(cause->message, "\n"), cause->message);
    return NULL;
}

bool endpoints_recall_config(Endpoints *endpoints, GError **error) {
    if (endpoints->knows_config || endpoints->target == NULL)
        return true;
    g_autoptr(Db) target = db_connect(endpoints->target, error);
    g_autoptr(Pb__Config) config = NULL;
    return target != NULL && stored_feed_read_config(target, endpoints->changefeed_id, &config, error) &&
           endpoints_set_config(endpoints, config, error);
}

bool endpoints_are_filtered(const Endpoints *endpoints) {
    return endpoints->config->n_rules > 0;
}

bool endpoints_require_target(const Endpoints *endpoints, GError **error) {
    return endpoints->target != NULL ||
           fail(error, "the sink is no server, so there is no target\nhint: Give a mysql:// --sink-uri.");
}
