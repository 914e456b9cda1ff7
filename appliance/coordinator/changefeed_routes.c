/* The routes under /api/v2/changefeeds. */
#include "appliance/changefeed/definition.h"
#include "appliance/coordinator/body_fields.h"
#include "appliance/coordinator/changefeed_json.h"
#include "appliance/coordinator/orders.h"
#include "appliance/coordinator/routes.h"
#include "appliance/coordinator/status_json.h"

static bool check_keyspace(ApiRequest *request) {
    const char *keyspace = api_parameter(request, "keyspace");
    if (keyspace[0] == '\0' || g_str_equal(keyspace, "default"))
        return true;
    api_refuse(request, API_INVALID_PARAMETER, "there is only the keyspace \"default\"\nhint: Leave it out.");
    return false;
}

const Changefeed *route_find_changefeed(const RouteContext *context, ApiRequest *request) {
    if (!check_keyspace(request))
        return NULL;
    const Changefeed *changefeed = changefeeds_find(context->changefeeds, api_path_id(request));
    g_autoptr(GError) error = NULL;
    if (changefeed == NULL && !refuse_unknown_id(api_path_id(request), &error))
        api_fail(request, error);
    return changefeed;
}

static bool is_listed(const Changefeed *changefeed, const char *state) {
    if (state[0] == '\0')
        return changefeed->state != CHANGEFEED_FINISHED;
    return g_str_equal(state, "all") || g_str_equal(state, changefeed_state_name(changefeed->state));
}

static void get_list(void *data, ApiRequest *request) {
    static const char *const states[] = {"",       "all",      "normal",  "warning", "stopped",
                                         "failed", "finished", "pending", "removed", NULL};
    const RouteContext *context = data;
    const char *state = api_parameter(request, "state");
    if (!check_keyspace(request))
        return;
    if (!g_strv_contains(states, state)) {
        api_refuse(request, API_INVALID_PARAMETER,
                   "there is no such state\nhint: Give all, normal, warning, stopped, failed or finished.");
        return;
    }
    json_t *items = json_array();
    for (size_t i = 0; i < changefeeds_count(context->changefeeds); i++) {
        const Changefeed *changefeed = changefeeds_at(context->changefeeds, i);
        if (is_listed(changefeed, state))
            json_array_append_new(items, changefeed_summary_json(changefeed, context->process));
    }
    api_answer(request, HTTP_OK,
               json_pack("{sI so}", "total", (json_int_t)json_array_size(items), "items", items));
}

static void get_info(void *context, ApiRequest *request) {
    const Changefeed *changefeed = route_find_changefeed(context, request);
    if (changefeed != NULL)
        api_answer(request, HTTP_OK, changefeed_info_json(changefeed, ((RouteContext *)context)->process));
}

static void get_status(void *context, ApiRequest *request) {
    const Changefeed *changefeed = route_find_changefeed(context, request);
    if (changefeed != NULL)
        api_answer(request, HTTP_OK, changefeed_status_json(changefeed, ((RouteContext *)context)->process));
}

static void get_synced(void *context, ApiRequest *request) {
    const Changefeed *changefeed = route_find_changefeed(context, request);
    if (changefeed != NULL)
        api_answer(request, HTTP_OK, changefeed_synced_json(changefeed));
}

static json_t *with_warnings(json_t *answer, const Operation *operation) {
    if (operation->warnings->len == 0)
        return answer;
    json_t *warnings = json_array();
    for (guint i = 0; i < operation->warnings->len; i++)
        json_array_append_new(warnings, json_text(operation->warnings->pdata[i]));
    json_object_set_new(answer, "warnings", warnings);
    return answer;
}

static json_t *answer_with_info(const Operation *operation, const Changefeed *changefeed, Process *process) {
    return with_warnings(changefeed_info_json(changefeed, process), operation);
}

