/* Between keys and values as callers see them, and as etcd stores them. Only this folder includes it. */
#pragma once

#include "appliance/etcd/client.h"

enum {
    ETCD_VALUE_FORMAT = 1
};

/* One key, or all that begin with it. */
typedef struct {
    char *start;
    char *end; /* Empty for one key. */
} KeySpan;

KeySpan key_span_of(const Etcd *etcd, const char *key, bool is_prefix);
void key_span_clear(KeySpan *span);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KeySpan, key_span_clear)

static inline ProtobufCBinaryData field_of_text(const char *text) {
    return field_of_slice(slice_of_text(text));
}

/* Whether some ringfeed has written it. No format is a printable character. */
bool value_is_ours(const Etcdpb__Pair *pair);
/* A value that is not ours comes out empty: one stray key must not keep a whole range from being read. */
EtcdEntry *entry_of_pair(const Etcd *etcd, const Etcdpb__Pair *pair, GError **error);
