/* The keys for shards, online schema changes and DM's kinds of filter, as groups for the tables of schema.c.
 */
#pragma once

#include "appliance/config/schema.h"

extern const ConfigKey merge_top_keys[];
extern const ConfigKey merge_event_filter_keys[];
extern const ConfigKey merge_dispatcher_keys[];
