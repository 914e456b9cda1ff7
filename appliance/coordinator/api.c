#include "appliance/coordinator/api.h"

#include "appliance/coordinator/api_guard.h"
#include "appliance/coordinator/status_json.h"

#include <microhttpd.h>

#define ID_SEGMENT "{id}"

enum {
    CONNECTIONS_MAX = 64,
    IDLE_LIMIT_S = 10,
    /* A body of unknown length can be refused only at its end, which is awaited for this long. */
    DISCARDED_BYTES_MAX = 16 * API_BODY_BYTES_MAX,
};

typedef struct {
    Api *api;
    struct MHD_Daemon *daemon;
    bool is_local;
} Server;

typedef struct {
    const ApiRoute *route;
    void *context;
} BoundRoute;

struct Api {
    Process *process;
    GArray *routes; /* BoundRoute */
    Server servers[2];
    ApiHandler gate; /* NULL outside a cluster. */
    void *gate_context;
    GPtrArray *spent; /* Answered requests that have no connection. */
};

struct ApiRequest {
    Api *api;
    struct MHD_Connection *connection; /* NULL for one from api_request_new, which has the next three. */
    Pb__ApiCall *call;
    ApiAnswered answered;
    void *answered_data;
    char *path;
    BoundRoute bound;
    bool is_local;
    char *id;
    Buffer upload;
    size_t upload_bytes; /* Those that were too many to keep included. */
    json_t *body;
    bool is_suspended;
    GPtrArray *headers; /* Names and values in turn. */
    json_t *warnings;   /* NULL if there are none. */
    unsigned http_status;
    struct MHD_Response *response; /* NULL until it is answered. */
};

const char *api_path_id(const ApiRequest *request) {
    return request->id == NULL ? "" : request->id;
}

static const char *call_parameter(const Pb__ApiCall *call, const char *name) {
    for (size_t i = 0; i < call->n_parameters; i++) {
        if (g_ascii_strcasecmp(call->parameters[i]->name, name) == 0)
            return call->parameters[i]->value;
    }
    return "";
}

const char *api_parameter(const ApiRequest *request, const char *name) {
    if (request->call != NULL)
        return call_parameter(request->call, name);
    const char *value = MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
    return value == NULL ? "" : value;
}

bool api_caller_is_trusted(const ApiRequest *request) {
    if (request->call != NULL)
        return request->call->is_trusted;
    bool has_shown_token = request->bound.route->access == API_GUARDED &&
                           process_settings(request->api->process)->api_token[0] != '\0';
    return request->is_local || has_shown_token;
}

json_t *api_body(const ApiRequest *request) {
    return request->body;
}

void api_add_header(ApiRequest *request, const char *name, const char *value) {
    g_ptr_array_add(request->headers, (char *)name);
    g_ptr_array_add(request->headers, (char *)value);
}

void api_add_warning(ApiRequest *request, const char *text) {
    if (request->warnings == NULL)
        request->warnings = json_array();
    json_array_append_new(request->warnings, json_text(text));
}

