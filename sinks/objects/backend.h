/* What a kind of object store provides. Keys and prefixes have been checked. */
#pragma once

#include "sinks/objects/object_store.h"

#include <stdatomic.h>

typedef struct {
    ObjectStore *(*clone)(const ObjectStore *store);
    void (*free)(ObjectStore *store);
    /* Replaces an object that has the key only if `is_put` is NULL. */
    bool (*put)(ObjectStore *store, const char *key, Slice bytes, bool *is_put, GError **error);
    bool (*replace)(ObjectStore *store, const char *key, Slice bytes, GError **error);
    bool (*get)(ObjectStore *store, const char *key, size_t most_bytes, Buffer *out, bool *is_found,
                GError **error);
    bool (*exists)(ObjectStore *store, const char *key, bool *is_found, GError **error);
    bool (*delete)(ObjectStore *store, const char *key, GError **error);
    bool (*walk)(ObjectStore *store, const char *prefix, ObjectVisitor visit, void *data, GError **error);
    void (*abandon)(ObjectStore *store); /* NULL if no call can be cut short. */
} ObjectStoreOps;

struct ObjectStore {
    const ObjectStoreOps *ops;
    char *location;
    bool is_for_readers;
    const SinkLease *lease;    /* May be NULL. */
    atomic_bool *is_abandoned; /* Comes with the lease, and is shared by the clones. */
};

/* Whether another appliance may have written here before, or will after. */
bool object_store_is_in_cluster(const ObjectStore *store);
/* To ask right before each step that others would see. */
bool object_store_may_change(const ObjectStore *store, GError **error);

/* `place` is what stands between "://" and "?", decoded and without a final "/". */
ObjectStore *folder_store_open(const char *place, const char *setting, GError **error);
ObjectStore *s3_store_open(const char *place, const char *setting, Parameters *parameters, GError **error);

/* An array of ObjectInfo that owns the keys. */
GArray *object_infos_new(void);
/* Returns false. */
bool object_fail_too_large(const ObjectStore *store, const char *key, size_t most_bytes, GError **error);
