/* TiDB describes its schema and its DDL jobs in JSON. A field that is missing, null or of another type reads
 * as zero or empty, as it does in TiDB. */
#pragma once

#include "proto/error.h"
#include "proto/wire.h"

#include <jansson.h>

typedef json_t TidbJson;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TidbJson, json_decref)

enum {
    TIDB_STATE_PUBLIC = 5
};

/* A new object. `what` is for the error. */
TidbJson *tidb_json_parse(Slice text, const char *what, GError **error);

int64_t tidb_number_of(const TidbJson *value);
/* A name is an object that has it as it was written, and in lower case. */
const char *tidb_name_of(const TidbJson *value);
/* It may hold NULs. */
Slice tidb_bytes_of(const TidbJson *value);

int64_t tidb_number(const TidbJson *object, const char *key);
const char *tidb_name(const TidbJson *object, const char *key);
const char *tidb_text(const TidbJson *object, const char *key);
bool tidb_flag(const TidbJson *object, const char *key);
/* NULL for null. */
TidbJson *tidb_field(const TidbJson *object, const char *key);

/* Users see a column, an index or a constraint only in this state. */
bool tidb_is_public(const TidbJson *object);

#define tidb_foreach(item, object, key)                                                                      \
    for (TidbJson *item##_list = tidb_field(object, key), *(item) = NULL; item##_list != NULL;               \
         item##_list = NULL)                                                                                 \
        for (size_t item##_index = 0; ((item) = json_array_get(item##_list, item##_index)) != NULL;          \
             item##_index++)

/* TiDB takes names in any case. */
bool tidb_is_same_name(const char *one, const char *other);
