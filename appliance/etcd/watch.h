/* Follows the changes to the keys with one prefix. A watch is for one thread. */
#pragma once

#include "appliance/etcd/etcd.h"

typedef struct EtcdWatch EtcdWatch;

typedef struct {
    EtcdEntry *entry; /* Without a value if it is deleted. */
    bool is_deleted;
} EtcdChange;

/* Frees its entry too. */
void etcd_change_free(void *change);

/* Of the changes after `revision`, which is that of an etcd_list. */
EtcdWatch *etcd_watch_open(Etcd *etcd, const char *prefix, int64_t revision, GError **error);
void etcd_watch_close(EtcdWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EtcdWatch, etcd_watch_close)

/* Waits a second at most, and adds each EtcdChange of some whole revisions, in order. It fails for good once
 * its server is gone, silent or without a leader, or has compacted what comes next: list the keys again then.
 */
bool etcd_watch_next(EtcdWatch *watch, GPtrArray *changes, GError **error);

/* As etcd_commit, and tells whether a watch of `prefix` will see a change. */
bool etcd_commit_watched(Etcd *etcd, const EtcdTxn *txn, const char *prefix, int64_t *revision,
                         bool *is_watched, GError **error);
