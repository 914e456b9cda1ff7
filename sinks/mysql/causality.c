/* Every change is given tokens, and those with a token in common are joined. A token is a hash, so a
 * collision only joins more than is needed. */
#include "sinks/mysql/causality.h"

#include <stdlib.h>

enum {
    KEEP_BYTES = 4 << 20,
    SAMPLES = 512,
    CASE_BIT = 'a' ^ 'A',
};

/* Where a set of changes lies among the table's keys. */
typedef struct {
    uint64_t order;
    uint32_t hash; /* Parts keys that begin alike. */
} Place;

typedef struct {
    Place place;
    uint32_t parent; /* Itself for the first change of a set. */
} Node;

typedef struct {
    uint64_t hash;
    uint32_t change;
} Token;

/* A unique value that a change takes or frees. */
typedef struct {
    Slice image;
    uint32_t change;
    uint32_t key;
} Claim;

struct Causality {
    TableKeys table;
    Cell *before;
    Cell *after;
    bool *is_freed; /* By key. If no value is freed, the order in which others are taken cannot matter. */
    bool *has_odd_value; /* By column: one that is not printable ASCII, which might equal any other. */
    Buffer nodes;
    Buffer tokens;
    Buffer claims;
    Buffer slots;
    Buffer lanes;
};

/* In these, no two different printable ASCII strings are equal, apart from case and trailing spaces. The
 * collations of single languages join letters: "ch" in Czech, or I and J in Latin. */
static const char *const plain_collations[] = {
    "_general_ci",       "_general_nopad_ci", "_unicode_ci",    "_unicode_520_ci",
    "_unicode_nopad_ci", "4_0900_ai_ci",      "4_0900_as_ci",   "4_0900_as_cs",
    "_uca1400_ai_ci",    "_uca1400_as_ci",    "_uca1400_as_cs", "latin1_swedish_ci",
};

KeyMatch key_match_of(const char *collation) {
    if (collation == NULL || g_str_has_suffix(collation, "_bin"))
        return MATCH_BYTES;
    bool is_ascii_based = g_str_has_prefix(collation, "utf8") || g_str_has_prefix(collation, "ascii_") ||
                          g_str_has_prefix(collation, "latin1_");
    for (size_t i = 0; is_ascii_based && i < G_N_ELEMENTS(plain_collations); i++) {
        if (g_str_has_suffix(collation, plain_collations[i]))
            return MATCH_CASELESS;
    }
    return MATCH_UNKNOWN;
}

Causality *causality_new(void) {
    return g_new0(Causality, 1);
}

static void forget(Causality *causality, size_t keep_bytes) {
    Buffer *buffers[] = {&causality->nodes, &causality->tokens, &causality->claims, &causality->slots,
                         &causality->lanes};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        buffer_reset(buffers[i], keep_bytes);
    g_free(causality->before);
    g_free(causality->after);
    g_free(causality->is_freed);
    g_free(causality->has_odd_value);
}

void causality_free(Causality *causality) {
    forget(causality, 0);
    g_free(causality);
}

void causality_begin(Causality *causality, TableKeys keys) {
    forget(causality, KEEP_BYTES);
    causality->table = keys;
    causality->before = g_new(Cell, keys.shape.column_count);
    causality->after = g_new(Cell, keys.shape.column_count);
    causality->is_freed = g_new0(bool, keys.key_count);
    causality->has_odd_value = g_new0(bool, keys.shape.column_count);
}

static uint32_t node_count(const Causality *causality) {
    return (uint32_t)(causality->nodes.size / sizeof(Node));
}

static Node *node_at(const Causality *causality, size_t index) {
    return (Node *)(void *)causality->nodes.data + index;
}

static void add_token(Causality *causality, uint64_t hash, uint32_t change) {
    buffer_add(&causality->tokens, &(Token){hash, change}, sizeof(Token));
}

static uint64_t identity_hash(RowShape shape, const Cell *cells) {
    uint64_t hash = 0;
    for (size_t i = 0; i < shape.column_count; i++) {
        if (shape.uses[i] & COLUMN_IN_IDENTITY)
            hash = key_hash_bytes(hash, cells[i].whole, 0);
    }
    return hash;
}

