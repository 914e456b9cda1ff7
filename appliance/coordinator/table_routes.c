#include "appliance/coordinator/table_routes.h"

#include "appliance/changefeed/legs.h"
#include "appliance/coordinator/sight/scene.h"
#include "appliance/coordinator/status_json.h"
#include "proto/span.h"

typedef struct {
    const RouteContext *context;
    Relay *relay;
} TableRoutes;

/* The leg that ?source_id= names, or the changefeed itself if it has no legs. */
static const Changefeed *choose_part(const Changefeed *changefeed, const char *source_id, GError **error) {
    const char *id = changefeed->definition->id;
    if (source_id[0] == '\0' && changefeed_part_count(changefeed) == 1)
        return changefeed_part(changefeed, 0);
    for (size_t i = 0; i < changefeed_part_count(changefeed); i++) {
        if (g_strcmp0(leg_source_id(changefeed_part(changefeed, i)->definition), source_id) == 0)
            return changefeed_part(changefeed, i);
    }
    if (source_id[0] == '\0')
        refuse(error, API_INVALID_PARAMETER,
               "each source of changefeed %s has tables of its own\nhint: Name one with --source-id.", id);
    else
        refuse(error, API_INVALID_PARAMETER,
               "changefeed %s has no source \"%.*s\"\nhint: `ringfeed changefeed query` lists its sources.",
               id, (int)MIN(strcspn(source_id, "/"), 100), source_id);
    return NULL;
}

static bool require_spreading(const Process *process, const Changefeed *part, GError **error) {
    const char *id = leg_changefeed_id(part->definition);
    const Pb__Config *config = part->definition->config;
    if (process_settings(process)->cluster == NULL)
        return refuse(error, API_SCHEDULING_REFUSED,
                      "this appliance is in no cluster, so it applies all tables itself\nhint: Start several "
                      "with `ringfeed serve --etcd`.");
    if (config == NULL || !config->splits_tables)
        return refuse(
            error, API_SCHEDULING_REFUSED,
            "changefeed %s keeps all its tables on one appliance\nhint: Pause it, and update it with "
            "enable-table-across-nodes = true under [scheduler].",
            id);
    return changefeed_is_running(part) ||
           refuse(error, API_SCHEDULING_REFUSED,
                  "changefeed %s is %s, so its tables are on no appliance\nhint: Resume it first.", id,
                  changefeed_state_name(part->state));
}

static bool require_collector(Process *process, const Changefeed *part, GError **error) {
    if (part->whole->duty == NULL || part->whole->duty->kind != PB__DUTY__KIND__MAINTAINER)
        return refuse(
            error, API_UNAVAILABLE,
            "changefeed %s has no maintainer that answers just now\nhint: Repeat this in a few seconds.",
            leg_changefeed_id(part->definition));
    return process_link_is_open(process, ROLE_COLLECTOR) ||
           refuse(error, API_UNAVAILABLE, "the collector is restarting");
}

static void pass_on(const TableRoutes *routes, ApiRequest *request, Pb__TableOrder order) {
    Process *process = routes->context->process;
    const Changefeed *changefeed = route_find_changefeed(routes->context, request);
    if (changefeed == NULL)
        return;
    g_autoptr(GError) error = NULL;
    const Changefeed *part = choose_part(changefeed, api_parameter(request, "source_id"), &error);
    if (part == NULL || !require_spreading(process, part, &error) ||
        !require_collector(process, part, &error)) {
        api_fail(request, error);
        return;
    }
    order.request = relay_add(routes->relay, request);
    process_send(process, ROLE_COLLECTOR, CONTROL(part->index, TABLE_ORDER, table_order, &order));
}

static void get_tables(void *routes, ApiRequest *request) {
    pass_on(routes, request, (Pb__TableOrder)PB__TABLE_ORDER__INIT);
}

/* From "shop.item", or from a name as the list gives it. NULL if it is neither. */
static char *span_of(const char *text) {
    if (!g_utf8_validate(text, -1, NULL))
        return NULL;
    if (text[0] == '`')
        return g_strdup(text);
    g_auto(GStrv) names = g_strsplit(text, ".", 0);
    if (g_strv_length(names) != 2 || names[0][0] == '\0' || names[1][0] == '\0')
        return NULL;
    return span_name(names[0], names[1]);
}

static void post_move_table(void *routes, ApiRequest *request) {
    g_autofree char *span = span_of(api_parameter(request, "table"));
    Pb__TableOrder order = PB__TABLE_ORDER__INIT;
    order.kind = PB__TABLE_ORDER__KIND__MOVE;
    order.table = span;
    order.appliance = (char *)api_parameter(request, "targetNodeID");
    if (span == NULL)
        api_refuse(
            request, API_INVALID_PARAMETER,
            "table must be a table's name on the source\nhint: Give DATABASE.TABLE. If a name has a dot, "
            "put both in backticks.");
    else if (order.appliance[0] == '\0' || !g_utf8_validate(order.appliance, -1, NULL))
        api_refuse(request, API_INVALID_PARAMETER,
                   "targetNodeID must be an appliance's id\nhint: `ringfeed capture list` shows them.");
    else
        pass_on(routes, request, order);
}

static json_t *text_or_null(const char *text) {
    return text[0] == '\0' ? json_null() : json_text(text);
}

static json_t *place_json(const Pb__TablePlace *place) {
    json_t *json = json_object();
    json_object_set_new(json, "table", json_text(place->table));
    json_object_set_new(json, "node_id", json_text(place->appliance));
    json_object_set_new(json, "state", json_string(table_state_name(place->state)));
    json_object_set_new(json, "group", json_text(place->group));
    json_object_set_new(json, "target_node_id", text_or_null(place->destination));
    json_object_set_new(json, "is_pinned", json_boolean(place->is_pinned));
    json_object_set_new(json, "stay_reason", text_or_null(place->stay_reason));
    json_object_set_new(json, "applied_ts", json_integer((json_int_t)place->applied_ts));
    return json;
}

void table_routes_on_answer(Relay *relay, const Pb__TableOrder *answer) {
    ApiRequest *request = relay_take(relay, answer->request);
    if (request == NULL)
        return;
    if (answer->problem != NULL) {
        g_autoptr(GError) error = problem_to_error(answer->problem);
        api_refuse(request, error_is(error, RF_ERROR_PASSING) ? API_UNAVAILABLE : API_SCHEDULING_REFUSED,
                   "%s", error->message);
        return;
    }
    json_t *items = json_array();
    for (size_t i = 0; i < answer->n_tables; i++)
        json_array_append_new(items, place_json(answer->tables[i]));
    api_answer(request, HTTP_OK, json_pack("{sI so}", "total", (json_int_t)answer->n_tables, "items", items));
}

void table_routes_add(Api *api, const RouteContext *context, Relay *relay) {
    static const ApiRoute routes[] = {
        {"GET", "/api/v2/changefeeds/{id}/tables", get_tables, API_GUARDED, API_AT_MAINTAINER},
        {"POST", "/api/v2/changefeeds/{id}/move_table", post_move_table, API_GUARDED, API_AT_MAINTAINER},
        {0},
    };
    static TableRoutes table_routes; /* A process has one API. */
    table_routes = (TableRoutes){context, relay};
    api_add_routes(api, routes, &table_routes);
}
