/* HKDF with SHA-256. A sealed value is a random nonce, the text under AES-256-GCM, and the tag. */
#include "appliance/coordinator/cluster/membership/keyring.h"

#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>

enum {
    NONCE_BYTES = 12,
    TAG_BYTES = 16,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY_CTX, EVP_PKEY_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

/* No input can make these steps fail, and going on would store a secret unprotected. */
static void require(int result) {
    if (result <= 0)
        g_error("OpenSSL could not use HKDF or AES-256-GCM");
}

static void derive(Slice secret, const char *salt, const char *purpose, uint8_t *key) {
    g_autoptr(EVP_PKEY_CTX) context = EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, NULL);
    size_t size = KEYRING_KEY_BYTES;
    require(EVP_PKEY_derive_init(context));
    require(EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()));
    require(EVP_PKEY_CTX_set1_hkdf_salt(context, (const uint8_t *)salt, (int)strlen(salt)));
    require(EVP_PKEY_CTX_set1_hkdf_key(context, secret.data, (int)secret.size));
    require(EVP_PKEY_CTX_add1_hkdf_info(context, (const uint8_t *)purpose, (int)strlen(purpose)));
    require(EVP_PKEY_derive(context, key, &size));
}

Keyring keyring_derive(Slice secret, const char *name, const char *identity) {
    Keyring keyring;
    derive(secret, name, "ringfeed seal", keyring.seal);
    derive(secret, identity, "ringfeed link", keyring.link);
    derive(secret, identity, "ringfeed check", keyring.check);
    return keyring;
}

/* Leaves as many bytes at `out` as `text` has, and the tag still to be made or checked. */
static EVP_CIPHER_CTX *run_cipher(const Keyring *keyring, const char *key, const uint8_t *nonce, bool seals,
                                  Slice text, uint8_t *out) {
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    int size = 0;
    require(cipher != NULL);
    require(EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, keyring->seal, nonce, seals));
    require(EVP_CipherUpdate(cipher, NULL, &size, (const uint8_t *)key, (int)strlen(key)));
    if (text.size > 0)
        require(EVP_CipherUpdate(cipher, out, &size, text.data, (int)text.size));
    return cipher;
}

void keyring_seal(const Keyring *keyring, const char *key, Slice plain, Buffer *out) {
    uint8_t *nonce = buffer_reserve(out, NONCE_BYTES + plain.size + TAG_BYTES);
    uint8_t *tag = nonce + NONCE_BYTES + plain.size;
    require(RAND_bytes(nonce, NONCE_BYTES));
    g_autoptr(EVP_CIPHER_CTX) cipher = run_cipher(keyring, key, nonce, true, plain, nonce + NONCE_BYTES);
    int rest = 0;
    require(EVP_CipherFinal_ex(cipher, tag, &rest));
    require(EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, TAG_BYTES, tag));
    out->size += NONCE_BYTES + plain.size + TAG_BYTES;
}

bool keyring_unseal(const Keyring *keyring, const char *key, Slice sealed, Buffer *out) {
    Slice nonce;
    Slice text;
    if (sealed.size < NONCE_BYTES + TAG_BYTES || sealed.size > INT_MAX ||
        !wire_take(&sealed, NONCE_BYTES, &nonce) || !wire_take(&sealed, sealed.size - TAG_BYTES, &text))
        return false;
    uint8_t *plain = buffer_reserve(out, text.size);
    g_autoptr(EVP_CIPHER_CTX) cipher = run_cipher(keyring, key, nonce.data, false, text, plain);
    require(EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, TAG_BYTES, (void *)sealed.data));
    int rest = 0;
    if (EVP_CipherFinal_ex(cipher, plain + text.size, &rest) <= 0)
        return false;
    out->size += text.size;
    return true;
}
