#include "appliance/config/tree.h"

#include <string.h>

static Node *convert(TreeSource *source, json_t *json, unsigned depth, GError **error);

static bool add_child(TreeSource *source, Node *parent, const char *key, json_t *json, unsigned depth,
                      GError **error) {
    Node *child = convert(source, json, depth + 1, error);
    return child != NULL && node_add(source, parent, key, key == NULL ? 0 : strlen(key), child, error);
}

static Node *convert_container(TreeSource *source, json_t *json, unsigned depth, GError **error) {
    g_autoptr(Node) node =
        node_new(source, json_is_array(json) ? NODE_LIST : NODE_TABLE, 0, depth, "", 0, error);
    if (node == NULL)
        return NULL;
    for (size_t i = 0; i < json_array_size(json); i++) {
        if (!add_child(source, node, NULL, json_array_get(json, i), depth, error))
            return NULL;
    }
    for (void *member = json_object_iter(json); member != NULL;
         member = json_object_iter_next(json, member)) {
        if (!add_child(source, node, json_object_iter_key(member), json_object_iter_value(member), depth,
                       error))
            return NULL;
    }
    return g_steal_pointer(&node);
}

static Node *convert(TreeSource *source, json_t *json, unsigned depth, GError **error) {
    if (json_is_array(json) || json_is_object(json))
        return convert_container(source, json, depth, error);
    if (json_is_string(json))
        return node_new(source, NODE_TEXT, 0, depth, json_string_value(json), json_string_length(json),
                        error);
    if (json == NULL || json_is_null(json))
        return node_new(source, NODE_NULL, 0, depth, "", 0, error);
    NodeKind kind = json_is_boolean(json) ? NODE_BOOL : json_is_integer(json) ? NODE_INTEGER : NODE_OTHER;
    g_autofree char *text = json_dumps(json, JSON_ENCODE_ANY);
    return node_new(source, kind, 0, depth, text, strlen(text), error);
}

Node *tree_from_json(TreeSource *source, const json_t *json, GError **error) {
    return convert(source, (json_t *)json, 0, error); /* Jansson's iterators take no const. */
}
