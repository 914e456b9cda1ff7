/* The flags that guard the API's port, for `run` and `serve`. */
#pragma once

#include "proto/message.h"

/* Ends with an empty entry. */
const GOptionEntry *api_flags_entries(void);
/* After parsing. `address` may be NULL. Refuses one that other machines can reach, unless it has a token and
 * TLS. The texts that it leaves in `settings` live as long as the process. */
bool api_flags_read(char *address, Pb__Settings *settings, GError **error);

/* The first line of a --token-file. The caller frees it. */
char *api_flags_read_token(const char *path, GError **error);
