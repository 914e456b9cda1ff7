/* Turns the DDL of gh-ost and pt-online-schema-change into the ALTERs that it stands for. Pure.
 *
 * A tool creates a shadow of the real table, alters and fills it, and renames it into the real table's place.
 * The shadow's statements are held back, and at that cut-over its ALTERs come out under the real name. A
 * table is taken for a helper only on the evidence of how it was created, never by its name alone. */
#pragma once

#include "appliance/rules/helper_names.h"
#include "appliance/rules/helper_tables.h"
#include "appliance/rules/table_rules.h"

typedef struct {
    HelperTables *helpers;
    const HelperNames *names; /* NULL while online-ddl is off: changes that have begun still end. */
    const TableRules *rules;
    bool has_many_sources;
    bool keeps_tables; /* The sink runs DDL, rather than passing it on. */
} OnlineContext;

/* The statements that stand for the DDL at `position`, which for most is just that DDL. The caller frees the
 * array. Sets *refusal if the first cannot be run without doing harm. Call it for each DDL, in order. */
GPtrArray *online_ddl_translate(const OnlineContext *context, Position position, const Pb__Ddl *ddl,
                                GError **refusal);

/* Whether the sink is to get the table's row at that position. Sets *error if it can neither get nor miss it.
 */
bool online_ddl_wants_row(const HelperTables *helpers, const char *span, Position position, GError **error);
/* Whether the table was a helper at this saved checkpoint, so that the sink rightly lacks it. */
bool online_ddl_leaves_out(const Pb__Mark *checkpoint, const char *span);
