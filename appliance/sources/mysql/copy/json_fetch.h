/* No SQL yields a document's binary JSON, and its text does not tell a DECIMAL from a double, a date or
 * bytes from a string, or an unsigned integer from a signed one. So beside the text the server is asked for
 * notes on just those values, and the document is built again from both. Most documents have no notes. */
#pragma once

#include "appliance/sources/mysql/copy/json_tree.h"

/* The notes are lists such as "2=DECIMAL,7=DATE,". They count from 1 through the members of all objects, or
 * the elements of all arrays, taking the containers in the order in which they open. */
typedef enum {
    JSON_FIELD_TEXT,
    JSON_FIELD_ROOT_TYPE, /* Empty where the text tells. */
    JSON_FIELD_MEMBER_NOTES,
    JSON_FIELD_ELEMENT_NOTES,
    JSON_FIELD_COUNT,
} JsonField;

/* Appends the fields' expressions, for a column that is quoted and qualified. */
void json_fetch_add_sql(const char *column, Buffer *sql);

/* Appends the binary document. False if the fields do not go together. `tree` is only working memory. */
bool json_fetch_rebuild(const Slice fields[static JSON_FIELD_COUNT], JsonTree *tree, Buffer *out);