static void respond(ApiRequest *request, unsigned http_status, const char *content_type, Slice text) {
    if (request->call != NULL) {
        g_ptr_array_add(request->api->spent, request);
        request->answered(request->answered_data, http_status, text);
        return;
    }
    request->http_status = http_status;
    request->response = MHD_create_response_from_buffer(text.size, (void *)text.data, MHD_RESPMEM_MUST_COPY);
    api_add_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    api_add_header(request, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
    for (guint i = 0; i < request->headers->len; i += 2)
        MHD_add_response_header(request->response, request->headers->pdata[i],
                                request->headers->pdata[i + 1]);
    if (request->is_suspended) {
        MHD_resume_connection(request->connection);
        process_wake(request->api->process);
    }
}

void api_answer_text(ApiRequest *request, const char *content_type, Slice text) {
    respond(request, HTTP_OK, content_type, text);
}

void api_relay(ApiRequest *request, unsigned http_status, Slice json) {
    respond(request, http_status, "application/json", json);
}

void api_answer(ApiRequest *request, unsigned http_status, json_t *body) {
    if (request->warnings != NULL && http_status == HTTP_OK)
        json_object_set(body, "warnings", request->warnings);
    g_autofree char *text = json_dumps(body, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(body);
    api_relay(request, http_status, slice_of_text(text));
}

void api_fail(ApiRequest *request, const GError *error) {
    ApiErrorCode code = error->domain == API_ERROR ? (ApiErrorCode)error->code : API_INTERNAL;
    if (code == API_UNAUTHORIZED)
        api_add_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    api_answer(
        request, api_error_http_status(code),
        json_pack("{so ss}", "error_msg", json_text(error->message), "error_code", api_error_name(code)));
}

void api_refuse(ApiRequest *request, ApiErrorCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(GError) error = g_error_new_valist(API_ERROR, (int)code, format, arguments);
    va_end(arguments);
    api_fail(request, error);
}

static const char *header(const ApiRequest *request, const char *name) {
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

/* Sets *id if the pattern has one. */
static bool path_matches(const char *pattern, const char *path, char **id) {
    const char *segment = strstr(pattern, ID_SEGMENT);
    if (segment == NULL)
        return g_str_equal(pattern, path);
    size_t prefix_size = (size_t)(segment - pattern);
    if (strncmp(pattern, path, prefix_size) != 0)
        return false;
    size_t id_size = strcspn(path + prefix_size, "/");
    if (id_size == 0 || !g_str_equal(segment + strlen(ID_SEGMENT), path + prefix_size + id_size))
        return false;
    g_free(*id);
    *id = g_strndup(path + prefix_size, id_size);
    return true;
}

static bool find_route(ApiRequest *request, const char *method, const char *path, GError **error) {
    const GArray *routes = request->api->routes;
    bool knows_path = false;
    for (guint i = 0; i < routes->len; i++) {
        BoundRoute bound = g_array_index(routes, BoundRoute, i);
        if ((bound.route->access == API_LOCAL && !request->is_local) ||
            !path_matches(bound.route->path, path, &request->id))
            continue;
        knows_path = true;
        if (g_str_equal(bound.route->method, g_str_equal(method, "HEAD") ? "GET" : method)) {
            request->bound = bound;
            return true;
        }
    }
    if (knows_path)
        refuse(error, API_WRONG_METHOD, "this route does not take that method\nhint: See openapi.yaml.");
    else
        refuse(error, API_NO_SUCH_ROUTE, "there is no such route\nhint: See openapi.yaml.");
    return false;
}

static bool admit(const Server *server, ApiRequest *request, const char *method, const char *path,
                  GError **error) {
    if (server->is_local)
        return find_route(request, method, path, error);
    const Pb__Settings *settings = process_settings(server->api->process);
    return api_guard_site(header(request, MHD_HTTP_HEADER_HOST), header(request, MHD_HTTP_HEADER_ORIGIN),
                          settings->api_token[0] != '\0', settings->tls_key[0] != '\0', error) &&
           find_route(request, method, path, error) &&
           (request->bound.route->access == API_PUBLIC ||
            api_guard_token(header(request, MHD_HTTP_HEADER_AUTHORIZATION), settings->api_token, error));
}

static bool check_size(uint64_t bytes, GError **error) {
    return bytes <= API_BODY_BYTES_MAX ||
           refuse(error, API_TOO_LARGE, "the body is too large\nhint: Send at most %d bytes.",
                  API_BODY_BYTES_MAX);
}

/* What the headers show to be wrong is refused before any of the body is read. */
static ApiRequest *begin_request(const Server *server, struct MHD_Connection *connection, const char *method,
                                 const char *path) {
    ApiRequest *request = g_new(ApiRequest, 1);
    *request = (ApiRequest){.api = server->api,
                            .connection = connection,
                            .path = g_strdup(path),
                            .is_local = server->is_local,
                            .headers = g_ptr_array_new()};
    const char *length = header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    g_autoptr(GError) error = NULL;
    if (!admit(server, request, method, path, &error) ||
        !check_size(length == NULL ? 0 : g_ascii_strtoull(length, NULL, 10), &error))
        api_fail(request, error);
    return request;
}

static bool take_upload(ApiRequest *request, const char *upload, size_t *size) {
    request->upload_bytes += *size;
    if (request->upload_bytes <= API_BODY_BYTES_MAX)
        buffer_add(&request->upload, upload, *size);
    *size = 0;
    return request->upload_bytes <= DISCARDED_BYTES_MAX;
}

void api_dispatch(ApiRequest *request) {
    request->bound.route->handle(request->bound.context, request);
}

static void handle(ApiRequest *request) {
    g_autoptr(GError) error = NULL;
    if (check_size(request->upload_bytes, &error))
        request->body = api_guard_read_body(buffer_slice(&request->upload), &error);
    if (request->body == NULL)
        api_fail(request, error);
    else if (request->api->gate != NULL && request->bound.route->venue != API_AT_ONCE)
        request->api->gate(request->api->gate_context, request);
    else
        api_dispatch(request);
}

/* Called once for the headers, then for any body, then to answer; and again after a suspension. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **state) {
    (void)version;
    ApiRequest *request = *state;
    if (request == NULL) {
        *state = request = begin_request(server, connection, method, path);
        if (request->response == NULL)
            return MHD_YES;
    } else if (*upload_size > 0) {
        return take_upload(request, upload, upload_size) ? MHD_YES : MHD_NO;
    } else if (request->response == NULL && !request->is_suspended) {
        handle(request);
    }
    if (request->response != NULL)
        return MHD_queue_response(connection, request->http_status, request->response);
    request->is_suspended = true;
    MHD_suspend_connection(connection);
    return MHD_YES;
}

static void request_free(void *data) {
    ApiRequest *request = data;
    g_clear_pointer(&request->response, MHD_destroy_response);
    g_ptr_array_unref(request->headers);
    json_decref(request->body);
    json_decref(request->warnings);
    buffer_free(&request->upload);
    message_free(request->call);
    g_free(request->path);
    g_free(request->id);
    g_free(request);
}

static void on_completed(void *unused, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode how) {
    (void)unused, (void)connection, (void)how;
    g_clear_pointer(state, request_free);
}

static bool serve(Api *api, Server *server, int listen_fd, bool is_local, GError **error) {
    *server = (Server){.api = api, .is_local = is_local};
    if (listen_fd < 0)
        return true;
    const Pb__Settings *settings = process_settings(api->process);
    bool has_tls = !is_local && settings->tls_key[0] != '\0';
    struct MHD_OptionItem tls_options[] = {
        {has_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, settings->tls_certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, settings->tls_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (has_tls ? MHD_USE_TLS : 0);
    server->daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, listen_fd,
        MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_LIMIT_S,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_ARRAY, tls_options, MHD_OPTION_END);
    if (server->daemon == NULL && has_tls)
        return fail(error, "could not start the API with --cert and --key\nhint: Give a PEM certificate and "
                           "its own key, without a passphrase.");
    if (server->daemon == NULL)
        return fail(error, "could not start the API\nhint: Raise the limit on open files (ulimit -n).");
    process_watch(api->process, MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    return true;
}

Api *api_start(Process *process, GError **error) {
    const Pb__Settings *settings = process_settings(process);
    g_autofree Api *api = g_new0(Api, 1);
    api->process = process;
    if (!serve(api, &api->servers[0], settings->local_listen_fd, true, error) ||
        !serve(api, &api->servers[1], settings->network_listen_fd, false, error))
        return NULL;
    api->routes = g_array_new(false, false, sizeof(BoundRoute));
    api->spent = g_ptr_array_new_with_free_func(request_free);
    return g_steal_pointer(&api);
}

void api_add_routes(Api *api, const ApiRoute *routes, void *context) {
    for (const ApiRoute *route = routes; route->path != NULL; route++) {
        BoundRoute bound = {route, context};
        g_array_append_val(api->routes, bound);
    }
}

void api_run(Api *api) {
    g_ptr_array_set_size(api->spent, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(api->servers); i++) {
        struct MHD_Daemon *daemon = api->servers[i].daemon;
        MHD_UNSIGNED_LONG_LONG wait_ms = 0;
        if (daemon != NULL && MHD_run(daemon) == MHD_YES && MHD_get_timeout(daemon, &wait_ms) == MHD_YES &&
            wait_ms == 0)
            process_wake(api->process);
    }
}

void api_set_gate(Api *api, ApiHandler gate, void *context) {
    api->gate = gate;
    api->gate_context = context;
}

const ApiRoute *api_route(const ApiRequest *request) {
    return request->bound.route;
}

Slice api_upload(const ApiRequest *request) {
    return buffer_slice(&request->upload);
}

static enum MHD_Result add_parameter(void *parameters, enum MHD_ValueKind kind, const char *name,
                                     const char *value) {
    (void)kind;
    Pb__ApiParameter parameter = PB__API_PARAMETER__INIT;
    parameter.name = (char *)name;
    parameter.value = value == NULL ? "" : (char *)value;
    g_ptr_array_add(parameters, message_copy(&parameter));
    return MHD_YES;
}

Pb__ApiCall *api_describe(const ApiRequest *request) {
    g_autoptr(GPtrArray) parameters = g_ptr_array_new_with_free_func(message_free);
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_parameter, parameters);
    Pb__ApiCall call = PB__API_CALL__INIT;
    call.method = (char *)request->bound.route->method;
    call.path = request->path;
    call.parameters = (Pb__ApiParameter **)parameters->pdata;
    call.n_parameters = parameters->len;
    call.is_local = request->is_local;
    call.is_trusted = api_caller_is_trusted(request);
    return message_copy(&call);
}

ApiRequest *api_request_new(Api *api, const Pb__ApiCall *call, Slice upload, ApiAnswered answered,
                            void *data) {
    ApiRequest *request = g_new(ApiRequest, 1);
    *request = (ApiRequest){.api = api,
                            .call = message_copy(call),
                            .answered = answered,
                            .answered_data = data,
                            .is_local = call->is_local,
                            .headers = g_ptr_array_new()};
    g_autoptr(GError) error = NULL;
    if (find_route(request, call->method, call->path, &error) && check_size(upload.size, &error))
        request->body = api_guard_read_body(upload, &error);
    if (request->body != NULL)
        return request;
    api_fail(request, error);
    return NULL;
}
