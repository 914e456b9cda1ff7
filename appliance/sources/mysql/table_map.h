/* A table map event: how to read a table's rows, and its definition for the sinks. */
#pragma once

#include "appliance/sources/mysql/binlog_event.h"
#include "appliance/sources/mysql/column.h"

typedef struct {
    size_t column_count;
    size_t json_column_count;
    BinlogColumn *columns;
    Buffer definition; /* A packed Table. */
} TableMap;

/* Both take the event from the database's name on. */
bool table_map_read_names(Slice *map, char **database, char **table);
TableMap *table_map_parse(Slice map, bool is_mariadb, GError **error);
void table_map_free(TableMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableMap, table_map_free)
