#include "appliance/config/tree.h"

#include <string.h>

enum {
    NODE_COST = 32,
    EXPANDED_BYTES_MAX = 4 * TREE_BYTES_MAX,
};

bool tree_fail(const TreeSource *source, unsigned line, GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (line == 0)
        return fail(error, "%s: %s", source->name, message);
    return fail(error, "%s:%u: %s", source->name, line, message);
}

static bool take_text(TreeSource *source, unsigned line, const char *text, size_t size, GError **error) {
    if (memchr(text, '\0', size) != NULL)
        return tree_fail(source, line, error, "a NUL character is not allowed\nhint: Remove it.");
    source->bytes += NODE_COST + size;
    return source->bytes <= EXPANDED_BYTES_MAX ||
           tree_fail(source, line, error,
                     "the configuration holds too much, counting what aliases and imports bring in\nhint: "
                     "Use wildcards in place of long lists.");
}

Node *node_new(TreeSource *source, NodeKind kind, unsigned line, unsigned depth, const char *text,
               size_t text_size, GError **error) {
    if (depth > TREE_DEPTH_MAX) {
        tree_fail(source, line, error,
                  "values are nested more than %d deep\nhint: No key takes such a value; remove it.",
                  TREE_DEPTH_MAX);
        return NULL;
    }
    if (!take_text(source, line, text, text_size, error))
        return NULL;
    Node *node = g_new0(Node, 1);
    node->kind = kind;
    node->line = line;
    node->text = g_strndup(text, text_size);
    node->children = g_ptr_array_new_with_free_func((GDestroyNotify)node_free);
    return node;
}

void node_free(Node *node) {
    if (node == NULL)
        return;
    g_free(node->key);
    g_free(node->text);
    g_ptr_array_unref(node->children);
    g_free(node);
}

bool node_add(TreeSource *source, Node *parent, const char *key, size_t key_size, Node *child,
              GError **error) {
    g_ptr_array_add(parent->children, child);
    child->key = g_strndup(key, key_size);
    return key == NULL || take_text(source, child->line, key, key_size, error);
}

Node *node_child(const Node *table, const char *key) {
    for (guint i = 0; i < table->children->len; i++) {
        Node *child = table->children->pdata[i];
        if (g_strcmp0(child->key, key) == 0)
            return child;
    }
    return NULL;
}
