/* Finds the cluster in etcd, or founds it, and checks that this appliance has its secret. */
#pragma once

#include "appliance/coordinator/cluster/membership/keyring.h"
#include "appliance/etcd/etcd.h"

enum {
    IDENTITY_BYTES = 16
};

typedef struct {
    char text[2 * IDENTITY_BYTES + 1];
    int64_t revision; /* Of KEY_FORMAT; 0 while it is not known. */
    Keyring keyring;
} Identity;

/* Blocks. */
bool identity_read(Etcd *etcd, const Pb__ClusterSettings *settings, Identity *identity, GError **error);
