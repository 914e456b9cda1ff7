#pragma once

#include "sinks/mysql/client/db.h"
#include "sinks/sink.h"

/* Appends the foreign keys that the tables in `spans` have, or all tables if it is NULL. */
bool foreign_keys_read(Db *db, const GPtrArray *spans, GArray *keys, GError **error);
