/* Finds the addresses of HOST:PORT. A name is looked up on another thread, which then wakes the loop. */
#pragma once

#include "appliance/runtime/process.h"

#include <netdb.h>

typedef struct Lookup Lookup;

Lookup *lookup_start(Process *process, const char *address);
/* At any time, and takes NULL. */
void lookup_free(Lookup *lookup);

bool lookup_is_done(const Lookup *lookup);
/* Once it is done. The list lasts as long as the lookup. */
const struct addrinfo *lookup_addresses(const Lookup *lookup, GError **error);
