/* Where an operator has put tables: appliances' ids, by the tables' names. They are kept with the sink's
 * files, and so reach etcd and the next maintainer. The file holds a version byte, then each name and id with
 * a NUL after either. No row depends on them, so a file that fails costs only a warning. */
#pragma once

#include "appliance/collector/feed.h"

/* The table owns its strings. */
GHashTable *pins_load(const Feed *feed);
void pins_save(const Feed *feed, GHashTable *pins);
