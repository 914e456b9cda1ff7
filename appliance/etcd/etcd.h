/* A client of etcd's v3 API. The calls block, for a few seconds for each URL at most, and any number of
 * threads may make them at once. Reads are linearizable.
 *
 * Keys are texts, relative to /ringfeed/CLUSTER-ID/. Each value is stored behind a format byte, which callers
 * never see. An error is RF_ERROR_PASSING if etcd may serve later, and else RF_ERROR_FATAL. */
#pragma once

#include "proto/message.h"

enum {
    /* With room to spare, what etcd takes by default. */
    ETCD_TXN_STEPS_MAX = 120, /* Of conditions, and of changes. */
    ETCD_TXN_BYTES_MAX = 1 << 20,
};

typedef struct Etcd Etcd;

typedef struct {
    char *key;
    Slice value;
    int64_t revision; /* Of its last change. Revisions order all changes to all keys. */
    int64_t lease;    /* 0 for none. */
} EtcdEntry;

/* Takes NULL. */
void etcd_entry_free(void *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EtcdEntry, etcd_entry_free)

/* Connects at the first call. It lives as long as the process, and so must `settings`. */
Etcd *etcd_new(const Pb__ClusterSettings *settings, GError **error);

/* Leaves *entry NULL if there is none. */
bool etcd_get(Etcd *etcd, const char *key, EtcdEntry **entry, GError **error);
/* Adds the entries whose keys begin so, in order and all as of one *revision, which may be NULL. */
bool etcd_list(Etcd *etcd, const char *prefix, GPtrArray *entries, int64_t *revision, GError **error);

/* Changes that are made together, if all conditions hold. It copies what it is given, and may change each key
 * only once. Give it a condition that its own success ends: a request that got no answer can arrive late. */
typedef struct EtcdTxn EtcdTxn;

EtcdTxn *etcd_txn_new(void);
void etcd_txn_free(EtcdTxn *txn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EtcdTxn, etcd_txn_free)

/* The key was last changed at that revision; with 0, it does not exist. */
void etcd_txn_if_revision(EtcdTxn *txn, const char *key, int64_t revision);
/* With a lease other than 0, the key ends when that does. */
void etcd_txn_put(EtcdTxn *txn, const char *key, Slice value, int64_t lease);
void etcd_txn_put_message(EtcdTxn *txn, const char *key, const void *message, int64_t lease);
void etcd_txn_delete(EtcdTxn *txn, const char *key);
void etcd_txn_delete_prefix(EtcdTxn *txn, const char *prefix);

/* *revision is that of the changes, or 0 if a condition did not hold. After an error they may or may not have
 * been made. */
bool etcd_commit(Etcd *etcd, const EtcdTxn *txn, int64_t *revision, GError **error);
