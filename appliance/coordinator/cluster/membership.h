/* Keeps this appliance in its cluster: holds its lease, registers it, stands for election, writes
 * ledger->cluster, and has a view of the watched keys. Its own threads talk to etcd and wait for it. What
 * only a person can mend, such as another secret or a newer format, ends the appliance.
 *
 * Coordinator dies: its successor keeps the lease, and with it the registration and the election.
 * Lease is lost:    the appliance may not write, and registers again once it has given up its duties. */
#pragma once

#include "appliance/coordinator/cluster/keys.h"
#include "appliance/etcd/etcd.h"
#include "appliance/runtime/process.h"

typedef struct Membership Membership;

/* Called only from membership_on_turn. */
typedef struct {
    /* That key has been put or deleted; may be NULL. The view is already at the end of a whole revision. At
     * the start it is called for every key. */
    void (*on_key)(void *owner, const char *key);
    /* After a round of on_key, and when membership_is_registered has changed; may be NULL. */
    void (*on_change)(void *owner);
    /* Asked on every turn while a new lease is needed, the first included; NULL always agrees. Whether the
     * collector can no longer act on a duty that it was given under an earlier lease. */
    bool (*has_no_duties)(void *owner);
} MembershipHandlers;

/* Does not block. It lives as long as the process. */
Membership *membership_start(Process *process, const MembershipHandlers *handlers, void *owner,
                             GError **error);

/* The calls from here on are for the loop's thread, and do not block. What they lend is valid until the next
 * membership_on_turn. */

void membership_on_turn(Membership *membership);

/* Whether the view has been read once. Until then it is empty, and says nothing about the cluster. */
bool membership_has_view(const Membership *membership);
/* The view has all changes up to this one. It falls only if etcd has lost data. */
int64_t membership_revision(const Membership *membership);
/* NULL if there is none. */
const EtcdEntry *membership_get(const Membership *membership, const char *key);
/* The EtcdEntry of each key that begins so, in order. The caller frees the array. */
GPtrArray *membership_list(const Membership *membership, const char *prefix);
/* Each Pb__Member, by id. `is_draining` is not set. */
const GPtrArray *membership_members(const Membership *membership);
/* For Duty.cluster; empty without a view. */
const char *membership_cluster(const Membership *membership);
/* The elected appliance's id, or NULL. */
const char *membership_elected(const Membership *membership);

/* The view shows this appliance under the lease that it has now, so the view's duties are its own. It stays
 * true while etcd is silent; lease_is_held tells whether the appliance may write. */
bool membership_is_registered(const Membership *membership);
/* It is registered, and the view shows it elected. Only membership_guard makes that certain. */
bool membership_is_elected(const Membership *membership);
/* Why etcd does not serve, with a hint; NULL while it does. */
const char *membership_trouble(const Membership *membership);

/* It stands for election from the start. One that ceases to also resigns. */
void membership_set_candidate(Membership *membership, bool is_candidate);
/* Ends the lease for good, so that the others need not wait for it. The collector must have stopped. */
void membership_leave(Membership *membership);
/* True two seconds later at most, even if etcd has not answered. */
bool membership_has_left(const Membership *membership);

/* `revision` and `error` are as from etcd_commit. The view has the changes by then, unless its watch lags by
 * seconds. */
typedef void (*MembershipCommitted)(void *data, int64_t revision, const GError *error);
/* Takes `txn`, and commits it on another thread, after those given before. `done` is called from
 * membership_on_turn, and may be NULL. */
void membership_commit(Membership *membership, EtcdTxn *txn, MembershipCommitted done, void *data);

/* The calls from here on are safe on any thread. */

Etcd *membership_etcd(const Membership *membership);
/* The lease under which it is registered, for keys that are to end with it; 0 if it is not. */
int64_t membership_lease(Membership *membership);
/* Adds the condition that this appliance is still elected as the view shows it. If it is not, that never
 * holds.
 */
void membership_guard(Membership *membership, EtcdTxn *txn);
/* The same for its registration: the lease has not been lost since. */
void membership_guard_registration(Membership *membership, EtcdTxn *txn);
/* Rises when etcd turns out to have lost data. Revisions from before then do not compare with later ones. */
uint64_t membership_losses(Membership *membership);
/* Not on the loop's thread. Waits until the view has that revision, or for a few seconds. */
void membership_await_view(Membership *membership, int64_t revision);

/* Each appends to `out`. A sealed value opens only under the same key. Both fail until there is a view. */
bool membership_seal(Membership *membership, const char *key, Slice plain, Buffer *out, GError **error);
bool membership_unseal(Membership *membership, const char *key, Slice sealed, Buffer *out, GError **error);
