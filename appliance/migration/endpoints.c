#include "appliance/migration/endpoints.h"

#include "appliance/changefeed/legs.h"
#include "appliance/cli/api_client.h"
#include "appliance/cli/options.h"
#include "appliance/config/secrets.h"
#include "appliance/migration/stored_feed.h"
#include "appliance/rules/online_ddl.h"
#include "appliance/sources/mysql/server.h"
#include "appliance/sources/source.h"
#include "proto/tso.h"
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
    if (endpoints->rows != NULL && endpoints->leg != NULL)
        row_rules_name_source(endpoints->rows, endpoints->leg->source_id);
    return endpoints->ddls != NULL;
}

void endpoints_free(Endpoints *endpoints) {
    clear_config(endpoints);
    g_free(endpoints->data_dir);
    g_free(endpoints->changefeed_id);
    g_free(endpoints->cluster_uri);
    message_free(endpoints->leg);
    message_free(endpoints->checkpoint);
    g_clear_pointer(&endpoints->source, db_address_unref);
    g_clear_pointer(&endpoints->target, db_address_unref);
    g_free(endpoints);
}

static bool read_target(Endpoints *endpoints, const Pb__Changefeed *definition, GError **error) {
    g_autofree char *uri = config_sink_uri(definition->config, definition->sink_uri, NULL);
    if (!definition_check_sink(definition, endpoints->data_dir, NULL, error))
        return false;
    if (!g_str_has_prefix(g_uri_peek_scheme(uri), "mysql"))
        return true;
    endpoints->target = mysql_sink_address(uri, error);
    return endpoints->target != NULL;
}

static bool read_source(Endpoints *endpoints, const char *uri, GError **error) {
    if (source_is_tidb(uri)) {
        endpoints->cluster_uri = g_strdup(uri);
        return source_validate(uri, "", error);
    }
    endpoints->source = server_address_parse(uri, error);
    if (endpoints->source != NULL)
        endpoints->source->read_timeout_s = 0; /* A checksum may rightly take hours. */
    return endpoints->source != NULL;
}

Endpoints *endpoints_new(const char *data_dir, const Pb__Changefeed *definition, GError **error) {
    g_autoptr(Endpoints) endpoints = g_new0(Endpoints, 1);
    endpoints->data_dir = g_strdup(data_dir);
    endpoints->changefeed_id = g_strdup(definition->id);
    endpoints->leg = message_copy(definition->leg);
    endpoints->knows_config = definition->config != NULL;
    if (!read_source(endpoints, definition->source_uri, error) ||
        !read_target(endpoints, definition, error) ||
        !endpoints_set_config(endpoints, definition->config, error))
        return NULL;
    return g_steal_pointer(&endpoints);
}

GPtrArray *endpoints_array_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)endpoints_free);
}

bool endpoints_name_in_error(const Endpoints *endpoints, GError **error) {
    if (endpoints->leg != NULL)
        g_prefix_error(error, "source %s: ", endpoints->leg->source_id);
    return false;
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
    g_autoptr(json_t) json = config_to_json_with_secrets(given);
    return given == NULL || json_equal(json, running) ||
           fail(error,
                "--config differs from the configuration that the appliance has for the changefeed\nhint: "
                "Leave --config out, or give another --data-dir or --changefeed-id.");
}

/* `running` is the appliance's definition of the leg or changefeed that `given` is about. */
static bool add_served(GPtrArray *all, const char *data_dir, const Pb__Changefeed *given,
                       const json_t *running, GError **error) {
    static const char *const idle_states[] = {"stopped", "failed", "finished", NULL};
    const char *running_source = json_text_at(running, "source_uri");
    const char *running_sink = json_text_at(running, "sink_uri");
    const json_t *running_config = json_object_get(running, "replica_config");
    Pb__Changefeed definition = *given;
    definition.id = (char *)json_text_at(running, "id");
    definition.source_uri = given->source_uri[0] == '\0' ? (char *)running_source : given->source_uri;
    definition.sink_uri = given->sink_uri[0] == '\0' ? (char *)running_sink : given->sink_uri;
    if (!require_same_server("--source", definition.source_uri, running_source, error) ||
        !require_same_server("--sink-uri", definition.sink_uri, running_sink, error) ||
        !require_same_config(given->config, running_config, error))
        return false;
    g_autoptr(Pb__Config) config = config_from_json(running_config, NULL, error);
    definition.config = config;
    Endpoints *endpoints = config == NULL ? NULL : endpoints_new(data_dir, &definition, error);
    if (endpoints == NULL)
        return false;
    endpoints->is_served = true;
    endpoints->has_appliance = !g_strv_contains(idle_states, json_text_at(running, "state"));
    g_ptr_array_add(all, endpoints);
    return true;
}

