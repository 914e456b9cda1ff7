/* Boils a table's definition down to what reading its rows takes. */
#pragma once

#include "appliance/sources/tikv/codec/row_decoder.h"
#include "appliance/sources/tikv/schema/catalog.h"

/* A new decoder. Virtual columns are left out, since TiDB does not store them. */
TidbDecoder *tidb_table_decoder(const TidbTable *table, GError **error);
