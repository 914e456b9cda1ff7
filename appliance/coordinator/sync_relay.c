#include "appliance/coordinator/sync_relay.h"

#include "appliance/coordinator/routes.h"
#include "appliance/coordinator/status_json.h"

struct SyncRelay {
    Process *process;
    const Changefeeds *changefeeds;
    Relay *waiting;
};

static void pass_on(SyncRelay *relay, ApiRequest *request, uint32_t index, Pb__SyncPoint__Step step) {
    Pb__SyncPoint sync_point = PB__SYNC_POINT__INIT;
    sync_point.step = step;
    sync_point.request = relay_add(relay->waiting, request);
    sync_point.hold = g_ascii_strtoull(api_parameter(request, "hold"), NULL, 10);
    sync_point.file = (char *)api_parameter(request, "file");
    sync_point.offset = g_ascii_strtoull(api_parameter(request, "offset"), NULL, 10);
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
    ApiRequest *request = relay_take(relay->waiting, answer->request);
    if (request != NULL && answer->problem != NULL)
        api_refuse(request, API_UNAVAILABLE, "%s", answer->problem->message);
    else if (request != NULL)
        api_answer(request, HTTP_OK,
                   json_pack("{sI so sI}", "hold", (json_int_t)answer->hold, "file", json_text(answer->file),
                             "offset", (json_int_t)answer->offset));
}

SyncRelay *sync_relay_start(Api *api, Process *process, const Changefeeds *changefeeds, Relay *waiting) {
    static const ApiRoute routes[] = {
        {"POST", "/local/sync_point", post_sync_point, API_LOCAL, API_AT_MAINTAINER}, {0}};
    SyncRelay *relay = g_new0(SyncRelay, 1);
    relay->process = process;
    relay->changefeeds = changefeeds;
    relay->waiting = waiting;
    api_add_routes(api, routes, relay);
    return relay;
}
