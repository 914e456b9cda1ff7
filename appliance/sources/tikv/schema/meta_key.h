/* The keys under which TiDB keeps the definitions of databases and tables. */
#pragma once

#include "appliance/sources/tikv/codec/keys.h"

#define TIDB_DATABASES_HASH "DBs"
/* With an id, it is a field of that hash, and the name of the hash that holds the database's tables. */
#define TIDB_DATABASE_PREFIX "DB:"

typedef struct {
    int64_t database_id;
    int64_t table_id; /* 0 in a database's own key. */
} TidbMetaKey;

/* Holds all those keys, and the tables' counters. */
TidbKeyRange tidb_definitions_range(void);
/* False for any other key. */
bool tidb_meta_key_read(Slice key, TidbMetaKey *out);
