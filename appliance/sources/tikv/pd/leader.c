#include "appliance/sources/tikv/pd/leader.h"

#include "proto/backoff.h"

#include <inttypes.h>

#define REACH_HINT                                                                                           \
    "Check that PD runs at the source's addresses, and that ssl-ca, ssl-cert and ssl-key suit it."

enum {
    MEMBERS_TIMEOUT_MS = 3000,
    CALL_TIMEOUT_MS = 5000,
    ATTEMPTS_MAX = 5,
    PATIENCE_US = 8 * G_USEC_PER_SEC,
    ENDPOINTS_MAX = 64,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tikv__MembersAnswer, message_free)

struct PdLeader {
    const TikvAddress *address;
    uint64_t cluster_id;  /* 0 until the first answer. */
    GPtrArray *endpoints; /* The URI's, and the members that PD last named. */
    RpcChannel *channel;  /* NULL while the leader is not known. */
};

/* NULL if the member has no URL. Whether TLS is used is the URI's choice, not the member's. */
static const char *endpoint_of(const Tikv__Member *member) {
    if (member == NULL || member->n_client_urls == 0)
        return NULL;
    const char *scheme_end = strstr(member->client_urls[0], "://");
    return scheme_end == NULL ? member->client_urls[0] : scheme_end + strlen("://");
}

static void add_endpoint(GPtrArray *endpoints, const char *endpoint) {
    if (endpoint != NULL && endpoints->len < ENDPOINTS_MAX &&
        !g_ptr_array_find_with_equal_func(endpoints, endpoint, g_str_equal, NULL))
        g_ptr_array_add(endpoints, g_strdup(endpoint));
}

/* The leader comes last, since the list is next needed when it has failed. */
static void list_endpoints(PdLeader *pd, const Tikv__MembersAnswer *answer) {
    g_ptr_array_set_size(pd->endpoints, 0);
    for (size_t i = 0; answer != NULL && i < answer->n_members; i++) {
        if (g_strcmp0(endpoint_of(answer->members[i]), endpoint_of(answer->leader)) != 0)
            add_endpoint(pd->endpoints, endpoint_of(answer->members[i]));
    }
    for (char **given = pd->address->endpoints; *given != NULL; given++)
        add_endpoint(pd->endpoints, *given);
    if (answer != NULL)
        add_endpoint(pd->endpoints, endpoint_of(answer->leader));
}

static bool check_header(const Tikv__PdHeader *header, GError **error) {
    if (header == NULL)
        return fail_as(error, RF_ERROR_PASSING, "PD's answer has no header");
    if (header->error == NULL || header->error->type == 0)
        return true;
    g_autofree char *text = remote_text(slice_of_text(header->error->message));
    return fail_as(error, RF_ERROR_PASSING, "PD answered with error %u: %s", header->error->type, text);
}

static bool ask_for_leader(PdLeader *pd, const char *endpoint, GError **error) {
    g_autoptr(RpcChannel) channel = rpc_channel_open(pd->address, endpoint, error);
    if (channel == NULL)
        return false;
    Tikv__PdHeader header = TIKV__PD_HEADER__INIT;
    Tikv__MembersRequest request = TIKV__MEMBERS_REQUEST__INIT;
    request.header = &header;
    g_autoptr(Tikv__MembersAnswer) answer =
        rpc_call(channel, "/pdpb.PD/GetMembers", &request.base, &tikv__members_answer__descriptor,
                 MEMBERS_TIMEOUT_MS, error);
    if (answer == NULL || !check_header(answer->header, error))
        return false;
    if (pd->cluster_id != 0 && answer->header->cluster_id != pd->cluster_id)
        return fail(error,
                    "PD at %s now belongs to cluster %" PRIu64 ", not to %" PRIu64 "\n"
                    "hint: Point the source at the first cluster, or make a new changefeed for this one.",
                    pd->address->label, answer->header->cluster_id, pd->cluster_id);
    const char *leader = endpoint_of(answer->leader);
    if (leader == NULL)
        return fail_as(error, RF_ERROR_PASSING,
                       "PD has no leader\nhint: Check that most of its members run.");
    pd->cluster_id = answer->header->cluster_id;
    pd->channel = g_str_equal(leader, endpoint) ? g_steal_pointer(&channel)
                                                : rpc_channel_open(pd->address, leader, error);
    list_endpoints(pd, answer);
    return pd->channel != NULL;
}

/* A fatal failure is the one to report, but only if no member helps. */
static bool find_leader(PdLeader *pd, GError **error) {
    g_autoptr(GError) worst = NULL;
    for (size_t i = 0; i < pd->endpoints->len; i++) {
        g_autofree char *endpoint = g_strdup(pd->endpoints->pdata[i]); /* An answer renews the list. */
        g_autoptr(GError) failure = NULL;
        if (ask_for_leader(pd, endpoint, &failure))
            return true;
        if (!error_is(worst, RF_ERROR_FATAL)) {
            g_clear_error(&worst);
            worst = g_steal_pointer(&failure);
        }
    }
    g_propagate_error(error, g_steal_pointer(&worst));
    return false;
}

static void explain(const PdLeader *pd, GError *failure, GError **error) {
    if (error_is(failure, RF_ERROR_PASSING))
        g_prefix_error(&failure, "could not use the TiDB cluster at %s: ", pd->address->label);
    error_add_hint(&failure, REACH_HINT);
    g_propagate_error(error, failure);
}

PdLeader *pd_leader_find(const TikvAddress *address, GError **error) {
    PdLeader *pd = g_new0(PdLeader, 1);
    pd->address = address;
    pd->endpoints = g_ptr_array_new_with_free_func(g_free);
    list_endpoints(pd, NULL);
    GError *failure = NULL;
    if (find_leader(pd, &failure))
        return pd;
    explain(pd, failure, error);
    pd_leader_free(pd);
    return NULL;
}

void pd_leader_free(PdLeader *pd) {
    g_clear_pointer(&pd->channel, rpc_channel_close);
    g_ptr_array_unref(pd->endpoints);
    g_free(pd);
}

uint64_t pd_cluster_id(const PdLeader *pd) {
    return pd->cluster_id;
}

static void *call_once(PdLeader *pd, const char *method, ProtobufCMessage *request,
                       const ProtobufCMessageDescriptor *answer_type, GError **error) {
    if (pd->channel == NULL && !find_leader(pd, error))
        return NULL;
    Tikv__PdHeader header = TIKV__PD_HEADER__INIT;
    header.cluster_id = pd->cluster_id;
    *header_field(request) = &header;
    ProtobufCMessage *answer = rpc_call(pd->channel, method, request, answer_type, CALL_TIMEOUT_MS, error);
    *header_field(request) = NULL;
    if (answer != NULL && check_header(*header_field(answer), error))
        return answer;
    g_clear_pointer(&answer, message_free);
    g_clear_pointer(&pd->channel, rpc_channel_close);
    return NULL;
}

void *pd_call(PdLeader *pd, const char *method, ProtobufCMessage *request,
              const ProtobufCMessageDescriptor *answer_type, GError **error) {
    int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US;
    for (unsigned failures = 0;; failures++) {
        GError *failure = NULL;
        void *answer = call_once(pd, method, request, answer_type, &failure);
        if (answer != NULL)
            return answer;
        if (!error_is(failure, RF_ERROR_PASSING) || failures + 1 == ATTEMPTS_MAX ||
            g_get_monotonic_time() >= deadline_us) {
            explain(pd, failure, error);
            return NULL;
        }
        g_error_free(failure);
        g_usleep((gulong)backoff_ms(failures) * 1000);
    }
}
