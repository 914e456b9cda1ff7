#include "appliance/sources/mysql/copy/json_tree.h"

#include "proto/json_binary.h"

enum {
    KEY_LENGTH_BYTES = 2,
    SMALL_WIDTH = 2,
    LARGE_WIDTH = 4,
    KEEP_BYTES = 1 << 20,
};

void json_tree_free(JsonTree *tree) {
    buffer_free(&tree->nodes);
    buffer_free(&tree->encoded);
}

static void skip_spaces(Slice *text) {
    while (text->size > 0 && text->data[0] == ' ')
        wire_skip(text, 1);
}

static bool accept(Slice *text, uint8_t symbol) {
    skip_spaces(text);
    return text->size > 0 && text->data[0] == symbol && wire_skip(text, 1);
}

/* More than there is, if the string is never closed. */
static size_t string_size(Slice text) {
    size_t size = 1;
    while (size < text.size && text.data[size] != '"')
        size += text.data[size] == '\\' ? 2 : 1;
    return size + 1;
}

static size_t word_size(Slice text) {
    size_t size = 0;
    while (size < text.size && text.data[size] != ',' && text.data[size] != ']' && text.data[size] != '}')
        size++;
    return size;
}

/* A scalar or an opening bracket. */
static bool take_token(Slice *text, Slice *token) {
    skip_spaces(text);
    if (text->size == 0)
        return false;
    uint8_t first = text->data[0];
    size_t size = first == '{' || first == '[' ? 1 : first == '"' ? string_size(*text) : word_size(*text);
    return size > 0 && wire_take(text, size, token);
}

static bool is_object(const JsonNode *node) {
    return node->text.data[0] == '{';
}

static bool is_container(const JsonNode *node) {
    return is_object(node) || node->text.data[0] == '[';
}

static bool parse_key(JsonTree *tree, Slice *text, JsonPart *key) {
    Slice token;
    key->offset = tree->encoded.size;
    if (!take_token(text, &token) || !json_leaf_unquote(token, &tree->encoded))
        return false;
    key->size = tree->encoded.size - key->offset;
    return key->size <= UINT16_MAX && accept(text, ':');
}

static bool parse_value(JsonTree *tree, Slice *text, JsonPart key, unsigned depth);

static bool parse_members(JsonTree *tree, Slice *text, size_t container, unsigned depth) {
    bool has_keys = is_object(json_tree_node(tree, container));
    uint8_t closer = has_keys ? '}' : ']';
    if (accept(text, closer))
        return true;
    do {
        JsonPart key = {0};
        if ((has_keys && !parse_key(tree, text, &key)) || !parse_value(tree, text, key, depth + 1))
            return false;
        json_tree_node(tree, container)->count++;
    } while (accept(text, ','));
    return accept(text, closer);
}

static bool parse_value(JsonTree *tree, Slice *text, JsonPart key, unsigned depth) {
    JsonNode node = {.key = key};
    if (!take_token(text, &node.text))
        return false;
    size_t index = json_tree_size(tree);
    buffer_add(&tree->nodes, &node, sizeof node);
    if (is_container(&node) && (depth == JSON_DEPTH_MAX || !parse_members(tree, text, index, depth)))
        return false;
    json_tree_node(tree, index)->end = json_tree_size(tree);
    return true;
}

bool json_tree_parse(JsonTree *tree, Slice text) {
    buffer_reset(&tree->nodes, KEEP_BYTES);
    buffer_reset(&tree->encoded, KEEP_BYTES);
    buffer_reserve(&tree->encoded, 1);
    return parse_value(tree, &text, (JsonPart){0}, 0) && text.size == 0;
}

/* A literal or a short integer stands in its entry, in place of an offset. */
static bool is_inlined(const JsonNode *node, size_t width) {
    return node->type >= STORED_LITERAL && node->type <= STORED_UINT32 && node->value.size <= width;
}

static size_t header_size(const JsonNode *container, size_t width) {
    size_t key_entry_size = is_object(container) ? width + KEY_LENGTH_BYTES : 0;
    return 2 * width + container->count * (key_entry_size + 1 + width);
}

