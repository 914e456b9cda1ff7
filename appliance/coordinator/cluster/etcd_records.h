/* The changefeeds of a cluster. A record is sealed whole, so no secret in it can be overlooked.
 *
 * `put` and `remove` succeed only on the elected coordinator, and only if the record is still as this process
 * last saw it: through `list`, `get`, `put` or etcd_records_take. Otherwise they fail with RF_ERROR_PASSING.
 * They return once the view has the change. */
#pragma once

#include "appliance/coordinator/cluster/membership.h"
#include "appliance/coordinator/records.h"

/* It lives as long as the process. */
Records *records_in_etcd(Membership *membership);

/* For the loop's thread; does not block. Reads the record from the view, and leaves *record NULL if there is
 * none. The next change builds on it, so do not call this while an operation works on an older copy. */
bool etcd_records_take(Records *records, const char *id, Pb__Record **record, GError **error);

/* What to tell the author of a definition whose passwords any reader of etcd could unseal; else NULL. */
const char *etcd_records_warning(const Pb__ClusterSettings *settings, const Pb__Changefeed *definition);