static uint64_t identity_order(RowShape shape, const Cell *cells) {
    for (size_t i = 0; i < shape.column_count; i++) {
        if (shape.uses[i] & COLUMN_IN_IDENTITY)
            return cell_order(&cells[i]);
    }
    return 0;
}

static void add_node(Causality *causality, RowKind kind) {
    RowShape shape = causality->table.shape;
    uint32_t change = node_count(causality);
    const Cell *cells = kind == ROW_INSERT ? causality->after : causality->before;
    uint64_t hash = identity_hash(shape, cells);
    uint64_t new_hash = kind == ROW_UPDATE ? identity_hash(shape, causality->after) : hash;
    add_token(causality, hash, change);
    if (new_hash != hash)
        add_token(causality, new_hash, change);
    Node node = {{identity_order(shape, cells), (uint32_t)hash}, change};
    buffer_add(&causality->nodes, &node, sizeof node);
}

static bool is_printable(Slice text) {
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < ' ' || text.data[i] > '~')
            return false;
    }
    return true;
}

/* Returns whether there is a value to claim, which a key with a NULL in it is not. */
static bool add_claim(Causality *causality, Claim claim, const Cell *cells) {
    const UniqueKey *key = &causality->table.keys[claim.key];
    for (size_t i = 0; i < key->part_count; i++) {
        const UniquePart *part = &key->parts[i];
        const Cell *cell = &cells[part->column];
        if (cell->kind == CELL_NULL)
            return false;
        if (part->match == MATCH_CASELESS && cell->kind == CELL_BYTES && !is_printable(cell->bytes))
            causality->has_odd_value[part->column] = true;
    }
    buffer_add(&causality->claims, &claim, sizeof claim);
    return true;
}

static bool update_moves(const Causality *causality, const UniqueKey *key) {
    for (size_t i = 0; i < key->part_count; i++) {
        uint32_t column = key->parts[i].column;
        if (!slice_equal(causality->before[column].whole, causality->after[column].whole))
            return true;
    }
    return key->is_hidden;
}

bool causality_add(Causality *causality, const Row *row) {
    RowKind kind = row->header.kind;
    size_t column_count = causality->table.shape.column_count;
    if ((kind != ROW_INSERT && !image_read(row->before, causality->before, column_count)) ||
        (kind != ROW_DELETE && !image_read(row->after, causality->after, column_count)))
        return false;
    uint32_t change = node_count(causality);
    add_node(causality, kind);
    for (uint32_t key = 0; key < causality->table.key_count; key++) {
        if (kind == ROW_UPDATE && !update_moves(causality, &causality->table.keys[key]))
            continue;
        if (kind != ROW_INSERT && add_claim(causality, (Claim){row->before, change, key}, causality->before))
            causality->is_freed[key] = true;
        if (kind != ROW_DELETE)
            add_claim(causality, (Claim){row->after, change, key}, causality->after);
    }
    return true;
}

/* A prefix of so many characters has at least so many bytes. Both bytes of padding go, in any order, which
 * covers the wide character sets too. */
static Slice counted_bytes(Slice bytes, uint32_t prefix) {
    if (prefix != 0)
        bytes.size = MIN(bytes.size, prefix);
    while (bytes.size > 0 && (bytes.data[bytes.size - 1] == ' ' || bytes.data[bytes.size - 1] == '\0'))
        bytes.size--;
    return bytes;
}

static uint64_t hash_part(uint64_t hash, const UniquePart *part, const Cell *cell) {
    if (cell->kind == CELL_DOUBLE && cell->as_double == 0) /* Of either sign. */
        return hash;
    if (cell->kind != CELL_BYTES)
        return key_hash_bytes(hash, cell->whole, 0);
    return key_hash_bytes(hash, counted_bytes(cell->bytes, part->prefix),
                          part->match == MATCH_CASELESS ? CASE_BIT : 0);
}

