/* The members of an ENUM or a SET, from its declaration in a catalog. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A new array of GString, in UTF-8. *are_exact is false if the catalog may have changed a member: it has no
 * four-byte characters, and no faithful form for bytes. Their number is right even then. */
GPtrArray *members_parse(const char *declaration, bool is_binary, bool *are_exact);
