/* Asks a source for one object's definition. */
#pragma once

#include "appliance/sources/mysql/copy/inventory.h"
#include "sinks/mysql/client/collations.h"

typedef struct {
    Db *db; /* Has no default database, so that a view's text names each table's. */
    Collations *collations;
    uint32_t server_collation;
} ShowContext;

/* Replaces the object's definition. The server makes it wait for a DDL that is changing the object, so what
 * it gives is never ahead of the binlog. */
bool show_create(const ShowContext *context, SchemaObject *object, GError **error);
