/* Lets one sink of this process at a time write to a place. So a run's last writes end before the next run
 * looks at the files, and two changefeeds never share one `metadata`. Any thread may call. */
#pragma once

#include "proto/error.h"

/* Waits a few seconds for the place to be left. */
bool tenancy_take(const char *location, const char *changefeed_id, GError **error);
void tenancy_leave(const char *location);
