/* The flags that tell a command which appliance to call. */
#pragma once

#include "appliance/cli/api_client.h"

/* As options_parse, with these flags added to the command's own. What it leaves in `client` lives as long as
 * the process. */
bool client_flags_parse(int argc, char **argv, const GOptionEntry *own_entries, const char *summary,
                        const char *examples, ApiClient *client, GError **error);
