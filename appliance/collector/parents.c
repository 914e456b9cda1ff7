#include "appliance/collector/parents.h"

#include "appliance/collector/copy.h"
#include "appliance/collector/groups.h"
#include "proto/span.h"

static bool check_key(const Feed *feed, const ForeignKey *key, GError **error) {
    g_autofree char *child = feed_source_of(feed, key->child, NULL);
    g_autofree char *parent = child == NULL ? NULL : feed_source_of(feed, key->parent, child);
    return child == NULL || parent != NULL ||
           fail(error,
                "%s has a foreign key to %s on the target, among keys that cascade, and no table that the "
                "filter "
                "takes goes there, so its rows cannot be kept right\n"
                "hint: Have the filter take both tables or neither. Or drop that key on the target, and do "
                "without the changes that it cascades.",
                key->child, key->parent);
}

static bool is_being_copied(const Feed *feed, const char *target) {
    const Span *span = feed_find_target(feed, target);
    return span != NULL && span->progress.copy != COPY_DONE;
}

/* Only in memory: until both are copied, which is one commit, every run comes to this again. */
static bool follow_parent(Feed *feed, const ForeignKey *key) {
    if (!is_being_copied(feed, key->parent) || is_being_copied(feed, key->child))
        return false;
    g_autofree char *name = feed_source_of(feed, key->child, NULL);
    if (name == NULL)
        return false;
    Span *child = feed_span(feed, name);
    g_message("%s is copied again, together with its parent %s", key->child, key->parent);
    span_attach(feed, child, position_end_of(feed->resolved_ts));
    copy_note_state(feed, child, COPY_FRESH);
    child->progress.copy = COPY_FRESH;
    child->committed.copy = COPY_FRESH;
    return true;
}

static void check_component(Feed *feed, const Component *component) {
    GError *error = NULL;
    for (guint i = 0; !coverage_is_total(feed->coverage) && i < component->keys->len; i++) {
        if (!check_key(feed, &g_array_index(component->keys, ForeignKey, i), &error)) {
            feed_end(feed, error);
            return;
        }
    }
    for (bool may_spread = g_hash_table_size(feed->copying) > 0; may_spread;) {
        may_spread = false;
        for (guint i = 0; i < component->keys->len; i++)
            may_spread |= follow_parent(feed, &g_array_index(component->keys, ForeignKey, i));
    }
}

void parents_check(Feed *feed, const GArray *foreign_keys) {
    g_autoptr(GHashTable) checked = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < foreign_keys->len; i++) {
        g_autofree char *child = span_fold(g_array_index(foreign_keys, ForeignKey, i).child);
        const Component *component = topology_component(feed->topology, child);
        if (component->cascades && g_hash_table_add(checked, (void *)component))
            check_component(feed, component);
    }
}
