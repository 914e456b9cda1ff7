/* Makes the Schema message of an inventory whose objects have their definitions. */
#pragma once

#include "appliance/sources/mysql/copy/inventory.h"

/* `estimates` has the numbers of rows by span, or is NULL. The caller frees the result. */
Pb__Schema *inventory_schema(const Inventory *inventory, bool (*has_rows)(const SchemaObject *object),
                             GHashTable *estimates);
