#include "appliance/etcd/client.h"

#include "appliance/etcd/url.h"

#include <grpc/status.h>

enum {
    PATIENT_MS = 4000,
    URGENT_MS_MIN = 1000,
    URGENT_MS_MAX = 2000,
};

/* Counted, so that one thread can give it up while another still calls on it. */
typedef struct {
    RpcChannel *channel;
} Connection;

typedef struct {
    EtcdUrl url;
    Connection *connection; /* NULL before the first call and after a failure. */
    uint64_t cluster_id;    /* Of the last answer that was accepted. */
} Server;

struct Etcd {
    RpcTls tls;
    char *root;
    int urgent_ms;
    size_t server_count;
    GMutex lock; /* For the rest. */
    Server *servers;
    size_t favourite;
    uint64_t cluster_id;
};

static const char *or_null(const char *text) {
    return text[0] == '\0' ? NULL : text;
}

Etcd *etcd_new(const Pb__ClusterSettings *settings, GError **error) {
    g_autofree Server *servers = g_new0(Server, settings->n_etcd_urls);
    for (size_t i = 0; i < settings->n_etcd_urls; i++) {
        if (!etcd_url_parse(settings->etcd_urls[i], &servers[i].url, error))
            return NULL;
    }
    Etcd *etcd = g_new0(Etcd, 1);
    etcd->tls = (RpcTls){or_null(settings->etcd_ca), or_null(settings->etcd_certificate),
                         or_null(settings->etcd_key)};
    etcd->root = g_strdup_printf("/ringfeed/%s/", settings->name);
    etcd->urgent_ms = CLAMP((int)settings->lease_s * 1000 / 4, URGENT_MS_MIN, URGENT_MS_MAX);
    etcd->server_count = settings->n_etcd_urls;
    etcd->servers = g_steal_pointer(&servers);
    g_mutex_init(&etcd->lock);
    return etcd;
}

const char *etcd_root(const Etcd *etcd) {
    return etcd->root;
}

static size_t favourite(Etcd *etcd) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&etcd->lock);
    return etcd->favourite;
}

void etcd_pass_over(Etcd *etcd, size_t server) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&etcd->lock);
    if (etcd->favourite == server)
        etcd->favourite = (server + 1) % etcd->server_count;
}

static RpcChannel *open_channel(const Etcd *etcd, const Server *server, GError **error) {
    return rpc_channel_open_with(server->url.uses_tls ? &etcd->tls : NULL, server->url.endpoint, error);
}

RpcChannel *etcd_connect(Etcd *etcd, size_t *server, GError **error) {
    *server = favourite(etcd);
    return open_channel(etcd, &etcd->servers[*server], error);
}

static void close_connection(void *connection) {
    rpc_channel_close(((Connection *)connection)->channel);
}

static void release_connection(Connection *connection) {
    g_atomic_rc_box_release_full(connection, close_connection);
}

static Connection *hold_connection(Etcd *etcd, Server *server, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&etcd->lock);
    if (server->connection == NULL) {
        RpcChannel *channel = open_channel(etcd, server, error);
        if (channel == NULL)
            return NULL;
        server->connection = g_atomic_rc_box_new(Connection);
        server->connection->channel = channel;
    }
    return g_atomic_rc_box_acquire(server->connection);
}

/* It may be dead without a sign, or be waiting ever longer before it connects again. */
static void give_up_connection(Etcd *etcd, Server *server, const Connection *connection) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&etcd->lock);
    if (server->connection == connection)
        g_clear_pointer(&server->connection, release_connection);
}

/* A server of another etcd would look like one that has lost everything. But if one that was of the known
 * etcd changes, that etcd has been built anew. */
static bool check_cluster(Etcd *etcd, Server *server, const Etcdpb__Header *header, GError **error) {
    if (header == NULL)
        return fail_as(error, RF_ERROR_PASSING, "%s does not answer as etcd does", server->url.endpoint);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&etcd->lock);
    if (header->cluster_id != etcd->cluster_id && server->cluster_id != etcd->cluster_id)
        return fail_as(error, RF_ERROR_PASSING, "%s belongs to another etcd than the other URLs",
                       server->url.endpoint);
    etcd->cluster_id = header->cluster_id;
    server->cluster_id = header->cluster_id;
    return true;
}

/* NULL unless the code means that etcd has heard the request, and every server would answer the same. */
static const char *hint_for_refusal(int code) {
    switch (code) {
    case GRPC_STATUS_INVALID_ARGUMENT:
    case GRPC_STATUS_PERMISSION_DENIED:
    case GRPC_STATUS_UNAUTHENTICATED:
        return "Let the user of --etcd-cert read and write the keys below /ringfeed/, and keep etcd's limits "
               "on "
               "requests at their defaults or above.";
    case GRPC_STATUS_RESOURCE_EXHAUSTED:
        return "If etcd is full, compact and defragment it, disarm its alarm, and give it "
               "--auto-compaction-retention.";
    case GRPC_STATUS_NOT_FOUND:    /* A lease has ended. */
    case GRPC_STATUS_OUT_OF_RANGE: /* A revision has been compacted. */
        return "Try again.";
    default:
        return NULL;
    }
}

/* Releases the connection. */
static void *ask_server(Etcd *etcd, Server *server, Connection *connection, const EtcdCall *call, int *code,
                        GError **error) {
    void *answer = rpc_call_with_code(connection->channel, call->method, call->request, call->answer_type,
                                      call->is_urgent ? etcd->urgent_ms : PATIENT_MS, code, error);
    if (answer != NULL && !check_cluster(etcd, server, *header_field(answer), error))
        g_clear_pointer(&answer, message_free);
    if (answer == NULL && hint_for_refusal(*code) == NULL)
        give_up_connection(etcd, server, connection);
    release_connection(connection);
    return answer;
}

static const char *hint_for_silence(const Etcd *etcd) {
    return etcd->servers[0].url.uses_tls ? "Start etcd, or check --etcd. Its certificate must name that host "
                                           "and come from --etcd-ca, and "
                                           "it may want --etcd-cert and --etcd-key."
                                         : "Start etcd, or check --etcd.";
}

void *etcd_call(Etcd *etcd, EtcdCall *call, GError **error) {
    g_autoptr(GString) causes = g_string_new(NULL);
    size_t first = favourite(etcd);
    /* An only server is asked twice, since the fault may be the old connection's. */
    for (size_t tries = 0; tries < MAX(etcd->server_count, 2); tries++) {
        size_t server = (first + tries) % etcd->server_count;
        Connection *connection = hold_connection(etcd, &etcd->servers[server], error);
        if (connection == NULL)
            return NULL;
        int code = GRPC_STATUS_OK;
        g_autoptr(GError) cause = NULL;
        void *answer = ask_server(etcd, &etcd->servers[server], connection, call, &code, &cause);
        if (answer != NULL)
            return answer;
        if (hint_for_refusal(code) != NULL) {
            call->is_not_found = code == GRPC_STATUS_NOT_FOUND;
            fail_as(error, RF_ERROR_PASSING, "etcd refused: %s\nhint: %s", cause->message,
                    hint_for_refusal(code));
            return NULL;
        }
        if (tries < etcd->server_count)
            g_string_append_printf(causes, "%s%s", tries == 0 ? "" : "; ", cause->message);
        call->was_repeated = true;
        etcd_pass_over(etcd, server);
    }
    fail_as(error, RF_ERROR_PASSING, "etcd does not answer: %s\nhint: %s", causes->str,
            hint_for_silence(etcd));
    return NULL;
}