static const JsonNode *next_member(const JsonTree *tree, const JsonNode *container, const JsonNode *member) {
    if (member == NULL)
        return container->count == 0 ? NULL : container + 1;
    return member->end == container->end ? NULL : json_tree_node(tree, member->end);
}

static size_t container_size(const JsonTree *tree, const JsonNode *container, size_t width) {
    size_t size = header_size(container, width);
    for (const JsonNode *member = NULL; (member = next_member(tree, container, member)) != NULL;)
        size += member->key.size + (is_inlined(member, width) ? 0 : member->value.size);
    return size;
}

static bool measure_container(const JsonTree *tree, JsonNode *container) {
    container->type = is_object(container) ? STORED_SMALL_OBJECT : STORED_SMALL_ARRAY;
    container->value.size = container_size(tree, container, SMALL_WIDTH);
    if (container->value.size <= UINT16_MAX)
        return true;
    container->type = is_object(container) ? STORED_LARGE_OBJECT : STORED_LARGE_ARRAY;
    container->value.size = container_size(tree, container, LARGE_WIDTH);
    return container->value.size < UINT32_MAX;
}

static bool encode_leaf(JsonTree *tree, JsonNode *leaf) {
    leaf->value.offset = tree->encoded.size;
    if (!json_leaf_encode(leaf->text, leaf->type_name, &leaf->type, &tree->encoded))
        return false;
    leaf->value.size = tree->encoded.size - leaf->value.offset;
    return true;
}

static void add_part(const JsonTree *tree, JsonPart part, Buffer *out) {
    buffer_add(out, tree->encoded.data + part.offset, part.size);
}

static void add_inlined(const JsonTree *tree, const JsonNode *leaf, size_t width, Buffer *out) {
    add_part(tree, leaf->value, out);
    bool is_negative = leaf->type == STORED_INT16 && leaf->text.data[0] == '-';
    for (size_t i = leaf->value.size; i < width; i++)
        buffer_add_byte(out, is_negative ? UINT8_MAX : 0);
}

static void add_header(const JsonTree *tree, const JsonNode *container, size_t width, Buffer *out) {
    buffer_add(out, &container->count, width);
    buffer_add(out, &container->value.size, width);
    size_t offset = header_size(container, width);
    const JsonNode *member = NULL;
    while (is_object(container) && (member = next_member(tree, container, member)) != NULL) {
        buffer_add(out, &offset, width);
        buffer_add(out, &member->key.size, KEY_LENGTH_BYTES);
        offset += member->key.size;
    }
    while ((member = next_member(tree, container, member)) != NULL) {
        buffer_add_byte(out, member->type);
        if (is_inlined(member, width)) {
            add_inlined(tree, member, width, out);
        } else {
            buffer_add(out, &offset, width);
            offset += member->value.size;
        }
    }
}

static void add_value(const JsonTree *tree, const JsonNode *node, Buffer *out) {
    if (!is_container(node)) {
        add_part(tree, node->value, out);
        return;
    }
    bool is_large = node->type == STORED_LARGE_OBJECT || node->type == STORED_LARGE_ARRAY;
    size_t width = is_large ? LARGE_WIDTH : SMALL_WIDTH;
    add_header(tree, node, width, out);
    for (const JsonNode *member = NULL; (member = next_member(tree, node, member)) != NULL;)
        add_part(tree, member->key, out);
    for (const JsonNode *member = NULL; (member = next_member(tree, node, member)) != NULL;) {
        if (!is_inlined(member, width))
            add_value(tree, member, out);
    }
}

bool json_tree_encode(JsonTree *tree, Buffer *out) {
    /* Backwards, so that members have their sizes before their container needs them. */
    for (size_t i = json_tree_size(tree); i > 0; i--) {
        JsonNode *node = json_tree_node(tree, i - 1);
        if (is_container(node) ? node->type_name.size > 0 || !measure_container(tree, node)
                               : !encode_leaf(tree, node))
            return false;
    }
    buffer_add_byte(out, json_tree_node(tree, 0)->type);
    add_value(tree, json_tree_node(tree, 0), out);
    return true;
}
