/* etcd's leases. The calls are as those of etcd.h. */
#pragma once

#include "appliance/etcd/etcd.h"

typedef struct {
    int64_t left_s;     /* Rounded down; negative if it has ended. */
    uint64_t raft_term; /* A new leader of etcd gives every lease its full time again. */
} EtcdLeaseState;

bool etcd_lease_grant(Etcd *etcd, int64_t ttl_s, int64_t *lease, GError **error);
/* *ttl_s is how long it lasts from now on, or 0 if it has ended. */
bool etcd_lease_renew(Etcd *etcd, int64_t lease, int64_t *ttl_s, GError **error);
bool etcd_lease_describe(Etcd *etcd, int64_t lease, EtcdLeaseState *state, GError **error);
/* Deletes its keys. One that has ended already is no error. */
bool etcd_lease_revoke(Etcd *etcd, int64_t lease, GError **error);
