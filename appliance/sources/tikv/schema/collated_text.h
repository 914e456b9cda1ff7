/* A character set that is named alone has one collation in TiDB, such as utf8mb4_bin, and another in MySQL.
 */
#pragma once

#include "appliance/sources/tikv/schema/catalog.h"
#include "proto/buffer.h"

/* Appends an ALTER TABLE's clauses, with a COLLATE after each such name. `altered` is the table after them.
 */
void tidb_collated_text_add(const char *clauses, uint64_t sql_mode, const TidbTable *altered, Buffer *out);
