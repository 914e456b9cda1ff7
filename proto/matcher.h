/* A list of rules that picks tables (`db.table`) or columns (one part). A part has wildcards (`*`, `?`,
 * `[a-z]`, `[!a-z]`), or is a `/regex/`, or is quoted; `\` escapes. A rule that starts with `!` excludes, and
 * one that starts with `#` is a comment. The last rule that matches decides; no match excludes.
 * `@file` is refused: whoever reads a configuration file replaces it with that file's lines. */
#pragma once

#include "proto/error.h"

/* Any thread may use one. */
typedef struct Matcher Matcher;

Matcher *matcher_new_tables(char *const *rules, size_t count, bool case_sensitive, GError **error);
/* Case never counts in a column's name. */
Matcher *matcher_new_columns(char *const *rules, size_t count, GError **error);
void matcher_free(Matcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Matcher, matcher_free)

bool matcher_has_table(const Matcher *matcher, const char *database, const char *table);
/* Whether some table could match. NULL stands for a name that is not known. */
bool matcher_may_have(const Matcher *matcher, const char *database, const char *table);
/* Whether some table of the database could match. */
bool matcher_has_database(const Matcher *matcher, const char *database);
/* Whether the rules take the database as a whole, as `db.*` does, whatever single tables they exclude. */
bool matcher_has_whole_database(const Matcher *matcher, const char *database);
/* Whether no rule can exclude any table of the database. */
bool matcher_has_every_table(const Matcher *matcher, const char *database);
/* Whether all its rules spell out the same database. */
bool matcher_names_one_database(const Matcher *matcher);
/* Whether all its rules spell out the same table, in whichever databases. */
bool matcher_names_one_table(const Matcher *matcher);
/* Adds the names that its rules spell out in full, which stay the matcher's. */
void matcher_list_names(const Matcher *matcher, GPtrArray *databases, GPtrArray *tables);
bool matcher_has_column(const Matcher *matcher, const char *column);
