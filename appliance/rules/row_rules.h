/* What a configuration does to one table's rows: it drops some by their kind, their transaction or their
 * values, cuts columns from the rest, and adds the extract columns. Tables go by their names on the source.
 * A row of the initial copy counts as an insert. Threads may share the rules, but not a filter. */
#pragma once

#include "appliance/rules/extraction.h"
#include "proto/message.h"
#include "proto/row.h"

/* A configuration's rules for rows, compiled. */
typedef struct RowRules RowRules;

/* `config` may be NULL, and is not used after the call. */
RowRules *row_rules_new(const Pb__Config *config, GError **error);
/* Gives the id that columns are extracted from, which is otherwise empty. Call it before any other use. */
void row_rules_name_source(RowRules *rules, const char *source_id);
void row_rules_free(RowRules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowRules, row_rules_free)

bool event_filter_has_conditions(const Pb__EventFilter *filter);

typedef enum {
    ROWS_DROP_CHANGES = 1 << 0, /* By kind or value, so the sink may lack a row, or still have one. */
    ROWS_DROP_TRANSACTIONS = 1 << 1,
    ROWS_CUT_COLUMNS = 1 << 2,
    ROWS_ADD_COLUMNS = 1 << 3,
    ROWS_MAY_STOP = 1 << 4,
} RowEffects;

/* A set of RowEffects. 0 means that the table's rows pass untouched, and need no filter. */
unsigned row_rules_effects(const RowRules *rules, const char *database, const char *table);
bool row_rules_keep_column(const RowRules *rules, const char *database, const char *table,
                           const char *column);

/* The Extracted columns that follow the table's own in each row. The caller frees the array. */
GArray *row_rules_extracted(const RowRules *rules, const char *database, const char *table);

/* The rules, bound to one definition of one table. */
typedef struct RowFilter RowFilter;

/* `definition` is a packed Table. Fails if a condition does not fit its columns, or if a column of the
 * primary key would be cut. `rules` must outlive the filter. */
RowFilter *row_filter_new(const RowRules *rules, Slice definition, GError **error);
void row_filter_free(RowFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowFilter, row_filter_free)

/* The packed Table that describes the rows that come out. */
Slice row_filter_definition(const RowFilter *filter);
/* Appends the row to `out`, with its header and its new columns, unless it is dropped. */
bool row_filter_apply(RowFilter *filter, const Row *row, Buffer *out, GError **error);
