/* Hides the password of a URI, and brings it back. The caller frees the results. */
#pragma once

#include "proto/error.h"

char *uri_mask(const char *uri);

/* `uri` itself, unless its password is the mask: then it gets that of `earlier`, provided that both name the
 * same account on the same server. `name` is for the message. */
char *uri_unmask(const char *name, const char *uri, const char *earlier, GError **error);
