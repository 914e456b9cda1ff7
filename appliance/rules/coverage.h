/* From where in the stream the sink has each table. New table rules begin an era at one position: what they
 * add counts from there, and what they leave out ends at once. So a table that is taken out and put back is
 * new again, and never goes on across a gap. Pure. */
#pragma once

#include "appliance/rules/table_rules.h"
#include "proto/message.h"

typedef struct Coverage Coverage;

typedef enum {
    COVER_TABLE, /* Or a view or a sequence. */
    COVER_DATABASE,
    COVER_PROGRAMS, /* A database's routines and events. */
} CoverKind;

/* That of a changefeed that has always had these rules. */
Coverage *coverage_new(const Pb__Config *config, GError **error);
void coverage_free(Coverage *coverage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Coverage, coverage_free)

/* Puts the stored eras, less those that the checkpoint has left behind, before the present rules. */
bool coverage_restore(Coverage *coverage, GBytes *stored, uint64_t checkpoint_ts, GError **error);
/* The present rules are not the last that were stored, and their era has yet to begin. */
bool coverage_has_changed(const Coverage *coverage);
/* Anything in the configuration differs from what was stored. */
bool coverage_is_outdated(const Coverage *coverage);
/* `ts` is a mark's. */
void coverage_begin_era(Coverage *coverage, uint64_t ts);
/* Where the newest era that has begun does so. The ordinals that follow are free for its planned statements.
 */
Position coverage_era_start(const Coverage *coverage);
GBytes *coverage_pack(const Coverage *coverage);
/* The configuration that the changefeed last ran with. The caller frees it with message_free. */
Pb__Config *coverage_read_config(Slice stored, GError **error);

/* The present ones. */
const TableRules *coverage_rules(const Coverage *coverage);
/* No era has a filter or a route. */
bool coverage_is_total(const Coverage *coverage);

/* The position after which the sink has it: zero for always, POSITION_MAX if it is not wanted. */
Position coverage_since(const Coverage *coverage, CoverKind kind, const char *database, const char *table);
Position coverage_of_span(const Coverage *coverage, const char *span);
