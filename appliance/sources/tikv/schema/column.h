/* What a column's JSON says of its type. */
#pragma once

#include "appliance/sources/tikv/schema/fields.h"
#include "proto/message.h"

typedef enum {
    TIDB_NOT_NULL = 1,
    TIDB_PRIMARY_KEY = 2,
    TIDB_UNSIGNED = 32,
    TIDB_ZEROFILL = 64,
    TIDB_AUTO_INCREMENT = 512,
    TIDB_ON_UPDATE_NOW = 8192,
} TidbColumnFlag;

/* The column that a part of an index is on, or NULL. */
const TidbJson *tidb_column_of_part(const TidbJson *definition, const TidbJson *part);

bool tidb_column_has(const TidbJson *column, TidbColumnFlag flag);
/* Public, and not the hidden column of an index on an expression. */
bool tidb_column_is_visible(const TidbJson *column);
bool tidb_column_is_virtual(const TidbJson *column);

/* A new message; free it with message_free. */
Pb__Column *tidb_column_describe(const TidbJson *column, GError **error);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Column, message_free)

/* The name of a known type in SQL, without its length. */
const char *tidb_column_type_name(const TidbJson *column);
/* Whether it has a character set other than binary. */
bool tidb_column_is_text(const TidbJson *column);
