/* What TOML, YAML and JSON have in common. Each is read into this tree, and the rest knows only the tree. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

G_BEGIN_DECLS

#include "proto/error.h"

enum {
    TREE_BYTES_MAX = 1 << 20,
    TREE_DEPTH_MAX = 16,
};

typedef enum {
    NODE_NULL,
    NODE_BOOL,
    NODE_INTEGER,
    NODE_TEXT,
    NODE_PLAIN, /* A YAML scalar without quotes: it is whatever its key wants. */
    NODE_OTHER, /* A fraction or a date. */
    NODE_LIST,
    NODE_TABLE,
} NodeKind;

typedef struct {
    NodeKind kind;
    unsigned line;       /* 0 in JSON. */
    char *key;           /* NULL unless its parent is a table. */
    char *text;          /* Of a scalar; else empty. */
    GPtrArray *children; /* Node */
} Node;

/* Counts what a tree takes, which aliases and imports can make far more than its file. */
typedef struct {
    const char *name; /* The file's, for messages. */
    size_t bytes;
} TreeSource;

/* Fails past the limits, and for text that holds a NUL. `text` need not end in one. */
Node *node_new(TreeSource *source, NodeKind kind, unsigned line, unsigned depth, const char *text,
               size_t text_size, GError **error);
void node_free(Node *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Node, node_free)

/* Takes `child`, even when it fails. `key` is NULL for a list. */
bool node_add(TreeSource *source, Node *parent, const char *key, size_t key_size, Node *child,
              GError **error);
Node *node_child(const Node *table, const char *key);

/* Like fail, with the file and the line in front. */
bool tree_fail(const TreeSource *source, unsigned line, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

Node *tree_from_toml(TreeSource *source, const char *text, size_t size, GError **error);
Node *tree_from_yaml(TreeSource *source, const char *text, size_t size, GError **error);
Node *tree_from_json(TreeSource *source, const json_t *json, GError **error);

G_END_DECLS
