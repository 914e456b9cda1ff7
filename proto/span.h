/* A span is the part of a source's stream that belongs to one table. Its name is the table's, quoted as in
 * SQL, so it is unambiguous and can go into a statement or a message as it is. */
#pragma once

#include <stdbool.h>

/* The span that holds a source's DDL. */
#define SPAN_DDL ""

/* The caller frees what these return. */
char *quote_name(const char *name);
char *span_name(const char *database, const char *table);

/* The name without regard to case. Servers differ in whether case counts, so barriers and groups take
 * tables that differ only in case for one. */
char *span_fold(const char *span);

/* Gives back the two names. False if `span` is not a table's. */
bool span_split(const char *span, char **database, char **table);

/* Its start, up to and including the dot: "`shop`.". Empty if `span` is not a table's. */
char *span_database_prefix(const char *span);
bool span_is_in(const char *span, const char *database);

/* Whether ringfeed leaves the database alone: it is the server's own, or ringfeed's. */
bool database_is_internal(const char *database);
