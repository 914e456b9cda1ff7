#pragma once

#include "sinks/mysql/client/db.h"

/* Deletes all that ringfeed_meta holds of the changefeed, in one transaction. */
bool meta_erase(Db *target, const char *changefeed_id, GError **error);
