#include "appliance/collector/topology.h"

#include "proto/span.h"

typedef struct {
    char *folded;
    GPtrArray *spellings;
    GPtrArray *neighbours; /* Node */
    bool cascades;
    Component *component;
} Node;

struct Topology {
    GHashTable *nodes;
    GHashTable *components; /* A set. */
};

static void node_free(void *data) {
    Node *node = data;
    g_free(node->folded);
    g_ptr_array_unref(node->spellings);
    g_ptr_array_unref(node->neighbours);
    g_free(node);
}

static void component_free(void *data) {
    g_ptr_array_unref(((Component *)data)->tables);
    g_array_unref(((Component *)data)->keys);
    g_free(data);
}

Topology *topology_new(void) {
    Topology *topology = g_new(Topology, 1);
    topology->nodes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, node_free);
    topology->components = g_hash_table_new_full(NULL, NULL, component_free, NULL);
    return topology;
}

void topology_free(Topology *topology) {
    g_hash_table_unref(topology->nodes);
    g_hash_table_unref(topology->components);
    g_free(topology);
}

static Node *node_for(Topology *topology, const char *span) {
    g_autofree char *folded = span_fold(span);
    Node *node = g_hash_table_lookup(topology->nodes, folded);
    if (node == NULL) {
        node = g_new(Node, 1);
        *node = (Node){.folded = g_steal_pointer(&folded),
                       .spellings = g_ptr_array_new_with_free_func(g_free),
                       .neighbours = g_ptr_array_new()};
        g_hash_table_insert(topology->nodes, node->folded, node);
    }
    if (!g_ptr_array_find_with_equal_func(node->spellings, span, g_str_equal, NULL))
        g_ptr_array_add(node->spellings, g_strdup(span));
    return node;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void gather_component(Topology *topology, Node *first) {
    Component *component = g_new0(Component, 1);
    component->tables = g_ptr_array_new();
    component->keys = foreign_keys_new();
    g_hash_table_add(topology->components, component);
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    g_ptr_array_add(reached, first);
    while (reached->len > 0) {
        Node *node = g_ptr_array_remove_index(reached, reached->len - 1);
        if (node->component != NULL)
            continue;
        node->component = component;
        component->cascades |= node->cascades;
        g_ptr_array_add(component->tables, node->folded);
        g_ptr_array_extend(reached, node->neighbours, NULL, NULL);
    }
    g_ptr_array_sort(component->tables, compare_names);
}

static void add_copy(GArray *keys, const ForeignKey *key) {
    ForeignKey copy = {g_strdup(key->child), g_strdup(key->parent), key->cascades};
    g_array_append_val(keys, copy);
}

/* None of the keys' tables has a node yet. */
static void build(Topology *topology, const GArray *keys) {
    for (guint i = 0; i < keys->len; i++) {
        const ForeignKey *key = &g_array_index(keys, ForeignKey, i);
        Node *child = node_for(topology, key->child);
        Node *parent = node_for(topology, key->parent);
        g_ptr_array_add(child->neighbours, parent);
        g_ptr_array_add(parent->neighbours, child);
        child->cascades |= key->cascades;
    }
    for (guint i = 0; i < keys->len; i++) {
        const ForeignKey *key = &g_array_index(keys, ForeignKey, i);
        Node *child = node_for(topology, key->child);
        if (child->component == NULL)
            gather_component(topology, child);
        add_copy(child->component->keys, key);
    }
}

/* Removes the table's component, and adds to `kept` the keys of those in it that are not `replaced`. */
static void take_apart(Topology *topology, const char *span, GHashTable *replaced, GArray *kept) {
    g_autofree char *folded = span_fold(span);
    const Component *component = topology_component(topology, folded);
    if (component == NULL)
        return;
    for (guint i = 0; i < component->keys->len; i++) {
        const ForeignKey *key = &g_array_index(component->keys, ForeignKey, i);
        if (!g_hash_table_contains(replaced, key->child))
            add_copy(kept, key);
    }
    for (guint i = 0; i < component->tables->len; i++)
        g_hash_table_remove(topology->nodes, component->tables->pdata[i]);
    g_hash_table_remove(topology->components, component);
}

void topology_update(Topology *topology, const GPtrArray *children, const GArray *foreign_keys) {
    if (children == NULL) {
        g_hash_table_remove_all(topology->components);
        g_hash_table_remove_all(topology->nodes);
    }
    g_autoptr(GHashTable) replaced = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; children != NULL && i < children->len; i++)
        g_hash_table_add(replaced, children->pdata[i]);
    g_autoptr(GArray) keys = foreign_keys_new();
    for (guint i = 0; children != NULL && i < children->len; i++)
        take_apart(topology, children->pdata[i], replaced, keys);
    for (guint i = 0; i < foreign_keys->len; i++) {
        const ForeignKey *key = &g_array_index(foreign_keys, ForeignKey, i);
        take_apart(topology, key->child, replaced, keys);
        take_apart(topology, key->parent, replaced, keys);
        add_copy(keys, key);
    }
    build(topology, keys);
}

const Component *topology_component(const Topology *topology, const char *folded) {
    const Node *node = g_hash_table_lookup(topology->nodes, folded);
    return node == NULL ? NULL : node->component;
}

const GPtrArray *topology_spellings(const Topology *topology, const char *folded) {
    const Node *node = g_hash_table_lookup(topology->nodes, folded);
    return node == NULL ? NULL : node->spellings;
}

GList *topology_tables(const Topology *topology) {
    return g_hash_table_get_keys(topology->nodes);
}
