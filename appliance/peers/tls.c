#include "appliance/peers/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#define CIPHER_NAME "TLS_AES_128_GCM_SHA256"
#define KEY_IDENTITY "ringfeed"

static const uint8_t cipher_id[] = {0x13, 0x01};

/* OpenSSL takes a pre-shared key in the form of a session to resume. */
static SSL_SESSION *session_of_key(SSL *tls) {
    ClusterLedger *cluster = SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls));
    uint8_t key[LEDGER_SECRET_BYTES];
    for (size_t i = 0; i < sizeof key; i++)
        key[i] = atomic_load(&cluster->link_key[i]);
    const SSL_CIPHER *cipher = SSL_CIPHER_find(tls, cipher_id);
    SSL_SESSION *session = SSL_SESSION_new();
    bool is_made =
        session != NULL && cipher != NULL && SSL_SESSION_set1_master_key(session, key, sizeof key) &&
        SSL_SESSION_set_cipher(session, cipher) && SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION);
    OPENSSL_cleanse(key, sizeof key);
    if (is_made)
        return session;
    SSL_SESSION_free(session);
    return NULL;
}

static int offer_key(SSL *tls, const EVP_MD *digest, const unsigned char **identity, size_t *identity_size,
                     SSL_SESSION **session) {
    (void)digest; /* There is one cipher, and so one digest. */
    *identity = (const unsigned char *)KEY_IDENTITY;
    *identity_size = strlen(KEY_IDENTITY);
    *session = session_of_key(tls);
    return *session != NULL;
}

static int find_key(SSL *tls, const unsigned char *identity, size_t identity_size, SSL_SESSION **session) {
    bool is_ours = slice_equal(slice_of(identity, identity_size), slice_of_text(KEY_IDENTITY));
    *session = is_ours ? session_of_key(tls) : NULL;
    return *session != NULL;
}

static const char *library_reason(void) {
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    return reason == NULL ? "no reason is given" : reason;
}

static bool choose_algorithms(SSL_CTX *context) {
    return SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) &&
           SSL_CTX_set_max_proto_version(context, TLS1_3_VERSION) &&
           SSL_CTX_set_ciphersuites(context, CIPHER_NAME) && SSL_CTX_set1_groups_list(context, "X25519");
}

SSL_CTX *tls_context_new(ClusterLedger *cluster, GError **error) {
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    if (context == NULL || !choose_algorithms(context)) {
        fail(error,
             "could not set up TLS for the links between appliances: %s\nhint: Let OpenSSL's configuration "
             "allow TLS 1.3 with " CIPHER_NAME " and X25519.",
             library_reason());
        SSL_CTX_free(context);
        return NULL;
    }
    SSL_CTX_set_app_data(context, cluster);
    SSL_CTX_set_psk_use_session_callback(context, offer_key);
    SSL_CTX_set_psk_find_session_callback(context, find_key);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_clear_options(context, SSL_OP_ALLOW_NO_DHE_KEX);
    /* Frames carry their sizes, so a cut can pass for nothing but an end. */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_read_ahead(context, true);
    return context;
}

SSL *tls_new(SSL_CTX *context, int fd, bool dials) {
    SSL *tls = SSL_new(context);
    if (tls == NULL || !SSL_set_fd(tls, fd))
        g_error("out of memory for a TLS connection");
    /* No authority is trusted, so a certificate in place of the key is refused. We have none to show. */
    SSL_set_verify(tls, dials ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, NULL);
    if (dials)
        SSL_set_connect_state(tls);
    else
        SSL_set_accept_state(tls);
    return tls;
}

void tls_free(SSL *tls) {
    SSL_free(tls);
}

/* What another library left on this thread would be taken for the next call's failure. */
static void forget_errors(void) {
    ERR_clear_error();
    errno = 0;
}

static TlsResult judge(SSL *tls, int returned, GError **error) {
    int cause = errno;
    int kind = SSL_get_error(tls, returned);
    if (kind == SSL_ERROR_NONE)
        return TLS_DONE;
    if (kind == SSL_ERROR_WANT_READ)
        return TLS_WANTS_READ;
    if (kind == SSL_ERROR_WANT_WRITE)
        return TLS_WANTS_WRITE;
    if (kind == SSL_ERROR_SSL)
        fail(error, "TLS failed: %s", library_reason());
    else if (kind == SSL_ERROR_SYSCALL && cause != 0)
        fail_as(error, RF_ERROR_PASSING, "%s", g_strerror(cause));
    else
        fail_as(error, RF_ERROR_PASSING, "the other end closed it");
    ERR_clear_error();
    return TLS_FAILED;
}

TlsResult tls_shake_hands(SSL *tls, GError **error) {
    forget_errors();
    TlsResult result = judge(tls, SSL_do_handshake(tls), error);
    if (result == TLS_DONE && !SSL_session_reused(tls)) {
        fail(error, "it did not prove that it has the cluster's key");
        result = TLS_FAILED;
    }
    if (result == TLS_FAILED && error_is(*error, RF_ERROR_FATAL))
        error_add_hint(error, "Give every appliance of a cluster the same --cluster-key-file.");
    return result;
}

TlsResult tls_read(SSL *tls, uint8_t *out, size_t room, size_t *count, GError **error) {
    forget_errors();
    return judge(tls, SSL_read_ex(tls, out, room, count), error);
}

TlsResult tls_write(SSL *tls, Slice bytes, size_t *count, GError **error) {
    forget_errors();
    return judge(tls, SSL_write_ex(tls, bytes.data, bytes.size, count), error);
}
