/* Makes a Ddl message of what SHOW CREATE has printed. It does no I/O. */
#pragma once

#include "appliance/sources/mysql/copy/inventory.h"
#include "appliance/sources/mysql/query_event.h"

/* Sets the object's `ddl` and `uses`. `statement` has the text, the sql_mode and the collations, and is
 * used up. */
bool definition_set(SchemaObject *object, QueryEvent *statement, bool is_mariadb, uint32_t server_version,
                    GError **error);
