/* Runs a DDL whose turn has come, and takes in what it changed. */
#pragma once

#include "appliance/collector/feed.h"

/* `tables` are all that it touches, by folded name. A worker must be idle. */
void ddl_job_start(Feed *feed, Barrier *barrier, GPtrArray *tables);
