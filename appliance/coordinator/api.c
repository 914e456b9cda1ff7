#include "appliance/coordinator/api.h"

#include "appliance/coordinator/status_json.h"

#include <microhttpd.h>

enum {
    CONNECTIONS_MAX = 64,
    IDLE_LIMIT_S = 10,
};

typedef struct {
    Api *api;
    struct MHD_Daemon *daemon;
    bool is_local;
} Server;

struct Api {
    Process *process;
    const ApiRoute *routes;
    void *context;
    Server servers[2];
};

struct ApiRequest {
    Api *api;
    struct MHD_Connection *connection;
    bool is_suspended;
    unsigned http_status;
    char *body; /* NULL until it is answered. */
};

const char *api_parameter(const ApiRequest *request, const char *name) {
    const char *value = MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
    return value == NULL ? "" : value;
}

void api_answer(ApiRequest *request, unsigned http_status, json_t *body) {
    request->http_status = http_status;
    request->body = json_dumps(body, JSON_COMPACT);
    json_decref(body);
    if (request->is_suspended) {
        MHD_resume_connection(request->connection);
        process_wake(request->api->process);
    }
}

void api_refuse(ApiRequest *request, unsigned http_status, const char *why) {
    api_answer(request, http_status, json_pack("{so}", "error_msg", json_text(why)));
}

/* A web page can make a browser call a loopback port, but not without saying where the call comes from. */
static bool comes_from_web_page(struct MHD_Connection *connection) {
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST);
    bool is_loopback = host == NULL || g_regex_match_simple("^(localhost|127(\\.\\d+){3}|\\[::1\\])(:\\d+)?$",
                                                            host, G_REGEX_CASELESS, 0);
    return !is_loopback ||
           MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ORIGIN) != NULL;
}

static void route(const Server *server, ApiRequest *request, const char *method, const char *path) {
    if (!server->is_local && comes_from_web_page(request->connection)) {
        api_refuse(request, MHD_HTTP_FORBIDDEN, "the Host or Origin header is not this machine's");
        return;
    }
    for (const ApiRoute *next = server->api->routes; next->path != NULL; next++) {
        if (g_str_equal(next->path, path) && g_str_equal(next->method, method) &&
            (server->is_local || !next->is_local_only)) {
            next->handle(server->api->context, request);
            return;
        }
    }
    api_refuse(request, MHD_HTTP_NOT_FOUND, "there is no such route");
}

static enum MHD_Result send_answer(const ApiRequest *request) {
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(request->body), request->body, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
    enum MHD_Result result = MHD_queue_response(request->connection, request->http_status, response);
    MHD_destroy_response(response);
    return result;
}

/* Called once for the headers, then for any body, then to answer; and again after a suspension. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **state) {
    (void)version, (void)upload;
    ApiRequest *request = *state;
    if (request == NULL) {
        *state = g_memdup2(&(ApiRequest){.api = ((Server *)server)->api, .connection = connection},
                           sizeof *request);
        return MHD_YES;
    }
    if (*upload_size > 0)
        return MHD_NO; /* No route takes a body. */
    if (!request->is_suspended)
        route(server, request, method, path);
    if (request->body != NULL)
        return send_answer(request);
    request->is_suspended = true;
    MHD_suspend_connection(connection);
    return MHD_YES;
}

static void on_completed(void *unused, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode how) {
    (void)unused, (void)connection, (void)how;
    ApiRequest *request = *state;
    if (request != NULL)
        free(request->body);
    g_free(request);
}

static bool serve(Api *api, Server *server, int listen_fd, bool is_local) {
    *server = (Server){.api = api, .is_local = is_local};
    if (listen_fd < 0)
        return true;
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET,
        listen_fd, MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_LIMIT_S,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_END);
    if (server->daemon == NULL)
        return false;
    process_watch(api->process, MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    return true;
}

Api *api_start(Process *process, const ApiRoute *routes, void *context) {
    const Pb__Settings *settings = process_settings(process);
    g_autofree Api *api = g_new(Api, 1);
    *api = (Api){.process = process, .routes = routes, .context = context};
    if (!serve(api, &api->servers[0], settings->local_listen_fd, true) ||
        !serve(api, &api->servers[1], settings->network_listen_fd, false))
        return NULL;
    return g_steal_pointer(&api);
}

void api_run(Api *api) {
    for (size_t i = 0; i < G_N_ELEMENTS(api->servers); i++) {
        struct MHD_Daemon *daemon = api->servers[i].daemon;
        MHD_UNSIGNED_LONG_LONG wait_ms = 0;
        if (daemon != NULL && MHD_run(daemon) == MHD_YES && MHD_get_timeout(daemon, &wait_ms) == MHD_YES &&
            wait_ms == 0)
            process_wake(api->process);
    }
}
