/* Calls a running appliance, through its data folder or its port. */
#pragma once

#include "proto/error.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* All texts are borrowed, and all but one of the first two may be NULL. */
typedef struct {
    const char *data_dir;
    const char *server; /* "https://host:port" */
    const char *token;
    const char *ca_file;
    const char *certificate_file;
    const char *key_file;
} ApiClient;

/* `target` is a path with its query, already escaped; `body` may be NULL. An answer of 503, or none from an
 * appliance that is there, is RF_ERROR_PASSING. */
json_t *api_client_call(const ApiClient *client, const char *method, const char *target, const json_t *body,
                        unsigned timeout_s, GError **error);
/* The same through a data folder, without a body. */
json_t *api_call(const char *data_dir, const char *method, const char *target, unsigned timeout_s,
                 GError **error);

/* A member of an object, or "" and 0 if it has none of that type. */
const char *json_text_at(const json_t *object, const char *name);
long long json_number_at(const json_t *object, const char *name);
