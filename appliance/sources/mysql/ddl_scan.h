/* One scan in progress, shared by ddl_scanner.c (the kind of statement), ddl_scan_table.c (the inside of
 * CREATE and ALTER TABLE) and ddl_scan_names.c. */
#pragma once

#include "appliance/sources/mysql/sql_lexer.h"

typedef struct {
    Slice text;
    SqlLexer lexer;
    ScannedStatement *out;
} Scan;

/* Makes sure that out->names exists. */
GArray *scan_names(Scan *scan);

/* Reads a name that may be qualified, and adds it. False if no readable name comes next. */
bool scan_name(Scan *scan, NameRole role);
/* Leaves the database of an unqualified name NULL, until scan_resolve_names. */
bool scan_unresolved_name(Scan *scan, NameRole role);
void scan_resolve_names(Scan *scan, const char *database);
/* Names with commas between them. */
bool scan_name_list(Scan *scan, NameRole role);
/* Adds a name from tokens already read. `database` is of kind TOKEN_END if the text has none. */
bool scan_add_name(Scan *scan, NameRole role, Token database, Token table);

bool scan_database_name(Scan *scan);
void scan_add_default_database(Scan *scan);

/* Both start at the table's name. */
StatementKind scan_create_table(Scan *scan);
StatementKind scan_alter_table(Scan *scan);
