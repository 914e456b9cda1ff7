/* The character sets of MySQL and MariaDB, which a binlog names only by collation id. */
#pragma once

#include "proto/wire.h"

#include <glib.h>

#define COLLATION_BINARY 63

typedef struct Charset Charset;

/* NULL for an id that neither server is known to use. */
const Charset *charset_of_collation(uint32_t collation_id);

/* As both servers spell it in SQL, such as "utf8mb3" or "binary". */
const char *charset_name(const Charset *charset);

/* How many bytes the character at the start of `text` takes, for a lexer: in gbk, big5, sjis and their kin
 * a later byte may look like a backslash or a backtick. At least 1 and at most text.size, which is not 0. */
size_t charset_char_size(const Charset *charset, Slice text);

/* A new UTF-8 string, or NULL if `text` holds a NUL or is not valid in the character set. */
char *charset_to_utf8(const Charset *charset, Slice text);

/* The most bytes that one character takes. */
size_t charset_longest_char(const Charset *charset);
bool charset_is_utf8(const Charset *charset);
/* Whether a text that has only bytes below 0x80 means what it does in ASCII. */
bool charset_keeps_ascii(const Charset *charset);
