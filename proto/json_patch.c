#include "proto/json_patch.h"

#include "proto/json_path.h"
#include "proto/json_text.h"

enum {
    KEY_BLOCK_BYTES = 64
};

/* A value that is still binary, until a path leads through it. */
typedef struct {
    Slice key;
    JsonValue value;
    GArray *members; /* Node. NULL while they are those of `value`. */
} Node;

static void node_clear(void *data) {
    g_clear_pointer(&((Node *)data)->members, g_array_unref);
}

static GArray *members_of(Node *node) {
    if (node->members != NULL)
        return node->members;
    node->members = g_array_sized_new(false, false, sizeof(Node), node->value.container.count);
    g_array_set_clear_func(node->members, node_clear);
    for (uint32_t i = 0; i < node->value.container.count; i++) {
        Node member = {.value = json_binary_member(&node->value, i)};
        if (node->value.kind == JSON_OBJECT)
            member.key = json_binary_key(&node->value, i);
        g_array_append_val(node->members, member);
    }
    return node->members;
}

/* MySQL sorts keys by their length first. */
static bool key_is_before(Slice a, Slice b) {
    return a.size != b.size ? a.size < b.size : a.size > 0 && memcmp(a.data, b.data, a.size) < 0;
}

/* Returns whether the member exists. If not, *place is where it would go. */
static bool find_member(const GArray *members, const JsonLeg *leg, guint *place) {
    if (!leg->is_key) {
        bool exists = leg->index < members->len;
        guint from_start = exists ? (guint)leg->index : members->len;
        guint from_end = exists ? members->len - 1 - (guint)leg->index : 0;
        *place = leg->is_from_end ? from_end : from_start;
        return exists;
    }
    *place = 0;
    while (*place < members->len && key_is_before(g_array_index(members, Node, *place).key, leg->key))
        ++*place;
    return *place < members->len && slice_equal(g_array_index(members, Node, *place).key, leg->key);
}

static bool change_member(GArray *members, const JsonLeg *leg, const JsonDiff *diff) {
    guint place = 0;
    bool exists = find_member(members, leg, &place);
    if (diff->operation == JSON_DIFF_INSERT ? exists && leg->is_key : !exists)
        return false;
    if (diff->operation != JSON_DIFF_INSERT)
        g_array_remove_index(members, place);
    if (diff->operation != JSON_DIFF_REMOVE)
        g_array_insert_vals(members, place, &(Node){.key = leg->key, .value = diff->value}, 1);
    return true;
}

static bool apply(Node *node, const JsonDiff *diff, GStringChunk *strings) {
    Slice path = diff->path;
    if (path.data[0] != '$' || !wire_skip(&path, 1))
        return false;
    if (path.size == 0 && diff->operation == JSON_DIFF_REPLACE) {
        node_clear(node);
        node->value = diff->value;
        return true;
    }
    JsonLeg leg;
    for (int depth = 0; depth < JSON_DEPTH_MAX && json_path_next_leg(&path, strings, &leg); depth++) {
        if (node->value.kind != (leg.is_key ? JSON_OBJECT : JSON_ARRAY))
            return false;
        if (path.size == 0)
            return change_member(members_of(node), &leg, diff);
        guint place = 0;
        if (!find_member(members_of(node), &leg, &place))
            return false;
        node = &g_array_index(node->members, Node, place);
    }
    return false;
}

static void add_node(const Node *node, Buffer *out) {
    if (node->members == NULL) {
        json_text_add(&node->value, out);
        return;
    }
    bool is_object = node->value.kind == JSON_OBJECT;
    buffer_add_byte(out, is_object ? '{' : '[');
    for (guint i = 0; i < node->members->len; i++) {
        const Node *member = &g_array_index(node->members, Node, i);
        if (i > 0)
            buffer_add_text(out, ", ");
        if (is_object) {
            json_text_add(&(JsonValue){.kind = JSON_STRING, .bytes = member->key}, out);
            buffer_add_text(out, ": ");
        }
        add_node(member, out);
    }
    buffer_add_byte(out, is_object ? '}' : ']');
}

bool json_patch_add_text(const JsonValue *document, Slice diffs, Buffer *out) {
    Node root = {.value = *document};
    g_autoptr(GStringChunk) strings = g_string_chunk_new(KEY_BLOCK_BYTES);
    bool fits = true;
    for (JsonDiff diff; fits && diffs.size > 0;)
        fits = json_binary_next_diff(&diffs, &diff) && apply(&root, &diff, strings);
    if (fits)
        add_node(&root, out);
    node_clear(&root);
    return fits;
}
