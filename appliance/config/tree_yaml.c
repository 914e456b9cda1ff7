/* Built from libyaml's events and not by its loader, so that the limits hold while the tree grows. */
#include "appliance/config/tree.h"

#include <string.h>
#include <yaml.h>

#define QUOTE_HINT "Put a value that starts with * or ! in quotes, as in '*.*' and '!test.*'."

enum {
    MERGED_KEYS_MAX = 100
};

typedef struct {
    TreeSource *source;
    yaml_parser_t parser;
    yaml_event_t event;
    GHashTable *anchors; /* Name to a copy of its node. */
} YamlReader;

static unsigned event_line(const YamlReader *reader) {
    return (unsigned)reader->event.start_mark.line + 1;
}

static bool advance(YamlReader *reader, GError **error) {
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return true;
    const yaml_parser_t *parser = &reader->parser;
    unsigned line = parser->error == YAML_READER_ERROR ? 0 : (unsigned)parser->problem_mark.line + 1;
    return tree_fail(reader->source, line, error,
                     "this is not valid YAML: %s%s%s\nhint: Indent with spaces. " QUOTE_HINT,
                     parser->problem == NULL ? "it cannot be read" : parser->problem,
                     parser->context == NULL ? "" : " ", parser->context == NULL ? "" : parser->context);
}

static Node *copy_node(TreeSource *source, const Node *from, unsigned depth, GError **error);

static bool add_copy(TreeSource *source, Node *parent, const Node *from, unsigned depth, GError **error) {
    Node *copy = copy_node(source, from, depth, error);
    return copy != NULL &&
           node_add(source, parent, from->key, from->key == NULL ? 0 : strlen(from->key), copy, error);
}

static Node *copy_node(TreeSource *source, const Node *from, unsigned depth, GError **error) {
    g_autoptr(Node) node =
        node_new(source, from->kind, from->line, depth, from->text, strlen(from->text), error);
    for (guint i = 0; node != NULL && i < from->children->len; i++) {
        if (!add_copy(source, node, from->children->pdata[i], depth + 1, error))
            return NULL;
    }
    return g_steal_pointer(&node);
}

static Node *read_node(YamlReader *reader, unsigned depth, GError **error);

/* The message leaves the name out, since it may be a password without quotes. */
static Node *read_alias(YamlReader *reader, unsigned depth, GError **error) {
    const Node *anchored = g_hash_table_lookup(reader->anchors, reader->event.data.alias.anchor);
    if (anchored != NULL)
        return copy_node(reader->source, anchored, depth, error);
    tree_fail(
        reader->source, event_line(reader), error,
        "YAML takes a word that starts with * for an alias, and there is no such anchor\nhint: " QUOTE_HINT);
    return NULL;
}

static Node *read_scalar(YamlReader *reader, unsigned depth, GError **error) {
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
    const char *text = (const char *)reader->event.data.scalar.value;
    NodeKind kind = NODE_TEXT;
    if (reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        reader->event.data.scalar.plain_implicit)
        kind = g_strv_contains(nulls, text) ? NODE_NULL : NODE_PLAIN;
    return node_new(reader->source, kind, event_line(reader), depth, text, reader->event.data.scalar.length,
                    error);
}

static bool read_item(YamlReader *reader, Node *list, unsigned depth, GError **error) {
    Node *item = read_node(reader, depth + 1, error);
    return item != NULL && node_add(reader->source, list, NULL, 0, item, error);
}

static bool read_member(YamlReader *reader, Node *table, unsigned depth, GError **error) {
    if (reader->event.type != YAML_SCALAR_EVENT)
        return tree_fail(reader->source, event_line(reader), error,
                         "a key must be a name\nhint: Write key: value, and quote a value that holds {.");
    g_autoptr(Node) key = read_node(reader, depth + 1, error);
    if (key == NULL || !advance(reader, error))
        return false;
    Node *value = read_node(reader, depth + 1, error);
    if (value == NULL)
        return false;
    value->line = key->line;
    return node_add(reader->source, table, key->text, strlen(key->text), value, error);
}

