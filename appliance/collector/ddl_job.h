/* Runs a DDL whose turn has come, and takes in what it changed. */
#pragma once

#include "appliance/collector/feed.h"

/* `tables` are all that it touches, by folded name. A worker must be idle. */
void ddl_job_start(Feed *feed, Barrier *barrier, GPtrArray *tables);

/* Ends the run, and offers the operator to skip or replace the DDL. Takes over `error`. */
void ddl_give_up(Feed *feed, Position position, const Pb__Ddl *ddl, const char *remark, GError *error);
/* A step is known by its text, so that one which has run is not run again when the operator mends the next.
 */
uint64_t ddl_step_id(const GPtrArray *steps, guint index);
