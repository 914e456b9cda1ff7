/* Boils a table's definition down to what reading its rows takes. */
#pragma once

#include "appliance/sources/tikv/schema/catalog.h"
#include "proto/buffer.h"

/* Appends a packed TidbLayout. Virtual columns are left out, since TiDB does not store them. */
bool tidb_layout_pack(const TidbTable *table, Buffer *out, GError **error);
