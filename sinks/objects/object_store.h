/* Named runs of bytes in a folder (file:///path) or a bucket (s3://bucket/prefix). Calls block, and a handle
 * belongs to one thread at a time.
 *
 * A key is a relative path: parts joined by "/", none of them empty, "." or "..". Any other is refused.
 *
 * RF_ERROR_PASSING: the store is down, slow or full. A put or a delete may have happened all the same.
 * RF_ERROR_FATAL:   the credential, the bucket or the permissions are wrong.
 * No message holds a credential. */
#pragma once

#include "proto/buffer.h"
#include "sinks/parameters.h"
#include "sinks/sink.h"

typedef struct ObjectStore ObjectStore;

/* Checks the URI, and reaches for nothing yet. `setting` names it in errors, as in "consistent.storage". */
ObjectStore *object_store_open(const char *uri, const char *setting, GError **error);
/* For a URI that has parameters of the caller's too: takes the store's, and leaves the others unchecked. */
ObjectStore *object_store_open_with(const char *uri, const char *setting, Parameters *parameters,
                                    GError **error);
/* Lets whoever may enter a folder read what is put into it from now on, whatever the umask. */
void object_store_admit_readers(ObjectStore *store);
/* In a cluster, it and its later clones change nothing without the lease, which must outlive them, nor once
 * they are abandoned. Call it once. */
void object_store_obey_lease(ObjectStore *store, const SinkLease *lease);
/* A handle for another thread. Any thread may call this, even while `store` is in use. */
ObjectStore *object_store_clone(const ObjectStore *store);
/* Makes the calls on this handle and on all its clones fail soon, if they wait for a server. Any thread may
 * call this, and it does not block. */
void object_store_abandon(ObjectStore *store);
void object_store_free(ObjectStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ObjectStore, object_store_free)

/* The URI without parameters or a final "/". It is safe to show. */
const char *object_store_location(const ObjectStore *store);

/* The object appears whole or not at all, and is durable on return. */
bool object_put(ObjectStore *store, const char *key, Slice bytes, GError **error);
/* The same, for a key that gets new bytes again and again. A call that has failed, or whose process has died,
 * may still reach a server late; it then cannot undo a later one. */
bool object_replace(ObjectStore *store, const char *key, Slice bytes, GError **error);
/* Like object_put, but if the key is taken it changes nothing and leaves *is_put false. */
bool object_put_new(ObjectStore *store, const char *key, Slice bytes, bool *is_put, GError **error);
/* Replaces what `out` holds. An object of more than `most_bytes` is a fatal error. */
bool object_get(ObjectStore *store, const char *key, size_t most_bytes, Buffer *out, bool *is_found,
                GError **error);
bool object_exists(ObjectStore *store, const char *key, bool *is_found, GError **error);
/* Succeeds if there is no such object. */
bool object_delete(ObjectStore *store, const char *key, GError **error);

typedef struct {
    char *key;
    uint64_t size;
    int64_t modified_s; /* Since 1970. */
} ObjectInfo;

/* Returns false, with an error, to end the walk. It may use the store, and delete the object. */
typedef bool (*ObjectVisitor)(const ObjectInfo *object, void *data, GError **error);

/* Visits, in no set order, every object whose key starts with `prefix`, which may be empty or end anywhere.
 */
bool object_walk(ObjectStore *store, const char *prefix, ObjectVisitor visit, void *data, GError **error);
/* The same objects as an array of ObjectInfo, sorted by key. NULL on failure. */
GArray *object_list(ObjectStore *store, const char *prefix, GError **error);