/* What was given, with a source for each of the appliance's legs. */
static Pb__Changefeed *with_running_sources(const Pb__Changefeed *given, const json_t *running,
                                            GError **error) {
    const json_t *legs = json_object_get(running, "legs");
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(message_free);
    size_t matched = 0;
    for (size_t i = 0; i < json_array_size(legs); i++) {
        Pb__Source blank = PB__SOURCE__INIT;
        blank.id = (char *)json_text_at(json_array_get(legs, i), "source_id");
        const Pb__Source *source = legs_find_source(given, blank.id);
        matched += source != NULL;
        g_ptr_array_add(sources, message_copy(source == NULL ? &blank : source));
    }
    if (matched < given->n_sources || (sources->len > 0 && given->source_uri[0] != '\0')) {
        fail(error,
             "the sources that were given are not those of the appliance's changefeed\nhint: Leave them "
             "out, or give another --data-dir or --changefeed-id.");
        return NULL;
    }
    Pb__Changefeed whole = *given;
    whole.id = (char *)json_text_at(running, "id");
    whole.sources = (Pb__Source **)sources->pdata;
    whole.n_sources = sources->len;
    return message_copy(&whole);
}

static GPtrArray *find_served(const char *data_dir, const Pb__Changefeed *given, const json_t *running,
                              GError **error) {
    g_autoptr(GPtrArray) all = endpoints_array_new();
    g_autoptr(Pb__Changefeed) whole = with_running_sources(given, running, error);
    if (whole == NULL || (whole->n_sources == 0 && !add_served(all, data_dir, whole, running, error)))
        return NULL;
    for (size_t i = 0; i < whole->n_sources; i++) {
        g_autoptr(Pb__Changefeed) leg = leg_definition(whole, i);
        if (!add_served(all, data_dir, leg, json_array_get(json_object_get(running, "legs"), i), error)) {
            leg_name_in_error(leg, error);
            return NULL;
        }
    }
    return g_steal_pointer(&all);
}

static GPtrArray *make_as_given(const char *data_dir, const Pb__Changefeed *given, GError **error) {
    g_autoptr(GPtrArray) all = endpoints_array_new();
    Pb__Changefeed whole = *given;
    whole.id = given->id[0] == '\0' ? DEFAULT_CHANGEFEED_ID : given->id;
    if (!legs_check(&whole, error))
        return NULL;
    for (size_t i = 0; i < MAX(whole.n_sources, 1); i++) {
        g_autoptr(Pb__Changefeed) part =
            whole.n_sources == 0 ? message_copy(&whole) : leg_definition(&whole, i);
        Endpoints *endpoints = endpoints_new(data_dir, part, error);
        if (endpoints == NULL)
            return NULL;
        g_ptr_array_add(all, endpoints);
    }
    return g_steal_pointer(&all);
}

GPtrArray *endpoints_find(const char *data_dir, const Pb__Changefeed *given, GError **error) {
    if (given->id[0] != '\0' && !definition_check_id("--changefeed-id", given->id, error))
        return NULL;
    g_autofree char *target = g_strconcat("/local/definition?id=", given->id, NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) running = api_call(data_dir, "GET", target, ANSWER_LIMIT_S, &cause);
    if (running != NULL)
        return find_served(data_dir, given, running, error);
    if (!error_is(cause, RF_ERROR_PASSING) && definition_has_source(given) && given->sink_uri[0] != '\0')
        return make_as_given(data_dir, given, error);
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

void endpoints_recall_checkpoint(Endpoints *endpoints, Db *target) {
    g_auto(StoredFeed) feed = {0};
    g_autoptr(GError) error = NULL;
    if (stored_feed_read(target, endpoints->changefeed_id, &feed, &error))
        message_replace(&endpoints->checkpoint, feed.checkpoint);
}

bool endpoints_take_table(const Endpoints *endpoints, const char *span) {
    return table_rules_want_span(endpoints->tables, span) &&
           !online_ddl_leaves_out(endpoints->checkpoint, span);
}

bool endpoints_are_filtered(const Endpoints *endpoints) {
    return endpoints->config->n_rules > 0;
}

bool endpoints_require_target(const Endpoints *endpoints, GError **error) {
    if (endpoints->source == NULL)
        return fail(error,
                    "verify and cutover read the source with SQL, which a tidb:// source does not offer\n"
                    "hint: Stop the writes, run to a --target-ts after them, and compare by other means.");
    return endpoints->target != NULL ||
           fail(error, "the sink is no server, so there is no target\nhint: Give a mysql:// --sink-uri.");
}
