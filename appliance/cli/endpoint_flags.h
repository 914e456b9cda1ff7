/* The options by which check, verify and cutover learn of the two servers. */
#pragma once

#include "appliance/cli/options.h"
#include "appliance/migration/endpoints.h"

/* Like options_parse, with these options before the command's own. It also hides the passwords from `ps`. */
Endpoints *endpoint_flags_parse(int argc, char **argv, const GOptionEntry *own_entries, const char *summary,
                                const char *examples, GError **error);
