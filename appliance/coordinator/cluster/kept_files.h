/* One leg's sink files in etcd, all sealed. One key has the list of them, with the small ones in it, so the
 * set changes as a whole. The pieces of a large file are written first, and only when it has changed. The
 * calls block, and are for one thread at a time. */
#pragma once

#include "appliance/coordinator/cluster/file_set.h"
#include "appliance/coordinator/cluster/membership.h"

/* Every change is made only while this registration stands. */
typedef struct {
    Membership *membership;
    const char *key;
    int64_t revision;
} Registration;

typedef struct KeptFiles KeptFiles;

/* Its keys begin with `prefix`. It takes etcd to have none until it is told otherwise. */
KeptFiles *kept_files_new(Registration registration, const char *prefix);
void kept_files_free(void *kept);

/* `entries` are as from etcd_list, and may have other legs' among them. */
bool kept_files_load(KeptFiles *kept, const GPtrArray *entries, FileSet *set, GError **error);
/* Does not ask etcd if that has this set already. Fails if another appliance has stored one meanwhile. */
bool kept_files_store(KeptFiles *kept, const FileSet *set, GError **error);
