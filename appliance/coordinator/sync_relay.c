#include "appliance/coordinator/sync_relay.h"

#include "appliance/coordinator/routes.h"
#include "appliance/coordinator/status_json.h"

enum {
    ANSWER_LIMIT_MS = 40000
};

typedef struct {
    ApiRequest *request;
    int64_t gives_up_ms;
} Waiting;

struct SyncRelay {
    Process *process;
    const Changefeeds *changefeeds;
    GHashTable *waiting; /* By the number of the request. */
    uint64_t last_request;
};

static void pass_on(SyncRelay *relay, ApiRequest *request, uint32_t index, Pb__SyncPoint__Step step) {
    Pb__SyncPoint sync_point = PB__SYNC_POINT__INIT;
    sync_point.step = step;
    sync_point.request = relay->last_request = MAX(relay->last_request + 1, (uint64_t)g_get_monotonic_time());
    sync_point.hold = g_ascii_strtoull(api_parameter(request, "hold"), NULL, 10);
    sync_point.file = (char *)api_parameter(request, "file");
    sync_point.offset = g_ascii_strtoull(api_parameter(request, "offset"), NULL, 10);
    Waiting waiting = {request, process_now_ms(relay->process) + ANSWER_LIMIT_MS};
    g_hash_table_insert(relay->waiting, GSIZE_TO_POINTER(sync_point.request),
                        g_memdup2(&waiting, sizeof waiting));
    process_send(relay->process, ROLE_COLLECTOR, CONTROL(index, SYNC_POINT, sync_point, &sync_point));
}

static void post_sync_point(void *context, ApiRequest *request) {
    SyncRelay *relay = context;
    const Changefeed *changefeed = route_choose_changefeed(relay->changefeeds, request);
    if (changefeed == NULL)
        return;
    g_autofree char *step_name = g_ascii_strup(api_parameter(request, "step"), -1);
    const ProtobufCEnumValue *step =
        protobuf_c_enum_descriptor_get_value_by_name(&pb__sync_point__step__descriptor, step_name);
    if (step == NULL)
        api_refuse(request, API_INVALID_PARAMETER, "step must be hold, reach, renew or release");
    else if (changefeed->legs != NULL)
        api_refuse(request, API_INVALID_PARAMETER,
                   "each source of the changefeed has sync points of its own");
    else if (!changefeed_is_running(changefeed))
        api_refuse(request, API_UPDATE_REFUSED, "changefeed %s is %s\nhint: Resume it first.",
                   changefeed->definition->id, changefeed_state_name(changefeed->state));
    else if (!process_link_is_open(relay->process, ROLE_COLLECTOR))
        api_refuse(request, API_UNAVAILABLE, "the collector is restarting");
    else
        pass_on(relay, request, changefeed->index, step->value);
}

void sync_relay_on_answer(SyncRelay *relay, const Pb__SyncPoint *answer) {
    const Waiting *waiting = g_hash_table_lookup(relay->waiting, GSIZE_TO_POINTER(answer->request));
    if (waiting != NULL && answer->problem != NULL)
        api_refuse(waiting->request, API_UNAVAILABLE, "%s", answer->problem->message);
    else if (waiting != NULL)
        api_answer(waiting->request, HTTP_OK,
                   json_pack("{sI so sI}", "hold", (json_int_t)answer->hold, "file", json_text(answer->file),
                             "offset", (json_int_t)answer->offset));
    g_hash_table_remove(relay->waiting, GSIZE_TO_POINTER(answer->request));
}

static gboolean refuse_if_overdue(void *number, void *value, void *now_ms) {
    (void)number;
    const Waiting *waiting = value;
    if (*(const int64_t *)now_ms < waiting->gives_up_ms)
        return false;
    api_refuse(waiting->request, API_UNAVAILABLE, "the collector did not answer");
    return true;
}

void sync_relay_expire(SyncRelay *relay, int64_t now_ms) {
    g_hash_table_foreach_remove(relay->waiting, refuse_if_overdue, &now_ms);
}

SyncRelay *sync_relay_start(Api *api, Process *process, const Changefeeds *changefeeds) {
    static const ApiRoute routes[] = {
        {"POST", "/local/sync_point", post_sync_point, API_LOCAL, API_AT_MAINTAINER}, {0}};
    SyncRelay *relay = g_new0(SyncRelay, 1);
    relay->process = process;
    relay->changefeeds = changefeeds;
    relay->waiting = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    api_add_routes(api, routes, relay);
    return relay;
}
