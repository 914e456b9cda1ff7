/* Writes the statements that make a TiDB definition on MySQL or MariaDB. They are UTF-8, name their database,
 * take backslash escapes, and give TIMESTAMP defaults in UTC. What only TiDB has is left out. */
#pragma once

#include "appliance/sources/tikv/schema/catalog.h"
#include "proto/buffer.h"

/* Each appends one statement. CREATE DATABASE has IF NOT EXISTS. */
void tidb_create_database_text(const TidbDatabase *database, Buffer *out);
void tidb_alter_database_text(const TidbDatabase *database, Buffer *out);
/* CREATE TABLE, VIEW or SEQUENCE, by the table's kind. It fails at what it cannot put into words. */
bool tidb_create_table_text(const TidbTable *table, Buffer *out, GError **error);
