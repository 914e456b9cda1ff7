/* What row_rules.c compiles and row_filter.c binds to a table. */
#pragma once

#include "appliance/rules/event_names.h"
#include "appliance/rules/row_rules.h"
#include "appliance/rules/table_rules.h"
#include "proto/matcher.h"

typedef struct {
    const Pb__EventFilter *message;
    Matcher *tables;
    EventSet ignored;
    EventSet stopping;
} EventRule;

typedef struct {
    Matcher *tables;
    Matcher *columns;
} ColumnRule;

struct RowRules {
    Pb__Config *config; /* Its transactions are sorted. */
    EventRule *events;  /* One for each event filter. */
    ColumnRule *selectors;
    TableRules *tables;
    char *source_id;
};

bool row_rules_ignore_transaction(const RowRules *rules, uint64_t ts);
