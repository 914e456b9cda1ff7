/* Hides the secrets of a URI, and brings them back: its password, and those among its parameters. The caller
 * frees the results. */
#pragma once

#include "proto/error.h"

#define SECRET_MASK "xxxxx"

char *uri_mask(const char *uri);

/* `uri`, in which each mask gets its secret from `earlier`, provided that both would send it to the same
 * server. `name` is for the message. */
char *uri_unmask(const char *name, const char *uri, const char *earlier, GError **error);

/* Whether `uri` has a mask for a parameter's secret, and names other servers than `earlier` does. */
bool uri_diverts_secret(const char *uri, const char *earlier);
