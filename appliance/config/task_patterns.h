/* Turns DM's patterns for names into table rules. A pattern has `*`, `?` and `[a-z]`, or is `~` and a regular
 * expression. */
#pragma once

#include "appliance/config/task_file.h"

bool task_pattern_check(const char *pattern, GError **error);
/* A new rule. An empty `table` stands for every table. */
char *task_pattern_rule(const char *database, const char *table);
/* A new list of rules that takes the tables that a block-allow-list does. `list` may be NULL. */
json_t *task_list_rules(const Node *list);
