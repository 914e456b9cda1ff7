/* The locks of transactions that have prewritten and not yet finished. */
#pragma once

#include "appliance/sources/tikv/pd/store_call.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tikv__Lock, message_free)

/* Only reads. Tikv__Lock: one lock each of the few oldest writers that began by `max_ts`, oldest first.
 * TiKV shows none while a prewrite to these keys is on its way, so a later search may find more. */
GPtrArray *locks_find(TikvCluster *cluster, Slice start, Slice end, uint64_t max_ts, GError **error);

/* WRITES TO THE SOURCE: finishes the lock's transaction in its region as the primary key decides, and rolls
 * it back if it has outlived its TTL. One that is alive is left alone, which is no error. */
bool lock_resolve(TikvCluster *cluster, const Tikv__Lock *lock, GError **error);

/* Its key, transaction and age, and a line with a hint. The caller frees it. */
char *lock_describe(const TikvCluster *cluster, const Tikv__Lock *lock, uint64_t now_ts);
