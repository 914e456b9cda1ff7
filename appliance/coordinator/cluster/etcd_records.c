#include "appliance/coordinator/cluster/etcd_records.h"

#include "appliance/changefeed/uri_mask.h"
#include "appliance/config/secrets.h"
#include "appliance/coordinator/record_parts.h"

/* Revisions of one record's key. */
typedef struct {
    int64_t seen; /* 0 if it did not exist. */
    int64_t written;
    uint64_t losses; /* As of that write. */
} Known;

typedef struct {
    Records records;
    Membership *membership;
    GMutex lock;
    GHashTable *known; /* Known, by id. */
} EtcdRecords;

static char *key_of(const char *id) {
    return g_strconcat(KEYS_RECORDS, id, NULL);
}

static Known known_of(EtcdRecords *records, const char *id) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&records->lock);
    const Known *known = g_hash_table_lookup(records->known, id);
    return known == NULL ? (Known){0} : *known;
}

/* `written` is 0 after a read. */
static void note(EtcdRecords *records, const char *id, int64_t seen, int64_t written) {
    uint64_t losses = membership_losses(records->membership);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&records->lock);
    Known *known = g_hash_table_lookup(records->known, id);
    if (known == NULL && seen == 0 && written == 0)
        return;
    if (known == NULL) {
        known = g_new0(Known, 1);
        g_hash_table_insert(records->known, g_strdup(id), known);
    }
    known->seen = seen;
    if (written != 0)
        *known = (Known){seen, written, losses};
}

static Pb__Record *open_entry(const EtcdRecords *records, const EtcdEntry *entry, GError **error) {
    g_auto(Buffer) packed = {0};
    if (!membership_unseal(records->membership, entry->key, entry->value, &packed, error))
        return NULL;
    const char *id = entry->key + strlen(KEYS_RECORDS);
    g_autoptr(Pb__Record) record = pb__record__unpack(NULL, packed.size, packed.data);
    if (record != NULL && record_is_sound(record) && g_str_equal(record->definition->id, id))
        return g_steal_pointer(&record);
    fail(error,
         "the changefeed %s in etcd cannot be read\nhint: Run the ringfeed that wrote it, or delete its key "
         "and "
         "create it again; it goes on from its sink's checkpoint.",
         id);
    return NULL;
}

static bool list(Records *base, GPtrArray *all, GError **error) {
    EtcdRecords *records = (EtcdRecords *)base;
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(etcd_entry_free);
    if (!etcd_list(membership_etcd(records->membership), KEYS_RECORDS, entries, NULL, error))
        return false;
    for (guint i = 0; i < entries->len; i++) {
        Pb__Record *record = open_entry(records, entries->pdata[i], error);
        if (record == NULL)
            return false;
        g_ptr_array_add(all, record);
    }
    return true;
}

static bool get(Records *base, const char *id, Pb__Record **record, GError **error) {
    EtcdRecords *records = (EtcdRecords *)base;
    g_autofree char *key = key_of(id);
    g_autoptr(EtcdEntry) entry = NULL;
    if (!etcd_get(membership_etcd(records->membership), key, &entry, error))
        return false;
    *record = entry == NULL ? NULL : open_entry(records, entry, error);
    if (entry == NULL)
        note(records, id, 0, 0);
    else if (*record != NULL && (*record)->state == PB__RECORD__STATE__REMOVED)
        note(records, id, entry->revision, 0);
    return entry == NULL || *record != NULL;
}

bool etcd_records_take(Records *base, const char *id, Pb__Record **record, GError **error) {
    EtcdRecords *records = (EtcdRecords *)base;
    g_autofree char *key = key_of(id);
    const EtcdEntry *entry = membership_get(records->membership, key);
    *record = entry == NULL ? NULL : open_entry(records, entry, error);
    if (entry != NULL && *record == NULL)
        return false;
    note(records, id, entry == NULL ? 0 : entry->revision, 0);
    return true;
}

