/* TLS 1.3 on a non-blocking socket. Both ends prove that they have the cluster's link key, and an X25519
 * exchange keeps recorded traffic secret even from one who learns that key later. */
#pragma once

#include "proto/error.h"
#include "proto/wire.h"
#include "shm/ledger.h"

#include <openssl/types.h>

typedef enum {
    TLS_DONE,
    TLS_WANTS_READ,
    TLS_WANTS_WRITE,
    TLS_FAILED,
} TlsResult;

/* Each handshake takes the key from `cluster` anew. */
SSL_CTX *tls_context_new(ClusterLedger *cluster, GError **error);
/* The socket stays the caller's. */
SSL *tls_new(SSL_CTX *context, int fd, bool dials);
/* Takes NULL. */
void tls_free(SSL *tls);

/* These set `error` with TLS_FAILED. After a write that has to wait, the next must begin with its bytes. */
TlsResult tls_shake_hands(SSL *tls, GError **error);
TlsResult tls_read(SSL *tls, uint8_t *out, size_t room, size_t *count, GError **error);
TlsResult tls_write(SSL *tls, Slice bytes, size_t *count, GError **error);
