/* The DDL that event filters leave out or stop at, by its kind or its text. */
#pragma once

#include "proto/message.h"

typedef struct DdlRules DdlRules;

/* `config` may be NULL, and need not outlive the result. Its table rules and routes are checked too. */
DdlRules *ddl_rules_new(const Pb__Config *config, GError **error);
void ddl_rules_free(DdlRules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DdlRules, ddl_rules_free)

typedef enum {
    DDL_KEPT,
    DDL_IGNORED,
    DDL_PARTLY_IGNORED, /* Some clauses of an ALTER are, and some are not. */
} DdlVerdict;

/* What the filters for one of its names say. `table` is empty for a database or what belongs to one. */
DdlVerdict ddl_rules_judge(const DdlRules *rules, const Pb__Ddl *ddl, const char *database,
                           const char *table);
/* As ddl_changes, with 0 in place of each change that those filters keep. */
GArray *ddl_rules_ignored_changes(const DdlRules *rules, const Pb__Ddl *ddl, const char *database,
                                  const char *table);
/* Whether a filter for that name stops the changefeed at it. Ask only about one that is not ignored. */
bool ddl_rules_stop_at(const DdlRules *rules, const Pb__Ddl *ddl, const char *database, const char *table);
/* Whether a DDL that removes rows may be ignored, so that the sink keeps rows whose keys come again. */
bool ddl_rules_may_keep_rows(const DdlRules *rules, const char *database, const char *table);

/* Checks one regular expression of ignore-sql, keep-sql or stop-sql. */
bool ddl_pattern_check(const char *pattern, GError **error);
