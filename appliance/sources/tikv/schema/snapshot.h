/* Reads the definitions from the keys under which TiDB keeps them. */
#pragma once

#include "appliance/sources/tikv/pd/cluster.h"
#include "appliance/sources/tikv/schema/catalog.h"

/* What users see at `ts`. The stream's DDL takes effect where that changes, so the two always fit. */
TidbCatalog *tidb_snapshot_read(TikvCluster *cluster, uint64_t ts, GError **error);

/* Appends a text that changes whenever a definition does; nothing if the cluster keeps no version. */
bool tidb_snapshot_read_version(TikvCluster *cluster, uint64_t ts, Buffer *version, GError **error);
