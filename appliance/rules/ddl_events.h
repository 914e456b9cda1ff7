/* Tells what a DDL does from the first words of each of its clauses. */
#pragma once

#include "proto/event_kinds.h"
#include "proto/message.h"

/* Finer kinds, which only filters tell apart. Each comes beside one of EventKind. */
enum {
    EVENT_RENAME_COLUMN = EVENT_TIDB_ONLY + 1,
    EVENT_ADD_CHECK,
    EVENT_TABLE_ENGINE,
    EVENT_REBUILD_PARTITION,
    EVENT_COALESCE_PARTITION,
};

/* An EventSet for each change that it makes, and at least one. Each includes the kinds of the whole. */
GArray *ddl_changes(const Pb__Ddl *ddl);
/* All of those together. */
EventSet ddl_events(const Pb__Ddl *ddl);
/* A new ALTER TABLE that lacks some of its clauses, or NULL if they cannot be cut out. `unwanted` is as from
 * ddl_changes, with 0 in place of each change that stays. */
Pb__Ddl *ddl_without_changes(const Pb__Ddl *ddl, const GArray *unwanted);
