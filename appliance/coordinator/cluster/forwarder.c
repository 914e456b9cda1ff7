/* Has each request answered by the appliance that its route names. An order is sent only over an open link,
 * and again only if the other end says that it has not carried it out, or if it is a pause. A reading falls
 * back on what is known here, with a warning. */
#include "appliance/coordinator/cluster/freshness.h"
#include "appliance/coordinator/cluster/list_merge.h"
#include "appliance/coordinator/cluster/state.h"

enum {
    FRESHNESS_LIMIT_MS = 3000,
    READING_LIMIT_MS = 3000,
    ORDER_LIMIT_MS = 10000, /* Beyond a lease, for an appliance to be found that takes it. */
    RETRY_MS = 20,
    HTTP_STATUS_MAX = 599,
};

typedef struct {
    Forwarder *forwarder;
    ApiRequest *request;
    Pb__ApiCall *call;
    uint64_t ticket; /* 0 once the view is fresh. */
    int64_t gives_up_ms;
    int64_t retry_ms;
    GHashTable *awaited; /* The appliances that have the call. */
    json_t *answers;     /* Only for a list: by appliance, and null for one that has given none. */
    bool was_lost;       /* With an appliance that may have carried it out. */
    bool is_over;
} Errand;

struct Forwarder {
    Cluster *cluster;
    Api *api;
    Freshness *freshness;
    GQueue errands;
    GQueue calls;
    uint64_t last_number;
};

static int64_t now_ms(const Forwarder *forwarder) {
    return process_now_ms(forwarder->cluster->process);
}

static bool is_reading(const ApiRequest *request) {
    return g_str_equal(api_route(request)->method, "GET");
}

/* Not the view's own revision, which may be that of a key that no view has. */
static int64_t last_decision(const Cluster *cluster) {
    const EtcdEntry *order = membership_get(cluster->membership, KEY_LAST_ORDER);
    int64_t revision = order == NULL ? 0 : order->revision;
    g_autoptr(GList) dockets = g_hash_table_get_values(cluster->dockets);
    for (const GList *next = dockets; next != NULL; next = next->next)
        revision = MAX(revision, ((const Docket *)next->data)->assignment_revision);
    return revision;
}

static void send_call(Errand *errand, const char *appliance) {
    Cluster *cluster = errand->forwarder->cluster;
    Pb__CaptureTalk talk = PB__CAPTURE_TALK__INIT;
    talk.message_case = PB__CAPTURE_TALK__MESSAGE_CALL;
    talk.call = errand->call;
    talk.call->revision = last_decision(cluster);
    g_hash_table_add(errand->awaited, g_strdup(appliance));
    talk_send(cluster->talk, appliance, CONTROL(0, CAPTURE, capture, &talk), api_upload(errand->request));
    cluster->forwarded_requests++;
}

static void answer_here(Errand *errand) {
    errand->is_over = true;
    api_dispatch(errand->request);
}

static bool has_route(const Errand *errand, const char *end) {
    return g_str_has_suffix(api_route(errand->request)->path, end);
}

/* `holder` may be NULL. */
static void warn_of_copy(const Errand *errand, const Pb__Member *holder) {
    bool is_silent = holder != NULL && !cluster_is_self(errand->forwarder->cluster, holder->id);
    g_autofree char *text =
        is_silent ? g_strdup_printf("the appliance at %s does not answer, so its changefeeds are shown as "
                                    "etcd has them, and may be out of date",
                                    holder->address)
                  : g_strdup("no appliance runs the changefeed at the moment, so this may be out of date");
    api_add_warning(errand->request, text);
}

/* Clients switch over to the target when they read "synced", so that is never guessed. */
static void answer_from_copy(Errand *errand) {
    const Cluster *cluster = errand->forwarder->cluster;
    if (has_route(errand, "/synced")) {
        errand->is_over = true;
        api_refuse(errand->request, API_UNAVAILABLE,
                   "only the changefeed's appliance can tell, and that does not answer\nhint: `ringfeed "
                   "diagnose` says why. Then try again.");
        return;
    }
    if (api_route(errand->request)->venue == API_AT_MAINTAINER)
        warn_of_copy(errand, docket_holder(cluster, docket_find(cluster, api_path_id(errand->request))));
    answer_here(errand);
}

static const char *holder_of(void *cluster, const char *changefeed_id) {
    const Pb__Member *holder = docket_holder(cluster, docket_find(cluster, changefeed_id));
    return holder == NULL ? NULL : holder->id;
}

static json_t *read_json(Slice text) {
    return text.size == 0 ? NULL : json_loadb((const char *)text.data, text.size, JSON_ALLOW_NUL, NULL);
}

