#pragma once

#include "appliance/runtime/process.h"

#include <jansson.h>

/* What `ringfeed status --json` prints. `statuses` has the collector's last report for each changefeed, or
 * NULL. */
json_t *status_json(Process *process, Pb__Status *const *statuses);

/* Replaces what is not UTF-8, which a server's message may hold. */
json_t *json_text(const char *text);
