/* Has the target's server tell what a DDL makes of a table, on an empty one in ringfeed_meta. */
#pragma once

#include "sinks/mysql/shards.h"

/* The calls of ShardOps. */
bool shadow_describe(void *session, const char *table, Pb__Definition **definition, GError **error);
char *shadow_name(const char *key);
Pb__Definition *shadow_try(void *session, const char *whole, const ShadowWork *work, GError **error);

/* What the catalog would say of such a table. Calls with one key must not overlap. */
CatalogTable *shadow_read_catalog(MysqlSink *sink, const char *key, const Pb__Definition *definition,
                                  GError **error);
