/* Reads the definitions from the keys under which TiDB keeps them. */
#pragma once

#include "appliance/sources/tikv/pd/cluster.h"
#include "appliance/sources/tikv/schema/catalog.h"

/* The schema that the jobs finished up to `ts` have made. `is_settled` may be NULL; it tells that no other
 * job was under way. */
TidbCatalog *tidb_snapshot_read(TikvCluster *cluster, uint64_t ts, bool *is_settled, GError **error);

/* Adds the tables of one database. */
bool tidb_snapshot_read_tables(TikvCluster *cluster, uint64_t ts, const TidbDatabase *database,
                               TidbCatalog *catalog, GError **error);

/* Appends the number that every step of a job raises, as text; nothing if the cluster has none. */
bool tidb_snapshot_read_version(TikvCluster *cluster, uint64_t ts, Buffer *version, GError **error);
