/* HTTP on the data folder's socket and, with --addr, on a loopback port. It runs on the role's loop. */
#pragma once

#include "appliance/runtime/process.h"

#include <jansson.h>

typedef struct Api Api;
typedef struct ApiRequest ApiRequest;

/* Must answer, at once or later. */
typedef void (*ApiHandler)(void *context, ApiRequest *request);

typedef struct {
    const char *method;
    const char *path;
    ApiHandler handle;
    bool is_local_only; /* Only for those who may open the data folder. */
} ApiRoute;

/* `routes` ends with a zeroed one. NULL if the server could not start. */
Api *api_start(Process *process, const ApiRoute *routes, void *context);
/* Serves what has come. */
void api_run(Api *api);

/* A parameter of the query string, or "". */
const char *api_parameter(const ApiRequest *request, const char *name);
/* Both end the request, and the first takes over `body`. */
void api_answer(ApiRequest *request, unsigned http_status, json_t *body);
void api_refuse(ApiRequest *request, unsigned http_status, const char *why);
