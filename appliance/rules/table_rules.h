/* Which tables a changefeed takes, and under which names. */
#pragma once

#include "appliance/rules/extraction.h"

/* Any thread may use one. */
typedef struct TableRules TableRules;

/* `config` may be NULL, and need not outlive the result. */
TableRules *table_rules_new(const Pb__Config *config, GError **error);
void table_rules_free(TableRules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableRules, table_rules_free)

/* Views and sequences count as tables. None of these wants an internal database. */
bool table_rules_want_table(const TableRules *rules, const char *database, const char *table);
bool table_rules_want_span(const TableRules *rules, const char *span);
/* Some table of it may be wanted. */
bool table_rules_want_database(const TableRules *rules, const char *database);
/* A rule like `db.*` takes it, so its routines, triggers and events are wanted too. */
bool table_rules_want_whole_database(const TableRules *rules, const char *database);

bool table_rules_have_routes(const TableRules *rules);
/* A table's names in the sink. The caller frees what these give. */
void table_rules_route(const TableRules *rules, const char *database, const char *table,
                       char **target_database, char **target_table);
char *table_rules_route_span(const TableRules *rules, const char *span);
/* The Extracted columns that its route adds to a table's rows. The caller frees the array. */
GArray *table_rules_extract(const TableRules *rules, const char *source_id, const char *database,
                            const char *table);
/* The name in the sink of the database itself, and so of its routines: that of the first route that takes
 * the whole database and does not depend on {table}. */
char *table_rules_route_database(const TableRules *rules, const char *database);

/* Whether several tables of this source may go to `target`, a span under the sink's names. It goes by the
 * form of the routes and not by which tables exist, so it holds for a group's first shard too. */
bool table_rules_merge_into(const TableRules *rules, const char *target);
/* Whether it is so for any target. */
bool table_rules_may_merge(const TableRules *rules);

/* The other databases that some of its tables may go to. */
GPtrArray *table_rules_side_databases(const TableRules *rules, const char *database);

/* The sink's database of this name has all the tables of the source's, under their own names, and no more. */
bool table_rules_mirror_database(const TableRules *rules, const char *database);
/* Routes may bring another database's tables to where this one goes. */
bool table_rules_share_database(const TableRules *rules, const char *database);
/* The span of a wanted table that would go to `target`, or NULL. Where the routes do not tell its database,
 * `likely_database` is tried first; it may be NULL. */
char *table_rules_find_source(const TableRules *rules, const char *target, const char *likely_database);

/* False for one that only picks a topic or a partition. */
bool route_changes_tables(const Pb__Route *route);
/* Checks a route's target-schema or target-table. */
bool route_pattern_check(const char *pattern, GError **error);
