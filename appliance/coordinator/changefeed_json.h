/* A changefeed in the shapes of TiCDC's API v2. Passwords are masked. */
#pragma once

#include "appliance/coordinator/changefeeds.h"

#include <jansson.h>

json_t *changefeed_info_json(const Changefeed *changefeed, Process *process);
/* An item of the list. */
json_t *changefeed_summary_json(const Changefeed *changefeed, Process *process);
json_t *changefeed_status_json(const Changefeed *changefeed, Process *process);
json_t *changefeed_synced_json(const Changefeed *changefeed);

json_t *rfc3339_json(int64_t time_us);
/* Replaces what is not UTF-8. */
json_t *bytes_json(ProtobufCBinaryData bytes);
