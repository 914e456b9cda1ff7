/* An object store in a new folder, for one test. */
#pragma once

#include "sinks/objects/object_store.h"

#include <unistd.h>

/* The caller frees it. */
static inline char *scratch_uri_new(const char *query) {
    g_autofree char *path = g_dir_make_tmp("ringfeed-objects-XXXXXX", NULL);
    return g_strconcat("file://", path, query, NULL);
}

static inline bool scratch_delete_object(const ObjectInfo *object, void *store, GError **error) {
    return object_delete(store, object->key, error);
}

/* False if anything but objects was left in the folder. */
static inline bool scratch_remove(ObjectStore *store) {
    return object_walk(store, "", scratch_delete_object, store, NULL) &&
           rmdir(object_store_location(store) + strlen("file://")) == 0;
}
