#include "appliance/cli/cluster_files.h"

#include <errno.h>
#include <openssl/pem.h>
#include <stdio.h>

enum {
    FILE_BYTES_MAX = 1 << 20,
    SECRET_BYTES_MIN = 32,
    SECRET_BYTES_MAX = 1024,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* It may be a pipe, or a device without an end. */
static bool read_file(const char *flag, const char *path, Buffer *bytes, GError **error) {
    g_autoptr(FILE) file = fopen(path, "re");
    if (file != NULL)
        bytes->size = fread(buffer_reserve(bytes, FILE_BYTES_MAX), 1, FILE_BYTES_MAX, file);
    if (file == NULL || ferror(file))
        return fail(error, "could not read %s \"%s\": %s\nhint: Give a file that this user may read.", flag,
                    path, g_strerror(errno));
    return bytes->size < FILE_BYTES_MAX ||
           fail(error, "%s \"%s\" has 1 MiB or more\nhint: Give the right file.", flag, path);
}

static bool read_text(const char *flag, const char *path, char **text, GError **error) {
    g_auto(Buffer) bytes = {0};
    if (!read_file(flag, path, &bytes, error))
        return false;
    *text = g_strdup(buffer_text(&bytes));
    return true;
}

static X509 *read_certificate(const char *flag, const char *path, char **text, GError **error) {
    if (!read_text(flag, path, text, error))
        return NULL;
    g_autoptr(BIO) input = BIO_new_mem_buf(*text, -1);
    X509 *certificate = PEM_read_bio_X509(input, NULL, NULL, "");
    if (certificate == NULL)
        fail(error, "%s \"%s\" holds no certificate\nhint: Give a PEM file.", flag, path);
    return certificate;
}

static bool read_key(const char *path, X509 *certificate, char **text, GError **error) {
    if (!read_text("--etcd-key", path, text, error))
        return false;
    g_autoptr(BIO) input = BIO_new_mem_buf(*text, -1);
    g_autoptr(EVP_PKEY) key =
        PEM_read_bio_PrivateKey(input, NULL, NULL, ""); /* Or it would ask a terminal. */
    if (key == NULL)
        return fail(error,
                    "--etcd-key \"%s\" holds no private key\nhint: Give a PEM file without a passphrase.",
                    path);
    return X509_check_private_key(certificate, key) == 1 ||
           fail(error, "--etcd-key \"%s\" does not belong to --etcd-cert\nhint: Give that certificate's key.",
                path);
}

bool cluster_files_read_tls(const char *authority, const char *certificate, const char *key,
                            Pb__ClusterSettings *cluster, GError **error) {
    if ((certificate == NULL) != (key == NULL))
        return fail(error, "only one of --etcd-cert and --etcd-key was given\nhint: Give both.");
    if (authority != NULL) {
        g_autoptr(X509) first = read_certificate("--etcd-ca", authority, &cluster->etcd_ca, error);
        if (first == NULL)
            return false;
    }
    if (certificate == NULL)
        return true;
    g_autoptr(X509) own = read_certificate("--etcd-cert", certificate, &cluster->etcd_certificate, error);
    return own != NULL && read_key(key, own, &cluster->etcd_key, error);
}

/* Copies of one file may differ in the white space around it, or in an editor's byte order mark. */
static Slice trimmed(Slice bytes) {
    Slice mark = slice_of_text("\xEF\xBB\xBF");
    if (bytes.size >= mark.size && slice_equal(slice_of(bytes.data, mark.size), mark))
        wire_skip(&bytes, mark.size);
    while (bytes.size > 0 && g_ascii_isspace(bytes.data[0]))
        wire_skip(&bytes, 1);
    while (bytes.size > 0 && g_ascii_isspace(bytes.data[bytes.size - 1]))
        bytes.size--;
    return bytes;
}

bool cluster_files_read_secret(const char *path, Pb__ClusterSettings *cluster, GError **error) {
    if (path == NULL)
        return true;
    g_auto(Buffer) bytes = {0};
    if (!read_file("--cluster-key-file", path, &bytes, error))
        return false;
    Slice secret = trimmed(buffer_slice(&bytes));
    if (secret.size < SECRET_BYTES_MIN || secret.size > SECRET_BYTES_MAX)
        return fail(
            error,
            "--cluster-key-file \"%s\" does not hold %d to %d bytes\nhint: Make one with `openssl rand "
            "-hex 32`, and give every appliance a copy.",
            path, SECRET_BYTES_MIN, SECRET_BYTES_MAX);
    cluster->secret = field_of_slice(slice_of(g_memdup2(secret.data, secret.size), secret.size));
    return true;
}
