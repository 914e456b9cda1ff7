#include "appliance/sources/tikv/rpc/core.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    PEM_BYTES_MAX = 4 << 20,
    MESSAGE_BYTES_MAX = 512 << 20, /* TiKV never splits a row, whose two values may have 120 MiB each. */
    WINDOW_BYTES = 1 << 20,
    PING_MS = 10000,
    CONNECT_MS = 5000,
};

struct RpcChannel {
    grpc_channel *channel;
    char *endpoint;
    bool uses_tls;
};

static bool read_pem(const char *path, const char *parameter, char **text, GError **error) {
    if (path == NULL)
        return true;
    struct stat file;
    const char *problem = NULL;
    if (stat(path, &file) != 0 || access(path, R_OK) != 0)
        problem = g_strerror(errno);
    else if (!S_ISREG(file.st_mode) || file.st_size > PEM_BYTES_MAX ||
             !g_file_get_contents(path, text, NULL, NULL) || strstr(*text, "-----BEGIN ") == NULL)
        problem = "it is not a PEM file";
    return problem == NULL || fail(error,
                                   "could not read the source's %s \"%s\": %s\n"
                                   "hint: Give the path of a PEM file that ringfeed's user can read.",
                                   parameter, path, problem);
}

static grpc_channel_credentials *credentials_of(const RpcTls *tls) {
    if (tls == NULL)
        return rpc.grpc_insecure_credentials_create();
    grpc_ssl_pem_key_cert_pair own = {.private_key = tls->key, .cert_chain = tls->certificate};
    return rpc.grpc_ssl_credentials_create(tls->authority, tls->key == NULL ? NULL : &own, NULL, NULL);
}

static grpc_arg setting(const char *name, int value) {
    return (grpc_arg){.type = GRPC_ARG_INTEGER, .key = (char *)name, .value.integer = value};
}

RpcChannel *rpc_channel_open(const TikvAddress *address, const char *endpoint, GError **error) {
    if (address->ssl_ca == NULL)
        return rpc_channel_open_with(NULL, endpoint, error);
    g_autofree char *authority = NULL;
    g_autofree char *certificate = NULL;
    g_autofree char *key = NULL;
    if (!read_pem(address->ssl_ca, "ssl-ca", &authority, error) ||
        !read_pem(address->ssl_cert, "ssl-cert", &certificate, error) ||
        !read_pem(address->ssl_key, "ssl-key", &key, error))
        return NULL;
    return rpc_channel_open_with(&(RpcTls){authority, certificate, key}, endpoint, error);
}

RpcChannel *rpc_channel_open_with(const RpcTls *tls, const char *endpoint, GError **error) {
    if (!rpc_library_load(error))
        return NULL;
    grpc_channel_credentials *credentials = credentials_of(tls);
    grpc_arg settings[] = {
        setting(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, MESSAGE_BYTES_MAX),
        /* A window that does not grow is what holds TiKV back. */
        setting(GRPC_ARG_HTTP2_BDP_PROBE, 0),
        setting(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, WINDOW_BYTES),
        setting(GRPC_ARG_KEEPALIVE_TIME_MS, PING_MS),
        setting(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, PING_MS),
        setting(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0),
        setting(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, CONNECT_MS), /* Despite its name, the time to connect. */
        setting(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1),
        setting(GRPC_ARG_ENABLE_RETRIES, 0),
        setting(GRPC_ARG_ENABLE_HTTP_PROXY, 0),
        setting(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1),
        setting(GRPC_COMPRESSION_CHANNEL_ENABLED_ALGORITHMS_BITSET, 1 << GRPC_COMPRESS_NONE),
    };
    grpc_channel_args arguments = {.num_args = G_N_ELEMENTS(settings), .args = settings};
    /* With the scheme, no host's name is taken for one, as "unix" would be. */
    g_autofree char *target = g_strconcat("dns:///", endpoint, NULL);
    RpcChannel *channel = g_new0(RpcChannel, 1);
    channel->channel = rpc.grpc_channel_create(target, credentials, &arguments);
    channel->endpoint = remote_text(slice_of_text(endpoint));
    channel->uses_tls = tls != NULL;
    rpc.grpc_channel_credentials_release(credentials);
    return channel;
}

