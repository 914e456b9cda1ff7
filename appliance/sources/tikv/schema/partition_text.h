/* A table's PARTITION BY clause as MySQL takes it. */
#pragma once

#include "appliance/sources/tikv/schema/fields.h"
#include "proto/buffer.h"

/* Adds nothing for a table without partitions. */
bool tidb_partition_text_add(const TidbJson *definition, Buffer *out, GError **error);
