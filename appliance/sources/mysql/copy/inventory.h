/* The objects that a source may have, their definitions, and which of those a DDL has made stale.
 * It does no I/O. */
#pragma once

#include "appliance/rules/table_rules.h"
#include "proto/message.h"

/* In an order in which they can be created. */
typedef enum {
    OBJECT_DATABASE,
    OBJECT_SEQUENCE,
    OBJECT_TABLE,
    OBJECT_PACKAGE,
    OBJECT_PACKAGE_BODY,
    OBJECT_FUNCTION,
    OBJECT_PROCEDURE,
    OBJECT_VIEW,
} ObjectType;

typedef struct {
    ObjectType type; /* Tables, sequences and views share their names, so reading may change it. */
    char *database;
    char *name; /* Empty for a database. */
    char *span;
    char *folded_span;
    bool is_stale;
    Pb__Ddl *ddl;    /* NULL if it does not exist, or is an invalid view. */
    GPtrArray *uses; /* The spans that its definition names. */
    bool is_invalid;
    bool has_doubtful_members; /* SHOW CREATE may have spoilt an ENUM or a SET. */
} SchemaObject;

typedef struct Inventory Inventory;

/* Borrows the rules. */
Inventory *inventory_new(bool has_packages, const TableRules *rules);
void inventory_free(Inventory *inventory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inventory, inventory_free)

/* Adds a stale object. Returns NULL if it is known already or the rules do not want it. */
SchemaObject *inventory_add(Inventory *inventory, ObjectType type, const char *database, const char *name);
/* All the SchemaObjects, borrowed. */
GPtrArray *inventory_objects(const Inventory *inventory);

/* Makes stale what these Ddl messages may have changed, and adds what they may have created. Returns false
 * if one does not tell what it changed, so that everything is stale and must be listed again. */
bool inventory_follow(Inventory *inventory, GPtrArray *statements);

/* A new array of the objects that have a definition, in an order in which those can run. */
GPtrArray *inventory_in_order(const Inventory *inventory);
