#pragma once

#include "proto/error.h"

/* Whether only this machine can reach HOST:PORT. */
bool listener_is_private(const char *address, bool *is_private, GError **error);

/* Listens on HOST:PORT, waiting a while for the port to come free. The supervisor holds the socket so that
 * requests wait, rather than fail, while the coordinator restarts. Returns a descriptor, or -1. */
int listener_open(const char *address, GError **error);
/* Likewise, but it does not block, and the port may be 0. */
int listener_open_for_peers(const char *address, GError **error);
