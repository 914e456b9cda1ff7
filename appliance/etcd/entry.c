#include "appliance/etcd/entry.h"

KeySpan key_span_of(const Etcd *etcd, const char *key, bool is_prefix) {
    KeySpan span = {.start = g_strconcat(etcd_root(etcd), key, NULL)};
    span.end = g_strdup(is_prefix ? span.start : "");
    if (is_prefix) /* No text in UTF-8 ends with the highest byte. */
        span.end[strlen(span.end) - 1]++;
    return span;
}

void key_span_clear(KeySpan *span) {
    g_clear_pointer(&span->start, g_free);
    g_clear_pointer(&span->end, g_free);
}

void etcd_entry_free(void *entry) {
    if (entry == NULL)
        return;
    g_free(((EtcdEntry *)entry)->key);
    g_free(entry);
}

bool value_is_ours(const Etcdpb__Pair *pair) {
    return pair->value.len > 0 && pair->value.data[0] >= ETCD_VALUE_FORMAT && pair->value.data[0] < ' ';
}

/* A zero byte would cut it short, so that it could pass for another. */
static char *relative_key(const ProtobufCBinaryData *key, size_t root_size) {
    size_t size = key->len - root_size;
    char *text = g_malloc0(size + 1);
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(key->data[root_size + i] < ' ' ? '?' : key->data[root_size + i]);
    return text;
}

static bool check_pair(const char *root, const Etcdpb__Pair *pair, GError **error) {
    if (pair == NULL || pair->changed_revision <= 0 || pair->key.len < strlen(root) ||
        memcmp(pair->key.data, root, strlen(root)) != 0)
        return fail_as(error, RF_ERROR_PASSING,
                       "etcd sent a key that was not asked for\nhint: Check that --etcd names an etcd.");
    if (!value_is_ours(pair) || pair->value.data[0] == ETCD_VALUE_FORMAT)
        return true;
    g_autofree char *key = remote_text(slice_of_field(pair->key));
    return fail(
        error,
        "%s in etcd has format %u, and this ringfeed reads up to %d\nhint: Run the newer ringfeed that "
        "wrote it.",
        key, pair->value.data[0], ETCD_VALUE_FORMAT);
}

EtcdEntry *entry_of_pair(const Etcd *etcd, const Etcdpb__Pair *pair, GError **error) {
    if (!check_pair(etcd_root(etcd), pair, error))
        return NULL;
    size_t size = value_is_ours(pair) ? pair->value.len - 1 : 0;
    EtcdEntry *entry = g_malloc0(sizeof *entry + size + 1);
    if (size > 0)
        memcpy(entry + 1, pair->value.data + 1, size);
    *entry = (EtcdEntry){.key = relative_key(&pair->key, strlen(etcd_root(etcd))),
                         .value = slice_of(entry + 1, size),
                         .revision = pair->changed_revision,
                         .lease = pair->lease};
    return entry;
}