static void on_own_list(void *data, unsigned http_status, Slice text) {
    const Errand *errand = data;
    json_t *own = http_status == HTTP_OK ? read_json(text) : NULL;
    if (own == NULL) {
        api_relay(errand->request, http_status, text);
        return;
    }
    list_merge(own, errand->answers, holder_of, errand->forwarder->cluster);
    api_answer(errand->request, HTTP_OK, own);
}

static void ask_holders(Errand *errand) {
    Cluster *cluster = errand->forwarder->cluster;
    const char *only = api_parameter(errand->request, "changefeed");
    errand->answers = json_object();
    for (size_t i = 0; i < changefeeds_count(cluster->changefeeds); i++) {
        const char *id = changefeeds_at(cluster->changefeeds, i)->definition->id;
        const char *holder = only[0] == '\0' || g_str_equal(only, id) ? holder_of(cluster, id) : NULL;
        if (holder != NULL && !cluster_is_self(cluster, holder) &&
            json_object_get(errand->answers, holder) == NULL) {
            json_object_set_new(errand->answers, holder, json_null());
            send_call(errand, holder);
        }
    }
}

static void warn_of_silent_holders(const Errand *errand) {
    for (void *next = json_object_iter(errand->answers); next != NULL;
         next = json_object_iter_next(errand->answers, next)) {
        const Pb__Member *holder = members_find(errand->forwarder->cluster, json_object_iter_key(next));
        if (holder != NULL && json_is_null(json_object_iter_value(next)))
            warn_of_copy(errand, holder);
    }
}

/* The handler of a list answers at once. */
static void tend_list(Errand *errand) {
    if (errand->answers == NULL)
        ask_holders(errand);
    if (g_hash_table_size(errand->awaited) > 0 && now_ms(errand->forwarder) < errand->gives_up_ms)
        return;
    errand->is_over = true;
    warn_of_silent_holders(errand);
    ApiRequest *own = api_request_new(errand->forwarder->api, errand->call, api_upload(errand->request),
                                      on_own_list, errand);
    if (own != NULL)
        api_dispatch(own);
}

/* The appliance that is to answer. NULL while there is none, or it is this one and not ready. */
static const char *find_venue(const Cluster *cluster, const ApiRequest *request) {
    const char *self = cluster->settings->appliance_id;
    if (api_route(request)->venue == API_AT_CAPTURE) {
        const Pb__Member *member = members_find_named(cluster, api_path_id(request));
        return member == NULL ? self : member->id;
    }
    if (request_is_for_here(cluster, request))
        return self;
    const char *id = request_changefeed_id(cluster, request);
    const Docket *docket = docket_find(cluster, id);
    const Pb__Member *holder = docket_holder(cluster, docket);
    bool is_assigned = docket != NULL && docket->assignment != NULL;
    if (is_reading(request) && changefeeds_find(cluster->changefeeds, id) == NULL)
        return self;
    const char *venue =
        is_assigned ? (holder == NULL ? NULL : holder->id) : membership_elected(cluster->membership);
    return cluster_is_self(cluster, venue) ? NULL : venue;
}

static void refuse_unserved(Errand *errand) {
    const char *trouble = membership_trouble(errand->forwarder->cluster->membership);
    errand->is_over = true;
    if (errand->was_lost)
        api_refuse(errand->request, API_UNAVAILABLE,
                   "the appliance that had this order was lost before it answered\nhint: See with `ringfeed "
                   "changefeed query` whether it was carried out, and repeat it if not.");
    else if (trouble != NULL)
        api_refuse(errand->request, API_UNAVAILABLE, "nothing was done: %s", trouble);
    else if (!errand->forwarder->cluster->has_loaded)
        api_refuse(errand->request, API_UNAVAILABLE,
                   "this appliance has not heard from etcd yet\nhint: Try again.");
    else
        api_refuse(
            errand->request, API_UNAVAILABLE,
            "nothing was done: the appliance that is to do it cannot be reached, or is not ready\nhint: "
            "`ringfeed diagnose` says why. Then try again.");
}

/* An order that has been sent is awaited for as long as its link lasts. */
static void tend_single(Errand *errand) {
    Cluster *cluster = errand->forwarder->cluster;
    bool reads = is_reading(errand->request);
    bool is_late = now_ms(errand->forwarder) >= errand->gives_up_ms;
    if (reads && is_late) {
        answer_from_copy(errand);
        return;
    }
    if (g_hash_table_size(errand->awaited) > 0 || now_ms(errand->forwarder) < errand->retry_ms)
        return;
    const char *venue = find_venue(cluster, errand->request);
    if (cluster_is_self(cluster, venue))
        answer_here(errand);
    else if (is_late)
        refuse_unserved(errand);
    else if (venue != NULL && (reads || talk_reach(cluster->talk, venue)))
        send_call(errand, venue);
}

