/* Putting users' text into SQL so that it stays text. */
#pragma once

#include "proto/buffer.h"

/* A quoted string. The session must read statements a byte at a time (binary or UTF-8) and allow
 * backslash escapes, as every session that db_connect opens does. */
void sql_add_string(Buffer *out, Slice text);

/* A literal that is read back as exactly this double. The value must be finite. */
void sql_add_double(Buffer *out, double value);

/* A literal for UTF-8 text, to format into a statement. The caller frees it. */
char *sql_literal(const char *text);
