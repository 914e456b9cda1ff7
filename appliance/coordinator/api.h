/* HTTP on the data folder's socket and, with --addr, on a port. It runs on the role's loop. */
#pragma once

#include "appliance/coordinator/api_error.h"
#include "appliance/runtime/process.h"

#include <jansson.h>

enum {
    HTTP_OK = 200
};

typedef struct Api Api;
typedef struct ApiRequest ApiRequest;

/* Must answer, at once or later. */
typedef void (*ApiHandler)(void *context, ApiRequest *request);

typedef enum {
    API_GUARDED, /* Needs the token, if there is one. */
    API_PUBLIC,  /* Holds no data. */
    API_LOCAL,   /* Only for those who may open the data folder. */
} ApiAccess;

/* Which appliance of a cluster answers. All but the first see every order that has been answered. */
typedef enum {
    API_AT_ONCE,       /* This one, even without etcd. */
    API_AT_ANY,        /* This one. */
    API_AT_MAINTAINER, /* That of the changefeed named by "{id}", ?id=, ?changefeed= or the body. */
    API_AT_CAPTURE,    /* The one named by "{id}". */
    API_AT_ALL,        /* A list of changefeeds, in which each item is from its maintainer. */
} ApiVenue;

typedef struct {
    const char *method;
    const char *path; /* May have one segment "{id}". */
    ApiHandler handle;
    ApiAccess access;
    ApiVenue venue;
} ApiRoute;

Api *api_start(Process *process, GError **error);
/* `routes` ends with a zeroed one, and is not copied. */
void api_add_routes(Api *api, const ApiRoute *routes, void *context);
/* Serves what has come. */
void api_run(Api *api);

/* What stood for "{id}" in the route's path, or "". */
const char *api_path_id(const ApiRequest *request);
/* A parameter of the query string, or "". */
const char *api_parameter(const ApiRequest *request, const char *name);
/* Whether the caller has shown the token, or may open the data folder. */
bool api_caller_is_trusted(const ApiRequest *request);
/* The body, which is an object; an empty one if the request had none. */
json_t *api_body(const ApiRequest *request);

/* Each of these ends the request. api_answer takes over `body`. */
void api_answer(ApiRequest *request, unsigned http_status, json_t *body);
/* 200. `content_type` must be static; `text` is copied. */
void api_answer_text(ApiRequest *request, const char *content_type, Slice text);
void api_refuse(ApiRequest *request, ApiErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
void api_fail(ApiRequest *request, const GError *error);
/* A header for the answer to come. Both texts must be static. */
void api_add_header(ApiRequest *request, const char *name, const char *value);
/* It goes into the `warnings` of a successful api_answer, which must have none of its own. */
void api_add_warning(ApiRequest *request, const char *text);

/* The rest lets a cluster have a request answered on another appliance. */

/* It gets each admitted request that is not API_AT_ONCE, in place of the route's handler. */
void api_set_gate(Api *api, ApiHandler gate, void *context);
/* Hands the request to its route's handler. */
void api_dispatch(ApiRequest *request);
const ApiRoute *api_route(const ApiRequest *request);
/* The body as it came. */
Slice api_upload(const ApiRequest *request);
/* All else that another appliance needs of a request that the gate got. The caller frees it. */
Pb__ApiCall *api_describe(const ApiRequest *request);
/* Ends the request with another's answer. */
void api_relay(ApiRequest *request, unsigned http_status, Slice json);

/* `json` is lent for the call. */
typedef void (*ApiAnswered)(void *data, unsigned http_status, Slice json);
/* A request whose answer goes to `answered`. NULL if it is refused, which that has then been told. */
ApiRequest *api_request_new(Api *api, const Pb__ApiCall *call, Slice upload, ApiAnswered answered,
                            void *data);
