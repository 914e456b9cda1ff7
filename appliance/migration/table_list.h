/* The names of a server's replicated tables. */
#pragma once

#include "appliance/rules/table_rules.h"
#include "sinks/mysql/client/db.h"

/* Follows a column that holds a database's name. It saves MariaDB from opening the built-in tables. Case
 * counts, as in database_is_internal. */
#define IS_REPLICATED                                                                                        \
    "NOT IN (_utf8mb4'mysql' COLLATE utf8mb4_bin, _utf8mb4'sys', _utf8mb4'information_schema', "             \
    "_utf8mb4'performance_schema', _utf8mb4'ringfeed_meta')"

/* A new array with a span for each row of a query that selects a database and a name. */
GPtrArray *table_list_query(Db *db, const char *sql, GError **error);
/* The tables and views, without opening any. */
GPtrArray *table_list_names(Db *db, GError **error);
/* Removes those that the rules do not want. Takes and gives NULL too. */
GPtrArray *table_list_keep_wanted(GPtrArray *spans, const TableRules *rules);
/* A new array of the target's names for the source's tables and views that the rules want. */
GPtrArray *table_list_target_names(Db *source, const TableRules *rules, GError **error);
/* A new set of the spans in a list, which it borrows. */
GHashTable *table_list_as_set(const GPtrArray *spans);
