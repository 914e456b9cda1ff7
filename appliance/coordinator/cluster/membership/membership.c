/* The loop's side of membership: the view, this appliance's standing in it, and the election. */
#include "appliance/coordinator/cluster/membership.h"

#include "appliance/coordinator/cluster/membership/keeper.h"
#include "appliance/coordinator/cluster/membership/view.h"
#include "appliance/coordinator/cluster/membership/writer.h"

enum {
    LEAVE_WAIT_MS = 2000,
    NO_SUCH_REVISION = -1,
};

struct Membership {
    Shared shared;
    MembershipHandlers handlers;
    void *owner;
    GAsyncQueue *news;
    Writer *writer;
    View view;
    Standing standing; /* The loop's copy, which needs no lock. */
    char *trouble;
    bool is_candidate;
    bool is_voting; /* A write to KEY_ELECTED is on its way. */
    int64_t next_vote_ms;
    int64_t leaves_by_ms; /* 0 unless it is leaving. */
};

Membership *membership_start(Process *process, const MembershipHandlers *handlers, void *owner,
                             GError **error) {
    const Pb__ClusterSettings *settings = process_settings(process)->cluster;
    Etcd *etcd = etcd_new(settings, error);
    if (etcd == NULL)
        return NULL;
    Membership *membership = g_new(Membership, 1);
    *membership = (Membership){
        .handlers = *handlers, .owner = owner, .news = g_async_queue_new(), .is_candidate = true};
    view_init(&membership->view);
    Shared *shared = &membership->shared;
    shared->process = process;
    shared->settings = settings;
    shared->etcd = etcd;
    shared->member_key = g_strconcat(KEYS_MEMBERS, settings->appliance_id, NULL);
    g_mutex_init(&shared->lock);
    g_cond_init(&shared->changed);
    membership->writer = writer_start(shared);
    keeper_start(shared);
    watcher_start(shared, membership->news);
    return membership;
}

static Standing current_standing(const Membership *membership) {
    int64_t lease = (int64_t)ledger_get(&shared_ledger(&membership->shared)->lease_id);
    const EtcdEntry *member = view_get(&membership->view, membership->shared.member_key);
    if (lease == 0 || lease == membership->shared.void_lease || member == NULL || member->lease != lease)
        return (Standing){0};
    const EtcdEntry *elected = view_get(&membership->view, KEY_ELECTED);
    return (Standing){lease, member->revision,
                      elected != NULL && elected->lease == lease ? elected->revision : 0};
}

/* True if it has changed. */
static bool renew_standing(Membership *membership) {
    Standing earlier = membership->standing;
    Standing standing = membership->standing = current_standing(membership);
    if (standing.election_revision != 0 && standing.election_revision != earlier.election_revision)
        g_message("this appliance is the elected coordinator");
    Shared *shared = &membership->shared;
    SHARED_LOCKED(shared);
    if (standing.lease == earlier.lease && shared->view_revision == membership->view.revision &&
        shared->losses == membership->view.losses)
        return false;
    shared->standing = standing;
    shared->view_revision = membership->view.revision;
    shared->losses = membership->view.losses;
    shared->is_in_doubt |= earlier.lease != 0 && standing.lease == 0;
    g_cond_broadcast(&shared->changed);
    return true;
}

/* A restored etcd may bring the lease back with assignments of old, whose terms the targets' fences refuse. A
 * new registration ends those tenures, and the next terms come from the clock. */
static void void_lease(Membership *membership) {
    g_warning("etcd has lost data, or its cluster has been begun anew");
    if (membership->standing.lease != 0)
        membership->shared.void_lease = membership->standing.lease;
}

static void take_news(Membership *membership) {
    uint64_t losses = membership->view.losses;
    g_autoptr(GHashTable) changed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (ViewNews *news = NULL; (news = g_async_queue_try_pop(membership->news)) != NULL;) {
        view_apply(&membership->view, news, changed);
        view_news_free(news);
    }
    if (membership->view.losses != losses)
        void_lease(membership);
    if (!renew_standing(membership) && g_hash_table_size(changed) == 0)
        return;
    g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(changed), (GCompareFunc)strcmp);
    for (const GList *key = keys; key != NULL && membership->handlers.on_key != NULL; key = key->next)
        membership->handlers.on_key(membership->owner, key->data);
    if (membership->handlers.on_change != NULL)
        membership->handlers.on_change(membership->owner);
}

static bool awaits_clearance(Shared *shared) {
    SHARED_LOCKED(shared);
    return shared->awaits_clearance;
}

static void clear_if_idle(Membership *membership) {
    if (membership->handlers.has_no_duties != NULL && !membership->handlers.has_no_duties(membership->owner))
        return;
    SHARED_LOCKED(&membership->shared);
    membership->shared.awaits_clearance = false;
    g_cond_broadcast(&membership->shared.changed);
}

static void on_voted(void *data, int64_t revision, const GError *error) {
    (void)error; /* The keeper meets it too, and reports it. */
    Membership *membership = data;
    membership->is_voting = false;
    membership->next_vote_ms = revision == 0 ? monotonic_ms() + RETRY_MS : 0;
}

