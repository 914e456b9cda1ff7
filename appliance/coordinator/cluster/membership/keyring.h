/* What is derived from a cluster's secret, and the sealing of values. Pure. */
#pragma once

#include "proto/buffer.h"
#include "proto/error.h"

enum {
    KEYRING_KEY_BYTES = 32
};

typedef struct {
    uint8_t seal[KEYRING_KEY_BYTES];  /* Does not depend on the identity, so records outlast a new one. */
    uint8_t link[KEYRING_KEY_BYTES];  /* For the links between appliances. */
    uint8_t check[KEYRING_KEY_BYTES]; /* Public: it tells whether two have the same secret. */
} Keyring;

/* `name` is the cluster's, and `identity` is drawn when its keys are first written. */
Keyring keyring_derive(Slice secret, const char *name, const char *identity);

/* Each appends to `out`. `key` is where the value is stored. */
void keyring_seal(const Keyring *keyring, const char *key, Slice plain, Buffer *out);
/* False, with nothing appended, if it is damaged or was sealed for another secret or key. */
bool keyring_unseal(const Keyring *keyring, const char *key, Slice sealed, Buffer *out);
