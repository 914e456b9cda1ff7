/* Reads the definitions from the keys under which TiDB keeps them. */
#pragma once

#include "appliance/sources/tikv/pd/cluster.h"
#include "appliance/sources/tikv/schema/catalog.h"

/* What users see at `ts`. The stream's DDL takes effect where that changes, so the two always fit. */
TidbCatalog *tidb_snapshot_read(TikvCluster *cluster, uint64_t ts, GError **error);

/* Each gives a new definition, or leaves NULL if users see none with that id. */
bool tidb_snapshot_read_database(TikvCluster *cluster, uint64_t ts, int64_t id, TidbJson **definition,
                                 GError **error);
bool tidb_snapshot_read_table(TikvCluster *cluster, uint64_t ts, int64_t database_id, int64_t id,
                              TidbJson **definition, GError **error);

/* Adds the tables of one database. */
bool tidb_snapshot_read_tables(TikvCluster *cluster, uint64_t ts, const TidbDatabase *database,
                               TidbCatalog *catalog, GError **error);

/* Appends the number that every step of a job raises, as text; nothing if the cluster has none. */
bool tidb_snapshot_read_version(TikvCluster *cluster, uint64_t ts, Buffer *version, GError **error);