/* "<<" brings in the keys of a mapping, or of several, that the table does not have itself. */
static bool merge(TreeSource *source, Node *table, const Node *from, unsigned depth, GError **error) {
    if (from->kind != NODE_TABLE && from->kind != NODE_LIST)
        return tree_fail(source, from->line, error,
                         "<< cannot merge this\nhint: Give it the alias of a section, as in <<: *common.");
    for (guint i = 0; i < from->children->len; i++) {
        const Node *child = from->children->pdata[i];
        if (table->children->len > MERGED_KEYS_MAX)
            return tree_fail(source, from->line, error, "no section has so many keys\nhint: Merge fewer.");
        if (from->kind == NODE_LIST && !merge(source, table, child, depth, error))
            return false;
        if (from->kind == NODE_TABLE && node_child(table, child->key) == NULL &&
            !add_copy(source, table, child, depth + 1, error))
            return false;
    }
    return true;
}

static Node *read_container(YamlReader *reader, NodeKind kind, unsigned depth, GError **error) {
    g_autoptr(Node) node = node_new(reader->source, kind, event_line(reader), depth, "", 0, error);
    if (node == NULL || !advance(reader, error))
        return NULL;
    while (reader->event.type != YAML_SEQUENCE_END_EVENT && reader->event.type != YAML_MAPPING_END_EVENT) {
        bool is_read = kind == NODE_LIST ? read_item(reader, node, depth, error)
                                         : read_member(reader, node, depth, error);
        if (!is_read || !advance(reader, error))
            return NULL;
    }
    guint index = 0;
    if (g_ptr_array_find(node->children, node_child(node, "<<"), &index)) {
        g_autoptr(Node) merged = g_ptr_array_steal_index(node->children, index);
        if (!merge(reader->source, node, merged, depth, error))
            return NULL;
    }
    return g_steal_pointer(&node);
}

/* Starts at the node's first event, and ends at its last. */
static Node *read_node(YamlReader *reader, unsigned depth, GError **error) {
    yaml_event_type_t type = reader->event.type;
    if (type == YAML_ALIAS_EVENT)
        return read_alias(reader, depth, error);
    /* Scalars, sequences and mappings all begin with these two members. */
    const char *tag = (const char *)reader->event.data.scalar.tag;
    g_autofree char *anchor = g_strdup((const char *)reader->event.data.scalar.anchor);
    if (tag != NULL && !g_str_equal(tag, YAML_STR_TAG)) {
        tree_fail(reader->source, event_line(reader), error,
                  "YAML takes a word that starts with ! for a tag\nhint: " QUOTE_HINT);
        return NULL;
    }
    g_autoptr(Node) node =
        type == YAML_SCALAR_EVENT
            ? read_scalar(reader, depth, error)
            : read_container(reader, type == YAML_SEQUENCE_START_EVENT ? NODE_LIST : NODE_TABLE, depth,
                             error);
    if (node != NULL && anchor != NULL) {
        Node *copy = copy_node(reader->source, node, 0, error);
        if (copy == NULL)
            return NULL;
        g_hash_table_insert(reader->anchors, g_steal_pointer(&anchor), copy);
    }
    return g_steal_pointer(&node);
}

static Node *read_document(YamlReader *reader, GError **error) {
    g_autoptr(Node) root = NULL;
    while (advance(reader, error)) {
        yaml_event_type_t type = reader->event.type;
        if (type == YAML_STREAM_END_EVENT)
            return root != NULL ? g_steal_pointer(&root)
                                : node_new(reader->source, NODE_NULL, 1, 0, "", 0, error);
        if (type != YAML_DOCUMENT_START_EVENT)
            continue;
        unsigned line = event_line(reader);
        g_autoptr(Node) document = advance(reader, error) ? read_node(reader, 0, error) : NULL;
        if (document == NULL)
            return NULL;
        if (document->kind == NODE_NULL)
            continue;
        if (root != NULL) {
            tree_fail(reader->source, line, error,
                      "a second document starts here\nhint: Keep one changefeed's configuration to a file.");
            return NULL;
        }
        root = g_steal_pointer(&document);
    }
    return NULL;
}

Node *tree_from_yaml(TreeSource *source, const char *text, size_t size, GError **error) {
    g_autoptr(GHashTable) anchors =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)node_free);
    YamlReader reader = {.source = source, .anchors = anchors};
    if (!yaml_parser_initialize(&reader.parser))
        g_error("out of memory");
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, size);
    Node *root = read_document(&reader, error);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return root;
}