static bool commit(EtcdRecords *records, const char *id, EtcdTxn *txn, bool removes, GError **error) {
    g_autofree char *key = key_of(id);
    int64_t seen = known_of(records, id).seen;
    etcd_txn_if_revision(txn, key, seen);
    membership_guard_registration(records->membership, txn);
    int64_t revision = 0;
    if (!etcd_commit(membership_etcd(records->membership), txn, &revision, error))
        return false;
    if (revision == 0)
        return fail_as(error, RF_ERROR_PASSING,
                       "another appliance has changed the changefeed %s meanwhile, or this one has lost its "
                       "lease\nhint: Try again.",
                       id);
    if (removes && seen == 0) /* The view may never come to that revision. */
        return true;
    note(records, id, removes ? 0 : revision, revision);
    membership_await_view(records->membership, revision);
    return true;
}

bool etcd_records_put_with(Records *base, const Pb__Record *record, EtcdTxn *txn, GError **error) {
    EtcdRecords *records = (EtcdRecords *)base;
    g_autofree char *key = key_of(record->definition->id);
    g_auto(Buffer) packed = {0};
    g_auto(Buffer) sealed = {0};
    message_pack(record, &packed);
    if (!membership_seal(records->membership, key, buffer_slice(&packed), &sealed, error))
        return false;
    etcd_txn_put(txn, key, buffer_slice(&sealed), 0);
    return commit(records, record->definition->id, txn, false, error);
}

bool etcd_records_remove_with(Records *records, const char *id, EtcdTxn *txn, GError **error) {
    g_autofree char *key = key_of(id);
    etcd_txn_delete(txn, key);
    return commit((EtcdRecords *)records, id, txn, true, error);
}

static bool put(Records *records, const Pb__Record *record, GError **error) {
    g_autoptr(EtcdTxn) txn = etcd_txn_new();
    return etcd_records_put_with(records, record, txn, error);
}

static bool remove_key(Records *records, const char *id, GError **error) {
    g_autoptr(EtcdTxn) txn = etcd_txn_new();
    return etcd_records_remove_with(records, id, txn, error);
}

int64_t etcd_records_revision(Records *base, const char *id) {
    EtcdRecords *records = (EtcdRecords *)base;
    Known known = known_of(records, id);
    return known.losses == membership_losses(records->membership) ? known.written : 0;
}

Records *records_in_etcd(Membership *membership) {
    EtcdRecords *records = g_new(EtcdRecords, 1);
    records->records = (Records){.list = list, .get = get, .put = put, .remove = remove_key};
    records->membership = membership;
    records->known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_mutex_init(&records->lock);
    return &records->records;
}

static bool uri_has_secret(const char *uri) {
    g_autofree char *masked = uri_mask(uri);
    return strstr(masked, SECRET_MASK) != NULL;
}

static bool config_has_secret(const Pb__Config *config) {
    if (config == NULL)
        return false;
    g_autoptr(Pb__Config) masked = config_masked(config);
    g_auto(Buffer) packed = {0};
    message_pack(masked, &packed);
    return packed.size > 0 && memmem(packed.data, packed.size, SECRET_MASK, strlen(SECRET_MASK)) != NULL;
}

const char *etcd_records_warning(const Pb__ClusterSettings *settings, const Pb__Changefeed *definition) {
    bool has_secret = uri_has_secret(definition->source_uri) || uri_has_secret(definition->sink_uri) ||
                      config_has_secret(definition->config);
    for (size_t i = 0; i < definition->n_sources; i++)
        has_secret |=
            uri_has_secret(definition->sources[i]->uri) || config_has_secret(definition->sources[i]->config);
    if (!has_secret || settings->secret.len > 0)
        return NULL;
    return "its passwords are sealed with a secret that is in etcd too, so whoever can read etcd can read "
           "them\nhint: Use password-file or password-env, or begin the cluster with --cluster-key-file.";
}
