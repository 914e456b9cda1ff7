#include "appliance/coordinator/cluster/membership/registration.h"

#include "appliance/runtime/appliance_id.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Member, message_free)

static char *folder_key(const Shared *shared) {
    return g_strconcat(KEYS_FOLDERS, shared->settings->appliance_id, NULL);
}

static char *folder_mark(const Shared *shared) {
    return data_dir_mark(process_settings(shared->process)->data_dir);
}

/* This appliance holds the folder's lock, so every process of one that ran there before is gone. */
static bool ran_in_this_folder(const Shared *shared, const EtcdEntry *member, bool *did, GError **error) {
    g_autofree char *key = folder_key(shared);
    g_autofree char *mark = folder_mark(shared);
    g_autoptr(EtcdEntry) folder = NULL;
    if (!etcd_get(shared->etcd, key, &folder, error))
        return false;
    *did = folder != NULL && folder->lease == member->lease && mark[0] != '\0' &&
           slice_equal(folder->value, slice_of_text(mark));
    return true;
}

static bool refuse_twin(const Shared *shared, const EtcdEntry *entry, GError **error) {
    g_autoptr(Pb__Member) member = pb__member__unpack(NULL, entry->value.size, entry->value.data);
    return fail(error,
                "the appliance at %.100s runs with this one's id %s, so one data folder is a copy of the "
                "other\nhint: Give this one an empty --data-dir. The changefeeds are in etcd.",
                member == NULL ? "another address" : member->address, shared->settings->appliance_id);
}

/* After a reboot or a move of the folder, only time tells a predecessor from a twin. */
static bool watch_rival(const Shared *shared, Rival *rival, const EtcdEntry *member, GError **error) {
    if (member->lease == 0)
        return fail(error, "/ringfeed/%s/%s in etcd has no lease\nhint: Delete that key.",
                    shared->settings->name, member->key);
    EtcdLeaseState state;
    int64_t asked_ms = monotonic_ms();
    if (!etcd_lease_describe(shared->etcd, member->lease, &state, error))
        return false;
    if (rival->lease != member->lease && state.left_s > 0)
        g_message("an earlier lease still holds this appliance's id, so it waits for that to end");
    return !rival_observe(rival, member->lease, state, asked_ms, monotonic_ms()) ||
           refuse_twin(shared, member, error);
}

bool registration_make_room(Shared *shared, Claim *claim, bool *is_free, GError **error) {
    g_autoptr(EtcdEntry) member = NULL;
    if (!etcd_get(shared->etcd, shared->member_key, &member, error))
        return false;
    *is_free = member == NULL;
    if (*is_free)
        return true;
    bool is_predecessor = false;
    if (!claim->has_held_id && !ran_in_this_folder(shared, member, &is_predecessor, error))
        return false;
    if (!is_predecessor)
        return watch_rival(shared, &claim->rival, member, error);
    g_message("this appliance ends the lease of its last run");
    *is_free = etcd_lease_revoke(shared->etcd, member->lease, error);
    return *is_free;
}

/* The host of --addr may be a wildcard. */
static char *api_address(const Shared *shared) {
    const char *host = shared->settings->peer_host;
    const char *given = process_settings(shared->process)->address;
    if (!g_regex_match_simple("^([0.]+|\\[[0:]+\\]):", given, G_REGEX_RAW, 0))
        return g_strdup(given);
    return g_strdup_printf(strchr(host, ':') == NULL ? "%s%s" : "[%s]%s", host, strrchr(given, ':'));
}

bool registration_write(Shared *shared, int64_t lease, bool *is_written, GError **error) {
    g_autofree char *address = api_address(shared);
    Pb__Member member = PB__MEMBER__INIT;
    member.id = shared->settings->appliance_id;
    member.address = address;
    member.peer_address = shared->settings->peer_address;
    member.version = RINGFEED_VERSION;
    g_autofree char *key = folder_key(shared);
    g_autofree char *mark = folder_mark(shared);
    g_autoptr(EtcdTxn) txn = etcd_txn_new();
    etcd_txn_if_revision(txn, KEY_FORMAT, shared_identity(shared).revision);
    etcd_txn_if_revision(txn, shared->member_key, 0);
    etcd_txn_put_message(txn, shared->member_key, &member, lease);
    etcd_txn_put(txn, key, slice_of_text(mark), lease);
    int64_t revision = 0;
    bool is_answered = etcd_commit(shared->etcd, txn, &revision, error);
    *is_written = revision != 0;
    return is_answered;
}
