/* The routes about the appliance as a whole. */
#include "appliance/config/secrets.h"
#include "appliance/coordinator/orders.h"
#include "appliance/coordinator/routes.h"
#include "appliance/coordinator/status_json.h"

#include <unistd.h>

#define CLUSTER_ID "default"

/* The same for as long as the supervisor lives, and another after that. */
static json_t *capture_id_json(void) {
    return json_sprintf("%s-%d", g_get_host_name(), getppid());
}

static void get_status(void *context, ApiRequest *request) {
    (void)context;
    api_answer(request, HTTP_OK,
               json_pack("{ss ss so ss si sb si}", "version", RINGFEED_VERSION, "git_hash", "", "id",
                         capture_id_json(), "cluster_id", CLUSTER_ID, "pid", getppid(), "is_owner", true,
                         "liveness", 0));
}

static void get_health(void *context, ApiRequest *request) {
    const Ledger *ledger = process_ledger(((RouteContext *)context)->process);
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (ledger_get(&ledger->roles[role].pid) == 0) {
            api_refuse(request, API_UNHEALTHY, "the %s is down\nhint: The appliance's log says why.",
                       role_name(role));
            return;
        }
    }
    const Cluster *cluster = ((RouteContext *)context)->cluster;
    g_autoptr(GError) error = NULL;
    if (cluster != NULL && !cluster_check_health(cluster, &error))
        api_fail(request, error);
    else
        api_answer(request, HTTP_OK, json_object());
}

static void get_captures(void *context, ApiRequest *request) {
    const Pb__Settings *settings = process_settings(((RouteContext *)context)->process);
    api_answer(request, HTTP_OK,
               json_pack("{si s[{so sb so ss}]}", "total", 1, "items", "id", capture_id_json(), "is_owner",
                         true, "address", json_text(settings->address), "cluster_id", CLUSTER_ID));
}

static void get_appliance(void *data, ApiRequest *request) {
    const RouteContext *context = data;
    json_t *status = status_json(context->process, context->changefeeds);
    g_autoptr(GError) error = NULL;
    if (context->cluster != NULL && !cluster_check_health(context->cluster, &error))
        json_object_set_new(status, "cluster_error", json_text(error->message));
    api_answer(request, HTTP_OK, status);
}

const Changefeed *route_choose_changefeed(const Changefeeds *changefeeds, ApiRequest *request) {
    const char *id = api_parameter(request, "id");
    size_t count = changefeeds_count(changefeeds);
    if (id[0] == '\0' && count == 1)
        return changefeeds_at(changefeeds, 0);
    const Changefeed *changefeed = changefeeds_find_any(changefeeds, id);
    if (changefeed != NULL)
        return changefeed;
    g_autoptr(GError) error = NULL;
    if (id[0] == '\0')
        refuse(&error, API_INVALID_PARAMETER,
               "the appliance has %zu changefeeds\nhint: Give --changefeed-id one of those that `ringfeed "
               "changefeed list` shows.",
               count);
    else
        refuse_unknown_id(id, &error);
    api_fail(request, error);
    return NULL;
}

static json_t *definition_json(const Changefeed *changefeed) {
    const Pb__Changefeed *definition = changefeed->definition;
    return json_pack(
        "{ss ss ss* so so so}", "id", definition->id, "state", changefeed_state_name(changefeed->state),
        "source_id", leg_source_id(definition), "source_uri", json_text(definition->source_uri), "sink_uri",
        json_text(definition->sink_uri), "replica_config", config_to_json_with_secrets(definition->config));
}

/* For commands that reach the servers themselves. The URIs hold passwords. */
static void get_definition(void *context, ApiRequest *request) {
    const Changefeed *changefeed = route_choose_changefeed(((RouteContext *)context)->changefeeds, request);
    if (changefeed == NULL)
        return;
    json_t *json = definition_json(changefeed);
    json_t *legs = json_array();
    for (size_t i = 0; changefeed->legs != NULL && i < changefeed_part_count(changefeed); i++)
        json_array_append_new(legs, definition_json(changefeed_part(changefeed, i)));
    json_object_set_new(json, "legs", legs);
    api_answer(request, HTTP_OK, json);
}

static void refuse_alone(void *context, ApiRequest *request) {
    (void)context;
    api_refuse(request, API_SCHEDULING_REFUSED,
               "this appliance is in no cluster\nhint: Start several with `ringfeed serve --etcd URLS`.");
}

void appliance_routes_add(Api *api, RouteContext *context) {
    /* A cluster has its own. */
    static const ApiRoute lone_routes[] = {
        {"GET", "/status", get_status, API_GUARDED, API_AT_ONCE},
        {"GET", "/api/v2/status", get_status, API_GUARDED, API_AT_ONCE},
        {"GET", "/api/v2/captures", get_captures, API_GUARDED, API_AT_ONCE},
        {"GET", "/api/v2/captures/{id}", refuse_alone, API_GUARDED, API_AT_ONCE},
        {"POST", "/api/v2/captures/{id}/drain", refuse_alone, API_GUARDED, API_AT_ONCE},
        {"DELETE", "/api/v2/captures/{id}/drain", refuse_alone, API_GUARDED, API_AT_ONCE},
        {0},
    };
    static const ApiRoute routes[] = {
        {"GET", "/api/v2/health", get_health, API_GUARDED, API_AT_ONCE},
        {"GET", "/api/v2/appliance", get_appliance, API_GUARDED, API_AT_ALL},
        {"GET", "/local/definition", get_definition, API_LOCAL, API_AT_ANY},
        {0},
    };
    api_add_routes(api, routes, context);
    if (context->cluster == NULL)
        api_add_routes(api, lone_routes, context);
}
