/* Reads one key, or many in pages. */
#include "appliance/etcd/entry.h"

enum {
    PAGE_KEYS = 64
};

static Etcdpb__RangeAnswer *read_range(Etcd *etcd, const Etcdpb__Range *range, GError **error) {
    EtcdCall call = {.method = "/etcdserverpb.KV/Range",
                     .request = &range->base,
                     .answer_type = &etcdpb__range_answer__descriptor,
                     .is_urgent = range->end.len == 0};
    return etcd_call(etcd, &call, error);
}

bool etcd_get(Etcd *etcd, const char *key, EtcdEntry **entry, GError **error) {
    g_auto(KeySpan) span = key_span_of(etcd, key, false);
    Etcdpb__Range range = ETCDPB__RANGE__INIT;
    range.key = field_of_text(span.start);
    g_autoptr(Etcdpb__RangeAnswer) answer = read_range(etcd, &range, error);
    *entry = NULL;
    if (answer == NULL || answer->n_pairs == 0)
        return answer != NULL;
    if (!value_is_ours(answer->pairs[0]))
        return fail(error,
                    "%s in etcd was not written by ringfeed\nhint: Delete it, or give another --cluster-id.",
                    span.start);
    *entry = entry_of_pair(etcd, answer->pairs[0], error);
    return *entry != NULL;
}

static bool add_page(const Etcd *etcd, const Etcdpb__RangeAnswer *page, GPtrArray *entries, GError **error) {
    for (size_t i = 0; i < page->n_pairs; i++) {
        EtcdEntry *entry = entry_of_pair(etcd, page->pairs[i], error);
        if (entry == NULL)
            return false;
        g_ptr_array_add(entries, entry);
    }
    return true;
}

bool etcd_list(Etcd *etcd, const char *prefix, GPtrArray *entries, int64_t *revision, GError **error) {
    g_auto(KeySpan) span = key_span_of(etcd, prefix, true);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(etcd_entry_free);
    g_auto(Buffer) next_key = {0};
    Etcdpb__Range range = ETCDPB__RANGE__INIT;
    range.key = field_of_text(span.start);
    range.end = field_of_text(span.end);
    range.limit = PAGE_KEYS;
    for (;;) {
        g_autoptr(Etcdpb__RangeAnswer) page = read_range(etcd, &range, error);
        if (page == NULL || !add_page(etcd, page, found, error))
            return false;
        if (range.revision == 0)
            range.revision = page->header->revision;
        if (!page->has_more || page->n_pairs == 0)
            break;
        next_key.size = 0;
        buffer_add_slice(&next_key, slice_of_field(page->pairs[page->n_pairs - 1]->key));
        buffer_add_byte(&next_key, 0);
        range.key = field_of_slice(buffer_slice(&next_key));
    }
    g_ptr_array_set_free_func(found, NULL);
    g_ptr_array_extend(entries, found, NULL, NULL);
    if (revision != NULL)
        *revision = range.revision;
    return true;
}
