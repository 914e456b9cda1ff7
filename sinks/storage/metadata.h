/* The object that tells readers up to which ts the files are complete. */
#pragma once

#include "sinks/objects/object_store.h"

/* Leaves *ts 0 if there is none. */
bool metadata_read(ObjectStore *store, uint64_t *ts, GError **error);
bool metadata_write(ObjectStore *store, uint64_t ts, GError **error);