void rpc_channel_close(RpcChannel *channel) {
    rpc.grpc_channel_destroy(channel->channel);
    g_free(channel->endpoint);
    g_free(channel);
}

grpc_call *rpc_channel_start(RpcChannel *channel, grpc_completion_queue *queue, const char *method,
                             gpr_timespec deadline) {
    return rpc.grpc_channel_create_call(channel->channel, NULL, GRPC_PROPAGATE_DEFAULTS, queue,
                                        rpc.grpc_slice_from_static_string(method), NULL, deadline, NULL);
}

/* NULL unless an answer came and the call ended well. */
static grpc_byte_buffer *exchange(RpcChannel *channel, const char *method, const ProtobufCMessage *request,
                                  int timeout_ms, RpcOutcome *outcome) {
    grpc_completion_queue *queue = rpc.grpc_completion_queue_create_for_next(NULL);
    grpc_call *call =
        rpc_channel_start(channel, queue, method, rpc.gpr_time_from_millis(timeout_ms, GPR_TIMESPAN));
    grpc_byte_buffer *sent = rpc_pack(request);
    grpc_byte_buffer *received = NULL;
    const grpc_op operations[] = {
        {.op = GRPC_OP_SEND_INITIAL_METADATA},
        {.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = sent},
        {.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
        rpc_receive_headers(outcome),
        {.op = GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &received},
        rpc_receive_status(outcome),
    };
    rpc_start_batch(call, operations, G_N_ELEMENTS(operations), call);
    rpc.grpc_completion_queue_next(queue, rpc.gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
    rpc.grpc_byte_buffer_destroy(sent);
    rpc.grpc_call_unref(call);
    rpc.grpc_completion_queue_destroy(queue);
    if (outcome->code != GRPC_STATUS_OK)
        g_clear_pointer(&received, rpc.grpc_byte_buffer_destroy);
    return received;
}

static char *cause_of(const RpcChannel *channel, const RpcOutcome *outcome) {
    if (outcome->code == GRPC_STATUS_OK)
        return g_strdup("its answer cannot be read");
    g_autofree char *text = rpc_outcome_text(outcome);
    /* gRPC drops each address for which it cannot set TLS up, and then says only that none is left. */
    if (channel->uses_tls && g_str_has_prefix(text, "empty address list"))
        return g_strdup("a TLS file is damaged, or ssl-key is encrypted or does not belong to ssl-cert");
    return g_steal_pointer(&text);
}

void *rpc_call(RpcChannel *channel, const char *method, const ProtobufCMessage *request,
               const ProtobufCMessageDescriptor *answer_type, int timeout_ms, GError **error) {
    int code = 0;
    return rpc_call_with_code(channel, method, request, answer_type, timeout_ms, &code, error);
}

void *rpc_call_with_code(RpcChannel *channel, const char *method, const ProtobufCMessage *request,
                         const ProtobufCMessageDescriptor *answer_type, int timeout_ms, int *code,
                         GError **error) {
    RpcOutcome outcome = {0};
    grpc_byte_buffer *received = exchange(channel, method, request, timeout_ms, &outcome);
    g_auto(Buffer) bytes = {0};
    void *answer = NULL;
    if (received != NULL && rpc_flatten(received, &bytes))
        answer = protobuf_c_message_unpack(answer_type, NULL, bytes.size, bytes.data);
    if (answer == NULL) {
        g_autofree char *cause = cause_of(channel, &outcome);
        fail_as(error, RF_ERROR_PASSING, "%s at %s failed: %s", strrchr(method, '/') + 1, channel->endpoint,
                cause);
    }
    *code = (int)outcome.code;
    rpc_outcome_clear(&outcome);
    return answer;
}
