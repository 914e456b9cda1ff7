#pragma once

#include "appliance/coordinator/changefeeds.h"

#include <jansson.h>

/* What `ringfeed status --json` prints. */
json_t *status_json(Process *process, const Changefeeds *changefeeds);

/* 0 for a changefeed with several sources, whose ts cannot be compared. */
uint64_t changefeed_resolved_ts(const Changefeed *changefeed, const Ledger *ledger);
/* Its id, or for a leg that of its source. */
const char *changefeed_shown_id(const Changefeed *changefeed);
/* Its file, offset and GTIDs, or JSON's null for NULL. */
json_t *checkpoint_json(const Pb__Mark *mark);
/* Replaces what is not UTF-8, which a server's message may hold. */
json_t *json_text(const char *text);
