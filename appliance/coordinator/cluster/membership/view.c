#include "appliance/coordinator/cluster/membership/view.h"

#include "appliance/runtime/appliance_id.h"

static int compare_keys(const void *left, const void *right, void *unused) {
    (void)unused;
    return strcmp(left, right);
}

static GTree *new_entries(void) {
    return g_tree_new_full(compare_keys, NULL, NULL, etcd_entry_free);
}

void view_init(View *view) {
    *view = (View){.entries = new_entries(), .members = g_ptr_array_new_with_free_func(message_free)};
}

void view_clear(View *view) {
    g_tree_unref(view->entries);
    g_ptr_array_unref(view->members);
    g_free(view->elected);
}

const EtcdEntry *view_get(const View *view, const char *key) {
    return g_tree_lookup(view->entries, key);
}

GPtrArray *view_list(const View *view, const char *prefix) {
    GPtrArray *found = g_ptr_array_new();
    for (GTreeNode *node = g_tree_lower_bound(view->entries, prefix);
         node != NULL && g_str_has_prefix(g_tree_node_key(node), prefix); node = g_tree_node_next(node))
        g_ptr_array_add(found, g_tree_node_value(node));
    return found;
}

/* After a loss of data, a revision can come twice. */
static bool is_same(const EtcdEntry *entry, const EtcdEntry *other) {
    return other != NULL && entry->revision == other->revision && entry->lease == other->lease &&
           slice_equal(entry->value, other->value);
}

static void note_differences(GTree *entries, GTree *others, GHashTable *changed) {
    for (GTreeNode *node = g_tree_node_first(entries); node != NULL; node = g_tree_node_next(node)) {
        const EtcdEntry *entry = g_tree_node_value(node);
        if (!is_same(entry, g_tree_lookup(others, entry->key)))
            g_hash_table_add(changed, g_strdup(entry->key));
    }
}

/* etcd's own revision does not show that, once others have written enough since. */
static bool has_gone_back(GTree *earlier, GTree *entries) {
    for (GTreeNode *node = g_tree_node_first(entries); node != NULL; node = g_tree_node_next(node)) {
        const EtcdEntry *entry = g_tree_node_value(node);
        const EtcdEntry *known = g_tree_lookup(earlier, entry->key);
        if (known != NULL && entry->revision < known->revision)
            return true;
    }
    return false;
}

static void replace_all(View *view, ViewNews *news, GHashTable *changed) {
    g_autoptr(GTree) earlier = view->entries;
    view->entries = new_entries();
    for (guint i = 0; i < news->all->len; i++) {
        EtcdEntry *entry = g_steal_pointer(&news->all->pdata[i]);
        g_tree_replace(view->entries, entry->key, entry);
    }
    note_differences(earlier, view->entries, changed);
    note_differences(view->entries, earlier, changed);
    if (view->revision != 0 &&
        (news->revision < view->revision || !g_str_equal(news->identity, view->identity) ||
         has_gone_back(earlier, view->entries)))
        view->losses++;
    g_strlcpy(view->identity, news->identity, sizeof view->identity);
}

static void apply_change(View *view, EtcdChange *change, GHashTable *changed) {
    g_hash_table_add(changed, g_strdup(change->entry->key));
    if (change->is_deleted) {
        g_tree_remove(view->entries, change->entry->key);
        return;
    }
    EtcdEntry *entry = g_steal_pointer(&change->entry);
    g_tree_replace(view->entries, entry->key, entry);
}

static bool is_printable(const char *text) {
    return g_regex_match_simple("^[!-~]{0,300}\\z", text, G_REGEX_RAW, 0);
}

/* NULL for what no appliance has written, which would else be given work for ever. */
static Pb__Member *member_of(const EtcdEntry *entry) {
    Pb__Member *member = pb__member__unpack(NULL, entry->value.size, entry->value.data);
    if (member != NULL && entry->lease != 0 && appliance_id_is_valid(member->id) &&
        g_str_equal(member->id, entry->key + strlen(KEYS_MEMBERS)) && is_printable(member->address) &&
        is_printable(member->peer_address) && is_printable(member->version))
        return member;
    message_free(member);
    return NULL;
}

static void read_members(View *view) {
    g_autoptr(GPtrArray) entries = view_list(view, KEYS_MEMBERS);
    g_ptr_array_set_size(view->members, 0);
    for (guint i = 0; i < entries->len; i++) {
        Pb__Member *member = member_of(entries->pdata[i]);
        if (member != NULL)
            g_ptr_array_add(view->members, member);
    }
}

static void read_elected(View *view) {
    const EtcdEntry *entry = view_get(view, KEY_ELECTED);
    g_clear_pointer(&view->elected, g_free);
    if (entry == NULL || entry->lease == 0)
        return;
    g_autofree char *id = g_strndup((const char *)entry->value.data, entry->value.size);
    if (appliance_id_is_valid(id))
        view->elected = g_steal_pointer(&id);
}

void view_apply(View *view, ViewNews *news, GHashTable *changed) {
    bool concerns_members = news->all != NULL;
    if (news->all != NULL)
        replace_all(view, news, changed);
    for (guint i = 0; news->changes != NULL && i < news->changes->len; i++) {
        EtcdChange *change = news->changes->pdata[i];
        concerns_members |= g_str_has_prefix(change->entry->key, KEYS_MEMBERS);
        apply_change(view, change, changed);
    }
    view->revision = news->revision;
    if (concerns_members)
        read_members(view);
    read_elected(view);
}
