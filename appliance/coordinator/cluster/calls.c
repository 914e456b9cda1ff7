/* Answers the requests that other appliances send on, once the view has come as far as theirs. */
#include "appliance/coordinator/cluster/state.h"

enum {
    VIEW_LIMIT_MS = 2000
};

typedef struct {
    Talk *talk;
    char *sender;
    uint64_t number;
    ApiRequest *request;
    int64_t revision;
    int64_t gives_up_ms;
} Call;

/* The name may be a leg's, or be left out if there is only one. "" for one that is to be created with any id.
 */
const char *request_changefeed_id(const Cluster *cluster, const ApiRequest *request) {
    if (strstr(api_route(request)->path, "{id}") != NULL)
        return api_path_id(request);
    if (api_route(request)->access != API_LOCAL) {
        const char *id = json_string_value(json_object_get(api_body(request), "changefeed_id"));
        return id == NULL ? "" : id;
    }
    const char *name = api_parameter(request, "id");
    if (name[0] == '\0' && changefeeds_count(cluster->changefeeds) == 1)
        return changefeeds_at(cluster->changefeeds, 0)->definition->id;
    const Changefeed *named = changefeeds_find_any(cluster->changefeeds, name);
    return named == NULL ? name : named->whole->definition->id;
}

bool request_is_for_here(const Cluster *cluster, const ApiRequest *request) {
    return api_route(request)->venue != API_AT_MAINTAINER ||
           tenure_takes_orders(cluster, request_changefeed_id(cluster, request));
}

static void reply(void *data, unsigned http_status, Slice json) {
    g_autofree Call *incoming = data;
    Pb__ApiReply answer = PB__API_REPLY__INIT;
    answer.number = incoming->number;
    answer.http_status = http_status;
    Pb__CaptureTalk talk = PB__CAPTURE_TALK__INIT;
    talk.message_case = PB__CAPTURE_TALK__MESSAGE_REPLY;
    talk.reply = &answer;
    talk_send(incoming->talk, incoming->sender, CONTROL(0, CAPTURE, capture, &talk), json);
    g_free(incoming->sender);
}

void calls_on_call(GQueue *calls, Cluster *cluster, Api *api, const char *sender, const Pb__ApiCall *call,
                   Slice body) {
    Call *incoming = g_new(Call, 1);
    *incoming = (Call){.talk = cluster->talk,
                       .sender = g_strdup(sender),
                       .number = call->number,
                       .revision = call->revision,
                       .gives_up_ms = process_now_ms(cluster->process) + VIEW_LIMIT_MS};
    ApiRequest *request = api_request_new(api, call, body, reply, incoming);
    if (request == NULL)
        return;
    incoming->request = request;
    g_queue_push_tail(calls, incoming);
}

void calls_on_turn(GQueue *calls, Cluster *cluster) {
    bool has_etcd = membership_trouble(cluster->membership) == NULL;
    for (GList *link = calls->head, *next = NULL; link != NULL; link = next) {
        const Call *incoming = link->data;
        next = link->next;
        bool is_abreast =
            cluster->has_loaded && membership_revision(cluster->membership) >= incoming->revision;
        if (!is_abreast && has_etcd && process_now_ms(cluster->process) < incoming->gives_up_ms)
            continue;
        g_queue_delete_link(calls, link);
        if (is_abreast && request_is_for_here(cluster, incoming->request))
            api_dispatch(incoming->request);
        else
            api_relay(incoming->request, 0, slice_of(NULL, 0));
    }
}
