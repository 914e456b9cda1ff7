/* Who may use the API's port, and what a body may be. Pure. */
#pragma once

#include "appliance/coordinator/api_error.h"
#include "proto/wire.h"

#include <jansson.h>

enum {
    API_BODY_BYTES_MAX = 1 << 20,
    API_BODY_DEPTH_MAX = 16,
};

/* `host` and `origin` are the request's headers, or NULL. */
bool api_guard_site(const char *host, const char *origin, bool has_token, bool has_tls, GError **error);
/* `authorization` is the request's header, or NULL. `token` is empty if none is needed. */
bool api_guard_token(const char *authorization, const char *token, GError **error);

/* For a caller who is just any local user: refuses a URI that takes a secret from the service's files or
 * environment. */
bool api_guard_secrets(const char *uri, GError **error);
/* Refuses a place for files that only the service's own rights or keys open. "" passes. */
bool api_guard_storage(const char *uri, GError **error);
/* Both, for all that a sink's URI names. */
bool api_guard_sink(const char *uri, GError **error);

/* A JSON object; an empty one for an empty body. */
json_t *api_guard_read_body(Slice body, GError **error);
