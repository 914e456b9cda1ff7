/* Decides what the sink runs for one DDL of the source. Pure. */
#pragma once

#include "appliance/rules/coverage.h"
#include "appliance/rules/ddl_rules.h"
#include "proto/event_kinds.h"

typedef struct {
    const Coverage *coverage;
    const DdlRules *filters; /* NULL for a planned statement, which is no event. */
    Position position;
    bool keeps_tables; /* The sink runs DDL, rather than passing it on. */
} DdlContext;

typedef struct {
    Pb__Ddl *original;
    Pb__Ddl *source;  /* Its wanted part. */
    Pb__Ddl *routed;  /* That under the sink's names. */
    GPtrArray *steps; /* Statements to run first. */
    bool runs_routed;
    bool is_ignored;     /* By an event filter. The sink only notes that it has passed. */
    EventSet cut_events; /* Of the clauses that an event filter has taken out of `source`. */
    /* First drop the tables that came from its database, which may have others around them in the sink. */
    bool empties_database;
    bool holds_all;     /* It may touch tables that `routed` does not name. */
    bool holds_all_ddl; /* It creates databases that `routed` does not name. */
    GError *refusal;
} DdlPlan;

/* Takes over `ddl`. NULL if it concerns nothing that is wanted. */
DdlPlan *ddl_plan_new(const DdlContext *context, Pb__Ddl *ddl);
/* Puts an operator's statements, or none, in its place. */
void ddl_plan_override(DdlPlan *plan, const Pb__DdlOverride *override);
void ddl_plan_free(DdlPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DdlPlan, ddl_plan_free)
