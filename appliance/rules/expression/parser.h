/* From an expression's text to its tree, with MySQL's order of operators. */
#pragma once

#include "appliance/rules/expression/term.h"

Term *parser_parse(const char *text, GError **error);
