/* The changefeeds of a cluster. A record is sealed whole, so no secret in it can be overlooked.
 *
 * `put` and `remove` succeed only while this appliance is registered, and only if the record is still as this
 * process last wrote or took it, or as `get` found it missing or removed. Otherwise they fail with
 * RF_ERROR_PASSING. They return once the view has the change, or after a few seconds. */
#pragma once

#include "appliance/coordinator/cluster/membership.h"
#include "appliance/coordinator/records.h"

/* It lives as long as the process. */
Records *records_in_etcd(Membership *membership);

/* For the loop's thread; does not block. Reads the record from the view, and leaves *record NULL if there is
 * none. The next change builds on it, so do not call this while an operation works on an older copy. */
bool etcd_records_take(Records *records, const char *id, Pb__Record **record, GError **error);

/* As `put` and `remove`, together with the conditions and changes of `txn`, to which they add. */
bool etcd_records_put_with(Records *records, const Pb__Record *record, EtcdTxn *txn, GError **error);
bool etcd_records_remove_with(Records *records, const char *id, EtcdTxn *txn, GError **error);
/* The revision of this process's last change to that record; 0 if there was none, or etcd has lost it. */
int64_t etcd_records_revision(Records *records, const char *id);

/* What to tell the author of a definition whose passwords any reader of etcd could unseal; else NULL. */
const char *etcd_records_warning(const Pb__ClusterSettings *settings, const Pb__Changefeed *definition);