/* Without etcd, the last view is the best there is. */
static bool await_view(Errand *errand) {
    Forwarder *forwarder = errand->forwarder;
    const Cluster *cluster = forwarder->cluster;
    bool is_hopeless =
        now_ms(forwarder) >= errand->gives_up_ms || membership_trouble(cluster->membership) != NULL;
    bool shows_processes = g_str_equal(api_route(errand->request)->path, "/api/v2/appliance");
    if (!cluster->has_loaded && is_hopeless && shows_processes)
        answer_here(errand);
    else if (!cluster->has_loaded && is_hopeless)
        refuse_unserved(errand);
    if (!cluster->has_loaded || !(is_hopeless || freshness_is_reached(forwarder->freshness, errand->ticket)))
        return false;
    int64_t order_limit_ms = (int64_t)cluster->settings->lease_s * 1000 + ORDER_LIMIT_MS;
    errand->ticket = 0;
    errand->gives_up_ms =
        now_ms(forwarder) + (is_reading(errand->request) ? READING_LIMIT_MS : order_limit_ms);
    return true;
}

static void tend(Errand *errand) {
    if (errand->is_over || (errand->ticket != 0 && !await_view(errand)))
        return;
    if (api_route(errand->request)->venue == API_AT_ALL)
        tend_list(errand);
    else
        tend_single(errand);
}

static void errand_free(Errand *errand) {
    g_hash_table_unref(errand->awaited);
    json_decref(errand->answers);
    message_free(errand->call);
    g_free(errand);
}

void forwarder_on_turn(Forwarder *forwarder) {
    calls_on_turn(&forwarder->calls, forwarder->cluster);
    for (GList *link = forwarder->errands.head, *next = NULL; link != NULL; link = next) {
        Errand *errand = link->data;
        next = link->next;
        tend(errand);
        if (!errand->is_over)
            continue;
        g_queue_delete_link(&forwarder->errands, link);
        errand_free(errand);
    }
}

static void take_reply(Errand *errand, const char *sender, unsigned http_status, Slice body) {
    if (errand->answers != NULL) {
        json_t *answer = http_status == HTTP_OK ? read_json(body) : NULL;
        if (answer != NULL)
            json_object_set_new(errand->answers, sender, answer);
    } else if (http_status < HTTP_OK || http_status > HTTP_STATUS_MAX) {
        errand->retry_ms = now_ms(errand->forwarder) + RETRY_MS;
    } else {
        errand->is_over = true;
        api_relay(errand->request, http_status, body);
    }
}

void forwarder_on_talk(Forwarder *forwarder, const char *sender, const Pb__CaptureTalk *talk, Slice body) {
    if (talk->message_case == PB__CAPTURE_TALK__MESSAGE_CALL)
        calls_on_call(&forwarder->calls, forwarder->cluster, forwarder->api, sender, talk->call, body);
    if (talk->message_case != PB__CAPTURE_TALK__MESSAGE_REPLY)
        return;
    for (const GList *next = forwarder->errands.head; next != NULL; next = next->next) {
        Errand *errand = next->data;
        if (!errand->is_over && errand->call->number == talk->reply->number &&
            g_hash_table_remove(errand->awaited, sender))
            take_reply(errand, sender, talk->reply->http_status, body);
    }
}

/* A second pause does no harm, and whoever gives one must be able to count on it. */
static void on_call_lost(Errand *errand) {
    if (errand->answers != NULL)
        return;
    if (is_reading(errand->request)) {
        answer_from_copy(errand);
        return;
    }
    errand->was_lost = true;
    if (!has_route(errand, "/pause"))
        refuse_unserved(errand);
}

void forwarder_on_lost(Forwarder *forwarder, const char *appliance) {
    for (const GList *next = forwarder->errands.head; next != NULL; next = next->next) {
        Errand *errand = next->data;
        errand->retry_ms = now_ms(forwarder) + RETRY_MS;
        if (!errand->is_over && g_hash_table_remove(errand->awaited, appliance))
            on_call_lost(errand);
    }
}

/* A successor must not take the reply to one of this coordinator's calls for its own. */
static void gate(void *context, ApiRequest *request) {
    Forwarder *forwarder = context;
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){.forwarder = forwarder,
                       .request = request,
                       .call = api_describe(request),
                       .ticket = freshness_ask(forwarder->freshness),
                       .gives_up_ms = now_ms(forwarder) + FRESHNESS_LIMIT_MS,
                       .awaited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    errand->call->number = forwarder->last_number =
        MAX(forwarder->last_number + 1, (uint64_t)g_get_real_time());
    g_queue_push_tail(&forwarder->errands, errand);
    process_wake(forwarder->cluster->process);
}

Forwarder *forwarder_start(Cluster *cluster, Api *api) {
    Forwarder *forwarder = g_new(Forwarder, 1);
    *forwarder = (Forwarder){
        .cluster = cluster, .api = api, .freshness = freshness_new(cluster->process, cluster->membership)};
    api_set_gate(api, gate, forwarder);
    return forwarder;
}
