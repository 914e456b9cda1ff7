/* The keys of TiCDC's storage layout. The caller frees every text.
 *
 *   metadata
 *   <database>/meta/schema_<version>_<crc>.json
 *   <database>/<table>/meta/schema_<version>_<crc>.json
 *   <database>/<table>/<version>/[<date>/]CDC<number>.<extension>
 *   <database>/<table>/<version>/[<date>/]meta/CDC.index */
#pragma once

#include "sinks/storage/settings.h"

#define LAYOUT_METADATA "metadata"
#define LAYOUT_SCHEMA_PREFIX "meta/schema_"
#define LAYOUT_INDEX "meta/CDC.index"

/* One part of a path. No two names give the same, and none gives one with another meaning. */
char *layout_escape(const char *name);
/* It ends with "/". An empty table gives the database's. */
char *layout_folder(const char *database, const char *table);

char *layout_schema_key(const char *folder, uint64_t version, uint32_t crc);
/* False unless the key is a schema file's. */
bool layout_read_schema_key(const char *key, uint64_t *version, uint32_t *crc);

/* In the codec's time zone. Empty without a date separator. */
char *layout_date(const StorageSettings *settings, int64_t unix_s);
/* It ends with "/". */
char *layout_data_folder(const char *folder, uint64_t version, const char *date);
char *layout_data_name(const StorageSettings *settings, uint64_t number);
/* False unless `name` starts as a data file's does. */
bool layout_read_data_name(const char *name, uint64_t *number);
/* Whether the key is that of a data or index file from a day before `day`. */
bool layout_is_older(const char *key, const char *day);
