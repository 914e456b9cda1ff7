/* Reads the fields of a request's body. A field that is missing or null leaves *value alone. */
#pragma once

#include "appliance/coordinator/api_error.h"

#include <jansson.h>
#include <stdint.h>

/* Refuses a field that is not in `known`, which ends with NULL, unless TiCDC's clients always send it. */
bool body_has_only(json_t *body, const char *const *known, GError **error);
/* The text is borrowed from the body. An empty one counts as missing. */
bool body_text(const json_t *body, const char *name, const char **value, GError **error);
bool body_ts(const json_t *body, const char *name, uint64_t *value, GError **error);