/* Whoever first writes the key is elected, until its lease ends. */
static void vote(Membership *membership) {
    bool stands =
        membership->is_candidate && membership->leaves_by_ms == 0 && membership->view.elected == NULL;
    bool resigns = !membership->is_candidate && membership_is_elected(membership);
    if (!membership_is_registered(membership) || (!stands && !resigns) || membership->is_voting ||
        monotonic_ms() < membership->next_vote_ms)
        return;
    const EtcdEntry *elected = view_get(&membership->view, KEY_ELECTED);
    EtcdTxn *txn = etcd_txn_new();
    membership_guard_registration(membership, txn);
    etcd_txn_if_revision(txn, KEY_ELECTED, elected == NULL ? 0 : elected->revision);
    if (resigns)
        etcd_txn_delete(txn, KEY_ELECTED);
    else
        etcd_txn_put(txn, KEY_ELECTED, slice_of_text(membership->shared.settings->appliance_id),
                     membership->standing.lease);
    membership->is_voting = true;
    membership_commit(membership, txn, on_voted, membership);
}

void membership_on_turn(Membership *membership) {
    /* Asked before the standing is renewed, so that the owner hears of a lost lease before it clears the
     * next. */
    bool needs_clearance = awaits_clearance(&membership->shared);
    g_free(membership->trouble);
    membership->trouble = shared_trouble(&membership->shared);
    take_news(membership);
    writer_on_turn(membership->writer, membership->view.revision);
    if (needs_clearance)
        clear_if_idle(membership);
    vote(membership);
}

bool membership_has_view(const Membership *membership) {
    return membership->view.revision != 0;
}

int64_t membership_revision(const Membership *membership) {
    return membership->view.revision;
}

const EtcdEntry *membership_get(const Membership *membership, const char *key) {
    return view_get(&membership->view, key);
}

GPtrArray *membership_list(const Membership *membership, const char *prefix) {
    return view_list(&membership->view, prefix);
}

const GPtrArray *membership_members(const Membership *membership) {
    return membership->view.members;
}

const char *membership_cluster(const Membership *membership) {
    return membership->view.identity;
}

const char *membership_elected(const Membership *membership) {
    return membership->view.elected;
}

bool membership_is_registered(const Membership *membership) {
    return membership->standing.lease != 0;
}

bool membership_is_elected(const Membership *membership) {
    return membership->standing.election_revision != 0;
}

const char *membership_trouble(const Membership *membership) {
    return membership->trouble;
}

void membership_set_candidate(Membership *membership, bool is_candidate) {
    membership->is_candidate = is_candidate;
}

void membership_leave(Membership *membership) {
    if (membership->leaves_by_ms != 0)
        return;
    membership->leaves_by_ms = monotonic_ms() + LEAVE_WAIT_MS;
    SHARED_LOCKED(&membership->shared);
    membership->shared.is_leaving = true;
    g_cond_broadcast(&membership->shared.changed);
}

bool membership_has_left(const Membership *membership) {
    return membership->leaves_by_ms != 0 &&
           (membership->shared.has_left || monotonic_ms() >= membership->leaves_by_ms);
}

void membership_commit(Membership *membership, EtcdTxn *txn, MembershipCommitted done, void *data) {
    writer_commit(membership->writer, txn, done, data);
}

Etcd *membership_etcd(const Membership *membership) {
    return membership->shared.etcd;
}

static Standing shared_standing(Membership *membership) {
    SHARED_LOCKED(&membership->shared);
    return membership->shared.standing;
}

int64_t membership_lease(Membership *membership) {
    return shared_standing(membership).lease;
}

uint64_t membership_losses(Membership *membership) {
    SHARED_LOCKED(&membership->shared);
    return membership->shared.losses;
}

void membership_guard(Membership *membership, EtcdTxn *txn) {
    int64_t revision = shared_standing(membership).election_revision;
    etcd_txn_if_revision(txn, KEY_ELECTED, revision == 0 ? NO_SUCH_REVISION : revision);
}

void membership_guard_registration(Membership *membership, EtcdTxn *txn) {
    int64_t revision = shared_standing(membership).member_revision;
    etcd_txn_if_revision(txn, membership->shared.member_key, revision == 0 ? NO_SUCH_REVISION : revision);
}

void membership_await_view(Membership *membership, int64_t revision) {
    Shared *shared = &membership->shared;
    int64_t deadline_us = (monotonic_ms() + VIEW_WAIT_MS) * 1000;
    SHARED_LOCKED(shared);
    while (shared->view_revision < revision &&
           g_cond_wait_until(&shared->changed, &shared->lock, deadline_us))
        continue;
}

static bool require_identity(const Identity *identity, GError **error) {
    return identity->revision != 0 ||
           fail_as(error, RF_ERROR_PASSING,
                   "this appliance has not reached etcd yet\nhint: Start etcd, or check --etcd.");
}

bool membership_seal(Membership *membership, const char *key, Slice plain, Buffer *out, GError **error) {
    Identity identity = shared_identity(&membership->shared);
    if (!require_identity(&identity, error))
        return false;
    keyring_seal(&identity.keyring, key, plain, out);
    return true;
}

bool membership_unseal(Membership *membership, const char *key, Slice sealed, Buffer *out, GError **error) {
    Identity identity = shared_identity(&membership->shared);
    if (!require_identity(&identity, error))
        return false;
    return keyring_unseal(&identity.keyring, key, sealed, out) ||
           fail(
               error,
               "/ringfeed/%s/%s in etcd is damaged, or was sealed with another secret\nhint: Delete that key "
               "and create the changefeed again; it goes on from its sink's checkpoint.",
               membership->shared.settings->name, key);
}