static json_t *answer_with_count(const Operation *operation, const Changefeed *changefeed, Process *process) {
    json_t *info = answer_with_info(operation, changefeed, process);
    json_object_set_new(info, "table_count", json_integer(operation->table_count));
    return info;
}

/* Only a removal succeeds without a record, and TiCDC then answers null. */
json_t *route_answer_briefly(const Operation *operation, const Changefeed *changefeed, Process *process) {
    (void)changefeed, (void)process;
    return operation->record == NULL ? json_null() : with_warnings(json_object(), operation);
}

static void start(const RouteContext *context, ApiRequest *request, const char *id, OperationRun run,
                  OperationAnswer answer) {
    if (!check_keyspace(request))
        return;
    if (process_settings(context->process)->serves)
        operations_start(context->operations, id, request, run, answer);
    else
        api_refuse(
            request, API_UPDATE_REFUSED,
            "this appliance was started by `ringfeed run`, whose flags define its changefeed\nhint: Stop "
            "it and change those, or use `ringfeed serve`.");
}

static void post_changefeed(void *context, ApiRequest *request) {
    g_autofree char *generated = g_uuid_string_random();
    const char *id = generated;
    g_autoptr(GError) error = NULL;
    if (body_text(api_body(request), "changefeed_id", &id, &error) &&
        definition_check_id("the changefeed's id", id, &error)) {
        start(context, request, id, order_create, answer_with_count);
        return;
    }
    refuse_as(&error, API_INVALID_PARAMETER);
    api_fail(request, error);
}

static void put_changefeed(void *context, ApiRequest *request) {
    start(context, request, api_path_id(request), order_update, answer_with_info);
}

static void delete_changefeed(void *context, ApiRequest *request) {
    start(context, request, api_path_id(request), order_remove, route_answer_briefly);
}

static void post_pause(void *context, ApiRequest *request) {
    start(context, request, api_path_id(request), order_pause, route_answer_briefly);
}

static void post_resume(void *context, ApiRequest *request) {
    start(context, request, api_path_id(request), order_resume, route_answer_briefly);
}

static void post_skip(void *context, ApiRequest *request) {
    start(context, request, api_path_id(request), order_skip, answer_with_info);
}

static void post_replace(void *context, ApiRequest *request) {
    start(context, request, api_path_id(request), order_replace, answer_with_info);
}

void changefeed_routes_add(Api *api, RouteContext *context) {
    static const ApiRoute routes[] = {
        {"GET", "/api/v2/changefeeds", get_list, API_GUARDED, API_AT_ALL},
        {"POST", "/api/v2/changefeeds", post_changefeed, API_GUARDED, API_AT_MAINTAINER},
        {"GET", "/api/v2/changefeeds/{id}", get_info, API_GUARDED, API_AT_MAINTAINER},
        {"PUT", "/api/v2/changefeeds/{id}", put_changefeed, API_GUARDED, API_AT_MAINTAINER},
        {"DELETE", "/api/v2/changefeeds/{id}", delete_changefeed, API_GUARDED, API_AT_MAINTAINER},
        {"GET", "/api/v2/changefeeds/{id}/status", get_status, API_GUARDED, API_AT_MAINTAINER},
        {"GET", "/api/v2/changefeeds/{id}/synced", get_synced, API_GUARDED, API_AT_MAINTAINER},
        {"POST", "/api/v2/changefeeds/{id}/pause", post_pause, API_GUARDED, API_AT_MAINTAINER},
        {"POST", "/api/v2/changefeeds/{id}/resume", post_resume, API_GUARDED, API_AT_MAINTAINER},
        {"POST", "/api/v2/changefeeds/{id}/skip", post_skip, API_GUARDED, API_AT_MAINTAINER},
        {"POST", "/api/v2/changefeeds/{id}/replace", post_replace, API_GUARDED, API_AT_MAINTAINER},
        {0},
    };
    api_add_routes(api, routes, context);
}
