/* Text from users' data on its way to a terminal. Pure. The caller frees what these return. */
#pragma once

#include <glib.h>

/* Valid UTF-8 in which each character that a terminal would obey, or that reorders text, is spelt out:
 * "\x1b". */
char *terminal_safe(const char *text);
/* Safe, and exactly `width` columns wide: padded, or cut off with a "~". */
char *terminal_fit(const char *text, unsigned width);
/* Safe lines of at most `width` columns, broken at spaces where there are any. The first begins with `lead`,
 * which is ASCII, and the others with as many spaces. */
void terminal_wrap(GPtrArray *lines, const char *lead, const char *text, unsigned width);
