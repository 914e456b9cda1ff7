/* Calls the appliance that runs in a data folder. */
#pragma once

#include "proto/error.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* `target` is a path with its query, already escaped. An answer of 503, or none, is RF_ERROR_PASSING. */
json_t *api_call(const char *data_dir, const char *method, const char *target, unsigned timeout_s,
                 GError **error);

/* A member of an object, or "" and 0 if it has none of that type. */
const char *json_text_at(const json_t *object, const char *name);
long long json_number_at(const json_t *object, const char *name);
