/* What a source's catalog lists. A listing takes no locks, so it may miss an object that a DDL is changing.
 */
#pragma once

#include "appliance/sources/mysql/copy/inventory.h"
#include "sinks/mysql/client/db.h"

/* The names of all databases, tables, sequences, views and routines. */
DbRows *listing_read(Db *db, GError **error);
/* Returns whether the inventory lacked any. */
bool listing_add_to(DbRows *listing, Inventory *inventory);

/* A new map from spans to the estimated numbers of their rows. It opens every table, so it is slow. */
GHashTable *listing_read_estimates(Db *db, GError **error);
