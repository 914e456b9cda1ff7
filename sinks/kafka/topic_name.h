/* The names of topics, and the expressions with {schema} and {table} that make them. Pure. */
#pragma once

#include "proto/error.h"

bool topic_name_check(const char *name, GError **error);
bool topic_expression_check(const char *expression, GError **error);
/* A valid name, which the caller frees. */
char *topic_expression_fill(const char *expression, const char *database, const char *table);
