/* A column's type and values as text, for any format. */
#pragma once

#include "proto/charset.h"
#include "proto/message.h"

/* CHAR, VARCHAR and BLOB with a character set other than binary. */
bool column_is_text(const Pb__Column *column);

/* Appends the type in lower case: "decimal unsigned", or with `is_full`, "decimal(10,2) unsigned". `charset`
 * is the column's, or NULL if it has none. */
void column_add_type(Buffer *out, const Pb__Column *column, const Charset *charset, bool is_full);

/* Appends "[1,2.5]". False unless the bytes are finite floats. */
bool column_add_vector(Buffer *out, Slice floats);

/* Appends a TIMESTAMP, given as its text in UTC, as the clocks of `zone` showed it. */
void column_add_local_time(Buffer *out, Slice utc, GTimeZone *zone);