static void add_claim_token(Causality *causality, const Claim *claim) {
    const UniqueKey *key = &causality->table.keys[claim->key];
    image_read(claim->image, causality->after, causality->table.shape.column_count);
    uint64_t hash = key_hash_word(0, ~(uint64_t)claim->key);
    for (size_t i = 0; i < key->part_count; i++) {
        const UniquePart *part = &key->parts[i];
        if (part->match != MATCH_UNKNOWN && !causality->has_odd_value[part->column])
            hash = hash_part(hash, part, &causality->after[part->column]);
    }
    add_token(causality, hash, claim->change);
}

static uint32_t find_root(const Causality *causality, uint32_t change) {
    Node *nodes = node_at(causality, 0);
    while (nodes[change].parent != change) {
        nodes[change].parent = nodes[nodes[change].parent].parent;
        change = nodes[change].parent;
    }
    return change;
}

/* Returns whether they were apart. */
static bool join(const Causality *causality, uint32_t a, uint32_t b) {
    a = find_root(causality, a);
    b = find_root(causality, b);
    node_at(causality, MAX(a, b))->parent = MIN(a, b);
    return a != b;
}

/* Returns how many times two sets became one. */
static size_t join_by_tokens(Causality *causality) {
    const Token *tokens = (const Token *)(void *)causality->tokens.data;
    size_t token_count = causality->tokens.size / sizeof(Token);
    size_t slot_count = (size_t)1 << g_bit_storage(2 * token_count);
    size_t slot_bytes = slot_count * sizeof(uint32_t);
    uint32_t *slots = memset(buffer_reserve(&causality->slots, slot_bytes), 0, slot_bytes); /* A token + 1 */
    size_t join_count = 0;
    for (size_t i = 0; i < token_count; i++) {
        size_t slot = tokens[i].hash & (slot_count - 1);
        while (slots[slot] != 0 && tokens[slots[slot] - 1].hash != tokens[i].hash)
            slot = (slot + 1) & (slot_count - 1);
        if (slots[slot] == 0)
            slots[slot] = (uint32_t)i + 1;
        else
            join_count += join(causality, tokens[slots[slot] - 1].change, tokens[i].change);
    }
    return join_count;
}

size_t causality_finish(Causality *causality) {
    const Claim *claims = (const Claim *)(void *)causality->claims.data;
    for (size_t i = 0; i < causality->claims.size / sizeof(Claim); i++) {
        if (causality->is_freed[claims[i].key])
            add_claim_token(causality, &claims[i]);
    }
    return node_count(causality) - join_by_tokens(causality);
}

static int compare_places(const void *left, const void *right) {
    const Place *a = left;
    const Place *b = right;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

/* Sets count alike, however many changes they have, since compaction leaves about a row of each. */
static size_t sample_places(const Causality *causality, Place *samples) {
    size_t set_count = 0;
    for (uint32_t i = 0; i < node_count(causality); i++)
        set_count += node_at(causality, i)->parent == i;
    size_t step = set_count / SAMPLES + 1;
    size_t seen = 0;
    size_t taken = 0;
    for (uint32_t i = 0; i < node_count(causality); i++) {
        if (node_at(causality, i)->parent == i && seen++ % step == 0)
            samples[taken++] = node_at(causality, i)->place;
    }
    qsort(samples, taken, sizeof *samples, compare_places);
    return taken;
}

static uint8_t lane_at(Place place, const Place *samples, size_t sample_count, unsigned lane_count) {
    unsigned lane = 0;
    while (lane + 1 < lane_count &&
           compare_places(&place, &samples[sample_count * (lane + 1) / lane_count]) >= 0)
        lane++;
    return (uint8_t)lane;
}

const uint8_t *causality_lanes(Causality *causality, unsigned lane_count) {
    Place samples[SAMPLES];
    size_t sample_count = sample_places(causality, samples);
    uint8_t *lanes = buffer_reserve(&causality->lanes, node_count(causality));
    for (uint32_t i = 0; i < node_count(causality); i++) {
        const Node *node = node_at(causality, i);
        /* A parent comes before its child, so it has its lane. */
        lanes[i] =
            node->parent == i ? lane_at(node->place, samples, sample_count, lane_count) : lanes[node->parent];
    }
    return lanes;
}
