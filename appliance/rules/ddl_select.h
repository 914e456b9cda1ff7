/* Finds the part of a DDL that the table rules and event filters let through. */
#pragma once

#include "appliance/rules/ddl_plan.h"

/* From `original`, sets the plan's `source`, which stays NULL if nothing is wanted, and `is_ignored`.
 * Fails if the wanted part cannot be had without the rest. */
bool ddl_select(const DdlContext *context, DdlPlan *plan, GError **error);

/* What kind of thing the DDL's names stand for. */
CoverKind ddl_cover_kind(const Pb__Ddl *ddl);
bool ddl_context_covers(const DdlContext *context, CoverKind kind, const char *database, const char *table);
