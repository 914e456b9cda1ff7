/* What is known of the helper tables of online schema changes, at each position from the checkpoint on. Rows
 * and the checkpoint lag behind the DDL, so they ask about the past. Pure. */
#pragma once

#include "proto/message.h"
#include "proto/online_ddl.pb-c.h"

typedef struct HelperTables HelperTables;

/* With those that were under way at a saved checkpoint. */
HelperTables *helper_tables_new(const Pb__Mark *checkpoint, GError **error);
void helper_tables_free(HelperTables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HelperTables, helper_tables_free)

/* Positions must not go back. A helper that is read from the tables stays valid until helper_tables_pass. */
void helper_tables_put(HelperTables *tables, const Pb__HelperTable *helper, Position from);
void helper_tables_remove(HelperTables *tables, const char *span, Position from);

/* NULL if the table is no helper there. */
const Pb__HelperTable *helper_tables_at(const HelperTables *tables, const char *span, Position position);
/* All of them there. The caller frees the array. */
GPtrArray *helper_tables_list(const HelperTables *tables, Position position);
/* Whether it is a helper at any position. */
bool helper_tables_know(const HelperTables *tables, const char *span);

/* Forgets what is over at a checkpoint, and appends what that must hold, which may be nothing. */
void helper_tables_pass(HelperTables *tables, uint64_t checkpoint_ts, Buffer *state);
