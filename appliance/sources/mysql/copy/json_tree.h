/* The values of a JSON document's text, in order, and the binary document that they make. */
#pragma once

#include "appliance/sources/mysql/copy/json_leaf.h"

/* A run of the tree's `encoded` bytes. */
typedef struct {
    size_t offset;
    size_t size;
} JsonPart;

typedef struct {
    Slice text;      /* A scalar, or a container's opening bracket. */
    Slice type_name; /* Empty unless the caller sets it; see json_leaf_encode. */
    size_t count;    /* Of a container's members, the first of which is the next node. */
    size_t end;      /* The index of the first node that is not inside this one. */
    JsonPart key;
    JsonPart value; /* Of a container, only the size. */
    StoredType type;
} JsonNode;

/* Keeps its memory from one document to the next. A zeroed tree is ready. */
typedef struct {
    Buffer nodes;
    Buffer encoded;
} JsonTree;

void json_tree_free(JsonTree *tree);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JsonTree, json_tree_free)

/* Takes text as MySQL prints it, whose keys are in stored order, and borrows it. */
bool json_tree_parse(JsonTree *tree, Slice text);
/* Appends the binary document. False if a scalar is not of its type. */
bool json_tree_encode(JsonTree *tree, Buffer *out);

static inline size_t json_tree_size(const JsonTree *tree) {
    return tree->nodes.size / sizeof(JsonNode);
}

static inline JsonNode *json_tree_node(const JsonTree *tree, size_t index) {
    return (JsonNode *)(void *)tree->nodes.data + index;
}
