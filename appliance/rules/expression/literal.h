/* Reads the numbers, strings and constants of an expression. */
#pragma once

#include "appliance/rules/expression/term.h"
#include "appliance/sources/mysql/sql_lexer.h"

/* Leaves *out NULL, and takes nothing, if no literal comes next. */
bool literal_parse(SqlLexer *lexer, Term **out, GError **error);
