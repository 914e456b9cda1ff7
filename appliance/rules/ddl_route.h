/* Gives a DDL the sink's names. */
#pragma once

#include "appliance/rules/table_rules.h"
#include "proto/message.h"

/* A copy, whose text is untouched unless a route renames something in it. A view's query is rewritten too,
 * but not the body of a routine, a trigger or an event. */
Pb__Ddl *ddl_route(const TableRules *rules, const Pb__Ddl *ddl, GError **error);
