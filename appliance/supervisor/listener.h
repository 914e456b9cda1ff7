#pragma once

#include "proto/error.h"

/* Listens on HOST:PORT, waiting a while for the port to come free. The supervisor holds the socket so that
 * requests wait, rather than fail, while the coordinator restarts. Returns a descriptor, or -1. */
int listener_open(const char *address, GError **error);
