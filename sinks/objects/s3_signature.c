#include "sinks/objects/s3_signature.h"

#include <string.h>

enum {
    DATE_LENGTH = sizeof "20260102" - 1,
    DIGEST_SIZE = 32,
};

static int compare_names(const void *a, const void *b) {
    const char *first = *(const char *const *)a;
    const char *second = *(const char *const *)b;
    size_t first_length = strcspn(first, ":");
    size_t second_length = strcspn(second, ":");
    int order = strncmp(first, second, MIN(first_length, second_length));
    return order != 0 ? order : (int)first_length - (int)second_length;
}

/* Each part of the scope is hashed with the key that the part before it gave. */
static char *sign(const char *secret_key, const char *scope, const char *text) {
    g_autofree char *first_key = g_strconcat("AWS4", secret_key, NULL);
    g_auto(GStrv) parts = g_strsplit(scope, "/", -1);
    uint8_t key[DIGEST_SIZE] = {0};
    for (char **part = parts; *part != NULL; part++) {
        g_autoptr(GHmac) hmac = part == parts
                                    ? g_hmac_new(G_CHECKSUM_SHA256, (uint8_t *)first_key, strlen(first_key))
                                    : g_hmac_new(G_CHECKSUM_SHA256, key, sizeof key);
        gsize size = sizeof key;
        g_hmac_update(hmac, (const uint8_t *)*part, -1);
        g_hmac_get_digest(hmac, key, &size);
    }
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, key, sizeof key, text, -1);
}

char *s3_signature(const S3Address *address, const S3Signed *request, GPtrArray *headers) {
    g_ptr_array_sort(headers, compare_names);
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) canonical = g_string_new(NULL);
    g_string_printf(canonical, "%s\n%s\n%s\n", request->method, request->path, request->query);
    for (guint i = 0; i < headers->len; i++) {
        const char *header = headers->pdata[i];
        int length = (int)strcspn(header, ":");
        g_string_append_printf(names, "%s%.*s", i == 0 ? "" : ";", length, header);
        g_string_append_printf(canonical, "%.*s:%s\n", length, header, header + length + strlen(": "));
    }
    g_string_append_printf(canonical, "\n%s\n%s", names->str, request->payload_hash);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, canonical->str, -1);
    g_autofree char *scope =
        g_strdup_printf("%.*s/%s/s3/aws4_request", DATE_LENGTH, request->time, address->region);
    g_autofree char *text = g_strdup_printf("AWS4-HMAC-SHA256\n%s\n%s\n%s", request->time, scope, hash);
    g_autofree char *signature = sign(address->secret_key, scope, text);
    return g_strdup_printf("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                           address->access_key, scope, names->str, signature);
}
