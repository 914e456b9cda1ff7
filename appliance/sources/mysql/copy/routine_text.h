/* SHOW CREATE gives a routine's parameters and body in the character set of the client that created it,
 * but the parts that the server writes itself in UTF-8. */
#pragma once

#include "appliance/sources/mysql/query_event.h"
#include "sinks/mysql/client/db.h"

/* Appends the statement's text with all of it in the client's character set. */
bool routine_text_recode(Db *db, const QueryEvent *statement, Buffer *out, GError **error);
