#include "appliance/sources/tikv/feed/frontier.h"

/* A tournament in one array: node i holds the lesser of nodes 2i and 2i + 1, and the leaves are the parts.
 * A change climbs only while it alters the winner, which is seldom far, as regions move in batches. */
struct Frontier {
    uint64_t *nodes;
    size_t leaves;    /* A power of two. Those without a part hold UINT64_MAX. */
    GPtrArray *parts; /* By slot. */
};

static void set_leaf(Frontier *frontier, size_t slot, uint64_t ts) {
    uint64_t *nodes = frontier->nodes;
    for (size_t node = frontier->leaves + slot; node > 0 && nodes[node] != ts; node /= 2) {
        nodes[node] = ts;
        ts = MIN(ts, nodes[node ^ 1]);
    }
}

static void resize(Frontier *frontier, size_t leaves) {
    uint64_t *nodes = g_new0(uint64_t, 2 * leaves);
    for (size_t slot = 0; slot < leaves; slot++)
        nodes[leaves + slot] =
            slot < frontier->leaves ? frontier->nodes[frontier->leaves + slot] : UINT64_MAX;
    for (size_t node = leaves - 1; node > 0; node--)
        nodes[node] = MIN(nodes[2 * node], nodes[2 * node + 1]);
    g_free(frontier->nodes);
    frontier->nodes = nodes;
    frontier->leaves = leaves;
}

/* Takes the keys. */
static FrontierPart *add_part(Frontier *frontier, GBytes *start, GBytes *end, uint64_t ts) {
    if (frontier->parts->len == frontier->leaves)
        resize(frontier, MAX(2 * frontier->leaves, 1));
    FrontierPart *part = g_new(FrontierPart, 1);
    *part = (FrontierPart){.start = start, .end = end, .slot = frontier->parts->len};
    g_ptr_array_add(frontier->parts, part);
    set_leaf(frontier, part->slot, ts);
    return part;
}

static void free_part(void *argument) {
    FrontierPart *part = argument;
    g_bytes_unref(part->start);
    g_bytes_unref(part->end);
    g_free(part);
}

/* The last part moves into the slot. */
static void remove_part(Frontier *frontier, FrontierPart *part) {
    FrontierPart *last = frontier->parts->pdata[frontier->parts->len - 1];
    size_t slot = part->slot;
    set_leaf(frontier, slot, frontier_part_ts(frontier, last));
    set_leaf(frontier, last->slot, UINT64_MAX);
    last->slot = slot;
    g_ptr_array_remove_index_fast(frontier->parts, (unsigned)slot);
}

Frontier *frontier_new(Slice start, Slice end, uint64_t ts) {
    Frontier *frontier = g_new0(Frontier, 1);
    frontier->parts = g_ptr_array_new_with_free_func(free_part);
    add_part(frontier, key_bytes(start), key_bytes(end), ts);
    return frontier;
}

void frontier_free(Frontier *frontier) {
    g_ptr_array_unref(frontier->parts);
    g_free(frontier->nodes);
    g_free(frontier);
}

FrontierPart *frontier_first(const Frontier *frontier) {
    return frontier->parts->pdata[0];
}

uint64_t frontier_ts(const Frontier *frontier) {
    return frontier->nodes[1];
}

uint64_t frontier_part_ts(const Frontier *frontier, const FrontierPart *part) {
    return frontier->nodes[frontier->leaves + part->slot];
}

bool frontier_advance(Frontier *frontier, const FrontierPart *part, uint64_t ts) {
    if (ts <= frontier_part_ts(frontier, part))
        return false;
    set_leaf(frontier, part->slot, ts);
    return true;
}

FrontierPart *frontier_split(Frontier *frontier, FrontierPart *part, Slice key) {
    FrontierPart *right = add_part(frontier, key_bytes(key), part->end, frontier_part_ts(frontier, part));
    part->end = g_bytes_ref(right->start);
    right->previous = part;
    right->next = part->next;
    if (right->next != NULL)
        right->next->previous = right;
    part->next = right;
    return right;
}

void frontier_merge(Frontier *frontier, FrontierPart *part) {
    FrontierPart *right = part->next;
    set_leaf(frontier, part->slot, MIN(frontier_part_ts(frontier, part), frontier_part_ts(frontier, right)));
    g_bytes_unref(part->end);
    part->end = g_bytes_ref(right->end);
    part->next = right->next;
    if (part->next != NULL)
        part->next->previous = part;
    remove_part(frontier, right);
}
