/* Tells what a DDL does from the first words of each of its clauses. */
#pragma once

#include "proto/event_kinds.h"
#include "proto/message.h"

/* An EventSet for each change that it makes, and at least one. Each includes the kinds of the whole. */
GArray *ddl_changes(const Pb__Ddl *ddl);
/* All of those together. */
EventSet ddl_events(const Pb__Ddl *ddl);
