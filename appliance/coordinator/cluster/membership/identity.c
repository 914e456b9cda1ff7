/* The value of KEY_FORMAT is the identity in hexadecimal digits, and then the keyring's check. */
#include "appliance/coordinator/cluster/membership/identity.h"

#include "appliance/coordinator/cluster/keys.h"
#include "appliance/runtime/appliance_id.h"

enum {
    DRAWN_SECRET_BYTES = 32
};

static bool is_given(const Pb__ClusterSettings *settings) {
    return settings->secret.len > 0;
}

/* A secret that is there already stays, since records may be sealed with it. */
static bool add_drawn_secret(Etcd *etcd, EtcdTxn *txn, Buffer *secret, GError **error) {
    g_autoptr(EtcdEntry) kept = NULL;
    if (!etcd_get(etcd, KEY_SECRET, &kept, error))
        return false;
    g_autofree char *drawn = random_hex(DRAWN_SECRET_BYTES);
    buffer_add_slice(secret, kept == NULL || kept->value.size == 0 ? slice_of_text(drawn) : kept->value);
    etcd_txn_if_revision(txn, KEY_SECRET, kept == NULL ? 0 : kept->revision);
    etcd_txn_put(txn, KEY_SECRET, buffer_slice(secret), 0);
    return true;
}

/* It is no failure if another comes first. */
static bool found(Etcd *etcd, const Pb__ClusterSettings *settings, GError **error) {
    g_autoptr(EtcdTxn) txn = etcd_txn_new();
    g_auto(Buffer) secret = {0};
    buffer_add_slice(&secret, slice_of_field(settings->secret));
    if (!is_given(settings) && !add_drawn_secret(etcd, txn, &secret, error))
        return false;
    g_autofree char *text = random_hex(IDENTITY_BYTES);
    Keyring keyring = keyring_derive(buffer_slice(&secret), settings->name, text);
    g_auto(Buffer) value = {0};
    buffer_add_text(&value, text);
    buffer_add(&value, keyring.check, sizeof keyring.check);
    etcd_txn_if_revision(txn, KEY_FORMAT, 0);
    etcd_txn_put(txn, KEY_FORMAT, buffer_slice(&value), 0);
    int64_t revision = 0;
    if (!etcd_commit(etcd, txn, &revision, error))
        return false;
    if (revision != 0)
        g_message("etcd has no cluster \"%s\", so this appliance begins it", settings->name);
    return true;
}

static bool parse(const EtcdEntry *format, Identity *identity, Slice *check) {
    Slice text;
    *check = format->value;
    if (!wire_take(check, sizeof identity->text - 1, &text) || check->size != KEYRING_KEY_BYTES)
        return false;
    *identity = (Identity){.revision = format->revision};
    memcpy(identity->text, text.data, text.size);
    return strspn(identity->text, "0123456789abcdef") == text.size;
}

static bool takes_secret(Identity *identity, const char *name, Slice secret, Slice check) {
    if (secret.size == 0)
        return false;
    identity->keyring = keyring_derive(secret, name, identity->text);
    return slice_equal(check, slice_of(identity->keyring.check, KEYRING_KEY_BYTES));
}

static bool refuse_secret(const Pb__ClusterSettings *settings, bool is_kept_in_etcd, GError **error) {
    if (!is_given(settings))
        return fail(error,
                    "the cluster \"%s\" has a secret that is not in etcd\nhint: Give the --cluster-key-file "
                    "that its other appliances have, or another --cluster-id.",
                    settings->name);
    return fail(error, "--cluster-key-file does not hold the secret of the cluster \"%s\"\nhint: %s",
                settings->name,
                is_kept_in_etcd ? "That cluster was begun without one. Leave the flag out, or give another "
                                  "--cluster-id."
                                : "Copy the file from one of its appliances, or give another --cluster-id.");
}

static bool check_secret(Etcd *etcd, const Pb__ClusterSettings *settings, Identity *identity, Slice check,
                         GError **error) {
    if (takes_secret(identity, settings->name, slice_of_field(settings->secret), check))
        return true;
    g_autoptr(EtcdEntry) kept = NULL;
    g_autoptr(EtcdEntry) format = NULL;
    if (!etcd_get(etcd, KEY_SECRET, &kept, error))
        return false;
    if (!is_given(settings) && kept != NULL && takes_secret(identity, settings->name, kept->value, check))
        return true;
    if (!etcd_get(etcd, KEY_FORMAT, &format, error))
        return false;
    if (format == NULL || format->revision != identity->revision)
        return fail_as(error, RF_ERROR_PASSING, "the cluster's keys were replaced while they were read");
    return refuse_secret(settings, kept != NULL, error);
}

bool identity_read(Etcd *etcd, const Pb__ClusterSettings *settings, Identity *identity, GError **error) {
    g_autoptr(EtcdEntry) format = NULL;
    if (!etcd_get(etcd, KEY_FORMAT, &format, error))
        return false;
    if (format == NULL && (!found(etcd, settings, error) || !etcd_get(etcd, KEY_FORMAT, &format, error)))
        return false;
    if (format == NULL)
        return fail_as(error, RF_ERROR_PASSING, "the cluster's keys were deleted while they were written");
    Slice check;
    if (!parse(format, identity, &check))
        return fail(error,
                    "/ringfeed/%s/" KEY_FORMAT " in etcd is damaged\nhint: Delete that key. The changefeeds "
                    "stay.",
                    settings->name);
    return check_secret(etcd, settings, identity, check, error);
}
